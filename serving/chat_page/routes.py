"""Defines the routes under /chat/. They serve the page alone, and may change with it."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import asdict
from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from ...common.database import StorageError
from ...flows.blocks.input_fields import InputField
from ...flows.document.flow import UNTITLED
from ...flows.engine.feedback import MAX_COMMENT_LENGTH
from ...flows.values.json_values import Values, as_text
from ..errors import RefusedError
from ..exchange import IDLE_SECONDS, KEEP_ALIVE, Json, body_of, frame
from ..guard import Policy
from ..native import Body, File, Mark
from ..service import MAX_UPLOADS, Service
from ..static_files import CHAT_PREFIX
from .conversations import VisitorChat, VisitorChats
from .markup import as_html
from .visitors import require_own_page, visitor_of, welcome

_MAX_NAME_LENGTH = 60
Handler = Callable[[Request], Awaitable[Response]]


class Message(Body):
    after: str | None
    name: Annotated[str, Field(max_length=_MAX_NAME_LENGTH)] = ""
    message: str = ""
    inputs: dict[str, str] = Field(default_factory=dict)
    files: list[File] = Field(default_factory=list)


class PageAnswer(Body):
    at: int
    answer: str
    draft: str | None = None


class ChatRoutes:
    def __init__(self, service: Service, policy: Policy) -> None:
        self._service, self._policy = service, policy
        self._chats = VisitorChats(service, policy)
        self._name = service.name if service.flow.name == UNTITLED else service.flow.name

    def routes(self) -> list[Route]:
        chat = "conversations/{chat:uuid}"
        run = chat + "/runs/{run}"
        table: list[tuple[str, str, Handler]] = [
            ("POST", "visit", self._visit),
            ("POST", "forget", self._forget),
            ("GET", "conversations", self._list),
            ("GET", chat, self._show),
            ("POST", chat, self._send),
            ("DELETE", chat, self._delete),
            ("POST", f"{chat}/stop", self._stop),
            ("GET", run, self._turn),
            ("GET", f"{run}/events", self._events),
            ("POST", f"{run}/answer", self._answer),
            ("POST", f"{run}/retry", self._retry),
            ("POST", f"{run}/feedback", self._mark),
            ("GET", run + "/files/{sha256}", self._file),
        ]
        return [Route(CHAT_PREFIX + path, self._guarded(handler), methods=[method]) for method, path, handler in table]

    def _guarded(self, handler: Handler) -> Handler:
        async def handle(request: Request) -> Response:
            require_own_page(request)
            try:
                response = await handler(request)
            except StorageError as error:
                if not self._policy.open_page:
                    raise
                logging.getLogger(__name__).error("%s", error)  # The error names the operator's folders.
                raise RefusedError(503, "The chat is out of order. Please try again later.") from error
            response.headers.update({"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"})
            return response

        return handle

    def _user(self, request: Request) -> str:
        return visitor_of(request, self._name)

    def _chat(self, request: Request) -> VisitorChat:
        return VisitorChat(self._user(request), request.path_params["chat"].hex)

    def _run(self, request: Request) -> tuple[VisitorChat, str]:
        return self._chat(request), request.path_params["run"]

    async def _visit(self, request: Request) -> Response:
        flow = self._service.flow
        page = {
            "name": self._name,
            "greeting": as_html(flow.opening_statement or ""),
            "suggestions": flow.suggestions,
            "fields": [_field_json(field) for field in self._service.fields],
            "reads_message": self._service.reads_message,
            "file_kinds": sorted(self._chats.page.file_kinds),
            "exports": not self._policy.open_page,
            "limits": {
                "bytes": self._policy.max_body_bytes,
                "files": MAX_UPLOADS,
                "name": _MAX_NAME_LENGTH,
                "comment": MAX_COMMENT_LENGTH,
            },
        }
        return welcome(request, Json(page))

    async def _forget(self, request: Request) -> Response:
        await self._chats.forget(self._user(request))
        return Json({})

    async def _list(self, request: Request) -> Response:
        return Json([listed._asdict() for listed in self._chats.listed(self._user(request))])

    async def _show(self, request: Request) -> Response:
        return Json(await self._chats.turns(self._chat(request), request.query_params.get("before")))

    async def _send(self, request: Request) -> Response:
        chat, body = self._chat(request), await body_of(request, Message)
        files = [file.attachment() for file in body.files]
        return Json(await self._chats.send(chat, body.after, body.name, body.message, body.inputs, files))

    async def _delete(self, request: Request) -> Response:
        await self._chats.delete(self._chat(request))
        return Json({})

    async def _stop(self, request: Request) -> Response:
        await self._chats.stop(self._chat(request))
        return Json({})

    async def _turn(self, request: Request) -> Response:
        return Json(self._chats.turn(*self._run(request)))

    async def _events(self, request: Request) -> Response:
        if not (followed := self._chats.followed(*self._run(request))):
            return Response(frame(self._chats.turn(*self._run(request))), media_type="text/event-stream")

        async def frames() -> AsyncIterator[str]:
            async for turn in followed.frames(IDLE_SECONDS):
                yield frame(turn) if turn else KEEP_ALIVE

        return StreamingResponse(frames(), headers={"X-Accel-Buffering": "no"}, media_type="text/event-stream")

    async def _answer(self, request: Request) -> Response:
        body = await body_of(request, PageAnswer)
        return Json(await self._chats.answer(*self._run(request), body.at, body.answer, body.draft))

    async def _retry(self, request: Request) -> Response:
        return Json(await self._chats.retry(*self._run(request)))

    async def _mark(self, request: Request) -> Response:
        self._chats.mark(*self._run(request), (await body_of(request, Mark)).feedback())
        return Json({})

    async def _file(self, request: Request) -> Response:
        content = self._chats.file(*self._run(request), request.path_params["sha256"])
        return Response(content, headers={"Content-Disposition": "attachment"}, media_type="application/octet-stream")


def _field_json(field: InputField) -> Values:
    if picker := field.file_picker:
        return {"name": field.name, "label": field.caption, "type": "file"} | asdict(picker)
    return {
        "name": field.name,
        "label": field.caption,
        "help": field.hint,
        "type": field.type,
        "choices": [as_text(field.accept(choice)) for choice in field.choices],
        "default": "" if field.default is None else as_text(field.accept(field.default)),
        "required": field.required and field.default is None,
    }
