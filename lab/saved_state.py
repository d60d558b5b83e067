"""Keeps what the prompt lab knows of a flow on this machine: its dataset, the choices made, and earlier scores."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, ValidationError

from ..common.errors import UserError
from ..common.files import user_path, write_atomically
from ..flows.document.behaviour import behaviour_digest
from ..flows.values.json_values import Values, as_text, digest
from .dataset.table import Dataset, is_blank
from .running.machines import models_digest
from .watching.state import WatchLimits

if TYPE_CHECKING:
    from .evaluating.evaluation import Evaluation
    from .scoring.metrics import Metric
    from .watching.watcher import Watch

MAX_SCORES = 200
THIS_FLOW = "This flow"
_LAB_STATE, _SCORES = "lab.json", "scores.jsonl"


class Unattended(BaseModel):
    """How a table is kept running."""

    schedule: str = Field(
        default="", description="Such as 0 7 * * 1-5 for 07:00 on weekdays. Empty means as files come."
    )
    zone: str = Field(default="", description="Such as Europe/Berlin. Empty means this machine's.")
    daily_calls: int = Field(default=WatchLimits.calls, ge=0, description="The most model calls in a day.")
    daily_cost: float = Field(default=WatchLimits.cost, ge=0, description="The most US dollars in a day.")
    max_failures: int = Field(default=WatchLimits.failures, ge=1, description="It stops after this many in a row.")
    output: str = Field(default="", description="A file that is kept up to date. Exporting the table sets it.")

    def watch(self, source: Path | None, pins: Sequence[str] = ()) -> "Watch":
        from .watching.schedule import Schedule, zone_named
        from .watching.watcher import Watch

        zone, output = zone_named(self.zone.strip()), user_path(self.output) if self.output else None
        schedule = Schedule(self.schedule, zone) if self.schedule.strip() else None
        limits = WatchLimits(self.daily_calls, self.daily_cost, self.max_failures)
        return Watch(zone, source, output, schedule, pins=pins, limits=limits, runs_stale_rows=False)


class LabState(BaseModel):
    """How the lab was left."""

    dataset: Path | None = None
    # These hold a dataset that has no file.
    columns: list[str] = []
    rows: list[Values] = []
    choices: dict[str, str] = {}
    # These outputs of blocks are columns of the table.
    pins: list[str] = []
    unattended: Unattended = Unattended()


class Basis(BaseModel):
    """Digests of what a score holds for."""

    flow: str = ""
    dataset: str = ""
    metric: str = ""
    answer: str = ""
    stubs: str = ""
    model: str = ""

    def changes(self, now: "Basis") -> list[str]:
        return [part for part, then in self if then != getattr(now, part)]


class Score(BaseModel):
    at: float
    variant: str
    models: list[str]
    dataset: str
    metric: str
    totals: Values
    basis: Basis


def dataset_digest(dataset: Dataset) -> str:
    """Return a digest that is the same for typed rows as for the file that they are saved in."""
    rows = ({name: as_text(value) for name, value in row.items() if not is_blank(value)} for row in dataset.rows)
    return digest(list(filter(None, rows)))


def metric_digest(metrics: "Sequence[Metric]", message_column: str | None, judge_model: str) -> str:
    graders = [metric.grader and behaviour_digest(metric.grader) for metric in metrics]
    return digest([list(map(str, metrics)), graders, message_column, judge_model])


def basis_of(work: "Evaluation", message_column: str | None, judge_model: str) -> Basis:
    """Return what an evaluation's scores hold for. Its flow is the first variant, the baseline for the others."""
    return Basis(
        flow=behaviour_digest(work.columns[0].variant.flow),
        dataset=dataset_digest(work.dataset),
        metric=metric_digest(work.metrics, message_column, judge_model),
        answer=digest(work.setting.answers),
        stubs=digest(work.setting.stubs),
        model=models_digest(work.models, work.columns[0].variant.flow),
    )


class Notebook:
    def __init__(self, folder: Path | None = None) -> None:
        """A flow that was never saved has no folder, and nothing of it outlasts the program."""
        self._folder = folder
        self._unwritten: list[Score] = []

    def lab_state(self) -> LabState:
        with suppress(ValidationError):
            return LabState.model_validate_json(self._read(_LAB_STATE))
        return LabState()

    def leave(self, lab_state: LabState) -> bool:
        """Save the lab state, and return whether that worked."""
        with suppress(OSError, UserError, ValueError):
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
                write_atomically(self._folder / _LAB_STATE, lab_state.model_dump_json().encode())
                return True
        return False

    def scores(self) -> list[Score]:
        """Return the scores, newest first. A damaged line is left out."""
        found = []
        for line in self._read(_SCORES).splitlines()[-MAX_SCORES:]:
            with suppress(ValidationError):
                found.append(Score.model_validate_json(line))
        return sorted([*found, *self._unwritten], key=lambda score: -score.at)

    def note(self, work: "Evaluation", basis: Basis) -> None:
        """Add each variant's score, unless the evaluation covered only a part of the rows."""
        if work.done < work.total:
            return
        now, first = time.time(), work.columns[0].variant
        metric = ", ".join(str(each).removeprefix("expected=") for each in work.metrics)
        self._add(
            [
                Score(
                    at=now,
                    variant=THIS_FLOW if column.variant is first and not first.model else column.variant.title,
                    models=sorted({each.billed_as for cell in column.cells.values() for each in cell.run.charges}),
                    dataset=Path(work.dataset.name).name,
                    metric=metric,
                    totals=column.totals(),
                    basis=basis,
                )
                for column in work.columns
            ]
        )

    def move_to(self, folder: Path) -> None:
        """Copy the notebook to the folder of a flow that is saved under another name. The old folder keeps its own."""
        lab_state, scores = self.lab_state(), self.scores()
        self._folder, self._unwritten = folder, []
        if lab_state != LabState():
            self.leave(lab_state)
        known = {score.at for score in self.scores()}
        if added := [score for score in scores if score.at not in known]:
            self._add(sorted(added, key=lambda score: score.at))

    def _add(self, scores: list[Score]) -> None:
        """Append the scores to the file, since the editor and a command may both be writing it."""
        with suppress(OSError, ValueError):
            if self._folder:
                self._folder.mkdir(parents=True, exist_ok=True)
                with open(self._folder / _SCORES, "ab") as file:
                    # The line break comes first, so that a line which was cut off does not spoil the next.
                    file.write("".join(f"\n{score.model_dump_json()}" for score in scores).encode())
                return
        self._unwritten += scores

    def _read(self, name: str) -> bytes:
        with suppress(OSError):
            return (self._folder / name).read_bytes() if self._folder else b""
        return b""
