"""Shows below the canvas how a run of the cases came out, and why a case failed while its steps are shown."""

from dataclasses import replace

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from ...common.text import one_line
from ...flows.engine.record import RunRecord
from ...lab.cases.report import CaseResult, Report
from ..run_view import RunView
from ..widgets.basics import button, column, icon_button, label, row, set_role, show_text
from ..widgets.values import TextBlock
from .cases import Cases, failures_in, summary_of

_TALLEST = 124


class FailureBar(QFrame):
    open_wanted = Signal(object)
    list_wanted = Signal()
    mend_wanted = Signal()

    def __init__(self, cases: Cases, view: RunView) -> None:
        super().__init__()
        self._cases, self._view = cases, view
        self._report: Report | None = None
        self._result: CaseResult | None = None
        self._seen: RunRecord | None = None
        # Once the failure has been opened, this holds the ids of its run and of that run's forks.
        self._runs: set[str] = set()
        self.title, self.warnings = label(role="name"), label(role="warning")
        # These stand side by side, so that a long answer does not push the difference out of sight.
        self.misses, self.difference = TextBlock(tallest=_TALLEST), TextBlock(tallest=_TALLEST)
        self._open = button("Open the failure", lambda: self.open_wanted.emit(self._result), "primary")
        self._next = button("Next failure", self._go_on)
        self._again = button("Run cases again", cases.start)
        self._mend = button("Mend this…", self.mend_wanted.emit)
        every = button("All cases", self.list_wanted.emit)
        head = row(
            self.title,
            self._open,
            self._next,
            self._mend,
            self._again,
            every,
            icon_button("close", "Dismiss", self.hide),
        )
        head.setStretch(0, 1)
        reasons = row(self.misses, self.difference)
        for text in (self.misses, self.difference):
            reasons.setStretchFactor(text, 1)
            reasons.setAlignment(text, Qt.AlignmentFlag.AlignTop)
        self.setLayout(column(head, self.warnings, reasons, margin=7))
        self.hide()
        cases.changed.connect(self._refresh)
        cases.work.changed.connect(self._hide_while_running)
        view.changed.connect(self._follow_run)

    @property
    def shown_case(self) -> CaseResult | None:
        return None if self.isHidden() else self._result

    def tell(self, report: Report, result: CaseResult | None = None) -> None:
        """Show `result`, or else the report's first failure if it has one."""
        failures = [] if report.stopped else failures_in(report)
        self._report, self._result = report, result or next(iter(failures), None)
        self._runs, self._seen = {result.run} if result else set(), self._view.record
        self.show()
        self._refresh()

    def _go_on(self) -> None:
        assert self._report and self._result
        failures = failures_in(self._report)
        self.open_wanted.emit(failures[(failures.index(self._result) + 1) % len(failures)])

    def _hide_while_running(self) -> None:
        if self._cases.work.total and self._cases.work.done < self._cases.work.total and self._cases.work.busy:
            self.hide()

    def _follow_run(self) -> None:
        """Hide the bar when the user turns to a run other than the failure's or one of its forks."""
        if (record := self._view.record) is not self._seen:
            self._seen, origin = record, record and record.start.forked_from
            if record and (record.id in self._runs or (origin and origin[0] in self._runs)):
                self._runs.add(record.id)
            else:
                self.hide()
        self._refresh()

    def _refresh(self) -> None:
        report, result, view = self._report, self._result, self._view
        if report is None or self.isHidden():
            return
        holds, failures = self._cases.holds(report), failures_in(report)
        if result is None and not holds:
            self.hide()
            return
        title = summary_of(report)
        if result:
            place = f"Failure {failures.index(result) + 1} of {len(failures)}" if result in failures else "Case"
            title = f"{place}: {one_line(result.name, 60)}" + (" (before your last change)" if not holds else "")
        is_there = result and view.record and view.record.id == result.run and view.cursor == result.step
        self.title.setText(title)
        set_role(self, "failure" if result else "notice")
        show_text(self.warnings, one_line(" ".join(report.warnings), 300))
        self._open.setText("Back to the step" if self._runs else "Open the failure")
        self._open.setVisible(result is not None and not is_there)
        self._next.setVisible(result in failures and len(failures) > 1 and bool(self._runs))
        self._again.setVisible(result is not None)
        self._mend.setVisible(result is not None)
        misses = replace(result, differences=()).reasons() if result else []
        difference = result.reasons(view.words_for)[len(misses) :] if result else []
        for box, lines in ((self.misses, misses), (self.difference, difference)):
            box.set_text("\n".join(lines))
            box.setVisible(bool(lines))
