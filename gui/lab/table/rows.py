"""Keeps the table's results in step with the flow and the rows, and runs, corrects and exports them."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand
from PySide6.QtWidgets import QWidget

from ....common.errors import UserError
from ....flows.blocks.titles import path_words
from ....flows.document.behaviour import same_behaviour
from ....flows.values.json_values import Values
from ....lab.running.rows import RowOptions
from ....lab.table import review
from ....lab.table.batch import Batch, counts_text, estimate_text
from ....lab.table.cells import maker_of
from ....lab.table.export import export
from ....lab.table.results import UNFINISHED, Results, output_pins
from ....lab.table.source import SourceOptions, of_dataset, read_source
from ....runtime.time_travel import Unsure
from ...background_task import BackgroundTask
from ...widgets.asking import choose
from ..host import Host
from .model import TableModel

TRIED_FIRST = 3
_REST_MILLISECONDS = 300


class TableRows(QObject):
    # The results have been replaced, or some of their rows have changed.
    changed = Signal()
    # The user has made a choice that the lab state should remember.
    chosen = Signal()
    # A person has changed a row by an answer or a correction.
    answered = Signal()

    def __init__(self, page: QWidget, host: Host, model: TableModel) -> None:
        super().__init__(page)
        self._page, self._host, self._model = page, host, model
        self.work = BackgroundTask(self, host.backend)
        self.pins: list[str] = []
        self._reading = asyncio.Lock()
        self._resting = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self._resting.timeout.connect(lambda: host.backend.spawn(self._looked()))
        for signal in (model.changed, host.backend.settings_changed, host.backend.data_changed):
            signal.connect(self.look_again)
        host.document.changed.connect(self._flow_changed)
        model.corrected.connect(lambda cells: host.backend.attempt(lambda: self._typed(cells)))
        self.work.advanced.connect(self.show)

    @property
    def options(self) -> RowOptions:
        backend = self._host.backend
        return RowOptions(self._host.user(), on_repeat=lambda doubt: backend.in_window(self._decide(doubt)))

    @property
    def results(self) -> Results:
        if self._model.results is None:
            raise UserError("The table has no rows yet. Drop a folder or a sheet here.")
        return self._model.results

    def known_pins(self) -> list[str]:
        """Return the chosen output pins that still exist, since an edit of the flow may have removed some."""
        known = output_pins(self._host.backend.workspace, self._host.document.state.flow) if self.pins else []
        return [pin for pin in self.pins if pin in known]

    def pin_words(self, pin: str) -> str:
        block, _, name = pin.rpartition(".")
        return f"{path_words(self._host.document.state.flow, self._host.document.registry, block)}: {name}"

    def set_pins(self, pins: list[str]) -> None:
        self.pins = pins
        self.chosen.emit()
        self.look_again()

    def look_again(self) -> None:
        if self._page.isVisible():
            self._resting.start()

    def show(self, results: Results | None = None, *, with_its_rows: bool = False) -> None:
        self._model.headings = {pin: self.pin_words(pin) for pin in self.known_pins()}
        self._model.show_results(results or self._model.results, with_its_rows=with_its_rows)
        self.changed.emit()

    async def read(self) -> Results | None:
        """Read, show and return the results. Return None if the rows were changed meanwhile."""
        host, model, workspace = self._host, self._model, self._host.backend.workspace
        async with self._reading:
            flow, shown, dataset = host.document.flow_for(workspace), model.dataset, model.filled
            folder, options, pins = model.path if model.is_folder else None, self.options, self.known_pins()

            async def made() -> Results:
                if folder:
                    source = await read_source(workspace, flow, folder, SourceOptions(may_be_empty=True))
                else:
                    source = of_dataset(workspace, flow, dataset)
                return Results(workspace, flow, source, options, pins)

            results = await host.backend.run(made())
            if model.dataset is not shown:
                return None
            self.show(results, with_its_rows=bool(folder))
            return results

    async def run(self, statuses: Sequence[str] = UNFINISHED, most: int | None = None) -> None:
        if results := await self._current():
            await self._perform(Batch(results, results.having(statuses)[:most]))

    async def run_chosen(self, rows: Sequence[int], *, afresh: bool = False) -> None:
        chosen = [self._model.dataset.rows[row] for row in rows if row < len(self._model.dataset.rows)]
        if not chosen:
            raise UserError("Select the rows to run first.")
        if results := await self._current():
            # A folder has been read again, so its rows are new objects, and are matched by name.
            key = (lambda row: tuple(row.values())) if self._model.is_folder else id
            wanted = set(map(key, chosen))
            indexes = [at for at, row in enumerate(results.source.dataset.rows) if key(row) in wanted]
            await self._perform(Batch(results, indexes, replace(results.options, restart=afresh)))

    async def export(self, path: Path) -> None:
        await self._host.backend.run(export(self.results, path, force=True))
        self.work.tell(f"Exported to {path}: {counts_text(self.results)}.", "good")

    async def tell_standing(self, *lines: str) -> None:
        results = self.results
        estimate = await self._host.backend.call(lambda: estimate_text(results))
        told = " ".join(filter(None, [f"{counts_text(results)}." if results.rows else "", estimate, *lines]))
        self.work.tell(told, "warning" if results.having(["failed"]) else "hint")

    async def open_step(self, index: int, column: str | None) -> None:
        results = self.results
        record, row = await self._host.backend.call(lambda: results.record(index)), results.rows[index]
        step = maker_of(record, column, row.cells.get(column, row.output)) if column else None
        failed = next((each for each in record.steps if each.status == "failed"), None)
        self._host.show_step(record, (step := failed or step) and step.number)

    async def keep_as_case(self, index: int) -> None:
        host, results = self._host, self.results
        if host.document.file is None and not await host.save():
            return
        files, flow = host.cases.files, host.document.flow_to_run
        assert files is not None
        case = await host.backend.call(lambda: review.keep_as_case(results, index, flow, files))
        host.cases.look_again()
        self.work.tell(f"Kept as the case '{case.name}', on line {case.line} of {files.cases.name}.", "good")

    async def use_as_example(self, index: int, column: str) -> None:
        document, results = self._host.document, self.results
        before = document.state.flow
        flow, notes = await self._host.backend.call(lambda: review.as_example(results, before, index, column))
        document.apply_to_whole("Add an example", flow)
        await self.read()
        await self.tell_standing(*notes)

    def take_back(self, index: int, column: str) -> None:
        kept = {name: value for name, value in self.results.corrections.get(index, {}).items() if name != column}
        self._model.undo_stack.push(_Correction(self, self.results, {index: kept}))

    def write_corrections(self, results: Results, rows: dict[int, Values]) -> None:
        def write() -> None:
            for index, cells in rows.items():
                results.correct(index, cells, undone=results.corrections.get(index, {}).keys() - cells.keys())

        async def written() -> None:
            await self._host.backend.call(write)
            self.answered.emit()
            if results is self._model.results:
                self.show()
            else:
                self.look_again()

        self._host.backend.spawn(written())

    def _typed(self, cells: list[tuple[int, str, str]]) -> None:
        results, rows = self.results, dict[int, Values]()
        for index, column, text in cells:
            corrected = rows.setdefault(index, dict(results.corrections.get(index, {})))
            corrected[column] = review.typed_cell(results, index, column, text)
        self._model.undo_stack.push(_Correction(self, results, rows))

    async def _current(self) -> Results | None:
        if self._model.is_watched:
            raise UserError("Switch Keep running off first. It runs new rows by itself.")
        self._resting.stop()
        return await self.read()

    async def _perform(self, batch: Batch) -> None:
        await self.work.perform(batch, "rows")
        self._resting.stop()
        self.show()
        await self.tell_standing(*batch.report())

    def _flow_changed(self) -> None:
        shown = self._model.results
        if shown and self._page.isVisible() and not same_behaviour(shown.flow, self._host.document.flow_to_run):
            self.look_again()

    async def _looked(self) -> None:
        model, before = self._model, self._model.results
        if self.work.busy or model.is_watched:
            return
        if not (model.is_folder or model.filled.rows):
            model.show_results(None)
            self.changed.emit()
            return
        try:
            results = await self.read()
        except UserError as error:
            model.show_results(None)
            self.changed.emit()
            self.work.tell(str(error), "warning")
        else:
            is_other = results and (
                before.counts() != results.counts() if before else results.counts().keys() != {"new"}
            )
            if is_other and not self.work.busy:
                await self.tell_standing()

    async def _decide(self, doubt: str) -> Unsure | None:
        choices: dict[str | None, Unsure] = {"Take it as done": "done", "Send it": "again"}
        question = f"{doubt}\n\nYour answer holds for every such row."
        return choices.get(await choose(self._page, question, *map(str, choices)))


class _Correction(QUndoCommand):
    def __init__(self, rows: TableRows, results: Results, after: dict[int, Values]) -> None:
        super().__init__("Correct a cell")
        self._rows, self._results, self._after = rows, results, after
        self._before = {index: results.corrections.get(index, {}) for index in after}

    def redo(self) -> None:
        self._rows.write_corrections(self._results, self._after)

    def undo(self) -> None:
        self._rows.write_corrections(self._results, self._before)
