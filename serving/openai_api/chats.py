"""Turns a request in either of OpenAI's protocols into a run, or into the answer to a run's question."""

from collections.abc import Sequence

from starlette.requests import Request

from ...flows.engine.pending import question_for_user
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import digest
from ...runtime.conversation import Conversation
from ..callers import Caller, caller_of
from ..errors import RefusedError
from ..exchange import tied_to
from ..replies import Place, ServedReply, answers_in, as_it_was
from ..retries import Retries
from ..service import Service
from .chat_request import ChatMessage, ChatOptions, ParsedChat, read_messages
from .histories import HistoryMatcher
from .open_webui import as_typed, chore_in


class Chats:
    def __init__(self, service: Service, retries: Retries, needs_user_header: bool) -> None:
        self.service = service
        self._retries, self._needs_user_header = retries, needs_user_header

    async def reply(
        self, request: Request, options: ChatOptions, messages: Sequence[ChatMessage], after: Place | None = None
    ) -> ServedReply:
        """Reply to the last message. Those before it are the history, or are added to the history of `after`."""
        spoken, caller = read_messages(messages), self._caller(request, options.named_user)
        if chore := chore_in(request.headers, messages):
            live = self.service.start_aside(chore.flow, chore.prompt, reporting=bool(options.stream))
            return ServedReply.of(tied_to(request, live))
        if after:
            return await self._retries.reply(request, caller, lambda: self._after(caller, after, spoken, options))
        conversation = self.service.conversation(caller)
        if caller.chat:
            conversation.id = digest([conversation.user, caller.chat])
        history = HistoryMatcher(self.service, conversation.user, caller.chat, options.inputs, spoken)
        reply = await self._retries.reply(
            request, caller, lambda: self._by_history(conversation, history, spoken, options)
        )
        if reply.live:
            reply.live.task.add_done_callback(lambda _: history.note(reply))
        else:
            history.note(reply)
        return reply

    def recorded(self, request: Request, place: Place) -> ServedReply:
        record = self.service.recorded(place.run, self._caller(request, None).user)
        return ServedReply(place, as_it_was(record, place))

    def _caller(self, request: Request, named: str | None) -> Caller:
        return caller_of(request.headers, named, needs_header=self._needs_user_header)

    async def _after(self, caller: Caller, place: Place, spoken: ParsedChat, options: ChatOptions) -> ServedReply:
        conversation, record = self.service.conversation(caller, place.run), self.service.recorded(place.run)
        if question_for_user(as_it_was(record, place)):
            return await self._answer(record, place, spoken, options)
        return self._start(conversation, spoken, options)

    async def _by_history(
        self, conversation: Conversation, history: HistoryMatcher, spoken: ParsedChat, options: ChatOptions
    ) -> ServedReply:
        if earlier := history.earlier():
            if earlier.asks:
                return await self._answer(earlier.record, earlier.place, spoken, options)
            conversation.id, conversation.variables = earlier.conversation, Conversation.after(earlier.record).variables
        return self._start(conversation, spoken, options)

    def _start(self, conversation: Conversation, spoken: ParsedChat, options: ChatOptions) -> ServedReply:
        conversation.turns |= {f"sent {index}": turn for index, turn in enumerate(spoken.turns)}
        reporting = bool(options.stream)
        return ServedReply.of(
            self.service.start(conversation, spoken.message, options.inputs, spoken.files, reporting=reporting)
        )

    async def _answer(self, record: RunRecord, asked: Place, spoken: ParsedChat, options: ChatOptions) -> ServedReply:
        # Without this check, an answer that is sent twice would also approve the run's next question.
        if answers_in(record) > asked.answers:
            raise RefusedError(409, f"That question of run {record.id} has been answered, and waits for no answer.")
        live = await self.service.answer(record.id, as_typed(spoken.message), reporting=bool(options.stream))
        return ServedReply.of(live, asked.answers + 1)
