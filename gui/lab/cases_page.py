"""Lists the flow's cases with their verdicts, and runs all or one of them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QDesktopServices, QShowEvent
from PySide6.QtWidgets import QMenu, QPlainTextEdit, QPushButton
from shiboken6 import isValid

from ...common.errors import UserError
from ...flows.blocks.titles import path_words
from ...lab.cases.file import CaseFile
from ...lab.cases.report import CaseResult
from ...lab.scoring.case import Case
from ..cases.cases import UNSAVED, Cases
from ..widgets.asking import ask_text, choose
from ..widgets.basics import button, column, label, page, row, show_text
from .dataset_model import Index
from .host import Host
from .results import CellVerdict, ResultsPage
from .variant_dialog import ask_model
from .work_bar import WorkBar

_MAX_REPEATS = 1000
_FIRST_CASE = (
    "A case is a message and what you expect of it. To make the first, send a message in the chat, "
    "and click “Keep as a case” under the answer."
)


class _Found(NamedTuple):
    result: CaseResult
    is_stale: bool


class _Sheet:
    """Pairs each case with its newest result, since a case may have been run alone."""

    given: Sequence[str] = ("Case", "Message")

    def __init__(self, listed: list[Case], cases: Cases) -> None:
        self._listed, self.count = listed, len(listed)
        reports = list(cases.reports())
        # The totals are those of the run that covers the most cases.
        self.whole, self.is_stale = max(reports, key=lambda each: len(each[0].models[0].cases), default=(None, False))
        if reports and cases.work.busy and len(reports[0][0].models) > 1:
            self.whole, self.is_stale = reports[0]
        self.models = self.whole.models if self.whole else []
        self.titles: Sequence[str] = [model.title for model in self.models] if len(self.models) > 1 else ["Result"]
        self._found = {
            (model.model, result.name): _Found(result, is_stale)
            for report, is_stale in reversed(reports)
            for model in report.models
            for result in list(model.cases)
        }

    def found(self, row: int, variant: int) -> _Found | None:
        return self._found.get((self.models[variant].model, self._listed[row].name)) if self.models else None

    def given_text(self, row: int, column: int) -> str:
        case = self._listed[row]
        return " → ".join(turn.message for turn in case.turns) if column else case.name

    def verdict(self, row: int, variant: int) -> CellVerdict:
        if (found := self.found(row, variant)) is None:
            return CellVerdict(None, "not run")
        result = found.result
        if result.status == "passed":
            return CellVerdict(True, f"passed: {result.output}".removesuffix(": "), found.is_stale)
        return CellVerdict(False, f"{result.status}: {' '.join(result.reasons()[:3])}", found.is_stale)

    def totals(self) -> list[dict[str, str]]:
        return [model.totals_text() for model in self.models]


class CasesPage(ResultsPage):
    def __init__(self, host: Host) -> None:
        super().__init__("cases", "")
        self._host, self._cases, self.work = host, host.cases, host.cases.work
        self._listed: list[Case] = []
        self._notices: list[str] = []
        self._sheet = _Sheet([], self._cases)
        self._read_from: object = None
        self.fault, self.notes, self.empty = label(role="error"), label(role="warning"), label()
        self.fault.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.fault.hide()
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.reasons = QPlainTextEdit(readOnly=True, placeholderText="Click a case for its reasons.")
        self.reasons.setProperty("role", "code")
        self.reasons.setFixedHeight(150)
        self._one = button("Run this case", self._attempting(self._run_one))
        self._steps = button("Open its steps", lambda: self._open(self.grid.currentIndex()))
        self.more = QPushButton("Run with")
        self.more.setMenu(menu := QMenu(self))
        for title, action in {
            "Recorded replies only (offline)": lambda: self._cases.start(offline=True),
            "Every reply recorded afresh…": self._record_afresh,
            "Unused replies pruned": lambda: self._cases.start(prune=True),
            "Repeats, to find unsteady cases…": self._repeat,
            "Another model, side by side…": self._compare,
        }.items():
            menu.addAction(title, self._attempting(action))
        self._edit = button("Edit the file", self._attempting(self._edit_file), icon_name="file-edit-outline")
        self._bar = WorkBar(self.work, "Run all", self._cases.run, "primary", self.more, self._edit)
        self._below = page(row(self.reasons, column(self._steps, self._one, None)))
        parts = (self._bar, self.fault, self.notes, self.stale, self.totals, self.views, self._below, self.empty)
        self.setLayout(layout := column(*parts, margin=8))
        layout.setStretchFactor(self.views, 1)
        layout.setStretchFactor(self.empty, 1)
        self._cases.changed.connect(self._reconsider)
        host.document.changed.connect(self._reconsider)
        self.work.changed.connect(self._show)
        self.only_wrong.toggled.connect(self._show)
        self.grid.selectionModel().currentChanged.connect(self._select)
        self.grid.activated.connect(self._open)

    def showEvent(self, event: QShowEvent) -> None:
        self._reconsider()

    def _attempting(self, action: Callable[[], object]) -> Callable[[], None]:
        return lambda: self._host.backend.attempt(action)

    def _reconsider(self) -> None:
        """Read the cases file again if it has changed. While it has an error, also read it when the flow changes."""
        cases = self._cases
        source = (cases.files, cases.stamp, not self.fault.isHidden() and id(self._host.document.state.flow))
        if self.isVisible() and source != self._read_from:
            self._read_from = source
            self._host.backend.spawn(self._read())
        self._show()

    async def _read(self) -> None:
        backend, flow, files = self._host.backend, self._host.document.flow_to_run, self._cases.files
        listed, notices, fault = [], [], ""
        if files and self._cases.stamp:
            file = await backend.call(lambda: CaseFile(backend.workspace, flow, files.cases))
            try:
                listed, notices = await backend.call(file.cases), file.notices
            except UserError as error:
                fault = str(error)
        if isValid(self):  # The tab may have been closed meanwhile.
            self.results.show(None, only_wrong=False)
            self._listed, self._notices = listed, notices
            show_text(self.fault, fault)
            if not fault and self.work.role == "error":
                self.work.tell("")
            self._show()

    def _show(self) -> None:
        if not self.isVisible():
            return
        cases, sheet = self._cases, _Sheet(self._listed, self._cases)
        self._sheet, report, is_sound = sheet, cases.report, self.fault.isHidden()
        why = "Stale: the flow, its cases or their recording changed after this run."
        self.show_sheet(sheet, why if sheet.is_stale and bool(self._listed) else "")
        notes = [*report.warnings, *report.notes] if report else []
        show_text(self.notes, "\n".join(list(dict.fromkeys([*self._notices, *notes]))[:6]))
        first = _FIRST_CASE if cases.files else f"{UNSAVED} {_FIRST_CASE}"
        self.empty.setText(first if is_sound else "Mend the file and save it, and the cases are listed here.")
        self.empty.setVisible(not self._listed)
        self._bar.setVisible(bool(cases.stamp))
        self._bar.status.setVisible(self.work.text != self.fault.text() or is_sound)
        self.totals.setVisible(bool(self._listed and sheet.models))
        for part in (self.views, self._below):
            part.setVisible(bool(self._listed))
        self.more.setEnabled(not self.work.busy)
        self._show_reasons()

    def _select(self, index: Index) -> None:
        self._show_reasons()
        if (place := self.results.place(index)) and (found := self._sheet.found(*place)) and found.result.run:
            self._host.show_case(found.result, False)

    def _show_reasons(self) -> None:
        place, lines = self.results.place(self.grid.currentIndex()), []
        if place:
            case, found = self._listed[place[0]], self._sheet.found(*place)
            lines = [f"{case.name} (line {case.line}): {found.result.status if found else 'not run'}"]
            if found and found.is_stale:
                lines[0] += ", before the last change"
            if found:
                document = self._host.document
                lines += found.result.reasons(partial(path_words, document.state.flow, document.registry))
                if found.result.status == "passed":
                    lines.append(f"  got:      {found.result.output}")
        if (text := "\n".join(lines)) != self.reasons.toPlainText():
            self.reasons.setPlainText(text)
        for each in (self._one, self._steps):
            each.setEnabled(place is not None and not self.work.busy)

    def _open(self, index: Index) -> None:
        """Open a case's run. A case that passed left no run, so it is played again, alone."""
        if (place := self.results.place(index)) is None:
            return
        name, found, model = self._listed[place[0]].name, self._sheet.found(*place), self._model_at(place[1])

        async def played() -> None:
            report = await self._cases.run(only=[name], models=model)
            if not report.stopped:
                self._host.show_case(report.models[-1].cases[0], True)

        if found and found.result.run:
            self._host.show_case(found.result, True)
        elif not self.work.busy:
            self.work.start(played)

    def _model_at(self, variant: int) -> list[str]:
        return list(filter(None, [model.model for model in self._sheet.models[variant : variant + 1]]))

    def _run_one(self) -> None:
        if place := self.results.place(self.grid.currentIndex()):
            self._cases.start(only=[self._listed[place[0]].name], models=self._model_at(place[1]))

    async def _record_afresh(self) -> None:
        if await choose(self, "Ask the model again for every reply, and record it in place of the old one?", "Record"):
            self._cases.start(afresh=True)

    async def _repeat(self) -> None:
        def start(text: str) -> None:
            if not (text.isdecimal() and len(text) < 9 and 2 <= int(text) <= _MAX_REPEATS):
                raise UserError(f"Give a number from 2 to {_MAX_REPEATS:,}.")
            self._cases.start(repeat=int(text))

        await ask_text(self, "Repeat the cases", "How many times to ask each? Every time is paid for.", "3", start)

    async def _compare(self) -> None:
        if name := await ask_model(self, self._host):
            self._cases.start(models=[name])

    def _edit_file(self) -> None:
        files = self._cases.files
        assert files is not None
        if files.shipped:
            raise UserError("An example cannot be changed. Save a copy first, which takes its cases along.")
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(files.cases)):
            raise UserError(f"No program is set to open {files.cases}. Any text editor will do.")
