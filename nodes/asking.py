"""Makes model calls as recorded effects, for any block that asks a model."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field

from ..common.errors import UserError
from ..flows.blocks.settings import ModelName
from ..flows.blocks.step import Effect, Step
from ..flows.engine.events import MODEL_CALL
from ..flows.journal.files import FileStore
from ..flows.values.json_values import JSON_SCHEMAS, Values, ValueType, convert
from ..services.models.chat import ChatRequest, Message, NoImagesError, Reply, TooLongError, message
from ..services.models.images import image_part
from ..services.models.pool import ModelPool
from ..services.models.structured_replies import Convert, Synonyms, ask_for_json
from ..services.schemas.shapes import Schema
from .prompting import environment_text

ResultT = TypeVar("ResultT")
OnReply = Callable[[Reply], object]
NO_IMAGES = "This model takes no images, so it was sent the text alone. Switch to one that does."


def _alias(name: str) -> str:
    if "://" in name or name.lower().endswith(".gguf"):
        raise ValueError("name a model from your model settings; a flow holds no address and no path")
    return name.strip()


ModelAlias = Annotated[
    ModelName,
    AfterValidator(_alias),
    Field(description="A model from your settings. Empty means the default."),
]
RoomToThink = Annotated[
    bool, Field(description="Lift that limit for a model that thinks first, which could spend it all on thinking.")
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
    convert: Convert | None = None,
    whole: bool = False,
    room_to_think: bool = False,
    on_reply: OnReply | None = None,
) -> Any:
    """Return a model's answer as text or, with a `schema`, as a JSON value that fits it.

    A text is sent after the environment, as Basic sends it. Messages are sent as they are. `images` are attached
    files, and go with the user's last message. `synonyms` are other words for the options of a schema that is one
    choice. A text that is cut off or empty gives a warning; with `whole`, it fails. With `room_to_think`, a
    `max_tokens` among the parameters is lifted for a model that thinks first. `convert` is given a reply's JSON before
    that is checked against the schema.
    """
    messages = _with_environment(step, prompt) if isinstance(prompt, str) else list(prompt)
    parameters = parameters or ({} if schema is None else {"temperature": 0})

    async def called(turns: list[Message]) -> Reply:
        reply = await call_model(step, model, ChatRequest(turns, parameters, schema, [], room_to_think), images)
        if on_reply:
            on_reply(reply)
        return reply

    if schema is not None:
        return await ask_for_json(called, messages, schema, synonyms, convert)
    return text_of(step, await called(messages), whole=whole)


def text_of(step: Step, reply: Reply, *, whole: bool = False) -> str:
    if reply.cut_off or not reply.text.strip():
        fault = f"The reply was cut off: {reply.cut_off}." if reply.cut_off else "The model's reply is empty."
        if whole:
            raise UserError(fault)
        step.warn(fault)
        if reply.cut_off:
            step.notify("A part of the answer was cut off.")
    return reply.text


def _with_environment(step: Step, text: str) -> list[Message]:
    system = environment_text(step.environment)
    return [message("system", system), message("user", text)] if system else [message("user", text)]


async def call_model(
    step: Step, model: str, request: ChatRequest, images: Sequence[Values] = (), *, needs_images: bool = False
) -> Reply:
    """Make one recorded call, and return the reply as it came. Images are recorded by their hashes.

    A model that takes no images is sent the text alone. With `needs_images` it is sent nothing, and the reply is empty.
    """

    async def perform(effect: Effect) -> Values:
        pool, reply = step.service(ModelPool), None
        if images and (await pool.profile(model, step.request.models)).images:
            sent = await asyncio.to_thread(_with_images, request, images, step.service(FileStore))
            with suppress(NoImagesError):
                reply = await pool.chat(model, sent, effect.stream, step.request.models)
        notices = [NO_IMAGES] if images and reply is None else []
        if notices and needs_images:
            return vars(Reply(text="", notices=notices))
        reply = reply or await pool.chat(model, request, effect.stream, step.request.models)
        effect.tokens_in, effect.tokens_out, effect.cost = reply.tokens_in, reply.tokens_out, reply.cost
        return vars(reply) | {"notices": reply.notices + notices}

    # The alias is recorded, and not the model that it stands for, so the run replays under anyone's settings.
    recorded = {"model": model, **request.recorded()} | ({"images": list(images)} if images else {})
    reply = Reply(**await step.effect(MODEL_CALL, recorded, perform, streams=not request.schema, repeatable=True))
    if needs_images and NO_IMAGES in reply.notices:
        return reply
    for notice in reply.notices:
        step.warn(notice)
    if NO_IMAGES in reply.notices:
        step.notify("This chat cannot see pictures, so it answered from the text alone.")
    if reply.spent_on_thinking and (request.schema or not reply.text):
        raise UserError(
            "The model spent its limit of tokens on thinking, and gave no answer. Raise max_tokens, turn "
            "room_to_think on, or lower reasoning_effort."
        )
    return reply


async def with_history_that_fits(step: Step, turns: int, attempt: Callable[[int], Awaitable[ResultT]]) -> ResultT:
    """Call `attempt` with the number of recent turns to send, and with fewer each time the request is too long."""
    kept = turns
    while True:
        try:
            result = await attempt(kept)
        except UserError as error:
            if error.code != TooLongError.code or not kept:
                raise
            kept = kept * 2 // 3
            continue
        if kept < turns:
            left_out = f"{turns - kept} of {turns}"
            step.warn(f"The chat is too long for the model's context, so the oldest turns were left out ({left_out}).")
        return result


def _with_images(request: ChatRequest, images: Sequence[Values], files: FileStore) -> ChatRequest:
    messages = list(request.messages)
    index = max((index for index, each in enumerate(messages) if each["role"] == "user"), default=-1)
    parts = [image_part(image["name"], files.content(image)) for image in images]
    messages[index] = messages[index] | {"content": [{"type": "text", "text": messages[index]["content"]}, *parts]}
    return replace(request, messages=messages)


def value_schema(kind: ValueType, choices: Sequence[Any] = (), *, optional: bool = False) -> Schema:
    schema = dict(JSON_SCHEMAS[kind])
    if choices:
        schema["enum"] = [convert(choice, kind, "A choice") for choice in choices]
    return {"anyOf": [schema, {"type": "null"}]} if optional and schema else schema


def object_schema(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
