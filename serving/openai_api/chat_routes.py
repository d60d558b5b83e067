"""Serves the flow as a model, in OpenAI's chat completions protocol."""

import time
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response

from ...flows.values.json_values import Values
from ..errors import RUN_HEADER, RefusedError, fault_of
from ..exchange import KEEP_ALIVE, Json, body_of, event_stream, frame
from ..replies import ServedReply, tokens_of
from .chat_request import ChatCompletion
from .chats import Chats


class OpenAIRoutes:
    def __init__(self, chats: Chats) -> None:
        self._chats, self._name = chats, chats.service.name
        self._model = {"id": self._name, "object": "model", "created": int(time.time()), "owned_by": "promptblocks"}

    async def models(self, _: Request) -> Response:
        """The flow, as the one model."""
        return Json({"object": "list", "data": [self._model]})

    async def model(self, request: Request) -> Response:
        """The flow, by its name as a model."""
        if request.path_params["model"] != self._name:
            raise RefusedError(404, f"The one model here is '{self._name}'.")
        return Json(self._model)

    async def complete(self, request: Request) -> Response:
        """The last message starts a run, and those before it are the history."""
        body = await body_of(request, ChatCompletion)
        reply = await self._chats.reply(request, body, body.messages)
        head = {"id": f"chatcmpl-{reply.place.run}", "created": int(time.time()), "model": self._name}
        if body.stream:
            with_usage = bool(body.stream_options and body.stream_options.include_usage)
            return event_stream(request, _chunks(reply, head, await reply.pieces(), with_usage), reply.place.run)
        message = {"role": "assistant", "content": await reply.whole()}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        completion = head | {"object": "chat.completion", "choices": [choice], "usage": _usage(reply)}
        return Json(completion, headers={RUN_HEADER: reply.place.run})


def _usage(reply: ServedReply) -> Values:
    tokens_in, tokens_out = tokens_of(reply.record, reply.place)
    return {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}


async def _chunks(
    reply: ServedReply, head: Values, pieces: AsyncIterator[list[str]], with_usage: bool
) -> AsyncIterator[str]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: Values, finish: str | None = None) -> str:
        return frame(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    def contents(texts: list[str]) -> str:
        return "".join(chunk({"content": text}) for text in texts)

    first, *others = await anext(pieces, None) or [""]
    yield chunk({"role": "assistant", "content": first}) + contents(others)
    async for texts in pieces:
        yield contents(texts) or KEEP_ALIVE
    if fault := fault_of(reply.record):
        yield frame(fault.to_json())
        return
    usage = frame(head | {"choices": [], "usage": _usage(reply)}) if with_usage else ""
    yield chunk({}, "stop") + usage + "data: [DONE]\n\n"
