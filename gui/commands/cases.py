"""Implements the editor's commands for a flow's cases."""

import asyncio
from contextlib import suppress

from ...common.errors import UserError
from ...flows.document.file import FlowFile
from ...flows.engine.record import RunRecord
from ...flows.journal.store import NoSuchRunError
from ..cases.cases import UNSAVED
from ..cases.keep_dialog import KeepDialog
from ..shell.frame import Frame
from ..shell.tab import FlowTab
from ..widgets.asking import accepted, choose, pick_file
from .files import FLOWS, FileCommands


class CaseCommands:
    def __init__(self, window: Frame, files: FileCommands) -> None:
        self._window, self._files = window, files

    async def follow_standing(self, tab: FlowTab) -> None:
        """Handle a click on the toolbar: stop the cases, open the first failure, or run the cases."""
        cases = tab.cases
        cases.look_again()
        if cases.work.busy:
            cases.work.stop()
        elif cases.failures and not cases.is_stale:
            await tab.open_case(cases.failures[0])
        else:
            await self.run(tab)

    async def run(self, tab: FlowTab) -> None:
        tab.inspector.commit_name()
        tab.cases.look_again()
        if tab.cases.files is None:
            tab.banner.tell(UNSAVED, {"Save…": lambda: tab.backend.spawn(self._files.save(tab))})
        elif tab.cases.stamp:
            tab.cases.start()
        else:
            await self._files.lab.show_cases(tab)

    async def keep_shown(self, tab: FlowTab) -> None:
        if tab.view.record is None:
            raise UserError("Send a message, or open a run, first: a case is made from a run.")
        await self.keep(tab.view.record, tab if tab.origin else None)

    async def keep(self, record: RunRecord, tab: FlowTab | None = None) -> None:
        """Keep a run as a case. With no `tab`, it goes among the cases of the open flow that made the run."""
        from ...lab.cases.from_run import CaseFromRun  # The editor starts faster without this import.

        backend, tab = self._window.backend, tab or await self._tab_of(record)
        if tab is None or not await self._has_own_file(tab):
            return
        files, flow, workspace = tab.cases.files, tab.document.flow_to_run, backend.workspace
        assert files is not None

        def drafted() -> tuple[CaseFromRun, str]:
            whole = record
            with suppress(NoSuchRunError):  # A run that was opened from a file is not in the journal.
                whole = workspace.journal.load(record.id)
            keeping = CaseFromRun(workspace, whole, flow, files)
            return keeping, keeping.draft()

        dialog = KeepDialog(self._window, backend, *await backend.call(drafted), files.cases.name)
        if await accepted(dialog) and (case := dialog.case):
            tab.cases.look_again()
            self._window.tabs.setCurrentWidget(tab)
            run = {"Run cases": lambda: backend.spawn(self.run(tab))}
            kept = (
                f"Kept as '{case.name}', on line {case.line} of {files.cases.name}. {tab.view.worded(dialog.objection)}"
            )
            tab.banner.tell(kept.strip(), run)

    async def _tab_of(self, record: RunRecord) -> FlowTab | None:
        window, name = self._window, record.start.flow.name
        tabs = [tab for tab in (window.tab, *window.all_tabs) if tab.origin and tab.document.flow_to_run.name == name]
        if tabs:  # A copy of an example has the example's name, so a tab with a file is preferred.
            return min(tabs, key=lambda tab: tab.document.file is None)
        options = ("Choose the flow's file…", "Save the flow first…")
        question = f"A case is kept beside its flow's file, and none is open for '{record.start.flow.run_name}'."
        choice = await choose(window, question, *options)
        if choice == options[0] and (path := await pick_file(window, "The flow of the case", FLOWS)):
            self._files.show(await asyncio.to_thread(FlowFile.open, path))
            return window.tab
        if choice == options[1]:
            self._files.show_run(record)
            return window.tab if await self._files.save(window.tab) else None
        return None

    async def _has_own_file(self, tab: FlowTab) -> bool:
        if tab.document.file:
            return True
        reason = "An example cannot be changed. Save a copy, which takes its cases along." if tab.origin else UNSAVED
        return bool(await choose(self._window, reason, "Save as…")) and await self._files.save_as(tab)
