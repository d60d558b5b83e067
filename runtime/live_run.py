"""Lets outside programs follow a run under way."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from ..flows.engine.events import EffectChunk, RunEnded, RunEvent, RunStarted, Said, StepEnded, StepStarted
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.journal.recent import RecentRecord
from ..flows.values.json_values import Values
from .answer_text import AnswerText
from .run_json import run_json
from .workspace import Workspace

Kind = Literal["started", "step_started", "chunk", "step_ended", "text", "question", "ended"]
Update = tuple[Kind, Values]
_Updates = asyncio.Queue[Update | None]


class LiveRun:
    """Starts a run at once, and reports its updates. For a resumed run, only what is new is reported."""

    def __init__(self, workspace: Workspace, engine: Engine, *, reporting: bool = False) -> None:
        self.record: RunRecord = RecentRecord(engine.started, workspace.journal.path)
        self.engine = engine
        self.answer = AnswerText(self.record)
        # With `reporting`, the first reader misses nothing, however late it comes.
        self._unclaimed: list[_Updates] = [asyncio.Queue()] if reporting else []
        self._readers = list(self._unclaimed)
        engine.listeners += [self.record.apply, self._take]
        self.task = asyncio.ensure_future(engine.run())
        self.task.add_done_callback(self._close)

    async def finished(self) -> RunRecord:
        """Wait for the run and return its record. If the caller is cancelled, the run is recorded as stopped."""
        try:
            await asyncio.shield(self.task)
        finally:
            self.engine.stop()
        return self.record

    async def batches(self, idle_seconds: float | None = None) -> AsyncIterator[list[Update]]:
        """Yield batches of all the updates since the last batch. An empty one means that `idle_seconds` passed."""
        queue = self._unclaimed.pop() if self._unclaimed else self._late_reader()
        try:
            while True:
                try:
                    async with asyncio.timeout(idle_seconds):
                        batch = [await queue.get()]
                except TimeoutError:
                    yield []
                    continue
                batch += [queue.get_nowait() for _ in range(queue.qsize())]
                if updates := [update for update in batch if update]:
                    yield updates
                if batch[-1] is None:
                    self.task.result()
                    return
        finally:
            self._readers.remove(queue)

    async def updates(self) -> AsyncIterator[Update]:
        async for batch in self.batches():
            for update in batch:
                yield update

    def _take(self, event: RunEvent) -> None:
        if type(event) in (StepStarted, StepEnded) and not self._readers and not self.answer.is_streaming:
            return
        if not self.engine.live.is_set() and not isinstance(event, RunStarted | RunEnded):
            return
        match event:
            case RunStarted():
                self._report("started", {"run": event.run})
            case StepStarted():
                self._report("step_started", {"step": event.step, "block": event.block, "event": event.event})
            case EffectChunk():
                place = {"step": event.step, "block": self.record.step(event.step).block}
                self._report("chunk", place | {"text": event.text, "reasoning": event.reasoning})
            case StepEnded() if self._readers:
                self._report("step_ended", self.record.step(event.step).to_json())
        if isinstance(event, EffectChunk | StepEnded | Said | RunEnded) and (text := self.answer.take(event)):
            self._report("text", {"text": text})

    def _late_reader(self) -> _Updates:
        """Add a reader's queue, which gets the answer so far in one piece, and none of the past steps."""
        self._readers.append(queue := _Updates())
        for update in opening_of(self.record, self.answer.text):
            queue.put_nowait(update)
        if self.task.done():
            self._end(queue)
        return queue

    def _close(self, _: object) -> None:
        # This is not done at RunEnded, which comes twice if the journal cannot take the first.
        for queue in self._readers:
            self._end(queue)

    def _end(self, queue: _Updates) -> None:
        try:
            for update in ending_of(self.record):
                queue.put_nowait(update)
        finally:
            queue.put_nowait(None)

    def _report(self, kind: Kind, data: Values) -> None:
        for queue in self._readers:
            queue.put_nowait((kind, data))


def opening_of(record: RunRecord, text: str) -> list[Update]:
    started: Update = ("started", {"run": record.id})
    return [started, ("text", {"text": text})] if text else [started]


def ending_of(record: RunRecord) -> list[Update]:
    questions: list[Update] = [("question", question.to_json()) for question in open_questions(record)]
    return [*questions, ("ended", run_json(record, steps=False))]
