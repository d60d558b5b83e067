"""Finds the reply that a chat request goes on from, in a protocol that names no conversation."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from ...flows.blocks.request import new_id
from ...flows.document.behaviour import behaviour_digest
from ...flows.engine.pending import question_for_user
from ...flows.engine.record import RunRecord
from ...flows.journal.replies import KnownReply, ReplyDigests
from ...flows.values.json_values import Values, digest
from ...flows.values.variables import lasting
from ..errors import RefusedError
from ..replies import Place, ServedReply, answers_in
from ..service import Service
from .chat_request import ParsedChat, Turns
from .open_webui import as_typed

_REMEDY = "Send `user` with each request, or use /v1/responses, which names the reply before."


class EarlierReply(NamedTuple):
    record: RunRecord
    place: Place
    # The reply ended with a question, which the new message answers.
    asks: bool
    conversation: str


class HistoryMatcher:
    """Matches a request's history to a reply, and refuses it if it fits two conversations that would differ."""

    def __init__(self, service: Service, user: str, chat: str, inputs: Values, spoken: ParsedChat) -> None:
        self._service, self._replies = service, service.workspace.journal.replies
        self._caller, self._chat, self._inputs = [service.flow.run_name, user, chat], chat, inputs
        self._spoken = spoken

    def earlier(self) -> EarlierReply | None:
        spoken = self._spoken
        if not any(turn["user"] for turn in spoken.turns) and not any(spoken.file_digests[:-1]):
            return None
        said = self._said(spoken.turns, spoken.file_digests[:-1])
        known = _sent_alike(self._replies.matching("history", said), said)
        if not known:
            known = self._replies.matching("last_turn", said)
            # In a chat that its front end names, a history that was cut short or edited is still that chat's.
            if not self._chat:
                if any(map(self._still_open, known)):
                    raise RefusedError(
                        409,
                        "This seems to answer a question, but the messages, files or inputs before it are not those "
                        "that the question came from. Nothing was done. Send the conversation as it was.",
                    )
                return None
            known = _sent_alike(known, said)
        return self._the_one(known) if known else None

    def note(self, reply: ServedReply) -> None:
        """Record a reply that has ended, so that a later request's history can be matched to it."""
        record, spoken = reply.record, self._spoken
        if record.status in ("done", "waiting"):
            said = self._said([*spoken.turns, {"user": spoken.message, "assistant": reply.text}], spoken.file_digests)
            asks = question_for_user(record) is not None
            self._replies.add(said, *reply.place, _state_of(record), asks=asks)

    def _said(self, turns: Turns, files: Sequence[str]) -> ReplyDigests:
        # Front ends trim what they send back, and may put their own greeting first.
        words = [[as_typed(turn["user"]).strip(), turn["assistant"].strip()] for turn in turns]
        whole = digest([*self._caller, self._inputs, [turn for turn in words if turn[0]]])
        return ReplyDigests(whole, digest([self._caller, words[-1]]), ",".join(files), self._spoken.context)

    def _the_one(self, known: list[KnownReply]) -> EarlierReply | None:
        open_questions: dict[str, KnownReply] = {}
        for each in known:
            if each.state not in open_questions and self._still_open(each):
                open_questions[each.state] = each
        # Of several replies in one conversation, the latest replaces the earlier ones.
        finished = list({each.conversation: each for each in known if not each.asks}.values())
        if len(open_questions) > 1 or (open_questions and finished):
            self._replies.withdraw(each for each in known if each.asks)
            raise RefusedError(
                409,
                "Several conversations have this very history, so it cannot be told which question this answers. "
                f"Nothing was done. Send your first message again. {_REMEDY}",
            )
        if len({each.state for each in finished}) > 1:
            raise RefusedError(
                409,
                "Several conversations have this very history, and they keep different things, so it cannot be told "
                f"which one this goes on with. Start a new one in other words. {_REMEDY}",
            )
        found = next(iter(open_questions.values()), None) or (finished or known)[-1]
        if (record := self._record(found)) is None:
            return None
        if found.asks and not open_questions:
            raise RefusedError(
                409, f"That question has been answered or withdrawn, so run {record.id} waits for no answer."
            )
        if found.asks and self._service.is_outdated(record):
            # The caller will be told that the flow changed. This question must not compete with their next one.
            self._replies.withdraw([found])
        # A conversation's id is not handed to a caller who may not own it.
        conversation = new_id() if len(finished) > 1 else record.start.request.conversation
        return EarlierReply(record, Place(found.run, found.answers), bool(found.asks), conversation)

    def _still_open(self, known: KnownReply) -> bool:
        record = self._record(known) if known.may_be_open else None
        is_taken = any(live.record.id == known.run for live in self._service.live)
        return record is not None and answers_in(record) == known.answers and not is_taken

    def _record(self, known: KnownReply) -> RunRecord | None:
        with suppress(RefusedError):  # The run is gone, or is another flow's.
            return self._service.recorded(known.run)
        return None


def _sent_alike(known: list[KnownReply], said: ReplyDigests) -> list[KnownReply]:
    """Return the replies whose files and system messages best fit the request's.

    Some front ends leave earlier files out, or change the system message, so those count only where they were sent.
    """

    def has_these_files(each: KnownReply) -> bool:
        # The turns are paired from the end, as the history may have been cut short.
        pairs = zip(said.files.split(",")[::-1], each.files.split(",")[::-1], strict=False)
        return not each.context or all(sent in ("", kept) for sent, kept in pairs)

    known = list(filter(has_these_files, known))
    known = [each for each in known if each.files == said.files] or known
    return [each for each in known if each.context == said.context] or known


def _state_of(record: RunRecord) -> str:
    if record.status == "done":
        return digest(lasting(record.variables()))
    request = record.start.request
    steps = [[step.block, step.start.inputs, step.outcome.to_json()] for step in record.steps]
    return digest([behaviour_digest(record.start.flow), request.variables, request.files, steps])
