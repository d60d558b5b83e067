"""Lists the recorded runs, and searches, opens, resumes, compares, exports, deletes and prunes them."""

import asyncio
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QLineEdit, QTreeWidgetItem, QWidget

from ...common.text import counted, one_line
from ...flows.engine.feedback import Rating
from ...flows.engine.record import RunRecord, RunSummary
from ...flows.journal.run_file import export_run
from ...runtime.compare import compare
from ...runtime.prices import cost_of, cost_text
from ..backend import Backend
from ..theme import theme
from ..widgets.asking import accepted, choose, pick_file
from ..widgets.basics import TableWidget, column, icon_button, row, tooltip
from .comparison import Comparison

_MAX_LISTED = 300
_WATCH_MILLISECONDS = 1000
_STATUSES = ("done", "failed", "stopped", "waiting", "running")
_MARKS: dict[str, Rating] = {"marked down": "down", "marked up": "up"}
_ROWS = "rows of the lab"
_COLUMNS = {
    "Started": 96,
    "Flow": 130,
    "Status": 64,
    "Message": 240,
    "Tokens": 56,
    "Cost": 66,
    "Output": 80,
    "Feedback": 300,
}
_OUTPUT, _FEEDBACK = map(list(_COLUMNS).index, ("Output", "Feedback"))
_PRUNING = {"Older than 30 days": (0, 30), "Older than 7 days": (0, 7), "All but the newest 20": (20, None)}


