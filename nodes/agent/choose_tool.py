from collections.abc import Iterator
from functools import cached_property
from random import Random
from typing import Any

from pydantic import Field

from ...common.errors import UserError, suggest
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import PairsValuesWithExits
from ...flows.blocks.settings import BlockSettings, LongText, PinName, Prompt
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text
from ...services.schemas.shapes import arguments_of, takes_null
from ...services.schemas.validation import first_fault
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON
from ..tools import FAMILY
from ..tools.mcp import ARGUMENTS
from ..tools.schemas import InputSchema
from . import history
from .calling import CallingSettings, ToolCalling
from .calls import Function, ToolCall, function_name
from .toolbox import typed_arguments

NO_TOOL, UNCLEAR, _QUESTION = "NoTool", "Unclear", "Question"
_NONE, _TAKEN = "No function fits that.", "OK"
_SYSTEM = (
    "Call the function that does what the user asks for. Give null for an argument that the user has not named. "
    "If no function fits, call none, and say so in a few words."
)
# A stored flow may have these classification prompts. They do not suit tool calling, so `migrated` drops them.
_SORTING_TEXTS = ("Sort the user's message into one class. Do not answer it.", "Classify this sentence:\n{{InMessage}}")


class ToolExample(BlockSettings):
    text: LongText = ""
    arguments: dict[str, Any] = Field(default={}, description="The right arguments for that text.")


class Tool(BlockSettings):
    retired = ("word", "needs", "unless", "stated", "synonyms")

    name: PinName = "tool"
    description: str = Field(default="", description="What it does, and when to use it. The model goes by this.")
    input_schema: InputSchema = Field(default={})
    examples: tuple[ToolExample, ...] = Field(default=(), description="They are sent as earlier turns.")


class ChooseToolSettings(CallingSettings):
    shown_first = ("tools", "prompt", "system", "history")
    retired = ("none_word", "arguments_system")

    tools: tuple[Tool, ...] = Field(default=(Tool(),), min_length=1, description="Each is an event output.")
    none_examples: tuple[str, ...] = Field(default=(), description="Messages that no tool fits, one a line.")
    system: Prompt = Field(default=_SYSTEM, description="Standing instructions, sent before the prompt.")
    environment: bool = Field(default=False, description=CallingSettings.model_fields["environment"].description)
    temperature: float | None = Field(default=0, ge=0, le=2, description="0 gives the likeliest answer.")

    @classmethod
    def migrated(cls, stored: Values) -> Values:
        settings = {name: value for name, value in super().migrated(stored).items() if value not in _SORTING_TEXTS}
        if isinstance(tools := settings.get("tools"), list):
            settings["tools"] = [Tool.migrated(tool) if isinstance(tool, dict) else tool for tool in tools]
        return settings


