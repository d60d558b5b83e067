"""A run under way, as programs outside follow it."""

import asyncio
from collections.abc import AsyncIterator
from typing import Literal

from ..flows.document.values import Values
from ..flows.engine.events import EffectChunk, RunEnded, RunEvent, RunStarted, Said, StepEnded, StepStarted
from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord
from ..flows.engine.run import Engine
from ..flows.journal.recent import RecentRecord
from .answer_text import AnswerText
from .run_json import run_json
from .workspace import Workspace

Kind = Literal["started", "step_started", "chunk", "step_ended", "text", "question", "ended"]
Update = tuple[Kind, Values]


class LiveRun:
    """It starts at once. Of a resumed run, only what is new is reported."""

    def __init__(self, workspace: Workspace, engine: Engine, *, reporting: bool = False) -> None:
        self.record: RunRecord = RecentRecord(engine.started, workspace.journal.path)
        self.engine = engine
        self.answer = AnswerText(self.record)
        self._updates: asyncio.Queue[Update | None] | None = asyncio.Queue() if reporting else None
        engine.listeners += [self.record.apply, self._take]
        self.task = asyncio.ensure_future(engine.run())
        self.task.add_done_callback(self._close)

    async def finished(self) -> RunRecord:
        """If the caller is cancelled, the run stops, and is recorded so."""
        try:
            await asyncio.shield(self.task)
        finally:
            self.engine.stop()
        return self.record

    async def batches(self, idle_seconds: float | None = None) -> AsyncIterator[list[Update]]:
        """Each has all the updates that have come since the last. An empty one stands for `idle_seconds` of none."""
        assert self._updates is not None
        while True:
            try:
                async with asyncio.timeout(idle_seconds):
                    batch = [await self._updates.get()]
            except TimeoutError:
                yield []
                continue
            batch += [self._updates.get_nowait() for _ in range(self._updates.qsize())]
            if updates := [update for update in batch if update]:
                yield updates
            if batch[-1] is None:
                self.task.result()
                return

    async def updates(self) -> AsyncIterator[Update]:
        async for batch in self.batches():
            for update in batch:
                yield update

    def _take(self, event: RunEvent) -> None:
        if type(event) in (StepStarted, StepEnded) and not self._updates and not self.answer.is_streaming:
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
            case StepEnded() if self._updates:
                self._report("step_ended", self.record.step(event.step).to_json())
        if isinstance(event, EffectChunk | StepEnded | Said | RunEnded) and (text := self.answer.take(event)):
            self._report("text", {"text": text})

    def _close(self, _: object) -> None:
        # Not at RunEnded, which comes twice if the journal cannot take the first.
        if self._updates:
            try:
                for question in open_questions(self.record):
                    self._report("question", question.to_json())
                self._report("ended", run_json(self.record, steps=False))
            finally:
                self._updates.put_nowait(None)

    def _report(self, kind: Kind, data: Values) -> None:
        if self._updates:
            self._updates.put_nowait((kind, data))
