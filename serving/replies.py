"""A run as chat protocols see it: one reply, and one more for each question that is answered."""

import time
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ..flows.document.values import as_text
from ..flows.engine.events import RunEnded
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..runtime.live_run import LiveRun
from .errors import RefusedError, fault_of
from .exchange import IDLE_SECONDS, said


class Place(NamedTuple):
    """Names a reply."""

    run: str
    # How many of the run's questions had been answered when the reply began.
    answers: int = 0


@dataclass(frozen=True)
class Reply:
    place: Place
    live: LiveRun

    async def whole(self) -> str:
        if fault := fault_of(await self.live.finished()):
            raise fault
        return said(self.live)

    async def pieces(self) -> AsyncIterator[list[str]]:
        """In batches, each to be sent in one write. An empty batch stands for a long silence.

        It waits for the first, so that a run which fails before that can still be given its own status.
        """
        live, rest = self.live, _pieces(self.live)
        first = await anext(rest, None)
        if live.task.done() and not live.answer.text and (fault := fault_of(live.record)):
            raise fault

        async def every() -> AsyncIterator[list[str]]:
            if first is not None:
                yield first
            async for batch in rest:
                yield batch

        return every()


def answers_in(record: RunRecord) -> int:
    return len(list(_answer_steps(record)))


def tokens_of(record: RunRecord, place: Place) -> tuple[int, int]:
    """In and out, of the calls that were made for this reply. `record` ends with it."""
    first = _first_step(record, place)
    ends = [call.end for step in record.steps_with_effects() if step.number >= first for call in step.calls if call.end]
    return sum(end.tokens_in for end in ends), sum(end.tokens_out for end in ends)


def as_it_was(record: RunRecord, place: Place) -> RunRecord:
    """The run as it stood at the end of that reply."""
    answers = list(_answer_steps(record))
    if place.answers > len(answers):
        raise RefusedError(404, f"Run {record.id} has given no such reply.")
    if place.answers == len(answers):
        return record
    steps = record.steps[: answers[place.answers] - 1]
    return RunRecord(record.start, steps, record.scopes, RunEnded("waiting", "", {}, None, 0))


def recorded_text(record: RunRecord, place: Place) -> str:
    """What `said` gave while the run was live. `record` ends with the reply."""
    steps = record.steps[_first_step(record, place) - 1 :]
    ends = sorted((step.end for step in steps if step.end and step.start.parent is None), key=lambda end: end.tick)
    text = "\n".join(end.outcome.said for end in ends if end.outcome.said is not None)
    results = as_text(record.end.results) if record.end and record.end.results else ""
    return "\n".join(filter(None, [text or results, *map(str, open_questions(record)[:1])]))


def _first_step(record: RunRecord, place: Place) -> int:
    # The last is for a run that was stopped before it took the answer.
    return [1, *_answer_steps(record), record.step_count + 1][place.answers]


def _answer_steps(record: RunRecord) -> Iterator[int]:
    """The numbers of the steps that a person's answer started."""
    asking: set[tuple[str, str]] = set()
    for step in record.steps:
        if step.start.via is None and (step.block, step.start.event) in asking:
            yield step.number
        for event, wakeup in (step.outcome.wakeups or {}).items():
            (asking.add if wakeup and "question" in wakeup else asking.discard)((step.block, event))


async def _pieces(live: LiveRun) -> AsyncIterator[list[str]]:
    last = time.monotonic()
    async for batch in live.batches(IDLE_SECONDS):
        texts = [data["text"] for kind, data in batch if kind == "text"]
        if texts or time.monotonic() - last >= IDLE_SECONDS:
            last = time.monotonic()
            yield texts
    if rest := said(live).removeprefix(live.answer.text):
        yield [rest]
