"""Holds a source's rows, each with the result of its run and the cells that a person has corrected."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from ...common.errors import UserError, suggest
from ...flows.blocks.protocols import GivesResults
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...flows.engine.record import RunRecord, RunSummary
from ...flows.values.json_values import Values
from ...runtime.prices import cost_of
from ...runtime.workspace import Workspace
from ..evaluating.applying import paths_in
from ..running.machines import ThisMachine
from ..running.rows import RowOptions
from .cells import OUTPUT, doubts_of, draft_of, outputs_of, results_of
from .history import RowHistory, RowState
from .source import RowSource
from .staleness import Staleness

Status = Literal["new", "running", "stale", "stopped", "failed", "waiting", "done"]
# A batch runs the rows with these statuses, unless it is told which rows to run.
UNFINISHED: tuple[Status, ...] = ("new", "stale", "stopped", "failed", "running")
_SAMPLED = 30
_NO_DOUBTS: dict[str, str] = {}


@dataclass(frozen=True, slots=True)
class Row:
    status: Status = "new"
    run: str = ""
    # These are the results, by column.
    cells: Values = field(default_factory=dict)
    output: str = ""
    error: str = ""
    tokens: int = 0
    seconds: float = 0
    # For a stale row, this says which cells are stale. With None, all are.
    staleness: Staleness | None = None
    # This says why a cell is doubtful, by column. It is known once the row's run has been read.
    doubts: dict[str, str] | None = None


class Estimate(NamedTuple):
    # The estimate rests on this many rows.
    sampled: int
    cost: float | None
    seconds: float


class Results:
    """Holds a table's rows and their results.

    It is made and changed on the thread that runs flows. A row is only ever replaced, so any thread may read it.
    """

    def __init__(
        self, workspace: Workspace, flow: Flow, source: RowSource, options: RowOptions, pins: Sequence[str] = ()
    ) -> None:
        """`pins` are blocks' outputs, as `block.Output`, that are columns too."""
        self.workspace, self.flow, self.source, self.options, self.pins = workspace, flow, source, options, list(pins)
        require_pins(workspace, flow, pins)
        machines = options.cluster or ThisMachine(workspace)
        self.history = RowHistory(workspace, flow, source, options, machines.models())
        self._staleness: dict[str, Staleness] = {}
        self.declared = _declared_results(workspace, flow)
        self._names: dict[str, None] = dict.fromkeys(self.declared)
        self._has_plain_reply = False
        self.columns: list[str] = []
        self.rows = [Row() if each is None else self._row_of(each) for each in self.history.standings()]
        known = workspace.journal.row_tries.corrections()
        keys = (
            ((each.row, each.given), (each.earlier, each.given) if each.how == "alike" else ("", ""))
            for each in self.history.matches
        )
        self.corrections = {
            at: cells for at, (own, alike) in enumerate(keys) if (cells := known.get(own, known.get(alike)))
        }
        self._list_columns(name for cells in self.corrections.values() for name in cells)

    def value(self, index: int, column: str) -> Any:
        row, corrected = self.rows[index], self.corrections.get(index, {})
        if column in corrected:
            return corrected[column]
        return row.cells.get(column, row.output if column == OUTPUT else None)

    def is_stale(self, index: int, column: str) -> bool:
        row = self.rows[index]
        is_corrected = column in self.corrections.get(index, ())
        return row.status == "stale" and not is_corrected and (not row.staleness or row.staleness.is_stale(column))

    def having(self, statuses: Collection[str]) -> list[int]:
        return [index for index, row in enumerate(self.rows) if row.status in statuses]

    def counts(self) -> Counter[Status]:
        return Counter(row.status for row in self.rows)

    def index_of(self, reference: str) -> int:
        """Return the index of the row that is named by its number or by its file."""
        titles = [self.source.title(index) for index in range(len(self.rows))]
        if reference in titles:
            return titles.index(reference)
        if reference.isdecimal() and 0 < int(reference) <= len(titles):
            return int(reference) - 1
        raise UserError(f"There is no row '{reference}'. Give its file, or a number from 1 to {len(titles):,}.")

    def record(self, index: int) -> RunRecord:
        if not self.rows[index].run:
            raise UserError(f"{self.source.title(index)} has not been run.")
        return self.workspace.journal.load(self.rows[index].run)

    def read_doubts(self, indexes: Iterable[int]) -> None:
        for index in indexes:
            if (row := self.rows[index]).run and row.doubts is None:
                with suppress(UserError):  # The row's run may have been deleted meanwhile.
                    self.rows[index] = replace(row, doubts=doubts_of(self.record(index), row.cells))

    def note_running(self, index: int) -> Row:
        """Mark a row as running, and return the row as it was."""
        row = self.rows[index]
        self.rows[index] = replace(row, status="running")
        return row

    def note_run(self, index: int, record: RunRecord) -> None:
        self.rows[index] = self._row_of(RowState(record.summary(), self.history.version, False), record)

    def correct(self, index: int, cells: Values, *, undone: Collection[str] = ()) -> None:
        for column in (name for name in (*cells, *undone) if name not in self.columns):
            raise UserError(f"There is no result named '{column}'.{suggest(column, self.columns)}")
        kept = {name: value for name, value in (self.corrections.get(index, {}) | cells).items() if name not in undone}
        match = self.history.matches[index]
        self.workspace.journal.row_tries.set_corrections(match.row, match.given, kept)
        if match.how == "alike":
            self.workspace.journal.row_tries.set_corrections(match.earlier, match.given, {})
        self.corrections = self.corrections | {index: kept}

    def estimate(self, count: int) -> Estimate | None:
        """Return what so many rows would take, by those that have run. Reused replies count as paid for."""
        tried = self.having(("done", "waiting"))[:_SAMPLED] or self.having(("stale",))[:_SAMPLED]
        if not tried:
            return None
        records = [self.record(index) for index in tried]
        runs = [record.summary(with_reused=True) for record in records]
        costs, share = [cost_of(run) for run in runs], count / len(runs)
        at_once = self.options.concurrency or (self.options.cluster or ThisMachine(self.workspace)).concurrency(None)
        seconds = sum(run.seconds for run in runs) * share / max(1, min(at_once, count))
        return Estimate(len(runs), None if None in costs else sum(filter(None, costs)) * share, seconds)

    def _row_of(self, standing: RowState, record: RunRecord | None = None) -> Row:
        run, cells = standing.run, results_of(standing.run)
        if run.run and record is None and (self.pins or run.status == "waiting"):
            record = self.workspace.journal.load(run.run, lazily=True)
        if record and run.status == "waiting":
            cells = cells or draft_of(record)
        if not self._names.keys() >= cells.keys() or (run.output and not cells and not self._has_plain_reply):
            self._has_plain_reply |= not cells
            self._list_columns(cells)
        cells = cells | outputs_of(record, self.pins) if record and self.pins else cells
        is_stale = standing.is_outdated or standing.version != self.history.version
        return Row(
            *("stale" if is_stale and run.status != "running" else run.status, run.run, cells, run.output),
            *(str(run.error or ""), run.tokens, round(run.seconds, 3)),
            staleness=self._staleness_of(standing.version, run) if is_stale and not standing.is_outdated else None,
            doubts=(doubts_of(record, cells) or _NO_DOUBTS) if record else None,
        )

    def _staleness_of(self, version: str, run: RunSummary) -> Staleness | None:
        if run.status != "done":
            return None
        if version not in self._staleness:
            then = self.workspace.journal.load(run.run, lazily=True).start.flow
            self._staleness[version] = Staleness(then, self.flow, self.workspace.registry)
        return self._staleness[version]

    def _list_columns(self, further: Iterable[str]) -> None:
        """Add further names to the columns. The reply is a column of its own unless it only repeats the others."""
        self._names |= dict.fromkeys(name for name in further if name not in self.pins)
        reply = [OUTPUT] if self._has_plain_reply or not self._names else []
        self.columns = list(dict.fromkeys([*self._names, *reply, *self.pins]))


def output_pins(workspace: Workspace, flow: Flow) -> list[str]:
    """Return each output that could be a column."""
    pins = {path: workspace.registry.build(*home_of(flow, path)).pins for path in paths_in(flow)}
    return [f"{path}.{name}" for path, each in pins.items() for name in each.names("data", "out")]


def require_pins(workspace: Workspace, flow: Flow, pins: Sequence[str]) -> None:
    known = output_pins(workspace, flow) if pins else []
    for pin in (pin for pin in pins if pin not in known):
        raise UserError(f"The flow has no output '{pin}'.{suggest(pin, known)}")


def _declared_results(workspace: Workspace, flow: Flow) -> list[str]:
    blocks = (workspace.registry.build(flow, name).block for name in flow.blocks)
    return [name for block in blocks if isinstance(block, GivesResults) for name in block.result_names()]
