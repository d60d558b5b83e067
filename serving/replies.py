"""Presents a run as chat protocols see it: one reply, and one more for each question that is answered."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..flows.engine.events import RunEnded
from ..flows.engine.pending import open_questions, question_for_user
from ..flows.engine.record import RunRecord
from ..flows.values.json_values import as_text
from ..runtime.live_run import LiveRun, Update, ending_of, opening_of
from .errors import RefusedError, fault_of
from .exchange import IDLE_SECONDS

WAITS_FOR_OWNER = "This waits for an answer from the people who run this chat."


class Place(NamedTuple):
    """Names a reply."""

    run: str
    # This many of the run's questions had been answered when the reply began.
    answers: int = 0


@dataclass(frozen=True)
class ServedReply:
    place: Place
    # The record ends with this reply.
    record: RunRecord
    # This is None for a reply that is repeated from the journal.
    live: LiveRun | None = None
    # The flow had said this before the run was stopped and then resumed for a retry.
    said_before: str = ""

    @classmethod
    def of(cls, live: LiveRun, answers: int = 0, said_before: str = "") -> "ServedReply":
        return cls(Place(live.record.id, answers), live.record, live, said_before)

    @property
    def said(self) -> str:
        if self.live is None:
            return said_in(self.record, self.place)
        return "\n".join(filter(None, [self.said_before, self.live.answer.text]))

    @property
    def text(self) -> str:
        """Return the reply for a caller who takes only text: what the flow said or returned, and then any question."""
        end, question = self.record.end, question_for_user(self.record)
        results = as_text(end.results) if end and end.results else ""
        ending = str(question) if question else WAITS_FOR_OWNER if open_questions(self.record) else ""
        return "\n".join(filter(None, [self.said or results, ending]))

    async def whole(self) -> str:
        if self.live:
            await asyncio.shield(self.live.task)
        if fault := fault_of(self.record):
            raise fault
        return self.text

    async def batches(self) -> AsyncIterator[list[Update]]:
        """Yield the run's updates. An empty batch stands for a long silence."""
        if self.live is None:
            yield [*opening_of(self.record, self.said), *ending_of(self.record)]
            return
        unsent, gap = self.said_before, "\n" if self.said_before else ""
        async for batch in self.live.batches(IDLE_SECONDS):
            updates: list[Update] = []
            for kind, data in batch:
                if kind == "text":
                    data, gap = {"text": gap + data["text"]}, ""
                updates.append((kind, data))
                if unsent:
                    updates.append(("text", {"text": unsent}))
                    unsent = ""
            yield updates

    async def pieces(self) -> AsyncIterator[list[str]]:
        """Return the reply's text in batches, each to be sent in one write. An empty batch stands for a long silence.

        This waits for the first batch, so that a run which fails before that can still get its own HTTP status.
        """
        rest = self._pieces()
        first = await anext(rest, None)
        has_ended = self.live is None or self.live.task.done()
        if has_ended and not self.said and (fault := fault_of(self.record)):
            raise fault

        async def every() -> AsyncIterator[list[str]]:
            if first is not None:
                yield first
            async for batch in rest:
                yield batch

        return every()

    async def _pieces(self) -> AsyncIterator[list[str]]:
        last = time.monotonic()
        async for batch in self.batches():
            texts = [data["text"] for kind, data in batch if kind == "text"]
            if texts or time.monotonic() - last >= IDLE_SECONDS:
                last = time.monotonic()
                yield texts
        if rest := self.text.removeprefix(self.said):
            yield [rest]


def answers_in(record: RunRecord) -> int:
    return len(list(_answer_steps(record)))


def tokens_of(record: RunRecord, place: Place) -> tuple[int, int]:
    """Return the tokens in and out of the calls that were made for this reply, with which `record` ends."""
    first = _first_step(record, place)
    ends = [call.end for step in record.steps_with_effects() if step.number >= first for call in step.calls if call.end]
    return sum(end.tokens_in for end in ends), sum(end.tokens_out for end in ends)


def as_it_was(record: RunRecord, place: Place) -> RunRecord:
    """Return the run as it stood at the end of that reply."""
    answers = list(_answer_steps(record))
    if place.answers > len(answers):
        raise RefusedError(404, f"Run {record.id} has given no such reply.")
    if place.answers == len(answers):
        return record
    steps = record.steps[: answers[place.answers] - 1]
    return RunRecord(record.start, steps, record.scopes, RunEnded("waiting", "", {}, None, 0))


def said_in(record: RunRecord, place: Place) -> str:
    """Return what the flow has said in that reply, with which `record` ends."""
    steps = record.steps[_first_step(record, place) - 1 :]
    ends = sorted((step.end for step in steps if step.end and step.start.parent is None), key=lambda end: end.tick)
    return "\n".join(end.outcome.said for end in ends if end.outcome.said is not None)


def _first_step(record: RunRecord, place: Place) -> int:
    # The last entry is for a run that was stopped before it took the answer.
    return [1, *_answer_steps(record), record.step_count + 1][place.answers]


def _answer_steps(record: RunRecord) -> Iterator[int]:
    """Yield the numbers of the steps that a person's answer started."""
    asking: set[tuple[str, str]] = set()
    for step in record.steps:
        if step.start.via is None and (step.block, step.start.event) in asking:
            yield step.number
        for event, wakeup in (step.outcome.wakeups or {}).items():
            (asking.add if wakeup and "question" in wakeup else asking.discard)((step.block, event))
