"""Model calls as recorded effects, for any block that asks a model."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ..flows.block import ModelName
from ..flows.engine.effects import Effect
from ..flows.engine.step import Step
from ..flows.events import MODEL_CALL
from ..flows.values import Values, ValueType, convert
from ..models.chat import ChatRequest, Message, Reply
from ..models.pool import ModelPool
from ..models.reader import Schema, Synonyms, ask_for_json

_SCHEMAS: dict[ValueType, Schema] = {
    "text": {"type": "string"},
    "integer": {"type": "integer"},
    "number": {"type": "number"},
    "time": {"type": "number"},
    "boolean": {"type": "boolean"},
    "list": {"type": "array", "items": {"type": "string"}},
    "json": {},
}


def _alias(name: str) -> str:
    if "://" in name or name.lower().endswith(".gguf"):
        raise ValueError("name a model from your model settings; a flow holds no address and no path")
    return name.strip()


ModelAlias = Annotated[
    ModelName,
    AfterValidator(_alias),
    Field(description="A model from your settings. Empty means the default."),
]


async def ask(
    step: Step,
    model: str,
    messages: list[Message],
    parameters: Values | None = None,
    schema: Schema | None = None,
) -> Reply:
    request = ChatRequest(messages, parameters or {}, schema)

    async def perform(effect: Effect) -> Values:
        reply = await step.service(ModelPool).chat(model, request, effect.stream)
        effect.tokens_in, effect.tokens_out = reply.tokens_in, reply.tokens_out
        return asdict(reply)

    # The alias is recorded, not what it meant here, so the run replays under anyone's settings.
    reply = Reply(**await step.effect(MODEL_CALL, {"model": model, **asdict(request)}, perform, streams=not schema))
    for notice in reply.notices:
        step.warn(notice)
    return reply


async def ask_json(
    step: Step,
    model: str,
    messages: list[Message],
    schema: Schema,
    synonyms: Synonyms | None = None,
    parameters: Values | None = None,
) -> Any:
    return await ask_for_json(
        lambda turns: ask(step, model, turns, parameters or {"temperature": 0}, schema), messages, schema, synonyms
    )


def value_schema(kind: ValueType, choices: Sequence[Any] = (), *, optional: bool = False) -> Schema:
    schema = dict(_SCHEMAS[kind])
    if choices:
        schema["enum"] = [convert(choice, kind, "A choice") for choice in choices]
    return {"anyOf": [schema, {"type": "null"}]} if optional and schema else schema


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
