"""Defines the results, events and errors that a run gives a program."""

from dataclasses import dataclass, field
from typing import Any

from ..common.errors import UserError
from ..flows.blocks.block import AnyBlock
from ..flows.engine.events import RunStatus
from ..flows.engine.pending import Question, open_questions
from ..flows.engine.record import RunRecord
from ..flows.values.json_values import copied
from ..runtime.live_run import Kind
from ..runtime.run_json import run_json


class Run:
    """Describes a run that has ended, or that waits for an answer."""

    def __init__(self, record: RunRecord, classes: dict[str, type[AnyBlock]]) -> None:
        assert record.end is not None
        self._record, self._classes = record, classes
        self.id: str = record.id
        self.status: RunStatus = record.status
        self.output: str = record.end.output
        self.results: dict[str, Any] = copied(record.end.results)
        self.error: str | None = str(record.end.error) if record.end.error else None
        self.questions: list[Question] = open_questions(record)

    def to_json(self) -> dict[str, Any]:
        """Return the run with every step, as `promptblocks show --json` prints it."""
        return run_json(self._record)

    def __repr__(self) -> str:
        return f"<Run {self.id[:8]} {self.status}: {self.error or self.output!r}>"


@dataclass(frozen=True)
class Event:
    kind: Kind
    data: dict[str, Any] = field(hash=False)
    # Only the last event, whose kind is `ended`, has the run.
    run: Run | None = None


class RunError(UserError):
    """The run failed. It is in the journal, where the editor opens it."""

    def __init__(self, run: Run) -> None:
        super().__init__(f"Run {run.id[:8]} failed. {run.error}")
        self.run = run
