"""Does what all routes share: reads a body, notices that the caller has left, and sends server-sent events."""

import asyncio
import base64
import json
from collections.abc import AsyncIterator
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, StreamingResponse

from ..common.errors import UserError, faults_of
from ..common.files import parse_json
from ..common.text import well_formed
from ..runtime.live_run import LiveRun
from .errors import RUN_HEADER

# Proxies close a connection that is silent for a minute.
IDLE_SECONDS = 15
KEEP_ALIVE = ": working\n\n"
# This key in a request's scope says that the response has begun while the run goes on.
HAS_RESPONSE = "promptblocks.has_response"
ModelT = TypeVar("ModelT", bound=BaseModel)


class Json(JSONResponse):
    def render(self, content: Any) -> bytes:
        return well_formed(json.dumps(content, ensure_ascii=False)).encode()


async def body_of(request: Request, shape: type[ModelT]) -> ModelT:
    """Parse and validate the body as JSON whatever its Content-Type, since `curl -d` sends the wrong one."""
    if not isinstance(raw := parse_json(await request.body(), "The body"), dict):
        raise UserError("The body must be a JSON object.")
    try:
        return shape.model_validate(raw)
    except ValidationError as error:
        raise UserError(f"The body is not valid: {'; '.join(faults_of(error)[:10])}.") from None


def from_base64(text: str, what: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except ValueError:
        raise UserError(f"{what} is not valid base64.") from None


async def until_caller_leaves(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def tied_to(request: Request, live: LiveRun) -> LiveRun:
    """Stop the run when its caller leaves."""
    watcher = asyncio.ensure_future(until_caller_leaves(request))
    watcher.add_done_callback(lambda _: live.engine.stop())
    live.task.add_done_callback(lambda _: watcher.cancel())
    return live


def frame(data: Any, event: str = "") -> str:
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(data)}\n\n"


def event_stream(request: Request, frames: AsyncIterator[str], run: str) -> StreamingResponse:
    request.scope[HAS_RESPONSE] = True
    headers = {RUN_HEADER: run, "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    return StreamingResponse(frames, headers=headers, media_type="text/event-stream")
