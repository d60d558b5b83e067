"""Improves one block's prompt, and applies the round that the user chooses."""

from collections.abc import Mapping
from datetime import datetime

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLineEdit, QSpinBox, QWidget

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.titles import paths_by_words
from ...flows.engine.record import RunSummary
from ...lab.evaluating.applying import model_blocks, subject_at, with_settings
from ...lab.optimising.optimisation import Goal, Optimisation, Plan
from ...lab.optimising.search_report import SearchReport, is_optimiser
from ...nodes.lab.rounds import line_of
from ...runtime.flow_files import shipped
from ..background_task import BackgroundTask
from ..widgets.asking import choose, pick_from
from ..widgets.basics import button, column, label, page, row
from .dataset_model import DatasetModel
from .host import FlowChoice, Host, answer_box, choice_box, offer
from .rounds_view import RoundsView
from .work_bar import WorkBar

_DATASET, _RECORDED = "the dataset", "its recorded inputs"
_MAX_EARLIER = 50


class OptimisePage(QWidget):
    def __init__(self, host: Host, dataset: DatasetModel) -> None:
        super().__init__()
        self._host, self._dataset, spawn = host, dataset, host.backend.spawn
        self._work: Optimisation | None = None
        # These are the path of the block whose rounds are shown, and the id of their run.
        self._path = self._run = ""
        self.block, self.source = choice_box("Block", width=8), choice_box("Questions", width=13)
        self.source.addItems([_DATASET, _RECORDED])
        self.requirements = QLineEdit(placeholderText="What a good answer is like")
        self.numbers = {
            "rounds": _number(1, 1000, 10),
            "max_calls": _number(0, 1_000_000, 0, "no limit"),
            "max_tokens": _number(0, 1_000_000_000, 0, "no limit"),
            "max_words": _number(0, 100_000, 0, "no limit"),
            "questions": _number(0, 1000, 0, "automatic"),
            "seed": _number(0, 1_000_000, 0),
        }
        self.models = {role: choice_box(role, editable=True, width=7) for role in ("Rewriter", "Answerer", "Judge")}
        self.by, self.using = choice_box("Decided by", width=5), FlowChoice(host, "optimize", is_optimiser)
        self.answer = answer_box()
        self.by.addItems(["auto", "labels", "judge"])
        titles = {"max_tokens": "Tokens", "max_words": "Words", "questions": "Questions a round", "seed": "Seed"}
        more = page(
            column(
                row(
                    *_titled(self.models),
                    *_titled({"Using": self.using}),
                    button("Open it", self.using.open_shipped, "link"),
                    *_titled({"If asked, answer": self.answer}),
                    None,
                ),
                row(
                    *_titled({title: self.numbers[key] for key, title in titles.items()} | {"Decided by": self.by}),
                    None,
                ),
            )
        )
        more.hide()
        first = {"Improve": self.block, "on": self.source, "for": self.requirements}
        first |= {"Rounds": self.numbers["rounds"], "Calls": self.numbers["max_calls"]}
        self.work, self.view = BackgroundTask(self, host.backend), RoundsView()
        bar = WorkBar(self.work, "Optimise", self._optimise, "primary")
        self.apply_button = button("Apply", lambda: spawn(self._apply()), "primary")
        self.open_button = button("Step through", lambda: host.show_run(self._run, True))
        actions = row(bar, button("Earlier…", lambda: spawn(self._earlier())), self.open_button, self.apply_button)
        actions.setStretch(0, 1)
        toggle = button("More", lambda: more.setVisible(more.isHidden()), "link")
        layout = column(row(*_titled(first), toggle), more, actions, self.view, margin=8)
        layout.setStretchFactor(self.view, 1)
        self.setLayout(layout)
        self.work.advanced.connect(self._advance)
        self.view.chosen_changed.connect(self._enable)
        self._enable()

    def aim_at(self, path: str) -> None:
        offer(self.block, list(paths := self._paths()), next((words for words in paths if paths[words] == path), ""))
        if not self.work.busy:
            self.source.setCurrentText(_DATASET if self._dataset.filled.rows else _RECORDED)

    def showEvent(self, event: QShowEvent) -> None:
        offer(self.block, list(self._paths()))
        for box in self.models.values():
            offer(box, ["", *self._host.backend.settings.model_names])
            if line := box.lineEdit():
                line.setPlaceholderText("as it is")

    def _paths(self) -> dict[str, str]:
        """Return the paths of the blocks that ask a model, by their titles."""
        flow, registry = self._host.document.state.flow, self._host.document.registry
        return paths_by_words(flow, registry, model_blocks(flow, registry))

    async def _optimise(self) -> None:
        host, path = self._host, self._paths().get(self.block.currentText())
        if not path:
            raise UserError("The flow asks no model, so it has no prompt to improve.")
        dataset = self._dataset.filled if self.source.currentText() == _DATASET else None
        goal = Goal(host.document.flow_to_run, path, requirements=self.requirements.text(), questions=dataset)
        settings = {key: box.value() or None for key, box in self.numbers.items()} | {"by": self.by.currentText()}
        rewriter, answerer, judge = (box.currentText().strip() for box in self.models.values())
        plan = Plan(settings, rewriter, answerer, judge, self.using.flow)
        options = await host.row_options(self, self.answer.currentText().strip())
        work = self._work = await host.backend.call(lambda: Optimisation(host.backend.workspace, goal, plan, options))
        self._path, self._run = path, ""
        self._show(await self.work.perform(work, "rounds"), work.notices)

    def _advance(self) -> None:
        if self._work:
            self.view.show_rounds([record for record in self._work.rounds if record["kind"] != "unseen"])

    def _show(self, report: SearchReport, notices: list[str]) -> None:
        self._run, run = report.run.run, report.run
        self.view.show_rounds(report.rounds)
        if run.status == "done" and report.records:
            last = report.records[-1]
            unseen = last["kind"] == "unseen"
            role = "hint" if unseen and last["right"] <= last["best_right"] else "good"
            self.work.tell(" ".join([line_of(last) if unseen else last["ended"], *notices]), role)
        else:
            self.work.tell(f"{run.error or 'Stopped.'} Click Optimise to go on.", "error" if run.error else "hint")

    def _enable(self) -> None:
        chosen = self.view.chosen
        self.apply_button.setText(f"Apply round {chosen['round']}" if chosen else "Apply")
        self.apply_button.setEnabled(chosen is not None)
        self.open_button.setEnabled(bool(self._run))

    async def _apply(self) -> None:
        document, workspace, chosen, path = (
            self._host.document,
            self._host.backend.workspace,
            self.view.chosen,
            self._path,
        )
        assert chosen is not None
        subject = subject_at(workspace, document.state.flow, path)
        known = ({key: subject.settings.get(key) for key in r["settings"]} == r["settings"] for r in self.view.rounds)
        if any(known) or await choose(self, f"'{path}' no longer has a prompt of this search. Replace it?", "Replace"):
            flow = with_settings(workspace, document.state.flow, path, chosen["settings"])
            document.apply_to_whole(f"Apply round {chosen['round']} to {path}", flow)
            self.work.tell(f"Round {chosen['round']} is now the prompt of '{path}'. Ctrl+Z takes it back.", "good")

    async def _earlier(self) -> None:
        if self.work.busy:
            raise UserError("Stop this search first.")
        journal, name = self._host.backend.workspace.journal, (self.using.flow or shipped("optimize")).name
        found = await self._host.backend.call(lambda: journal.runs(search=name, limit=_MAX_EARLIER))
        runs = {_title(run): run.run for run in found if run.flow == name}
        if not runs:
            raise UserError("No optimisation is recorded yet.")
        if title := await pick_from(self, "Earlier searches", "Show the rounds of:", list(runs)):
            report = await self._host.backend.call(lambda: SearchReport.of(journal.load(runs[title])))
            self._path = self._paths().get(self.block.currentText(), "")
            self._show(report, [])


def _title(run: RunSummary) -> str:
    return f"{datetime.fromtimestamp(run.started_at):%m-%d %H:%M} {run.run[:8]} {run.status}: {one_line(run.message)}"


def _number(least: int, most: int, value: int, at_least: str = "") -> QSpinBox:
    box = QSpinBox(minimum=least, maximum=most, value=value)
    box.setSpecialValueText(at_least)
    box.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
    box.setFixedWidth(84 if at_least else 52)
    return box


def _titled(boxes: Mapping[str, QWidget]) -> list[QWidget]:
    return [part for title, box in boxes.items() for part in (label(title, wrap=False), box)]