class ChooseTool(ToolCalling[ChooseToolSettings], PairsValuesWithExits):
    """Asks a model which tool a message calls for, and fires that tool's event with its Arguments.

    It is an agent's first round, and runs no tool itself. NoTool fires if the model calls none. The arguments are
    checked against the tool's schema, and never changed. If one is missing or impossible, Unclear fires with a
    Question to put to the user. With `history`, the model sees the turn that their next message answers.
    """

    Settings = ChooseToolSettings
    label = "Choose a tool"
    keywords = ("function", "calling", "agent", "route")
    family = FAMILY
    icon = "toolbox-outline"
    streamed_output = None
    revision = 1

    @classmethod
    def settings_to_replace(cls, pins: Pins, settings: BlockSettings) -> Values:
        return {}

    def interface(self) -> Pins:
        exits = events(*(tool.name for tool in self.settings.tools), NO_TOOL, UNCLEAR)
        outputs = (DataPin(ARGUMENTS, "json"), DataPin(_QUESTION), PASSED_ON)
        return Pins(events("Invoke"), exits, super().interface().data_in, outputs)

    def card(self) -> Card:
        return Card("For {{InMessage}}", self.settings.model)

    def value_with(self, event: str) -> str | None:
        return {NO_TOOL: OUT_MESSAGE, UNCLEAR: _QUESTION}.get(event)

    def with_examples(self, examples: object) -> Values:
        """Return no settings, since a row names only the tool, and an example needs its arguments too."""
        return {}

    def faults(self) -> Iterator[str]:
        for tool in self.settings.tools:
            known = arguments_of(tool.input_schema)
            for name in dict.fromkeys(key for example in tool.examples for key in example.arguments):
                if name not in known:
                    yield f"The tool {tool.name} has no argument '{name}'.{suggest(name, known)}"

    @cached_property
    def _tools(self) -> dict[str, Tool]:
        """Return the tools by the names that the model knows them by."""
        tools: dict[str, Tool] = {}
        for tool in self.settings.tools:
            tools[function_name(tool.name, tools)] = tool
        return tools

    def earlier_turns(self, step: Step, count: int) -> list[history.EarlierTurn]:
        """Return the examples and then the real turns. A fixed shuffle keeps the model from finding a pattern."""
        turns = [history.EarlierTurn(text, [], _NONE) for text in self.settings.none_examples]
        for name, tool in self._tools.items():
            for example in tool.examples:
                call: ToolCall = {"id": "", "name": name, "arguments": example.arguments, "result": _TAKEN}
                turns.append(history.EarlierTurn(example.text, [{"calls": [call]}], _TAKEN))
        Random(0).shuffle(turns)
        return [*turns, *super().earlier_turns(step, count)]

    async def handle(self, step: Step) -> None:
        tools = self._tools
        functions = {name: _offered(name, tool) for name, tool in tools.items()}
        step.state["way"] = await self.way(step)

        decided = await self.fitting(step, [], lambda shown: self.next_round(step, functions, shown))
        calls = decided["calls"] if isinstance(decided, dict) else []
        event, arguments, question = NO_TOOL, {}, ""
        if any((call["name"], call["arguments"]) != (calls[0]["name"], calls[0]["arguments"]) for call in calls):
            event, question = UNCLEAR, "I can do only one thing at a time. Which do you want first?"
        elif calls and calls[0]["name"] not in tools:
            step.warn(f"The model called '{calls[0]['name']}', which is not one of the tools.")
        elif calls:
            tool = tools[calls[0]["name"]]
            arguments, question = _checked(step, tool, calls[0]["arguments"])
            event = UNCLEAR if question else tool.name
        made: list[ToolCall] = [{**call, "result": question or _TAKEN} for call in calls]
        history.remember(step, [{"calls": made}] if made else [], self.settings.history)
        step.set(ARGUMENTS, {} if question else arguments)
        step.set(_QUESTION, question)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, ""))
        step.fire(event)


def _offered(name: str, tool: Tool) -> Function:
    """Return the tool with every argument optional and nullable, so that the model need not invent a missing one."""
    parts, needed = arguments_of(tool.input_schema), tool.input_schema.get("required", ())
    nullable = {name: _or_null(parts[name]) for name in needed if name in parts}
    properties = tool.input_schema.get("properties", {}) | nullable
    schema = tool.input_schema | {"type": "object", "properties": properties, "required": []}
    return Function(name, tool.description, schema)


def _or_null(part: Values) -> Values:
    wider = {"type": [part["type"], "null"]} if isinstance(part.get("type"), str) else {}
    return part | wider | ({"enum": [*part["enum"], None]} if None not in part.get("enum", [None]) else {})


def _checked(step: Step, tool: Tool, given: Any) -> tuple[Values, str]:
    """Return the arguments, and a question for the user if they will not do."""
    parts = arguments_of(tool.input_schema)
    try:
        arguments = typed_arguments(tool.name, tool.input_schema, given)
    except UserError as error:
        step.warn(f"The model's call cannot be used: {error}")
        return {}, "I could not make that out. Could you say it another way?"
    schema = tool.input_schema
    lacking = (name for name in schema.get("required", ()) if arguments.get(name) is None)
    if missing := next(
        (name for name in lacking if not takes_null(schema.get("properties", {}).get(name), schema)), None
    ):
        return {}, _asking_for(missing, parts.get(missing, {}))
    if fault := first_fault(tool.input_schema, arguments):
        name = str(next(iter(fault.absolute_path), ""))
        if name not in parts:
            return {}, f"That cannot be done: {fault.message}. What should I do instead?"
        return {}, f"The {_spoken(name)} cannot be {as_text(arguments[name])}. {_asking_for(name, parts[name])}"
    return arguments, ""


def _asking_for(name: str, part: Values) -> str:
    if options := part.get("enum"):
        *first, last = map(as_text, options)
        return f"Which {_spoken(name)} do you mean: {', '.join(first)} or {last}?" if first else f"Do you mean {last}?"
    limits = [f"{word} {part[key]}" for key, word in (("minimum", "from"), ("maximum", "up to")) if key in part]
    asked = f"What {_spoken(name)} do you want"
    return f"{asked}, {' '.join(limits)}?" if limits else f"{asked}?"


def _spoken(name: str) -> str:
    return name.replace("_", " ")
