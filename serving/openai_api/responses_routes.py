"""Serves the flow as a model, in OpenAI's Responses protocol."""

import itertools
import re
from collections.abc import AsyncIterator
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response

from ...common.errors import UserError
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values
from ..errors import RUN_HEADER, RefusedError, fault_of
from ..exchange import KEEP_ALIVE, Json, body_of, event_stream, frame
from ..replies import Place, ServedReply, tokens_of
from .chats import Chats
from .responses_request import ResponseRequest

_STATUSES = {
    "running": "in_progress",
    "done": "completed",
    "waiting": "completed",
    "failed": "failed",
    "stopped": "cancelled",
}


class ResponseObject(BaseModel, extra="allow"):
    id: str = Field(description="To retrieve it by, and for the next request's previous_response_id.")
    object: Literal["response"]
    created_at: int
    model: str
    status: Literal["in_progress", "completed", "failed", "cancelled"]
    output: list[dict[str, Any]] = Field(description="One message, with one output_text.")
    error: dict[str, str] | None
    usage: dict[str, Any] | None


class ResponsesRoutes:
    def __init__(self, chats: Chats) -> None:
        self._chats = chats

    async def respond(self, request: Request) -> Response:
        """The input starts a run, or answers the question that the previous response asked."""
        body = await body_of(request, ResponseRequest)
        after = _place(body.previous_response_id) if body.previous_response_id else None
        reply = await self._chats.reply(request, body, body.messages(), after)
        record = reply.record
        echoed = body.model_dump(include={"instructions", "previous_response_id", "metadata"})
        begun = self._begun(record, reply.place) | echoed
        if body.stream:
            return event_stream(request, _events(reply, begun, await reply.pieces()), record.id)
        text = await reply.whole()
        return Json(begun | _outcome(record, reply.place, text), headers={RUN_HEADER: record.id})

    async def retrieve(self, request: Request) -> Response:
        """A response, from the journal."""
        if request.query_params.get("stream") == "true":
            raise UserError("A response cannot be streamed again. Retrieve it without 'stream'.")
        reply = self._chats.recorded(request, place := _place(request.path_params["response"]))
        outcome = _outcome(record, place, reply.text) if (record := reply.record).end else {}
        return Json(self._begun(record, place) | outcome, headers={RUN_HEADER: record.id})

    def _begun(self, record: RunRecord, place: Place) -> Values:
        return {
            "id": _id("resp", place),
            "object": "response",
            "created_at": int(record.start.started_at),
            "model": self._chats.service.name,
            "status": "in_progress",
            "output": [],
            "error": None,
            "incomplete_details": None,
            "usage": None,
            "tools": [],
            "tool_choice": "none",
            "parallel_tool_calls": False,
        }


def _id(kind: str, place: Place) -> str:
    return f"{kind}_{place.run}_{place.answers}"


def _place(response: str) -> Place:
    if not (found := re.fullmatch("resp_([0-9a-f]{32})_([0-9]{1,9})", response)):
        raise RefusedError(404, f"This flow has no response '{response[:60]}'.")
    return Place(found[1], int(found[2]))


def _part(text: str) -> Values:
    return {"type": "output_text", "text": text, "annotations": [], "logprobs": []}


def _item(place: Place, status: str, *parts: Values) -> Values:
    return {"id": _id("msg", place), "type": "message", "role": "assistant", "status": status, "content": parts}


def _outcome(record: RunRecord, place: Place, text: str) -> Values:
    fault, (tokens_in, tokens_out) = fault_of(record), tokens_of(record, place)
    return {
        "status": _STATUSES[record.status],
        "output": [_item(place, "incomplete" if fault else "completed", _part(text))],
        "error": {"code": "server_error", "message": str(fault)} if fault else None,
        "usage": {
            "input_tokens": tokens_in,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": tokens_out,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": tokens_in + tokens_out,
        },
    }


async def _events(reply: ServedReply, begun: Values, pieces: AsyncIterator[list[str]]) -> AsyncIterator[str]:
    numbers, sent = itertools.count(), list[str]()
    within = {"item_id": _id("msg", reply.place), "output_index": 0, "content_index": 0}

    def event(kind: str, **data: Any) -> str:
        return frame({"type": kind, "sequence_number": next(numbers), **data}, kind)

    yield (
        event("response.created", response=begun)
        + event("response.in_progress", response=begun)
        + event("response.output_item.added", output_index=0, item=_item(reply.place, "in_progress"))
        + event("response.content_part.added", **within, part=_part(""))
    )
    async for texts in pieces:
        sent += texts
        deltas = (event("response.output_text.delta", **within, delta=text, logprobs=[]) for text in texts)
        yield "".join(deltas) or KEEP_ALIVE
    text, record = "".join(sent), reply.record
    ended = begun | _outcome(record, reply.place, text)
    if fault := fault_of(record):
        # OpenAI's clients raise only at an event that holds `error`, and would take half a reply for a whole one.
        refusal = fault.to_json()
        yield event("response.failed", response=ended)
        yield event("error", code=refusal["error"]["code"], message=str(fault), param=None, **refusal)
        return
    yield (
        event("response.output_text.done", **within, text=text, logprobs=[])
        + event("response.content_part.done", **within, part=_part(text))
        + event("response.output_item.done", output_index=0, item=ended["output"][0])
        + event("response.completed", response=ended)
    )
