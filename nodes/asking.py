"""Model calls as recorded effects, for any block that asks a model."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ..flows.block import ModelName
from ..flows.engine.effects import Effect
from ..flows.engine.step import Step
from ..flows.events import MODEL_CALL
from ..flows.journal.files import Files
from ..flows.values import Values, ValueType, convert
from ..models.chat import ChatRequest, Message, Reply
from ..models.images import image_part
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
    images: Sequence[Values] = (),
) -> Reply:
    """`images` are attached files. They go with the last message, and are recorded by their hashes."""
    request = ChatRequest(messages, parameters or {}, schema)

    async def perform(effect: Effect) -> Values:
        pool, sent, notices = step.service(ModelPool), request, []
        if images and pool.runs_here(model, step.request.models):
            notices = ["This model takes no images, so it was sent the text alone. Switch to one that does."]
        elif images:
            sent = await asyncio.to_thread(_with_images, request, images, step.service(Files))
        reply = await pool.chat(model, sent, effect.stream, step.request.models)
        effect.tokens_in, effect.tokens_out = reply.tokens_in, reply.tokens_out
        return vars(reply) | {"notices": reply.notices + notices}

    # The alias is recorded, not what it meant here, so the run replays under anyone's settings.
    recorded = {"model": model, **vars(request)} | ({"images": list(images)} if images else {})
    reply = Reply(**await step.effect(MODEL_CALL, recorded, perform, streams=not schema))
    for notice in reply.notices:
        step.warn(notice)
    return reply


def _with_images(request: ChatRequest, images: Sequence[Values], files: Files) -> ChatRequest:
    *earlier, last = request.messages
    parts = [image_part(image["name"], files.content(image)) for image in images]
    return replace(
        request, messages=[*earlier, last | {"content": [{"type": "text", "text": last["content"]}, *parts]}]
    )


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
