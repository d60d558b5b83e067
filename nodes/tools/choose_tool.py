import json
from collections.abc import Iterator
from typing import Any

from pydantic import Field

from ...common.errors import suggest
from ...flows.document.block import Block, BlockSettings, LongText, PinName, Prompt
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Step
from ...flows.document.values import Values, as_text
from ...services.models.chat import message
from ...services.models.reader import UnreadableReplyError
from ..asking import ModelAlias, ask, object_schema, value_schema
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, filled, message_of, variable_pins
from ..sorting import Category, SortingPrompt, SortingSystem, sort, sorting_faults
from . import FAMILY
from .mcp import ARGUMENTS
from .schemas import InputSchema, arguments_of, first_fault, shape_of, type_of
from .stated import mentions, numbers_in

NO_TOOL, UNCLEAR, _QUESTION = "NoTool", "Unclear", "Question"


class ToolExample(BlockSettings):
    text: LongText = ""
    arguments: dict[str, Any] = Field(default={}, description="The right arguments for that text.")


class Tool(BlockSettings):
    name: PinName = "tool"
    word: str = Field(
        default="", description="What the model calls it, if not its name. Small models need a plain word."
    )
    description: str = Field(default="", description="Shown to the model.")
    input_schema: InputSchema = Field(default={})
    examples: tuple[ToolExample, ...] = ()
    needs: tuple[str, ...] = Field(default=(), description="It is offered only if the message has one of these words.")
    unless: tuple[str, ...] = Field(default=(), description="It is not offered if the message has one of these.")
    stated: tuple[str, ...] = Field(default=(), description="Arguments whose value the message itself must hold.")
    synonyms: dict[str, tuple[str, ...]] = Field(
        default={}, description='Other words for a stated value, as {"sofa": ["couch"]}.'
    )

    def is_offered_for(self, text: str) -> bool:
        return (not self.needs or mentions(text, self.needs)) and not mentions(text, self.unless)


class ChooseToolSettings(BlockSettings):
    tools: tuple[Tool, ...] = Field(default=(Tool(),), min_length=1, description="Each is an event output.")
    none_word: str = Field(default="other", description="What the model calls a message that no tool fits.")
    none_examples: tuple[str, ...] = Field(default=(), description="Messages that no tool fits, one a line.")
    prompt: SortingPrompt = "{{InMessage}}"
    system: SortingSystem = "Say which of these the user's request is for."
    arguments_system: Prompt = Field(
        default="Read the user's request, and reply with a JSON object that has these fields.",
        description="The instruction for the second question. The tool's arguments are listed after it.",
    )
    model: ModelAlias = ""


