"""Shows the lab's table, which opens a folder or a dataset, edits its rows, and runs the flow on them."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QMenu, QPushButton, QSplitter, QStackedLayout, QWidget

from ...common.files import file_stamp
from ...common.text import counted
from ...flows.engine.network import input_fields
from ...flows.engine.record import RunRecord
from ...lab.dataset.files import SUFFIXES, write_dataset
from ...lab.dataset.table import Dataset
from ...lab.running.input_columns import add_run, read_for
from ...lab.table.results import output_pins
from ...lab.table.source import FILE
from ..theme import icon
from ..widgets.asking import ask_text, choose, pick_file, pick_folder
from ..widgets.basics import button, column, label, page, row
from ..widgets.encoding import EncodingButton
from ..widgets.picker import Option, Picker
from .dataset_table import DatasetTable
from .host import Host
from .table.cell_pane import CellPane
from .table.model import TableModel
from .table.review_page import ReviewPage
from .table.rows import TRIED_FIRST, TableRows
from .table.watching import Watching
from .work_bar import WorkBar

_KINDS = f"Datasets ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"


class DatasetPage(QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        fields = input_fields(host.document.state.flow, host.document.registry)
        self.model = TableModel(self, list(dict.fromkeys(["message", *(f.name for f in fields), "expected"])))
        # This is the file's stamp when it was last read or written, or None if the table holds only part of it.
        self._stamp: tuple[int, int] | None = None
        self.table, self.title = DatasetTable(self.model), label(role="hint")
        self.rows = TableRows(self, host, self.model)
        self.work, self.watching = self.rows.work, Watching(host, self.model, self.rows)
        self.pane, self.review = CellPane(host.backend, self.rows), ReviewPage(host.backend, self.rows)
        sides = QSplitter(childrenCollapsible=False)
        sides.addWidget(self.table)
        sides.addWidget(self.pane)
        sides.setSizes([640, 340])
        layout = column(self._tools(), sides, self._run_bar(), self.watching, margin=8)
        layout.setStretchFactor(sides, 1)
        self._views = QStackedLayout(self)
        self._views.addWidget(page(layout))
        self._views.addWidget(page(column(self.review, margin=8)))
        header = self.table.horizontalHeader()
        header.sectionDoubleClicked.connect(self._rename_column)
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._column_menu)
        for signal in (self.model.changed, host.cases.changed, self.rows.changed, self.work.changed):
            signal.connect(self._show_state)
        self.table.selectionModel().currentChanged.connect(self._show_cell)
        self.table.clicked.connect(lambda: self._show_cell(opening=True))
        self.review.left.connect(self._leave_review)
        self._scrolled = QTimer(self, singleShot=True, interval=150)
        self._scrolled.timeout.connect(lambda: host.backend.spawn(self._read_doubts()))
        self.table.verticalScrollBar().valueChanged.connect(lambda: self._scrolled.start())
        self._show_state()

    def showEvent(self, event: QShowEvent) -> None:
        self.rows.look_again()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow() and self.model.is_folder:
            self.rows.look_again()
        super().changeEvent(event)

    def add(self, record: RunRecord) -> int:
        self.model.edit("Add a run to the dataset", lambda dataset: add_run(dataset, record))
        return len(self.model.dataset.rows)

    async def open(self, path: Path | None = None) -> None:
        if await self.may_discard() and (path := path or await pick_file(self, "Open a dataset", _KINDS)):
            await self.read(path)

    def _sample_folder(self) -> Path | None:
        files = self._host.cases.files
        return files.attachments if files and files.shipped and files.attachments.is_dir() else None

    async def _open_folder(self) -> None:
        if path := await pick_folder(self, "The folder whose files are the rows"):
            await self.open(path)

    async def _read_again(self, encoding: str) -> None:
        self.encoding.show_encoding("")  # The choice shows only once the file has been read with it.
        if await self.may_discard() and (path := self.model.path or await pick_file(self, "Open a dataset", _KINDS)):
            await self.read(path, encoding)

    async def read(self, path: Path, encoding: str = "") -> None:
        await self.watching.stopped()
        await self.work.stopped()
        self._leave_review()
        if path.is_dir():
            self.model.load(Dataset([FILE]), path)
            self.work.tell("")
            await self.rows.read()
            await self.rows.tell_standing()
            return
        flow, registry = self._host.document.state.flow, self._host.document.registry
        dataset = await asyncio.to_thread(read_for, path, flow, registry, encodings={"": encoding})
        self.encoding.show_encoding(encoding)
        self._stamp = None if dataset.partial else file_stamp(path)
        self.model.load(dataset, path)
        self.work.tell(" ".join(dataset.notices), "warning")

    async def save(self, *, anew: bool = False) -> bool:
        """Save the dataset. Ask for a name if its file holds more than the table does, or has changed meanwhile."""
        self.table.finish_typing()
        path, shown, filled = self.model.path, self.model.dataset, self.model.filled
        if path and not anew and (self._stamp is None or self._stamp != file_stamp(path)):
            self.work.tell(f"{path.name} holds more than this table, or has changed. Choose a name.", "warning")
            path, anew = path.with_stem(f"{path.stem} edited"), True
        if anew or path is None:
            path = await pick_file(self, "Save the dataset", _KINDS, save_as=path or Path("dataset.csv"))
        if path:
            await asyncio.to_thread(write_dataset, filled, path)
            self._stamp = file_stamp(path)
            self.model.mark_saved(shown, path)
            self.work.tell("")
        return path is not None

    async def may_discard(self) -> bool:
        self.table.finish_typing()
        if not self.model.modified:
            return True
        choice = await choose(self.window(), "Save the changes to the dataset?", "Save", "Discard")
        return choice == "Discard" or (choice == "Save" and await self.save())

    async def _name_column(self, old: str | None) -> None:
        await ask_text(self, "Column", "The column's name:", old or "", lambda new: self.model.name_column(old, new))

    def _tools(self) -> QWidget:
        spawn = self._host.backend.spawn
        self.encoding = EncodingButton()
        self.encoding.picked.connect(lambda encoding: spawn(self._read_again(encoding)))
        self._of_sheets = [
            self.encoding,
            button("Save", lambda: spawn(self.save()), icon_name="content-save-outline"),
            button("Save as…", lambda: spawn(self.save(anew=True))),
            button("Add column…", lambda: spawn(self._name_column(None))),
            button("Delete rows", lambda: self.model.remove_rows(set(self._chosen_rows()))),
        ]
        self._samples = button("Its sample files", lambda: spawn(self.open(self._sample_folder())), "primary")
        self._outputs = button("Show an output…", self._pick_output)
        self._outputs.setToolTip("Make any block's output a column.")
        tools = row(
            button("Open…", lambda: spawn(self.open()), icon_name="folder-open-outline"),
            button("Folder…", lambda: spawn(self._open_folder())),
            *(self._samples, *self._of_sheets, self._outputs),
        )
        tools.addStretch()
        # The title has a line of its own, since a sheet's buttons fill the width of a small window.
        return page(column(tools, self.title))

    def _run_bar(self) -> WorkBar:
        rows, backend = self.rows, self._host.backend
        choices = {
            "Run the chosen rows": lambda: rows.run_chosen(self._chosen_rows()),
            "Run the failed rows": lambda: rows.run(["failed"]),
            "Run the stale rows": lambda: rows.run(["stale"]),
            "Start the chosen rows afresh, with their actions": lambda: rows.run_chosen(
                self._chosen_rows(), afresh=True
            ),
        }
        self.more = QPushButton("Run some")
        self.more.setMenu(menu := QMenu(self))
        for title, begin in choices.items():
            menu.addAction(title, lambda begin=begin: backend.attempt(lambda: self.work.start(begin)))
        self._trial = button(f"Try {TRIED_FIRST} rows", lambda: self.work.start(lambda: rows.run(most=TRIED_FIRST)))
        self._reviewer = button("Review", self._begin_review, "primary")
        self._exporter = button("Export…", lambda: backend.spawn(self._export()))
        return WorkBar(self.work, "Run all", rows.run, "", self._trial, self.more, self._reviewer, self._exporter)

    def _chosen_rows(self) -> list[int]:
        parts = self.table.selectionModel().selection()
        return sorted({row for part in parts.toList() for row in range(part.top(), part.bottom() + 1)})

    def _pick_output(self) -> None:
        pins = output_pins(self._host.backend.workspace, self._host.document.state.flow)
        options = [Option(self.rows.pin_words(pin), "", icon("table-column"), pin) for pin in pins]
        options = [option for option in options if option.key not in self.rows.pins]
        at = self._outputs.mapToGlobal(self._outputs.rect().bottomLeft())
        Picker(self, "A block's output", options, lambda pin: self.rows.set_pins([*self.rows.pins, pin]), at)

    def _rename_column(self, at: int) -> None:
        if at < len(self.model.dataset.columns) and not self.model.is_folder and not self.model.is_watched:
            self._host.backend.spawn(self._name_column(self.model.dataset.columns[at]))

    def _column_menu(self, place: QPoint) -> None:
        header, model = self.table.horizontalHeader(), self.model
        at, menu, given = header.logicalIndexAt(place), QMenu(self), model.dataset.columns
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if (pin := model.result_column(at)) in self.rows.pins:
            menu.addAction("Hide", lambda: self.rows.set_pins([each for each in self.rows.pins if each != pin]))
        elif 0 <= at < len(given) and not model.is_folder and not model.is_watched:
            menu.addAction("Rename…", lambda: self._rename_column(at))
            menu.addAction("Delete column", lambda: model.name_column(given[at], None)).setEnabled(len(given) > 1)
        menu.addAction("Show an output…", self._pick_output)
        menu.popup(header.mapToGlobal(place))

    async def _export(self) -> None:
        source, last = self.model.path or Path("dataset.csv"), self.watching.choices.output
        name = source.name if self.model.is_folder else source.stem
        suggested = Path(last) if last else source.with_name(f"{name} results.xlsx")
        if path := await pick_file(self, "Export the table", _KINDS, save_as=suggested):
            await self.rows.export(path)
            if path != self.model.path:
                self.watching.note_export(str(path))

    def _begin_review(self) -> None:
        self._views.setCurrentIndex(1)
        self.review.begin(self.model.result_index(self.table.currentIndex().row()) or 0)

    def _leave_review(self) -> None:
        if self._views.currentIndex():
            self.review.review = None
            self._views.setCurrentIndex(0)
            self.table.setFocus()

    def _show_cell(self, *_: object, opening: bool = False) -> None:
        """Show the current cell in the pane. A click opens the pane, except on a sheet's cell, which it edits."""
        current, model = self.table.currentIndex(), self.model
        index = model.result_index(current.row()) if model.results else None
        if opening and index is not None and (model.is_folder or current.column() >= len(model.dataset.columns)):
            self.pane.show()
        if index is None:
            self.pane.hide()
        elif not self.pane.isHidden():
            self.pane.show_cell(index, model.result_column(current.column()))

    async def _read_doubts(self) -> None:
        """Read the doubts of the rows in sight only, since each needs its run to be loaded."""
        results, top = self.model.results, max(0, self.table.rowAt(0))
        indexes = [at for row in range(top, top + 60) if (at := self.model.result_index(row)) is not None]
        if results and any(results.rows[at].run and results.rows[at].doubts is None for at in indexes):
            await self._host.backend.call(lambda: results.read_doubts(indexes))
            self.table.viewport().update()

    def _show_state(self) -> None:
        model = self.model
        rows = counted(len(model.dataset.rows), "file" if model.is_folder else "row")
        if model.path:
            self.title.setText(f"{model.path.name}{' •' if model.modified else ''}, {rows}")
        elif not model.dataset.rows:
            self.title.setText("Drop a folder or a sheet here, or type rows.")
        else:
            self.title.setText(f"{rows}, " + ("remembered with this flow" if self._host.cases.files else "not saved"))
        for widget in self._of_sheets:
            widget.setVisible(not model.is_folder)
            widget.setEnabled(not model.is_watched)
        self._samples.setVisible(not model.dataset.rows and self._sample_folder() is not None)
        waiting = model.results.counts()["waiting"] if model.results else 0
        self._reviewer.setText(f"Review {waiting:,}")
        self._reviewer.setVisible(waiting > 0)
        self._exporter.setEnabled(model.results is not None)
        for widget in (self._trial, self.more):
            widget.setEnabled(not self.work.busy)
        self._show_cell()
        self._scrolled.start()
