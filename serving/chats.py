"""Turns a request in either of OpenAI's protocols into a run, or into the answer to a run's question."""

from collections.abc import Sequence
from contextlib import suppress

from starlette.requests import Request

from ..flows.document.values import digest
from ..flows.engine.record import RunRecord
from ..runtime.conversation import Conversation
from .chat_request import ChatMessage, ChatOptions, Spoken, Turns, read_messages
from .errors import RefusedError
from .exchange import said, tied_to
from .open_webui import OpenWebUI, as_typed
from .replies import Place, Reply, answers_in, as_it_was
from .service import Service

_MAX_ALIKE = 100


class Chats:
    def __init__(self, service: Service, trusts_open_webui: bool) -> None:
        self.service = service
        self._front_end = OpenWebUI(trusts_open_webui)
        # A request that names no reply before it is known by its caller, its inputs and all that was said.
        # Callers who said the very same have a question each, so there may be several.
        self._known = service.workspace.journal.conversations

    async def reply(
        self, request: Request, options: ChatOptions, messages: Sequence[ChatMessage], after: Place | None = None
    ) -> Reply:
        """The last message is the new one. Those before it are the history, or add to that of `after`."""
        spoken, caller = read_messages(messages), self._front_end.caller(request.headers, options.user)
        if chore := self._front_end.chore(request.headers, messages):
            live = self.service.start_aside(chore.flow, chore.prompt, reporting=bool(options.stream))
            reply = Reply(Place(live.record.id), live)
        else:
            conversation = self.service.conversation(caller.user, after.run if after else None)
            conversation.called = caller.name
            if after:
                reply = await self._after(conversation, after, spoken, options)
            else:
                reply = await self._by_history(conversation, caller.chat, spoken, options)
        tied_to(request, reply.live)
        return reply

    def recorded(self, request: Request, place: Place) -> RunRecord:
        """The run as that reply left it."""
        record = self.service.recorded(place.run)
        if self._front_end.caller(request.headers, None).user not in (None, record.start.request.user):
            raise RefusedError(404, f"Run {record.id[:8]} is another user's.")
        return as_it_was(record, place)

    async def _after(self, conversation: Conversation, place: Place, spoken: Spoken, options: ChatOptions) -> Reply:
        record = self.service.recorded(place.run)
        if as_it_was(record, place).status == "waiting":
            return await self._answer(record, place, spoken, options)
        return self._start(conversation, spoken, options)

    async def _by_history(self, conversation: Conversation, chat: str, spoken: Spoken, options: ChatOptions) -> Reply:
        def key(turns: Turns) -> str:
            # Front ends trim what they send back, and may put their own greeting first.
            words = [[as_typed(turn["user"]).strip(), turn["assistant"].strip()] for turn in turns if turn["user"]]
            return digest([self.service.flow.run_name, conversation.user, chat, options.inputs, words])

        record, place = (self._found(key(spoken.turns)) if spoken.turns else None) or (None, None)
        if record and place and as_it_was(record, place).status != "done":
            reply = await self._answer(record, place, spoken, options)
        else:
            if record:
                conversation.id, conversation.variables = record.start.request.conversation, record.variables()
            reply = self._start(conversation, spoken, options)

        def remember(_: object) -> None:
            if (status := reply.live.record.status) in ("done", "waiting"):
                known_as = key([*spoken.turns, {"user": spoken.message, "assistant": said(reply.live)}])
                self._known.note_reply(known_as, reply.place.run, reply.place.answers, replacing=status == "done")

        reply.live.task.add_done_callback(remember)
        return reply

    def _found(self, key: str) -> tuple[RunRecord, Place] | None:
        """The first whose question is still open, or else the last."""
        found = None
        for place in (Place(*known) for known in self._known.replies(key, _MAX_ALIKE)):
            with suppress(RefusedError):  # it is another flow's
                found = (record := self.service.recorded(place.run), place)
                is_open = record.status == "waiting" and answers_in(record) == place.answers
                if is_open and not any(live.record.id == place.run for live in self.service.live):
                    break
        return found

    def _start(self, conversation: Conversation, spoken: Spoken, options: ChatOptions) -> Reply:
        conversation.turns |= {f"sent {index}": turn for index, turn in enumerate(spoken.turns)}
        live = self.service.start(
            conversation, spoken.message, options.inputs, spoken.files, reporting=bool(options.stream)
        )
        return Reply(Place(live.record.id), live)

    async def _answer(self, record: RunRecord, asked: Place, spoken: Spoken, options: ChatOptions) -> Reply:
        # Or an answer that is sent twice would also approve the run's next question.
        if answers_in(record) > asked.answers:
            raise RefusedError(409, f"That question of run {record.id} has been answered, and waits for no answer.")
        live = await self.service.answer(record.id, as_typed(spoken.message), reporting=bool(options.stream))
        return Reply(Place(record.id, asked.answers + 1), live)
