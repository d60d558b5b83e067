"""Defines the native routes: /Request, and runs with typed inputs, events and answers."""

from collections.abc import AsyncIterator
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response

from ..common.text import checked_encoding
from ..flows.engine.feedback import MAX_COMMENT_LENGTH, Feedback, Rating
from ..flows.engine.record import RunRecord
from ..flows.journal.files import Upload
from ..flows.journal.run_file import exported
from ..runtime.run_json import run_json
from .callers import UserName, caller_of
from .errors import RUN_HEADER
from .exchange import KEEP_ALIVE, Json, body_of, event_stream, frame, from_base64
from .replies import ServedReply, answers_in
from .retries import Retries
from .service import Service


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SendMessage(BaseModel):
    Method: Literal["SendMessage"]
    Message: str
    User: UserName = None

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, given: dict[str, Any]) -> dict[str, Any]:
        """Accept keys in any letter case, since an ignored `user` would put everyone's facts into one memory."""
        return {key.capitalize(): value for key, value in given.items()}


class File(Body):
    name: str = Field(max_length=255)
    content: str = Field(description="In base64.")
    encoding: str | None = Field(default=None, description="Of a text file that is not Unicode, such as cp1252.")

    def attachment(self) -> Upload:
        content = from_base64(self.content, f"The content of {self.name}")
        return Upload(self.name, content, checked_encoding(self.encoding) if self.encoding else "")


class Start(Body):
    message: str = ""
    inputs: dict[str, Any] = {}
    user: UserName = None
    after: str | None = Field(default=None, description="The run before, which brings user, history and variables.")
    files: list[File] = []
    stream: bool = Field(default=False, description="Answer with server-sent events.")


class Answer(Body):
    answer: str
    block: str | None = Field(default=None, description="The block that asked. Left out, the first question's.")
    as_recorded: bool = Field(default=False, description="Go on with the run's own flow, though ours has changed.")
    stream: bool = False


class Mark(Body):
    rating: Rating | None = Field(description="Null takes the feedback back.")
    comment: str = Field(default="", max_length=MAX_COMMENT_LENGTH)

    def feedback(self) -> Feedback | None:
        return Feedback(self.rating, self.comment.strip()) if self.rating else None


class NativeRoutes:
    def __init__(self, service: Service, retries: Retries) -> None:
        self._service, self._retries = service, retries

    async def send_message(self, request: Request) -> Response:
        """One message in, and the answer out in the same shape."""
        body, service = await body_of(request, SendMessage), self._service
        caller = caller_of(request.headers, body.User)

        async def start() -> ServedReply:
            return ServedReply.of(service.start(service.conversation(caller), body.Message, {}))

        reply = await self._retries.reply(request, caller, start)
        return Json({"Method": body.Method, "Message": await reply.whole()}, headers={RUN_HEADER: reply.place.run})

    async def start(self, request: Request) -> Response:
        """Start a run, and get it when it has ended or waits for an answer."""
        body, service = await body_of(request, Start), self._service
        caller, streams = caller_of(request.headers, body.user), _streams(request, body.stream)

        async def start() -> ServedReply:
            conversation, files = service.conversation(caller, body.after), [file.attachment() for file in body.files]
            return ServedReply.of(service.start(conversation, body.message, body.inputs, files, reporting=streams))

        return await _response(request, await self._retries.reply(request, caller, start), streams)

    async def answer(self, request: Request) -> Response:
        """Answer a waiting run's question, and go on."""
        body, run = await body_of(request, Answer), request.path_params["run"]
        caller, streams = caller_of(request.headers), _streams(request, body.stream)

        async def start() -> ServedReply:
            answers = answers_in(self._recorded(request)) + 1
            # A caller whom a front end names is that front end's user, and not the owner who holds the key.
            rights = {"by_owner": caller.user is None, "as_recorded": body.as_recorded}
            return ServedReply.of(
                await self._service.answer(run, body.answer, body.block, reporting=streams, **rights), answers
            )

        return await _response(request, await self._retries.reply(request, caller, start), streams)

    async def mark(self, request: Request) -> Response:
        """Store a thumb up or down, and a comment, with a run."""
        feedback = (await body_of(request, Mark)).feedback()
        record = self._recorded(request)
        self._service.workspace.journal.mark(record.id, feedback)
        record.feedback = feedback
        return Json(run_json(record, steps=False))

    async def show(self, request: Request) -> Response:
        """A run with all of its steps."""
        return Json(run_json(self._recorded(request)))

    async def export(self, request: Request) -> Response:
        """A run with its flow, as a file that the editor opens."""
        record = self._recorded(request)
        headers = {"Content-Disposition": f'attachment; filename="{record.id[:8]}.run.json"'}
        return Response(exported(record, self._service.workspace.registry), 200, headers, "application/json")

    async def describe(self, _: Request) -> Response:
        """The flow's name, greeting and inputs."""
        shown = self._service.flow.model_dump(include={"name", "description", "opening_statement", "suggestions"})
        return Json(shown | {"inputs": self._service.inputs_schema()})

    async def health(self, _: Request) -> Response:
        """Whether the server is up. It calls no model."""
        return Json({"status": "ok"})

    def _recorded(self, request: Request) -> RunRecord:
        return self._service.recorded(request.path_params["run"], caller_of(request.headers).user)


def _streams(request: Request, asked: bool) -> bool:
    return asked or "text/event-stream" in request.headers.get("accept", "")


async def _response(request: Request, reply: ServedReply, streams: bool) -> Response:
    if streams:
        return event_stream(request, _frames(reply), reply.place.run)
    await reply.whole()
    return Json(run_json(reply.record, steps=False), headers={RUN_HEADER: reply.place.run})


async def _frames(reply: ServedReply) -> AsyncIterator[str]:
    async for batch in reply.batches():
        yield "".join(frame(data, kind) for kind, data in batch) or KEEP_ALIVE