class ChooseTool(Block[ChooseToolSettings]):
    """Chooses a tool and its arguments by plain chat, so it needs no function calling.

    The model is asked which tool fits, and then for that tool's arguments, which are checked against its schema in
    code. The tool's event fires with Arguments, or NoTool does. If an argument is missing, impossible or not
    `stated`, Unclear fires with a Question to put to the user: the model is never asked for a better guess.
    """

    Settings = ChooseToolSettings
    label = "Choose a tool"
    keywords = ("function", "calling", "agent", "route")
    family = FAMILY
    icon = "toolbox-outline"
    can_fail = True

    def interface(self) -> Pins:
        settings = self.settings
        inputs = variable_pins("{{InMessage}}", settings.prompt, settings.system, settings.arguments_system)
        outputs = (DataPin(ARGUMENTS, "json"), DataPin(_QUESTION), PASSED_ON)
        return Pins(
            events("Invoke"), events(*(tool.name for tool in settings.tools), NO_TOOL, UNCLEAR), inputs, outputs
        )

    def card(self) -> Card:
        return Card("For {{InMessage}}", self.settings.model)

    def value_with(self, event: str) -> str | None:
        return {NO_TOOL: OUT_MESSAGE, UNCLEAR: _QUESTION}.get(event) or super().value_with(event)

    def faults(self) -> Iterator[str]:
        yield from sorting_faults(self.settings, self._categories(self.settings.tools))
        for tool in self.settings.tools:
            known = arguments_of(tool.input_schema)
            for name in dict.fromkeys([*tool.stated, *(key for example in tool.examples for key in example.arguments)]):
                if name not in known:
                    yield f"The tool {tool.name} has no argument '{name}'.{suggest(name, known)}"

    async def handle(self, step: Step) -> None:
        text = message_of(step)
        offered = {tool.name: tool for tool in self.settings.tools if tool.is_offered_for(text)}
        # Offering every tool each time lets an endpoint reuse the prompt.
        categories = self._categories(self.settings.tools)
        tool = offered.get(await sort(step, text, self.settings, categories, NO_TOOL)) if offered else None
        arguments, question = await self._arguments(step, tool, text) if tool else ({}, "")
        step.set(ARGUMENTS, {} if question else arguments)
        step.set(_QUESTION, question)
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        step.fire(UNCLEAR if question else tool.name if tool else NO_TOOL)

    def _categories(self, tools: tuple[Tool, ...]) -> list[Category]:
        word, examples = self.settings.none_word, self.settings.none_examples
        none = Category(name=NO_TOOL, word=word, description="none of these", examples=examples)
        return [
            *(
                Category(
                    name=t.name, word=t.word, description=t.description, examples=tuple(e.text for e in t.examples)
                )
                for t in tools
            ),
            none,
        ]

    async def _arguments(self, step: Step, tool: Tool, text: str) -> tuple[Values, str]:
        """The arguments, or else a question."""
        parts, needed = arguments_of(tool.input_schema), tool.input_schema.get("required", ())
        if not parts:
            return {}, ""
        try:
            found = await self._asked(step, tool, text, parts)
        except UnreadableReplyError as error:
            step.warn(str(error))
            return {}, f"I could not make out the {' and the '.join(parts)}. Could you say it another way?"
        for name in tool.stated:
            candidates = _stated(text, parts[name], found[name], tool.synonyms)
            if len(candidates) > 1:
                return {}, f"Which {_spoken(name)} do you mean: {_listed(candidates)}?"
            found[name] = candidates[0] if candidates else None
        arguments = {name: value for name, value in found.items() if value is not None}
        if missing := next((name for name in needed if name not in arguments), None):
            return {}, _asking_for(missing, parts.get(missing, {}))
        if fault := first_fault(tool.input_schema, arguments):
            name = str(next(iter(fault.absolute_path), ""))
            if name not in parts:
                return {}, f"That cannot be done: {fault.message}. What should I do instead?"
            return {}, f"The {_spoken(name)} cannot be {as_text(arguments[name])}. {_asking_for(name, parts[name])}"
        return arguments, ""

    async def _asked(self, step: Step, tool: Tool, text: str, parts: dict[str, Values]) -> Values:
        """Limits are left out of the model's schema, or it would bend an impossible value to fit."""
        needed, fields, lines = tool.input_schema.get("required", ()), {}, []
        for name, part in parts.items():
            # It must be free to repeat a value that is not on the list, and to say that none was given.
            choices = () if name in tool.stated else [choice for choice in part.get("enum", ()) if choice is not None]
            kind = "json" if type_of(part) == "list" else type_of(part)
            fields[name] = value_schema(kind, choices, optional=name in tool.stated or not (choices and name in needed))
            described = {key: value for key, value in part.items() if key in ("type", "items", "properties")}
            if type_of(part) == "list":
                listed = shape_of(part, tool.input_schema)
                fields[name], described = {"anyOf": [listed, {"type": "null"}]}, listed
            shape = _listed(choices) or as_text(described if kind == "json" else kind)
            shape += ", or null if not given" * ("anyOf" in fields[name])
            lines.append(f"- {name} ({shape}): {part.get('description', '')}".removesuffix(": "))
        messages = [message("system", "\n".join([filled(self.settings.arguments_system, step), *lines]))]
        for example in tool.examples:
            answer = json.dumps({name: example.arguments.get(name) for name in parts}, ensure_ascii=False)
            messages += [message("user", example.text), message("assistant", answer)]
        messages = [*messages, message("user", text)]
        return await ask(step, messages, model=self.settings.model, schema=object_schema(fields))


def _stated(text: str, part: Values, given: Any, synonyms: dict[str, tuple[str, ...]]) -> list[Any]:
    """The values that the message holds for an argument. The model's only settles which of several numbers."""
    if type_of(part) in ("integer", "number"):
        numbers = numbers_in(text)
        return [given] if given in numbers else numbers
    options = [o for o in part.get("enum", ()) if mentions(text, [as_text(o), *synonyms.get(as_text(o), ())])]
    return options or ([given] if given is not None and mentions(text, [as_text(given)]) else [])


def _asking_for(name: str, part: Values) -> str:
    if options := part.get("enum"):
        return f"Which {_spoken(name)} do you mean: {_listed(options)}?"
    limits = [f"{word} {part[key]}" for key, word in (("minimum", "from"), ("maximum", "up to")) if key in part]
    return f"What {_spoken(name)} do you want{', ' * bool(limits)}{' '.join(limits)}?"


def _spoken(name: str) -> str:
    return name.replace("_", " ")


def _listed(values: Any) -> str:
    *first, last = [as_text(value) for value in values] or [""]
    return f"{', '.join(first)} or {last}" if first else last
