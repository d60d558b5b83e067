"""One run a row, with the results written beside the rows."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from ..common.errors import UserError
from ..common.text import counted
from ..flows.document.check import require_runnable
from ..flows.document.file import format_flow
from ..flows.document.flow import Flow, free_name
from ..flows.document.values import Values
from ..flows.engine.record import RunSummary
from ..runtime.workspace import Workspace
from .dataset.files import require_writable, write_dataset
from .dataset.table import Dataset, column_key
from .feed import Feed
from .rows import RowOptions, Rows

_OWN_COLUMNS = ("output", "status", "error", "tokens", "seconds", "run")


class Batch:
    def __init__(
        self, workspace: Workspace, flow: Flow, dataset: Dataset, output: Path, options: RowOptions, *, force: bool
    ) -> None:
        require_runnable(flow, workspace.registry)
        require_writable(output)
        self._flow, self._dataset, self._output = flow, dataset, output
        self._feed = Feed.of(dataset, flow, workspace.registry, options.message_column)
        work = ["batch", format_flow(flow), dataset.rows, self._feed.message, options.files, options.user]
        self._rows = Rows(workspace, work, options)
        self._job = self._rows.job
        if os.path.exists(output) and not force and not self._job.has_written(output):
            raise UserError(f"{output} is already there. Add --force to replace it.")
        self.total, self.resumed = len(dataset.rows), self._job.resumed
        self.results: dict[int, RunSummary] = {}

    @property
    def done(self) -> int:
        return len(self.results)

    @property
    def succeeded(self) -> bool:
        return sum(run.status == "done" for run in self.results.values()) == self.total

    def stop(self) -> None:
        self._rows.stop()

    async def run(self, on_row: Callable[[], object] = lambda: None) -> None:
        """The file is written once every row has ended. Until all are done, the same batch goes on from here."""

        async def run_row(index: int) -> None:
            record = await self._rows.fed(self._flow, self._feed, self._dataset.rows[index], index)
            if record.status != "stopped":
                self.results[index] = record.summary()
                on_row()

        with self._job:
            await self._rows.each(range(self.total), run_row)
            if len(self.results) == self.total:
                self._job.note_written(self._output)
                await asyncio.to_thread(write_dataset, self._table(), self._output)
            if self.succeeded:
                self._job.finish()

    def report(self) -> str:
        if len(self.results) < self.total:
            return f"Stopped after {len(self.results):,} of {counted(self.total, 'row')}. Start it again to go on."
        counts = ", ".join(f"{n:,} {status}" for status, n in Counter(r.status for r in self.results.values()).items())
        lines = [f"Wrote {counted(self.total, 'row')} to {self._output}: {counts}."]
        failed = sorted((index, run.error) for index, run in self.results.items() if run.error)
        lines += [f"Row {index + 1}: {error}" for index, error in failed[:3]]
        return "\n".join(lines + ["Start it again to try only the rows that failed."] * bool(failed))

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
