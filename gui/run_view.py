"""The run that a tab shows, and the moment of it that the canvas and the inspector are at."""

from bisect import bisect_right
from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from ..flows.events import RunEvent, StepStarted
from ..flows.record import RunRecord, StepRecord
from ..runtime.time_travel import renamed_path
from .document import Document, State


class RunView(QObject):
    changed = Signal()
    # The user went to a step, so its block should be selected.
    visited = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.record: RunRecord | None = None
        # A step's number, or None to follow the run's newest moment.
        self.cursor: int | None = None
        self.lanes: dict[str, list[int]] = {}
        self.renames: dict[str, str] = {}
        self._state: State = document.state
        document.changed.connect(self._follow_renames)

    def show(self, record: RunRecord | None, state: State | None = None) -> None:
        """`state` is the document's when the run started, if that is known."""
        self.record, self.cursor, self.lanes = record, None, {}
        self._state = state or self._document.state
        self.renames = self._document.state.renames_since(self._state)
        for step in record.steps if record else ():
            self.lanes.setdefault(step.block, []).append(step.number)
        self.changed.emit()

    def extend(self, events: Iterable[RunEvent]) -> None:
        """The shown record has taken these events."""
        for event in events:
            if isinstance(event, StepStarted):
                self.lanes.setdefault(event.block, []).append(event.step)
        self.changed.emit()

    def go_to(self, number: int | None) -> None:
        if not self.record or not self.record.steps:
            return
        self.cursor = None if number is None else min(max(number, 1), len(self.record.steps))
        if self.cursor:
            self.visited.emit(self.name_now(self.record.step(self.cursor).block))
        self.changed.emit()

    @property
    def position(self) -> int:
        return self.cursor or (len(self.record.steps) if self.record else 0)

    @property
    def step(self) -> StepRecord | None:
        return self.record.step(self.position) if self.record and self.position else None

    def name_now(self, path: str) -> str:
        return renamed_path(path, self.renames) if self.renames else path

    def steps_of(self, name: str) -> list[int]:
        recorded = next((old for old, new in self.renames.items() if new == name), name)
        return self.lanes.get(recorded, []) if self.name_now(recorded) == name else []

    def last_step_of(self, name: str) -> StepRecord | None:
        numbers = self.steps_of(name)
        index = bisect_right(numbers, self.position)
        return self.record.step(numbers[index - 1]) if self.record and index else None

    def is_running(self, step: StepRecord) -> bool:
        """At a step, what had not committed when that step started is still running, as a fork would find it."""
        if step.end is None:
            return True
        here = self.step
        return bool(self.cursor and here and step is not here and step.end.tick > here.start.tick)

    def _follow_renames(self) -> None:
        if self.record and (renames := self._document.state.renames_since(self._state)) != self.renames:
            self.renames = renames
            self.changed.emit()
