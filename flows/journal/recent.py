"""Keeps the record of a run under way, in memory that does not grow with its length."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from ..engine.events import RunEvent, RunStarted, StepEnded, StepStarted
from ..engine.record import RunRecord, StepRecord
from .store import Journal

_FIRST, _NEWEST = 1000, 50


class RecentRecord(RunRecord):
    """Holds the first and the newest steps, those still running and those with effects. The journal has the rest."""

    def __init__(self, start: RunStarted, journal: Path) -> None:
        self.start, self.scopes, self.end, self.paused = start, {}, None, None
        self._journal = journal
        self._held: dict[int, StepRecord] = {}
        self._newest: deque[int] = deque()
        self._count = 0
        self._whole: list[StepRecord] | None = None

    @property
    def step_count(self) -> int:
        return self._count

    @property
    def steps(self) -> list[StepRecord]:  # pyright: ignore[reportIncompatibleVariableOverride]
        """Return all of the steps. For a long run, ask only once it has ended, since they come from the journal."""
        if len(self._held) == self._count:
            return list(self._held.values())
        if self._whole is None:
            journal = Journal(self._journal)  # It needs its own connection, as this may be another thread.
            try:
                self._whole = journal.load(self.id, lazily=True).steps
            finally:
                journal.close()
        return self._whole

    def step(self, number: int) -> StepRecord:
        return self._held.get(number) or self.steps[number - 1]

    def steps_with_effects(self) -> Iterator[StepRecord]:
        return (step for step in self._held.values() if step.effects)

    def apply(self, event: RunEvent) -> None:
        if type(event) is StepStarted:
            self._count = event.step
            self._held[event.step] = StepRecord(event)
        elif type(event) is StepEnded:
            step = self._held[event.step]
            step.end = event
            if event.step > _FIRST and not step.effects:
                self._newest.append(event.step)
                if len(self._newest) > _NEWEST:
                    del self._held[self._newest.popleft()]
        else:
            super().apply(event)
