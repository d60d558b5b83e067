"""Runs a round by plain chat, for a model with no function calling. It asks for the tool, then for the arguments."""

import json
from collections.abc import Mapping

from ...flows.blocks.step import Step
from ...flows.document.flow import free_name
from ...flows.values.json_values import Values, as_text
from ...services.models.chat import Message, message
from ...services.models.structured_replies import UnreadableReplyError, choice_schema
from ...services.schemas.shapes import Schema, arguments_of, kind_of, plain
from ..asking import ask, object_schema
from .calls import Function, Round, ToolCall, calls_in, calls_of
from .history import EarlierTurn

_MAX_CALLS, _MAX_DEPTH = 8, 8


def with_results(messages: list[Message], rounds: list[Round], then: str = "") -> list[Message]:
    """Return the messages with the results added to the last, as some models refuse two of one role in a row."""
    lines = [f"- {call['name']} {as_text(call['arguments'])}: {call.get('result', '')}" for call in calls_in(rounds)]
    results = "\n".join(["These tools have been called for this, and gave:", *lines]) if lines else ""
    *earlier, last = messages
    return [*earlier, last | {"content": "\n\n".join(filter(None, (last["content"], results, then)))}]


def spoken(turns: list[EarlierTurn]) -> list[Message]:
    return [
        each
        for turn in turns
        for each in (*with_results([message("user", turn.user)], turn.rounds), message("assistant", turn.assistant))
    ]


async def next_calls(
    step: Step, model: str, messages: list[Message], rounds: list[Round], tools: Mapping[str, Function]
) -> list[ToolCall]:
    """Return the calls that the model wants next, or an empty list once it is ready to answer."""
    none = free_name("none", tools)
    listing = "\n".join(f"- {tool.name}: {tool.description}" for tool in tools.values())
    question = (
        f'You can use these tools:\n{listing}\nWhich one is needed next? Reply with JSON: {{"tool": "its name"}}, or '
        f'{{"tool": "{none}"}} if none fits or you can answer now.'
    )
    schema = choice_schema("tool", [*tools, none])
    try:
        choice = await ask(step, with_results(messages, rounds, question), model=model, schema=schema)
    except UnreadableReplyError as error:
        step.warn(f"{error} No tool is called.")
        return []
    if choice["tool"] == none:
        return []
    tool = tools[choice["tool"]]
    question = (
        f"Call this tool.\n{_described(tool)}\nReply with JSON: "
        '{"calls": [{"argument": "value"}]}, with one object for each call that is needed,'
        " and every argument in each."
    )
    found = await _asked_arguments(step, model, with_results(messages, rounds, question), tool)
    if found is None:
        return [{"id": "", "name": tool.name, "arguments": {}, "result": "Error: the arguments could not be read."}]
    # Such a model sees the user's request anew in each round, and readily asks again for what it has just been given.
    just_made = [(call["name"], call["arguments"]) for call in calls_in(rounds[-1:])]
    return [call for call in calls_of(tool.name, found) if (call["name"], call["arguments"]) not in just_made]


def _described(tool: Function) -> str:
    lines = [f"Tool: {tool.name}. {tool.description}"]
    for name, part in arguments_of(tool.schema).items():
        shape = _shape_of(part, tool.schema)
        kind = " or ".join(map(as_text, shape.get("enum", ()))) or _in_words(shape)
        optional = "" if name in tool.schema["required"] else ", or null"
        lines.append(f"- {name} ({kind}{optional}): {part.get('description', '')}".removesuffix(": "))
    return "\n".join(lines)


def _in_words(shape: Schema) -> str:
    if shape.get("type") == "array" and shape["items"].keys() == {"type"}:
        return f"list of {as_text(shape['items']['type'])}"
    return as_text(shape.get("type", "any")) if shape.keys() <= {"type"} else json.dumps(shape)


async def _asked_arguments(step: Step, model: str, messages: list[Message], tool: Function) -> list[Values] | None:
    """Return the arguments of each call, or None if the model's reply cannot be read."""
    shapes = {name: _shape_of(part, tool.schema) for name, part in arguments_of(tool.schema).items()}
    if not shapes:
        return [{}]
    for shape in shapes.values():
        shape.pop("enum", None)  # Held to a list, the model would have to bend a value that is not on it.
    # A model skips an argument that it may leave out, but thinks about one that it must give or set to null.
    for name in shapes.keys() - set(tool.schema["required"]):
        shapes[name] = {"anyOf": [shapes[name], {"type": "null"}]}
    call = object_schema(shapes)
    schema = object_schema({"calls": {"type": "array", "items": call, "minItems": 1, "maxItems": _MAX_CALLS}})
    try:
        return (await ask(step, messages, model=model, schema=schema))["calls"]
    except UnreadableReplyError as error:
        step.warn(str(error))
        return None


def _shape_of(part: Schema, whole: Schema, depth: int = 0) -> Schema:
    """Return an argument's nested types and choices. Limits are left out, as a model would bend a value to fit."""
    shape = {key: part[key] for key in ("type", "enum") if key in part}
    if kind_of(part) == "array":
        shape["items"] = _shape_of(plain(part.get("items"), whole), whole, depth + 1) if depth < _MAX_DEPTH else {}
    if part.get("properties") and depth < _MAX_DEPTH:
        inner = part["properties"].items()
        shape["properties"] = {name: _shape_of(plain(each, whole), whole, depth + 1) for name, each in inner}
        shape["required"] = part.get("required", [])
    return shape
