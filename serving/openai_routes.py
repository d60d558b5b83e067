"""The flow as a model, for OpenAI's clients and for chat front ends."""

import time
from collections.abc import AsyncIterator
from contextlib import suppress

from starlette.requests import Request
from starlette.responses import Response

from ..flows.document.values import Values, digest
from ..flows.document.variables import lasting
from ..flows.engine.record import RunRecord
from ..runtime.live_run import LiveRun
from .chat_request import ChatCompletion
from .errors import RUN_HEADER, RefusedError, fault_of
from .exchange import IDLE_SECONDS, KEEP_ALIVE, Json, body_of, event_stream, frame, said, tied_to
from .service import Service

_MAX_CONVERSATIONS = 50_000


class OpenAIRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._model = {"id": service.name, "object": "model", "created": int(time.time()), "owned_by": "promptblocks"}
        # The protocol names no conversation, so the run before is known by the user, the inputs and all that was said.
        self._runs: dict[str, tuple[list[str], bool]] = {}

    async def models(self, _: Request) -> Response:
        """The flow, as the one model."""
        return Json({"object": "list", "data": [self._model]})

    async def model(self, request: Request) -> Response:
        """The flow, by its name as a model."""
        if request.path_params["model"] != self._service.name:
            raise RefusedError(404, f"The one model here is '{self._service.name}'.")
        return Json(self._model)

    async def complete(self, request: Request) -> Response:
        """The last message starts a run, and those before it are the history."""
        body = await body_of(request, ChatCompletion)
        live = tied_to(request, await self._run_for(body))
        head = {"id": f"chatcmpl-{live.record.id}", "created": int(time.time()), "model": self._service.name}
        if body.stream:
            texts = _texts(live)
            # A run that fails before its first word can still be given its own status.
            first = await anext(texts, None)
            if live.task.done() and not live.answer.text and (fault := fault_of(live.record)):
                raise fault
            with_usage = bool(body.stream_options and body.stream_options.include_usage)
            return event_stream(_chunks(live, head, first, texts, with_usage), live)
        if fault := fault_of(await live.finished()):
            raise fault
        choice = {"index": 0, "message": {"role": "assistant", "content": said(live)}, "finish_reason": "stop"}
        reply = head | {"object": "chat.completion", "choices": [choice], "usage": _usage(live.record)}
        return Json(reply, headers={RUN_HEADER: live.record.id})

    async def _run_for(self, body: ChatCompletion) -> LiveRun:
        service, (turns, message, files) = self._service, body.read()
        conversation, reporting = service.conversation(body.user), bool(body.stream)
        conversation.turns = {str(index): turn for index, turn in enumerate(turns)}
        before, asked = self._before(_key(conversation.user, body.inputs, turns)) if turns else (None, False)
        if before and asked:
            live = await service.answer(before.id, message, reporting=reporting)
        else:
            if before:
                conversation.id, conversation.variables = before.start.request.conversation, lasting(before.variables())
            live = service.start(conversation, message, body.inputs, files, reporting=reporting)

        def remember(_: object) -> None:
            if live.record.status in ("done", "waiting"):
                key = _key(conversation.user, body.inputs, [*turns, {"user": message, "assistant": said(live)}])
                asks, (earlier, _) = live.record.status == "waiting", self._runs.pop(key, ([], False))
                self._runs[key] = ([*earlier[-100:] * asks, live.record.id], asks)
                if len(self._runs) > _MAX_CONVERSATIONS:
                    del self._runs[next(iter(self._runs))]

        live.task.add_done_callback(remember)
        return live

    def _before(self, key: str) -> tuple[RunRecord | None, bool]:
        """The run, and whether it had asked. Callers who said the very same have a question each, and answer one."""
        (runs, asked), found = self._runs.get(key, ([], False)), None
        for run in runs:
            with suppress(RefusedError):  # it has been deleted
                found = self._service.recorded(run)
                if found.status == "waiting" and not any(live.record.id == run for live in self._service.live):
                    break
        return found, asked


def _key(user: str, inputs: Values, turns: list[dict[str, str]]) -> str:
    # Front ends trim what they send back, and may put their own greeting first.
    return digest([user, inputs, [[turn["user"].strip(), turn["assistant"].strip()] for turn in turns if turn["user"]]])


def _usage(record: RunRecord) -> Values:
    tokens_in, tokens_out = (sum(tokens[side] for tokens in record.summary().usage.values()) for side in (0, 1))
    return {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}


async def _texts(live: LiveRun) -> AsyncIterator[str]:
    """An empty text stands for a long silence."""
    last = time.monotonic()
    async for update in live.updates(IDLE_SECONDS):
        text = update[1]["text"] if update and update[0] == "text" else ""
        if text or time.monotonic() - last >= IDLE_SECONDS:
            last = time.monotonic()
            yield text
    if rest := said(live).removeprefix(live.answer.text):
        yield rest


async def _chunks(
    live: LiveRun, head: Values, first: str | None, texts: AsyncIterator[str], with_usage: bool
) -> AsyncIterator[str]:
    head = head | {"object": "chat.completion.chunk"}

    def chunk(delta: Values, finish: str | None = None) -> str:
        return frame(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})

    yield chunk({"role": "assistant", "content": first or ""})
    async for text in texts:
        yield chunk({"content": text}) if text else KEEP_ALIVE
    if fault := fault_of(live.record):
        yield frame(fault.to_json())
        return
    yield chunk({}, "stop")
    if with_usage:
        yield frame(head | {"choices": [], "usage": _usage(live.record)})
    yield "data: [DONE]\n\n"
