"""Scores the flow on the dataset, beside other prompts, models and flows."""

from collections.abc import Awaitable, Callable

from PySide6.QtGui import QShowEvent, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QTabWidget, QTreeWidgetItem, QWidget

from ...common.text import one_line
from ...lab.applying import choosing_blocks
from ...lab.evaluation import Evaluation, Variant, totals_text
from ...lab.metrics import KINDS, Metric
from ...lab.rows import RowOptions
from ..widgets.basics import Table, button, column, label, row, tooltip
from .dataset_model import DatasetModel, Index
from .dataset_table import Grid
from .host import Host, choice_box, offer
from .results import Results, show_confusion
from .variant_dialog import MakeVariant, another_flow, another_model, another_prompt
from .work_bar import WorkBar

AUTOMATIC = "(automatic)"
_HINTS = {"json": "a path, such as items[0].name", "python": "a file that defines main", "judge": "a flow, or empty"}
_OTHERS = {"Another prompt…": another_prompt, "Another model…": another_model, "Another flow…": another_flow}


class EvaluatePage(QWidget):
    def __init__(self, host: Host, dataset: DatasetModel) -> None:
        super().__init__()
        self._host, self._dataset = host, dataset
        self._others: dict[QPushButton, MakeVariant] = {}
        self._block = ""
        self.kind, self.argument = choice_box("Metric", width=6), choice_box("Argument", editable=True, width=14)
        self.message, self.expected = choice_box("Message column", width=8), choice_box("Expected column", width=8)
        self.judge = choice_box("Judge's model", editable=True, width=8)
        self.kind.addItems(list(KINDS))
        self.compare = QPushButton("Compare with")
        self.compare.setMenu(menu := QMenu(self))
        for title, ask in _OTHERS.items():
            menu.addAction(title, lambda ask=ask: host.backend.spawn(self._add_variant(ask)))
        self._chips, self.only_wrong = row(), QCheckBox("Only wrong rows")
        self.work = WorkBar(host.backend, "Evaluate", self._evaluate, "primary")
        self.totals = Table([""], "Fill the dataset, choose a metric, and click Evaluate.")
        self.results, self.grid = Results(self), Grid()
        self.grid.setModel(self.results)
        self.grid.horizontalHeader().setDefaultSectionSize(240)
        self.confusion, matrix = QStandardItemModel(self), Grid()
        matrix.setModel(self.confusion)
        matrix.horizontalHeader().setStretchLastSection(False)
        matrix.horizontalHeader().setSectionResizeMode(matrix.horizontalHeader().ResizeMode.ResizeToContents)
        self.views = QTabWidget()
        self.views.addTab(self.grid, "Rows")
        self.views.addTab(matrix, "Confusion: expected down, answered across")
        self.views.setCornerWidget(self.only_wrong)
        choices = row(
            *(label("Metric", wrap=False), self.kind, self.argument, self.judge, label("Message", wrap=False)),
            *(self.message, label("Expected", wrap=False), self.expected, self.compare, None),
        )
        layout = column(choices, self._chips, self.work, self.totals, self.views, margin=8)
        layout.setStretchFactor(self.views, 1)
        self.setLayout(layout)
        self.kind.currentIndexChanged.connect(lambda: self._show_argument(""))
        self.work.advanced.connect(self._show_results)
        self.only_wrong.toggled.connect(self._show_results)
        self.totals.currentItemChanged.connect(self._show_confusion)
        self.grid.selectionModel().currentChanged.connect(lambda index, _: self._open(index, on_canvas=False))
        self.grid.activated.connect(lambda index: self._open(index, on_canvas=True))
        self._work: Evaluation | None = None
        self._show_argument("")
        self._show_results()

    def aim_at(self, path: str, *, by_event: bool) -> None:
        self._block = path
        if by_event:
            self.kind.setCurrentText("event")
            self._show_argument(path)

    def showEvent(self, event: QShowEvent) -> None:
        for box in (self.message, self.expected):
            offer(box, [AUTOMATIC, *self._dataset.dataset.columns])
        offer(self.judge, ["", *self._host.backend.settings.model_names])

    def _show_argument(self, text: str) -> None:
        kind, state = self.kind.currentText(), self._host.document.state
        offer(self.argument, choosing_blocks(state.flow, state.registry) if kind == "event" else [], text)
        self.argument.setVisible(bool(KINDS[kind]))
        self.judge.setVisible(kind == "judge")
        for box, hint in ((self.argument, _HINTS.get(kind, "a block")), (self.judge, "default model")):
            if line := box.lineEdit():
                line.setPlaceholderText(hint)

    async def _add_variant(self, ask: Callable[[QWidget, Host, str], Awaitable[MakeVariant | None]]) -> None:
        if make := await ask(self, self._host, self._block):
            title = one_line(make(self._host.document.flow_to_run).title, 30)
            chip = button(f"{title}  ✕", lambda: (self._others.pop(chip), chip.deleteLater()), "chip")
            self._others[chip] = make
            self._chips.insertWidget(len(self._others) - 1, chip)
            self._chips.addStretch()

    async def _evaluate(self) -> None:
        workspace, flow, dataset = self._host.backend.workspace, self._host.document.flow_to_run, self._dataset.filled
        message, expected = (
            box.currentText() if box.currentIndex() > 0 else None for box in (self.message, self.expected)
        )
        kind, judge = self.kind.currentText(), self.judge.currentText().strip()
        written = f"{kind}:{self.argument.currentText() if KINDS[kind] else ''}"
        variants = [Variant("This flow", flow), *(make(flow) for make in self._others.values())]
        options = RowOptions(self._host.user(), message)

        def prepared() -> Evaluation:
            metric = Metric.parse(written, dataset, workspace.registry, expected)
            return Evaluation(workspace, variants, dataset, [metric], options, judge * (kind == "judge"))

        work = self._work = await self._host.backend.call(prepared)
        await self.work.perform(work, "runs")
        stopped = "Stopped. Click Evaluate to go on."
        self.work.tell(
            stopped if work.done < work.total else "Click a cell to see its run below. Double-click for the canvas."
        )

    def _show_results(self) -> None:
        work, chosen = self._work, max(0, self.totals.currentIndex().row())
        self.results.show(work, only_wrong=self.only_wrong.isChecked())
        self.totals.clear()
        for each in work.columns if work else ():
            texts = {"Variant": each.variant.title} | totals_text(each.totals())
            self.totals.setHeaderLabels(list(texts))
            QTreeWidgetItem(self.totals, list(texts.values())).setToolTip(0, tooltip(each.variant.title))
        self.totals.setHeaderHidden(work is None)
        self.totals.setColumnWidth(0, 240)
        self.totals.setColumnWidth(1, 150)
        rows = min(self.totals.topLevelItemCount(), 5) * self.totals.sizeHintForRow(0)
        self.totals.setFixedHeight(self.totals.header().sizeHint().height() + rows + 10)
        if item := self.totals.topLevelItem(chosen) or self.totals.topLevelItem(0):
            self.totals.setCurrentItem(item)
        self._show_confusion()

    def _show_confusion(self) -> None:
        at = self.totals.currentIndex().row()
        if self._work is None or at >= 0:
            matrix = self._work and self._work.confusion(self._work.columns[at])
            self.views.setTabVisible(1, bool(matrix))
            show_confusion(self.confusion, matrix or {})

    def _open(self, index: Index, *, on_canvas: bool) -> None:
        if (cell := self.results.cell(index)) and cell.run.run:
            self._host.show_run(cell.run.run, on_canvas)
