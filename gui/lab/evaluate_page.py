"""Scores the flow on the dataset, beside other prompts, models and flows."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QShowEvent, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QMenu, QPushButton, QWidget
from shiboken6 import isValid

from ...common.errors import UserError
from ...common.text import counted, one_line
from ...flows.blocks.titles import paths_by_words
from ...flows.document.behaviour import behaviour_digest
from ...flows.values.json_values import digest
from ...lab.dataset.files import write_dataset
from ...lab.evaluating.applying import choosing_blocks
from ...lab.evaluating.evaluation import Evaluation, totals_text
from ...lab.evaluating.variants import as_flow
from ...lab.running.machines import ThisMachine, models_digest
from ...lab.saved_state import Basis, Score, basis_of, dataset_digest, metric_digest
from ...lab.scoring.metrics import KINDS, Metric
from ..background_task import BackgroundTask
from ..widgets.asking import pick_file
from ..widgets.basics import Grid, button, column, label, page, row
from .dataset_model import DatasetModel, Index
from .host import Host, answer_box, choice_box, offer
from .results import CellVerdict, ResultsPage, show_confusion
from .scores import Scores
from .variant_chips import VariantChips
from .variant_dialog import VariantChoice, another_flow, another_model, another_prompt
from .work_bar import WorkBar

AUTOMATIC = "(automatic)"
_HINTS = {"json": "a path, such as items[0].name", "python": "a file that defines main", "judge": "a flow, or empty"}
_OTHERS = {"Another prompt…": another_prompt, "Another model…": another_model, "Another flow…": another_flow}


class _ChosenMetric(NamedTuple):
    written: str
    message: str | None
    expected: str | None
    judge: str


class _Sheet:
    given: Sequence[str] = ("Message", "Expected")

    def __init__(self, work: Evaluation, *, is_stale: bool) -> None:
        self._work, self._is_stale = work, is_stale
        self.titles: Sequence[str] = [column.variant.title for column in work.columns]
        self.count = len(work.dataset.rows)

    def given_text(self, row: int, column: int) -> str:
        values, feed = self._work.dataset.rows[row], self._work.columns[0].feed
        if column == 0:
            return feed.message_of(values) or ", ".join(str(values.get(name, "")) for name in feed.fields)
        return ", ".join(metric.expected(values) for metric in self._work.metrics)

    def verdict(self, row: int, variant: int) -> CellVerdict | None:
        if (cell := self._work.columns[variant].cells.get(row)) is None:
            return None
        text = f"{'(unscored) ' if cell.right is None else ''}{cell.got} {cell.note}"
        return CellVerdict(cell.right, text, self._is_stale)

    def totals(self) -> list[dict[str, str]]:
        return [{"Variant": each.variant.title} | totals_text(each.totals()) for each in self._work.columns]


class EvaluatePage(ResultsPage):
    # One of the choices has changed.
    chosen = Signal()

    def __init__(self, host: Host, dataset: DatasetModel) -> None:
        super().__init__("rows", "Fill the dataset, choose a metric, and click Evaluate.")
        self._host, self._dataset = host, dataset
        self._block = ""
        self.kind, self.argument = choice_box("Metric", width=6), choice_box("Argument", editable=True, width=14)
        self.message, self.expected = choice_box("Message column", width=8), choice_box("Expected column", width=8)
        self.judge = choice_box("Judge's model", editable=True, width=8)
        self.kind.addItems(list(KINDS))
        self.compare = QPushButton("Compare with")
        self.compare.setMenu(menu := QMenu(self))
        for title, ask in _OTHERS.items():
            menu.addAction(title, lambda ask=ask: host.backend.spawn(self._add_variant(ask)))
        self.chips, self.answer = VariantChips(host), answer_box()
        self.work, self.scores = BackgroundTask(self, host.backend), Scores()
        bar = WorkBar(self.work, "Evaluate", self._evaluate, "primary")
        self.confusion, matrix = QStandardItemModel(self), Grid()
        matrix.setModel(self.confusion)
        matrix.horizontalHeader().setStretchLastSection(False)
        matrix.horizontalHeader().setSectionResizeMode(matrix.horizontalHeader().ResizeMode.ResizeToContents)
        self.views.addTab(matrix, "Confusion: expected down, answered across")
        self.views.addTab(self.scores, "Earlier scores")
        self.only_differing, self.afresh = QCheckBox("Only rows that differ"), QCheckBox("Ask afresh")
        self.afresh.setToolTip(
            "Otherwise a request that an earlier evaluation has made gets the reply that it got then."
        )
        self.apply_button = button("Apply this variant", lambda: host.backend.attempt(self._apply), "primary")
        export = button("Export the table…", lambda: host.backend.spawn(self._export()))
        self._finishing = page(row(self.apply_button, export, self.only_differing, None))
        self.only_differing.toggled.connect(self._show_results)
        choices = row(
            *(label("Metric", wrap=False), self.kind, self.argument, self.judge, label("Message", wrap=False)),
            *(self.message, label("Expected", wrap=False), self.expected, self.compare, None),
        )
        start = row(bar, self.afresh, label("If asked, answer", wrap=False), self.answer)
        start.setStretch(0, 1)
        layout = column(choices, self.chips, start, self.stale, self.totals, self._finishing, self.views, margin=8)
        layout.setStretchFactor(self.views, 1)
        self.setLayout(layout)
        self.kind.currentIndexChanged.connect(lambda: self._show_argument(""))
        self.work.advanced.connect(self._show_results)
        self.only_wrong.toggled.connect(self._show_results)
        self.totals.currentItemChanged.connect(self._show_confusion)
        self.grid.selectionModel().currentChanged.connect(lambda index, _: self._open(index, on_canvas=False))
        self.grid.activated.connect(lambda index: self._open(index, on_canvas=True))
        self._boxes = {"metric": self.kind, "argument": self.argument, "judge": self.judge, "answer": self.answer}
        self._boxes |= {"message": self.message, "expected": self.expected}
        for box in self._boxes.values():
            box.currentTextChanged.connect(self.chosen)
        self.chosen.connect(self._reconsider)
        dataset.changed.connect(self._reconsider)
        host.document.changed.connect(self._follow_flow)
        host.cases.changed.connect(self._reconsider)
        host.backend.settings_changed.connect(self._reconsider)
        self._work: Evaluation | None = None
        # `_basis` is what the shown evaluation was made on, and `_now` is what a new one would be made on.
        self._basis = self._now = Basis()
        self._earlier: list[Score] = []
        self._offer_choices()
        self._show_argument("")
        self._show_results()

    def choices(self) -> dict[str, str]:
        return {name: box.currentText() for name, box in self._boxes.items()}

    def choose(self, choices: dict[str, str]) -> None:
        self._offer_choices()
        for name, box in self._boxes.items():
            box.setCurrentText(choices.get(name, box.currentText()))
        if self._host.notebook.scores():
            self.views.setCurrentWidget(self.scores)

    def aim_at(self, path: str, *, by_event: bool) -> None:
        self._block = path
        if by_event:
            self.kind.setCurrentText("event")
            self._show_argument(path)
            self.chosen.emit()

    def showEvent(self, event: QShowEvent) -> None:
        self._offer_choices()
        self._reconsider()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange and self.isActiveWindow():
            self._reconsider()  # The command line may have added a score.
        super().changeEvent(event)

    def _offer_choices(self) -> None:
        for box in (self.message, self.expected):
            offer(box, [AUTOMATIC, *self._dataset.dataset.columns])
        offer(self.judge, ["", *self._host.backend.settings.model_names])

    def _choosing_blocks(self) -> dict[str, str]:
        """Return the paths of the blocks that the event metric can score, by their titles."""
        state = self._host.document.state
        paths = choosing_blocks(state.flow, state.registry) if self.kind.currentText() == "event" else []
        return paths_by_words(state.flow, state.registry, paths)

    def _show_argument(self, text: str) -> None:
        kind, blocks = self.kind.currentText(), self._choosing_blocks()
        offer(self.argument, list(blocks), next((words for words, path in blocks.items() if path == text), text))
        self.argument.setVisible(bool(KINDS[kind]))
        self.judge.setVisible(kind == "judge")
        for box, hint in ((self.argument, _HINTS.get(kind, "a block")), (self.judge, "default model")):
            if line := box.lineEdit():
                line.setPlaceholderText(hint)

    async def _add_variant(self, ask: Callable[[QWidget, Host, str], Awaitable[VariantChoice | None]]) -> None:
        if other := await ask(self, self._host, self._block):
            self.chips.add(other)

    def _metric(self) -> _ChosenMetric:
        message, expected = (
            box.currentText() if box.currentIndex() > 0 else None for box in (self.message, self.expected)
        )
        kind, judge = self.kind.currentText(), self.judge.currentText().strip()
        argument = self.argument.currentText() if KINDS[kind] else ""
        written = f"{kind}:{self._choosing_blocks().get(argument.strip(), argument)}"
        return _ChosenMetric(written, message, expected, judge if kind == "judge" else "")

    @property
    def _answer(self) -> str:
        return self.answer.currentText().strip()

    async def _evaluate(self) -> None:
        host, dataset, chosen = self._host, self._dataset.filled, self._metric()
        workspace, flow = host.backend.workspace, host.document.flow_to_run
        variants = self.chips.variants(flow)
        options = await host.row_options(self, self._answer, chosen.message)
        options = replace(options, restart=self.afresh.isChecked())

        def prepared() -> tuple[Evaluation, Basis]:
            metric = Metric.parse(chosen.written, dataset, workspace.registry, chosen.expected)
            work = Evaluation(workspace, variants, dataset, [metric], options, chosen.judge)
            return work, basis_of(work, chosen.message, chosen.judge)

        work, self._basis = await host.backend.call(prepared)
        self._work = work
        await self._look_again()
        self.views.setCurrentWidget(self.grid)
        await self.work.perform(work, "runs")
        await host.backend.call(lambda: host.notebook.note(work, self._basis))
        await self._look_again()
        if len(work.columns) > 1 and (best := self.totals.topLevelItem(work.columns.index(work.best))):
            self.totals.setCurrentItem(best)
        if work.done < work.total:
            self.work.tell("Stopped. Click Evaluate to go on.")
        elif waiting := sum(cell.run.status == "waiting" for each in work.columns for cell in each.cells.values()):
            advice = "Say what to answer in the box on the right, and evaluate again."
            self.work.tell(
                f"{counted(waiting, 'run')} waited for an answer, which counts as wrong. {advice}", "warning"
            )
            self.answer.setFocus()
        elif errors := sum(column.totals()["errors"] for column in work.columns):
            self.work.tell(
                f"{counted(errors, 'run')} could not be marked, which counts as wrong. Its cell says why.", "error"
            )
        else:
            self.work.tell("Click a cell to see its run below. Double-click for the canvas.")

    def _reconsider(self) -> None:
        if self.isVisible():
            self._host.backend.spawn(self._look_again())

    async def _look_again(self) -> None:
        host, dataset, chosen = self._host, self._dataset.filled, self._metric()
        notebook, registry, answer = host.notebook, host.document.registry, self._answer
        flow = host.document.flow_to_run

        def read() -> tuple[Basis, list[Score]]:
            now = Basis(dataset=dataset_digest(dataset))
            with suppress(UserError):
                setting = host.row_setting(flow, answer)
                now.answer, now.stubs = digest(setting.answers), digest(setting.stubs)
            with suppress(UserError):
                now.model = models_digest(ThisMachine(host.backend.workspace).models(), flow)
            with suppress(UserError):
                metric = Metric.parse(chosen.written, dataset, registry, chosen.expected)
                now.metric = metric_digest([metric], chosen.message, chosen.judge)
            return now, notebook.scores()

        self._now, self._earlier = await host.backend.call(read)
        if isValid(self):  # The tab may have been closed meanwhile.
            self._show_staleness()

    def _follow_flow(self) -> None:
        if self.isVisible() and behaviour_digest(self._host.document.flow_to_run) != self._now.flow:
            self._show_staleness()

    def _show_staleness(self) -> None:
        self._now.flow = behaviour_digest(self._host.document.flow_to_run)
        self.scores.show_scores(self._earlier, self._now)
        self._show_results()

    def _show_results(self) -> None:
        changes = self._basis.changes(self._now) if self._work else []
        why = f"Stale: the {' and the '.join(changes)} changed after this was scored. Evaluate again."
        self.show_sheet(
            self._work and _Sheet(self._work, is_stale=bool(changes)), why if changes else "", self._differing()
        )
        self._finishing.setVisible(self._work is not None)
        for widget in (self.apply_button, self.only_differing):
            widget.setVisible(self._work is not None and len(self._work.columns) > 1)
        self._show_confusion()

    def _differing(self) -> Callable[[int], bool] | None:
        return (
            self._work.differs
            if self._work and len(self._work.columns) > 1 and self.only_differing.isChecked()
            else None
        )

    def _apply(self) -> None:
        """Replace the flow with the selected variant, as one undo step."""
        document = self._host.document
        assert self._work is not None
        if "flow" in self._basis.changes(self._now):
            raise UserError(
                "The flow has changed since this was scored, and that change would be lost. Evaluate again."
            )
        variant = self._work.columns[self.totals.currentIndex().row()].variant
        flow, now = as_flow(self._host.backend.workspace, variant), document.state.flow
        layout = {key: place for key, place in now.layout.items() if key in flow.blocks or key in flow.layout}
        flow = document.placed(flow.changed(name=now.name, layout=flow.layout | layout))
        document.apply_to_whole(f"Apply {one_line(variant.title, 30)}", flow)
        self.work.tell(f"The flow is now {variant.title}. Undo takes that back.", "good")

    async def _export(self) -> None:
        kinds = "Sheets (*.xlsx *.csv *.tsv *.jsonl)"
        if self._work and (path := await pick_file(self, "Export the table", kinds, save_as=Path("results.xlsx"))):
            write_dataset(self._work.as_table(only_differing=self._differing() is not None), path)
            self.work.tell(f"Exported to {path}.", "good")

    def _show_confusion(self) -> None:
        at = self.totals.currentIndex().row()
        self.apply_button.setEnabled(at > 0)
        if self._work is None or at >= 0:
            matrix = self._work and self._work.confusion(self._work.columns[at])
            self.views.setTabVisible(1, bool(matrix))
            show_confusion(self.confusion, matrix or {})

    def _open(self, index: Index, *, on_canvas: bool) -> None:
        place = self.results.place(index)
        if place and self._work and (cell := self._work.columns[place[1]].cells.get(place[0])) and cell.run.run:
            self._host.show_run(cell.run.run, on_canvas)
