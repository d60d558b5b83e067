"""Opens, edits and saves the dataset, and runs the flow on it as a batch."""

import asyncio
from pathlib import Path

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QCheckBox, QMenu, QWidget

from ...common.text import counted
from ...flows.engine.network import input_fields
from ...flows.engine.record import RunRecord
from ...lab.batch import Batch
from ...lab.dataset.files import SUFFIXES, write_dataset
from ...lab.feed import add_run, read_for
from ...lab.rows import RowOptions
from ...runtime.time_travel import Unsure
from ..widgets.asking import ask_text, choose, pick_file
from ..widgets.basics import button, column, label, row
from ..widgets.encoding import EncodingButton
from ..working import Working
from .dataset_model import DatasetModel
from .dataset_table import DatasetTable
from .host import Host
from .work_bar import WorkBar

_KINDS = f"Datasets ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"


class DatasetPage(QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host, spawn = host, host.backend.spawn
        fields = input_fields(host.document.state.flow, host.document.registry)
        self.model = DatasetModel(self, list(dict.fromkeys(["message", *(f.name for f in fields), "expected"])))
        # The file as it was last read or written, if all of it is in the table.
        self._stamp: tuple[int, int] | None = None
        self.table, self.title = DatasetTable(self.model), label(role="hint")
        self.work = Working(self, host.backend)
        bar = WorkBar(self.work, "Run as a batch…", self._run_batch, "")
        self.encoding = EncodingButton()
        self.encoding.picked.connect(lambda encoding: spawn(self._read_again(encoding)))
        tools = row(
            button("Open…", lambda: spawn(self.open()), icon_name="folder-open-outline"),
            self.encoding,
            button("Save", lambda: spawn(self.save()), icon_name="content-save-outline"),
            button("Save as…", lambda: spawn(self.save(anew=True))),
            button("Add column…", lambda: spawn(self._name_column(None))),
            button("Delete rows", lambda: self.model.remove_rows({i.row() for i in self.table.selectedIndexes()})),
            self.title,
        )
        tools.setStretchFactor(self.title, 1)
        self.afresh = QCheckBox("Start afresh")
        self.afresh.setToolTip("Run the rows that are done too, with their actions.")
        batching = row(bar, self.afresh)
        batching.setStretch(0, 1)
        self.setLayout(column(tools, self.table, batching, margin=8))
        header = self.table.horizontalHeader()
        header.sectionDoubleClicked.connect(lambda at: spawn(self._name_column(self.model.dataset.columns[at])))
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header.customContextMenuRequested.connect(self._column_menu)
        self.model.changed.connect(self._show_title)
        host.cases.changed.connect(self._show_title)
        self._show_title()

    def add(self, record: RunRecord) -> int:
        self.model.edit("Add a run to the dataset", lambda dataset: add_run(dataset, record))
        return len(self.model.dataset.rows)

    async def open(self, path: Path | None = None) -> None:
        if await self.may_discard() and (path := path or await pick_file(self, "Open a dataset", _KINDS)):
            await self.read(path)

    async def _read_again(self, encoding: str) -> None:
        self.encoding.show_encoding("")  # until the file is read so
        if await self.may_discard() and (path := self.model.path or await pick_file(self, "Open a dataset", _KINDS)):
            await self.read(path, encoding)

    async def read(self, path: Path, encoding: str = "") -> None:
        flow, registry = self._host.document.state.flow, self._host.document.registry
        dataset = await asyncio.to_thread(read_for, path, flow, registry, encodings={"": encoding})
        self.encoding.show_encoding(encoding)
        self._stamp = None if dataset.partial else _stamp_of(path)
        self.model.load(dataset, path)
        self.work.tell(" ".join(dataset.notices), "warning")

    async def save(self, *, anew: bool = False) -> bool:
        """A file that holds more than the table does, or that has changed meanwhile, is not replaced unasked."""
        self.table.finish_typing()
        path, shown, filled = self.model.path, self.model.dataset, self.model.filled
        if path and not anew and (self._stamp is None or self._stamp != _stamp_of(path)):
            self.work.tell(f"{path.name} holds more than this table, or has changed. Choose a name.", "warning")
            path, anew = path.with_stem(f"{path.stem} edited"), True
        if anew or path is None:
            path = await pick_file(self, "Save the dataset", _KINDS, save_as=path or Path("dataset.csv"))
        if path:
            await asyncio.to_thread(write_dataset, filled, path)
            self._stamp = _stamp_of(path)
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

    def _column_menu(self, at: QPoint) -> None:
        header = self.table.horizontalHeader()
        name, menu = self.model.dataset.columns[header.logicalIndexAt(at)], QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Rename…", lambda: self._host.backend.spawn(self._name_column(name)))
        menu.addAction("Delete column", lambda: self.model.name_column(name, None)).setEnabled(header.count() > 1)
        menu.popup(header.mapToGlobal(at))

    async def _run_batch(self) -> None:
        host, source = self._host, self.model.path or Path("dataset.csv")
        flow, dataset = host.document.flow_for(host.backend.workspace), self.model.filled
        options = RowOptions(
            host.user(),
            restart=self.afresh.isChecked(),
            on_repeat=lambda doubt: host.backend.in_window(self._decide(doubt)),
        )
        if path := await pick_file(
            self, "Write the results", _KINDS, save_as=source.with_stem(f"{source.stem} results")
        ):
            batch = await host.backend.call(
                lambda: Batch(host.backend.workspace, flow, dataset, path, options, force=True)
            )
            self.afresh.setChecked(False)
            await self.work.perform(batch, "rows")
            self.work.tell(batch.report(), "good" if batch.status == "done" else "warning")

    async def _decide(self, doubt: str) -> Unsure | None:
        choices: dict[str | None, Unsure] = {"Take it as done": "done", "Send it": "again"}
        return choices.get(await choose(self, f"{doubt}\n\nYour answer holds for every such row.", *map(str, choices)))

    def _show_title(self) -> None:
        model = self.model
        rows = counted(len(model.dataset.rows), "row")
        if not model.dataset.rows:
            self.title.setText("Type rows below, open a file, or add runs from the chat.")
        elif model.path:
            self.title.setText(f"{model.path.name}{' •' * model.modified}, {rows}")
        else:
            self.title.setText(f"{rows}, " + ("remembered with this flow" if self._host.cases.files else "not saved"))


def _stamp_of(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_mtime_ns, path.stat().st_size) if path.exists() else None
