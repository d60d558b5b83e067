"""Model calls as recorded effects, for any block that asks a model."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ..common.errors import UserError
from ..flows.document.block import ModelName
from ..flows.document.step import Effect, Step
from ..flows.document.values import Values, ValueType, convert
from ..flows.engine.events import MODEL_CALL
from ..flows.journal.files import Files
from ..services.models.chat import ChatRequest, Message, Reply, message
from ..services.models.images import image_part
from ..services.models.pool import ModelPool
from ..services.models.reader import Schema, Synonyms, ask_for_json
from .prompting import environment_text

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
    prompt: str | Sequence[Message],
    *,
    model: str = "",
    schema: Schema | None = None,
    parameters: Values | None = None,
    images: Sequence[Values] = (),
    synonyms: Synonyms | None = None,
    whole: bool = False,
) -> Any:
    """A model's answer as text; or, with a `schema`, as a JSON value that fits it.

    A text is sent after the environment, as Basic sends it. Messages are sent as they are. `images` are attached
    files, and go with the last message. `synonyms` are other words for the options of a schema that is one choice.
    A text that is cut off or empty gives a warning; with `whole`, it fails.
    """
    messages = _with_environment(step, prompt) if isinstance(prompt, str) else list(prompt)
    if schema is not None:
        steady = parameters or {"temperature": 0}
        return await ask_for_json(
            lambda turns: call_model(step, model, ChatRequest(turns, steady, schema), images),
            messages,
            schema,
            synonyms,
        )
    reply = await call_model(step, model, ChatRequest(messages, parameters or {}), images)
    if reply.cut_off or not reply.text.strip():
        fault = f"The reply was cut off: {reply.cut_off}." if reply.cut_off else "The model's reply is empty."
        if whole:
            raise UserError(fault)
        step.warn(fault)
    return reply.text


def _with_environment(step: Step, text: str) -> list[Message]:
    system = environment_text(step.environment)
    return [message("system", system), message("user", text)] if system else [message("user", text)]


async def call_model(step: Step, model: str, request: ChatRequest, images: Sequence[Values] = ()) -> Reply:
    """One recorded call, and the reply as it came. Images are recorded by their hashes."""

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
    recorded = {"model": model, **request.recorded()} | ({"images": list(images)} if images else {})
    reply = Reply(**await step.effect(MODEL_CALL, recorded, perform, streams=not request.schema, repeatable=True))
    for notice in reply.notices:
        step.warn(notice)
    return reply


def _with_images(request: ChatRequest, images: Sequence[Values], files: Files) -> ChatRequest:
    *earlier, last = request.messages
    parts = [image_part(image["name"], files.content(image)) for image in images]
    return replace(
        request, messages=[*earlier, last | {"content": [{"type": "text", "text": last["content"]}, *parts]}]
    )


def value_schema(kind: ValueType, choices: Sequence[Any] = (), *, optional: bool = False) -> Schema:
    schema = dict(_SCHEMAS[kind])
    if choices:
        schema["enum"] = [convert(choice, kind, "A choice") for choice in choices]
    return {"anyOf": [schema, {"type": "null"}]} if optional and schema else schema


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
