"""Runs one tab's cases, and tracks their last result and whether it is stale."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Signal

from ...common.errors import UserError
from ...common.files import file_stamp
from ...common.text import counted
from ...lab.cases.last_result import LastResult
from ...lab.cases.report import CaseResult, Report, paid_for
from ...lab.cases.sidecar_files import SidecarFiles
from ...runtime.prices import cost_text
from ..backend import Backend
from ..background_task import BackgroundTask
from ..document import Document

if TYPE_CHECKING:
    from ...lab.cases.suite import Suite

UNSAVED = "Save the flow first: its cases are kept in a file beside it."
_MAX_PARTIAL_RUNS = 20


class Cases(QObject):
    changed = Signal()
    # This signal carries the report of a run that has ended.
    ran = Signal(object)

    def __init__(self, backend: Backend, document: Document) -> None:
        super().__init__(document)
        self._backend, self._document = backend, document
        self.work = BackgroundTask(self, backend)
        # This is None for a flow that was never saved.
        self.files: SidecarFiles | None = None
        # This is the stamp of the cases file, or None if there is no such file.
        self.stamp: tuple[int, int] | None = None
        # This is the last plain run of all the cases, made here or on the command line.
        self.standing: LastResult | None = None
        # These are the last full run (perhaps on other models, or with repeats) and later partial ones, newest first.
        self._runs: list[LastResult] = []
        self._stale: set[int] = set()
        self._suite: Suite | None = None
        self._home_stamp: tuple[int, int] | None = None
        self._checked = document.state.flow
        document.changed.connect(lambda: document.state.flow is self._checked or self._check())
        backend.settings_changed.connect(self._check)

    @property
    def is_stale(self) -> bool:
        return id(self.standing) in self._stale

    @property
    def failures(self) -> list[CaseResult]:
        return failures_in(self.standing.report) if self.standing else []

    @property
    def report(self) -> Report | None:
        """Return the newest report, whose run may still be under way."""
        return next((report for report, _ in self.reports()), None)

    def reports(self) -> Iterator[tuple[Report, bool]]:
        """Yield the reports, newest first, each with whether it is stale."""
        if self._suite:
            yield self._suite.report, False
        for run in self._runs:
            yield run.report, id(run) in self._stale

    def holds(self, report: Report) -> bool:
        return any(run and run.report is report and id(run) not in self._stale for run in (*self._runs, self.standing))

    def report_of(self, failure: CaseResult) -> Report | None:
        return next(
            (run.report for run in (*self._runs, self.standing) if run and failure in failures_in(run.report)), None
        )

    def belong_to(self, files: SidecarFiles) -> None:
        self.files, self.standing, self._runs, self._home_stamp = files, None, [], None
        self.work.tell("")
        self.look_again()
        self.changed.emit()

    def look_again(self) -> None:
        """Pick up the changes that other programs have made to the cases and their last result."""
        if self.files is None or self._suite:
            return
        home, before = self._backend.workspace.home, (self.stamp, id(self.standing))
        self.stamp = file_stamp(self.files.cases)
        if (stamp := file_stamp(self.files.in_home(home))) != self._home_stamp or before[0] != self.stamp:
            self._home_stamp = stamp
            found = LastResult.load(self.files, home) if self.stamp else None
            if found != self.standing:
                self.standing, self._runs = found, [found] if found else []
                self.work.tell("")
        self._check(has_changed=before != (self.stamp, id(self.standing)))

    def start(self, **options: Any) -> None:
        self.work.start(lambda: self.run(**options))

    async def run(self, **options: Any) -> Report:
        """Run the cases on the flow as it is in the editor. `options` are those of `SuiteOptions`."""
        from ...lab.cases.suite import Suite, SuiteOptions  # The editor starts faster without this import.

        if (files := self.files) is None:
            raise UserError(UNSAVED)
        workspace, flow, chosen = self._backend.workspace, self._document.flow_to_run, SuiteOptions(**options)
        suite = self._suite = await self._backend.call(lambda: Suite(workspace, flow, files, chosen))
        try:
            report = await self.work.perform(suite, "cases")
        finally:
            self._suite = None
            if suite.standing and files == self.files:
                is_partial = bool(chosen.only) or suite.report.stopped
                self._runs = [suite.standing, *(self._runs if is_partial else ())]
                del self._runs[_MAX_PARTIAL_RUNS:-1]
                if not (is_partial or chosen.models or chosen.repeat > 1):
                    self.standing, self._home_stamp = suite.standing, file_stamp(files.in_home(workspace.home))
            self.stamp = self.files and file_stamp(self.files.cases)
            self._check(has_changed=True)
        self.work.tell(summary_of(report))
        self.ran.emit(report)
        return report

    def _check(self, *, has_changed: bool = False) -> None:
        flow, files = self._document.state.flow, self.files
        runs = {id(run): run for run in (*self._runs, self.standing) if run}
        models = (self._backend.settings, self._backend.model_override)
        stale = {key for key, run in runs.items() if files and run.is_stale(self._document.flow_to_run, files, *models)}
        has_changed |= stale != self._stale
        self._checked, self._stale = flow, stale
        if has_changed:
            self.changed.emit()


def failures_in(report: Report) -> list[CaseResult]:
    return [case for model in report.models for case in model.cases if case.status != "passed"]


def summary_of(report: Report) -> str:
    paid = paid_for([report])
    spent = f"Made {counted(paid.calls, 'call')} ({counted(paid.tokens, 'token')}, cost: {cost_text(paid.cost)})."
    if report.stopped:
        return "Stopped. The replies that came are recorded, and will not be paid for again."
    heads = [model.headline() + (f" on {model.title}" if len(report.models) > 1 else "") for model in report.models]
    return f"{', '.join(heads)}. {spent if paid.calls else 'Made no call.'}"
