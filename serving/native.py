"""The routes of our own: /Request, and runs with typed inputs, events and answers."""

from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.requests import Request
from starlette.responses import Response

from ..common.text import checked_encoding
from ..flows.engine.feedback import MAX_COMMENT_LENGTH, Feedback, Rating
from ..flows.journal.files import Upload
from ..flows.journal.run_file import exported
from ..runtime.live_run import LiveRun
from ..runtime.run_json import run_json
from .errors import RUN_HEADER, fault_of
from .exchange import IDLE_SECONDS, KEEP_ALIVE, Json, body_of, event_stream, frame, from_base64, said, tied_to
from .service import Service

UserName = Annotated[str | None, Field(max_length=1000, description="Whose memory is used.")]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class SendMessage(BaseModel):
    Method: Literal["SendMessage"]
    Message: str
    User: UserName = None

    @model_validator(mode="before")
    @classmethod
    def _any_letter_case(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A `user` that went unnoticed would put everyone's facts into one memory."""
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
    stream: bool = False


class Mark(Body):
    rating: Rating | None = Field(description="Null takes the feedback back.")
    comment: str = Field(default="", max_length=MAX_COMMENT_LENGTH)

    def feedback(self) -> Feedback | None:
        return Feedback(self.rating, self.comment.strip()) if self.rating else None


class NativeRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service

    async def send_message(self, request: Request) -> Response:
        """One message in, and the answer out in the same shape."""
        body, service = await body_of(request, SendMessage), self._service
        live = tied_to(request, service.start(service.conversation(body.User), body.Message, {}))
        if fault := fault_of(await live.finished()):
            raise fault
        return Json({"Method": body.Method, "Message": said(live)}, headers={RUN_HEADER: live.record.id})

    async def start(self, request: Request) -> Response:
        """Start a run, and get it when it has ended or waits for an answer."""
        body, service = await body_of(request, Start), self._service
        conversation = service.conversation(body.user, body.after)
        files = [file.attachment() for file in body.files]
        streams = _streams(request, body.stream)
        live = service.start(conversation, body.message, body.inputs, files, reporting=streams)
        return await _reply(tied_to(request, live), streams)

    async def answer(self, request: Request) -> Response:
        """Answer a waiting run's question, and go on."""
        streams = _streams(request, (body := await body_of(request, Answer)).stream)
        live = await self._service.answer(request.path_params["run"], body.answer, body.block, reporting=streams)
        return await _reply(tied_to(request, live), streams)

    async def mark(self, request: Request) -> Response:
        """Store a thumb up or down, and a comment, with a run."""
        feedback = (await body_of(request, Mark)).feedback()
        record = self._service.recorded(request.path_params["run"])
        self._service.workspace.journal.mark(record.id, feedback)
        record.feedback = feedback
        return Json(run_json(record, steps=False))

    async def show(self, request: Request) -> Response:
        """A run with all of its steps."""
        return Json(run_json(self._service.recorded(request.path_params["run"])))

    async def export(self, request: Request) -> Response:
        """A run with its flow, as a file that the editor opens."""
        record = self._service.recorded(request.path_params["run"])
        headers = {"Content-Disposition": f'attachment; filename="{record.id[:8]}.run.json"'}
        return Response(exported(record, self._service.workspace.registry), 200, headers, "application/json")

    async def describe(self, _: Request) -> Response:
        """The flow's name, greeting and inputs."""
        shown = self._service.flow.model_dump(include={"name", "description", "opening_statement", "suggestions"})
        return Json(shown | {"inputs": self._service.inputs_schema()})

    async def health(self, _: Request) -> Response:
        """Whether the server is up. It calls no model."""
        return Json({"status": "ok"})


def _streams(request: Request, asked: bool) -> bool:
    return asked or "text/event-stream" in request.headers.get("accept", "")


async def _reply(live: LiveRun, streams: bool) -> Response:
    if streams:
        return event_stream(_frames(live), live)
    if fault := fault_of(await live.finished()):
        raise fault
    return Json(run_json(live.record, steps=False), headers={RUN_HEADER: live.record.id})


async def _frames(live: LiveRun) -> AsyncIterator[str]:
    async for batch in live.batches(IDLE_SECONDS):
        yield "".join(frame(data, kind) for kind, data in batch) or KEEP_ALIVE
