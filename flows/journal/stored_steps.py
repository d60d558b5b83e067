"""Reads rows of the journal as steps."""

from collections.abc import Callable
from functools import cache
from typing import Any

from ...common.database import StorageError
from ..blocks.outcome import Outcome
from ..engine.environment import Environment
from ..engine.events import StepEnded, StepStarted
from ..engine.record import StepRecord

Cells = tuple[Any, ...]


class StepReader:
    def __init__(self, value: Callable[[str], Any], *, live: bool) -> None:
        """In a run that is not `live`, a step with no end was cut off by a kill."""
        self._value, self._live = value, live
        self._environment = cache(lambda cell: Environment(*value(cell)))

    def step(self, cells: Cells) -> StepRecord:
        _, number, block, event, cause, via, parent, inputs, writers, surroundings, tick, began, *ending = cells
        status, outcome, source, end_tick, ended = ending
        given = (self._value(inputs), self._value(writers), self._environment(surroundings))
        step = StepRecord(StepStarted(number, block, event, cause, via, parent, *given, tick, began))
        if outcome is not None:
            step.end = StepEnded(number, status, Outcome(**self._value(outcome)), source, end_tick, ended)
        elif not self._live:
            step.end = StepEnded(number, "stopped", Outcome(), "live", tick, began)
        return step


class LazyStep(StepRecord):
    """Reads its row when it is first looked at, since the editor shows only a few steps of a long run at a time."""

    __slots__ = ("_cells", "_reader")

    def __init__(self, cells: Cells, reader: StepReader) -> None:
        self._cells, self._reader, self.effects = cells, reader, {}

    @property
    def number(self) -> int:
        return self._cells[1]

    @property
    def block(self) -> str:
        return self._cells[2]

    def __getattr__(self, name: str) -> Any:
        if name not in ("start", "end"):
            raise AttributeError(name)
        try:
            read = self._reader.step(self._cells)
        except (ValueError, TypeError, LookupError) as error:
            raise StorageError(f"Step {self.number} is damaged in the journal: {error}") from error
        self.start, self.end = read.start, read.end
        return getattr(self, name)
