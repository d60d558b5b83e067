"""One run a row, with the results written beside the rows."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..common.database import StorageError
from ..common.errors import UserError
from ..common.text import counted
from ..flows.document.check import require_runnable
from ..flows.document.flow import Flow, free_name
from ..flows.document.request import Request
from ..flows.document.values import Values
from ..flows.engine.events import RunStatus
from ..flows.engine.record import RunRecord, RunSummary
from ..runtime.workspace import Workspace
from ..services.reading.grid.header import column_key
from .dataset.files import require_writable, write_dataset
from .dataset.table import Dataset
from .feed import Feed
from .row_history import RowHistory
from .rows import RowOptions, Rows, held_line, unstarted

_OWN_COLUMNS = ("output", "status", "error", "tokens", "seconds", "run")


class Batch:
    def __init__(
        self, workspace: Workspace, flow: Flow, dataset: Dataset, output: Path, options: RowOptions, *, force: bool
    ) -> None:
        require_runnable(flow, workspace.registry)
        require_writable(output)
        self._workspace, self._flow, self._dataset, self._output = workspace, flow, dataset, output
        self._options = options
        self._feed = Feed.of(dataset, flow, workspace.registry, options.message_column)
        self._rows = Rows(workspace, ["batch", flow.run_name, dataset.name], options)
        self._job = self._rows.job
        if os.path.exists(output) and not force and not self._job.has_written(output):
            raise UserError(f"{output} is already there. Add --force to replace it.")
        self.total, self.resumed = len(dataset.rows), self._job.resumed
        self.results: dict[int, RunSummary] = {}
        self._done_before = self._held = 0

    @property
    def done(self) -> int:
        return len(self.results)

    @property
    def status(self) -> RunStatus:
        """That of its worst row."""
        found = {run.status for run in self.results.values()}
        if self.done < self.total:
            return "stopped"
        return "done" if found == {"done"} else "waiting" if found <= {"done", "waiting"} else "failed"

    def stop(self) -> None:
        self._rows.stop()

    async def run(self, on_row: Callable[[], object] = lambda: None) -> None:
        """The file is written once every row has ended."""

        async def run_row(index: int) -> None:
            record = await self._record_of(index, history)
            if record.status != "stopped":
                self.results[index] = record.summary()
                self._held += bool(held_line(record))
                on_row()

        with self._job:
            given = (self._flow, self._dataset, self._feed, self._options, self._rows.models)
            history = RowHistory(self._workspace, *given)
            await self._rows.each(range(self.total), run_row)
            if self.done == self.total:
                self._job.note_written(self._output)
                await asyncio.to_thread(write_dataset, self._table(), self._output)
            if self.status == "done":
                self._job.finish()

    def report(self) -> str:
        if self.done < self.total:
            return f"Stopped after {self.done:,} of {counted(self.total, 'row')}. Start it again to go on."
        counts = Counter(run.status for run in self.results.values())
        listed = ", ".join(f"{number:,} {status}" for status, number in counts.items())
        lines = [f"Wrote {counted(self.total, 'row')} to {self._output}: {listed}."]
        if self._done_before:
            lines.append(f"{counted(self._done_before, 'row')} kept the result of an earlier batch, and did not run.")
        failed = sorted((index, run.error) for index, run in self.results.items() if run.error)
        lines += [f"Row {index + 1}: {error}" for index, error in failed[:3]]
        if self._held:
            lines.append(f"An action was held back in {counted(self._held, 'row')}, so that it is not done twice.")
        if len(failed) > self._held:
            lines.append("Start it again to try only the rows that failed.")
        if counts["waiting"]:
            lines.append("Answer each waiting row by resuming its run, and then start the batch again.")
        return "\n".join(lines)

    async def _record_of(self, index: int, history: RowHistory) -> RunRecord:
        row = self._dataset.rows[index]
        try:
            turn = self._feed.turn_of(row)
            found = history.next_for(index, self._rows.request(turn.message, turn.inputs))
        except StorageError:
            raise
        except UserError as error:
            return unstarted(self._flow, Request(self._feed.message_of(row)), error)
        if isinstance(found, RunRecord):
            self._done_before += found.status == "done"
            return found
        history.note_end(record := await self._rows.perform(found))
        return record

    def _table(self) -> Dataset:
        """A column that the results also have keeps its values, under another name."""
        results = list(dict.fromkeys(name for index in range(self.total) for name in self.results[index].results))
        own = {name: f"result {name}" if column_key(name) in _OWN_COLUMNS else name for name in results}
        added = [_OWN_COLUMNS[0], *own.values(), *_OWN_COLUMNS[1:]]
        taken = {column_key(name) for name in added}
        given = {
            name: free_name(f"given {name}", self._dataset.columns) if column_key(name) in taken else name
            for name in self._dataset.columns
        }

        def row_of(row: Values, run: RunSummary) -> Values:
            cells = (run.output, run.status, run.error and str(run.error), run.tokens, round(run.seconds, 3), run.run)
            return (
                {given[name]: value for name, value in row.items()}
                | {own[name]: value for name, value in run.results.items()}
                | dict(zip(_OWN_COLUMNS, cells, strict=True))
            )

        rows = [row_of(row, self.results[index]) for index, row in enumerate(self._dataset.rows)]
        return Dataset([*given.values(), *added], rows)