class RunsPanel(QWidget):
    opened = Signal(object, bool)  # This signal carries the record, and whether to resume it.
    row_wanted = Signal(object)
    case_wanted = Signal(object)

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._journal = backend, backend.workspace.journal
        self._runs: list[RunSummary] = []
        self.search = QLineEdit(placeholderText="Search runs", clearButtonEnabled=True)
        self.status = QComboBox()
        self.status.addItems(["any status", *_STATUSES, *_MARKS, _ROWS])
        self.table = TableWidget(list(_COLUMNS))
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        for index, width in enumerate(_COLUMNS.values()):
            self.table.setColumnWidth(index, width)
        self.table.header().moveSection(_FEEDBACK, list(_COLUMNS).index("Message") + 1)
        actions = {
            "open": ("eye-outline", "Open on the canvas", lambda: self._open(resume=False)),
            "resume": ("play-circle-outline", "Resume", lambda: self._open(resume=True)),
            "compare": ("compare-horizontal", "Compare two runs, or a fork with its first run", self._compare),
            "keep": ("playlist-plus", "Keep as a case", self._keep),
            "row": ("table-row-plus-after", "Add to the dataset", self._add_rows),
            "export": ("export-variant", "Export the run with its flow…", self._export),
            "delete": ("trash-can-outline", "Delete", self._delete),
            "prune": ("broom", "Prune old runs…", self._prune),
        }
        self.buttons = {
            name: icon_button(icon, tip, lambda w=work: backend.spawn(w()))
            for name, (icon, tip, work) in actions.items()
        }
        for name in ("open", "resume", "compare", "keep"):
            self.buttons[name].setText("Keep as a case" if name == "keep" else name.capitalize())
            self.buttons[name].setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setLayout(column(row(self.search, self.status, *self.buttons.values(), spacing=4), self.table, margin=8))
        self.search.textChanged.connect(self.refresh)
        self.status.currentIndexChanged.connect(self.refresh)
        self.table.itemSelectionChanged.connect(self._enable)
        self.table.itemActivated.connect(self.buttons["open"].click)
        backend.data_changed.connect(self.refresh)
        self._version: int | None = None
        self._watching = QTimer(self, interval=_WATCH_MILLISECONDS)
        self._watching.timeout.connect(lambda: backend.spawn(self._follow_others()))
        self._enable()

    @property
    def selected(self) -> list[RunSummary]:
        """Return the selected runs, oldest first."""
        rows = sorted((index.row() for index in self.table.selectionModel().selectedRows()), reverse=True)
        return [self._runs[index] for index in rows]

    def refresh(self) -> None:
        if self.isVisible():
            self._backend.spawn(self._load())

    def showEvent(self, event: QShowEvent) -> None:
        self._watching.start()
        self.refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._watching.stop()

    async def _follow_others(self) -> None:
        """Reload the list if the journal has changed, since a server or a batch may be writing to it."""
        self._watching.stop()  # After a failure the timer stays stopped, so the user is told only once.
        if await self._backend.call(self._journal.version) != self._version:
            await self._load()
        if self.isVisible():
            self._watching.start()

    async def _load(self) -> None:
        search, wanted = self.search.text(), self.status.currentText()
        status, marked = wanted if wanted in _STATUSES else None, _MARKS.get(wanted)
        # The lab's rows are hidden, as hundreds would bury the user's own runs. A search or a filter finds them.
        rows_wanted = True if wanted == _ROWS else None if search or status or marked else False

        def read() -> list[tuple[RunSummary, float | None]]:
            self._version = self._journal.version()
            found = self._journal.runs(search=search, status=status, marked=marked, limit=_MAX_LISTED, rows=rows_wanted)
            return [(run, cost_of(run)) for run in found]

        rows = await self._backend.call(read)
        chosen, colours = {run.run for run in self.selected}, theme.colours
        scrolled = self.table.verticalScrollBar().value()
        self.table.clear()
        self._runs = [run for run, _ in rows]
        self.table.hint = "No run matches." if search or status or marked else "Every run is recorded, and listed here."
        # Not all columns fit. When feedback has no column of its own, it goes before the output.
        for name, hidden in {"Feedback": not marked, "Tokens": marked, "Cost": marked}.items():
            self.table.setColumnHidden(list(_COLUMNS).index(name), bool(hidden))
        for run, cost in rows:
            message = f"fork at {run.forked_from[1]}: {run.message}" if run.forked_from else run.message
            texts = [f"{datetime.fromtimestamp(run.started_at):%m-%d %H:%M}", run.flow, run.status, message]
            output, remark = str(run.error or run.output), str(run.feedback or "")
            texts += [
                f"{run.tokens:,}",
                cost_text(cost),
                f"{remark} · {output}" if remark and not marked else output,
                remark,
            ]
            item = QTreeWidgetItem(self.table, [one_line(text, 200) for text in texts])
            for index, text in enumerate([f"Run {run.run}", *texts[1:]]):
                item.setToolTip(index, tooltip(text))
            item.setForeground(
                2, QColor({"done": colours.active, "failed": colours.error}.get(run.status, colours.warning))
            )
            if run.feedback and run.feedback.rating == "down":
                item.setForeground(_FEEDBACK if marked else _OUTPUT, QColor(colours.error))
            item.setSelected(run.run in chosen)
        self.table.doItemsLayout()
        self.table.verticalScrollBar().setValue(scrolled)

    def _enable(self) -> None:
        runs = self.selected
        one = runs[0] if len(runs) == 1 else None
        self.buttons["open"].setEnabled(one is not None)
        self.buttons["keep"].setEnabled(one is not None and one.status != "running")
        self.buttons["export"].setEnabled(one is not None)
        self.buttons["resume"].setEnabled(one is not None and one.status in ("failed", "stopped", "waiting"))
        self.buttons["compare"].setEnabled(len(runs) == 2 or bool(one and one.forked_from))
        self.buttons["delete"].setEnabled(bool(runs))
        self.buttons["row"].setEnabled(bool(runs))

    async def _record(self, run: str, *, lazily: bool = False) -> RunRecord:
        return await self._backend.call(lambda: self._journal.load(run, lazily=lazily))

    async def _open(self, *, resume: bool) -> None:
        self.opened.emit(await self._record(self.selected[0].run, lazily=True), resume)

    async def _keep(self) -> None:
        self.case_wanted.emit(await self._record(self.selected[0].run, lazily=True))

    async def _add_rows(self) -> None:
        for run in self.selected:
            self.row_wanted.emit(await self._record(run.run))

    async def _compare(self) -> None:
        runs = self.selected
        first = runs[0].forked_from[0] if len(runs) == 1 and runs[0].forked_from else runs[0].run
        left, right = await self._record(first), await self._record(runs[-1].run)
        await accepted(
            Comparison(self, left, right, await asyncio.to_thread(compare, left, right), self._backend.registry)
        )

    async def _export(self) -> None:
        record = await self._record(self.selected[0].run)
        if path := await pick_file(self, "Export run", "Runs (*.json)", save_as=Path(f"{record.id[:8]}.run.json")):
            await asyncio.to_thread(export_run, record, self._backend.registry, path)

    async def _delete(self) -> None:
        runs = [run.run for run in self.selected]
        if await choose(self, f"Delete {counted(len(runs), 'run')} for good? Remembered facts stay.", "Delete"):
            await self._backend.call(lambda: self._journal.delete(runs))
            self._backend.data_changed.emit()

    async def _prune(self) -> None:
        if choice := await choose(
            self, "Which runs should be deleted for good? Running and waiting ones stay.", *_PRUNING
        ):
            keep, days = _PRUNING[choice]
            await self._backend.call(lambda: self._journal.prune(keep=keep, older_than_days=days))
            self._backend.data_changed.emit()
