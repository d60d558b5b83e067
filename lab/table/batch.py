"""Runs rows of a table, a few at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...common.database import StorageError
from ...common.errors import UserError
from ...common.text import counted
from ...flows.blocks.request import Request
from ...flows.checking.check import require_runnable
from ...flows.engine.events import RunStatus
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values
from ...runtime.prices import cost_text
from ..running.rows import RowOptions, RowRunner, held_line, unstarted
from .results import UNFINISHED, Results

_FAILURES_TOLD = 3


class Batch:
    def __init__(
        self, results: Results, indexes: Sequence[int] | None = None, options: RowOptions | None = None
    ) -> None:
        """With no `indexes`, it runs every row that is not done and does not wait."""
        self.results, self._options = results, options or results.options
        require_runnable(results.flow, results.workspace.registry)
        name = ["batch", results.flow.run_name, results.source.dataset.name]
        self._rows = RowRunner(results.workspace, name, self._options)
        self._chosen = range(len(results.rows)) if indexes is None else indexes
        self._due = [at for at in self._chosen if self._options.restart or results.rows[at].status in UNFINISHED]
        self.total, self.done, self.resumed = len(self._due), 0, self._rows.job.resumed
        self._held = 0

    @property
    def status(self) -> RunStatus:
        """Return the status of the batch's worst row."""
        found = {self.results.rows[index].status for index in self._chosen}
        if self.done < self.total:
            return "stopped"
        return "done" if found <= {"done"} else "waiting" if found <= {"done", "waiting"} else "failed"

    def stop(self) -> None:
        self._rows.stop()

    async def run(self, on_row: Callable[[int], object] = id) -> None:
        """Run the rows that are due, and call `on_row` with the index of each that ends."""

        async def run_row(index: int) -> None:
            before = self.results.note_running(index)
            try:
                record = await self._record_of(index)
            finally:
                self.results.rows[index] = before
            if record.status != "stopped" or record.id:
                self.results.note_run(index, record)
            if record.status != "stopped":
                self.done += 1
                self._held += bool(held_line(record))
                on_row(index)

        with self._rows.job as job:
            if self._options.restart:
                self.results.history.forget(self._due)
            await self._rows.each(self._due, run_row)
            if self.done == self.total:
                job.finish()

    def report(self) -> list[str]:
        """Return the lines to tell the user about the batch's rows, apart from the counts by status."""
        results, rows = self.results, {index: self.results.rows[index] for index in self._chosen}
        if self.done < self.total:
            return [f"Stopped after {self.done:,} of {counted(self.total, 'row')}. Start it again to go on."]
        lines, failed = [], [index for index, row in rows.items() if row.status == "failed"]
        if kept := sum(rows[index].status == "done" for index in rows.keys() - self._due):
            lines.append(f"{counted(kept, 'row')} kept the result of an earlier batch, and did not run.")
        lines += [f"{results.source.title(index)}: {rows[index].error}" for index in failed[:_FAILURES_TOLD]]
        if self._held:
            lines.append(f"An action was held back in {counted(self._held, 'row')}, so that it is not done twice.")
        if len(failed) > self._held:
            lines.append("Start it again to try only the rows that failed.")
        return lines

    async def _record_of(self, index: int) -> RunRecord:
        results = self.results
        try:
            turn = await results.source.turn(index, results.workspace)
            request = self._rows.request(turn.message, turn.inputs)
            found = results.history.next_for(index, replace(request, files=[*turn.files, *request.files]))
        except StorageError:
            raise
        except UserError as error:
            return unstarted(results.flow, Request(), error)
        if isinstance(found, RunRecord):
            return found
        results.history.note_end(record := await self._rows.perform(found))
        return record


async def answer_row(results: Results, index: int, record: RunRecord, answers: Values, options: RowOptions) -> None:
    """Answer the question that a row's run waits on, and let the run go on."""
    if results.workspace.journal.load(record.id, lazily=True).step_count != record.step_count:
        results.note_run(index, results.workspace.journal.load(record.id))
        raise UserError(f"{results.source.title(index)} has been answered elsewhere, so this answer was not used.")
    before = results.note_running(index)
    try:
        row = results.history.resuming(index, record)._replace(answers=answers)
        ended = await RowRunner(results.workspace, ["answer", record.id], options).perform(row)
    finally:
        results.rows[index] = before
    if not ended.id and ended.end:
        raise UserError(str(ended.end.error))
    results.note_run(index, ended)


def counts_text(results: Results) -> str:
    counts = results.counts()
    order = ("done", "waiting", "failed", "stale", "stopped", "running", "new")
    return ", ".join(f"{counts[status]:,} {status}" for status in order if counts[status])


def estimate_text(results: Results) -> str:
    left = len(results.having(("new", "stale", "stopped")))
    if not left or (estimate := results.estimate(left)) is None:
        return ""
    seconds = max(1, round(estimate.seconds))
    time = (
        f"{seconds} s" if seconds < 120 else f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
    )
    cost = "an unknown price" if estimate.cost is None else cost_text(estimate.cost) if estimate.cost else "no money"
    bound = "at most" if results.having(("stale",)) else "about"
    return f"Judged by {counted(estimate.sampled, 'row')}, the {left:,} to run will take {bound} {time} and {cost}."
