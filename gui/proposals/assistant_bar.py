"""Asks the assistant for a change, shows how far it is and what it has cost, and hands its work on as a proposal."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from ...common.text import one_line
from ...flows.document.flow import Flow
from ...lab.workbench.proposal import Proposal
from ..backend import Backend
from ..background_task import BackgroundTask
from ..cases.cases import Cases
from ..document import Document
from ..widgets.basics import button, icon_button, label, row, set_role
from .proposals import Actions, Proposals

if TYPE_CHECKING:
    from ...lab.workbench.assistant import Assistance


class AssistantBar(QFrame):
    # This signal carries the id of the assistant's run.
    steps_wanted = Signal(str)

    def __init__(self, backend: Backend, document: Document, cases: Cases, proposals: Proposals) -> None:
        super().__init__()
        self._backend, self._document, self._cases, self._proposals = backend, document, cases, proposals
        self.work, self.text = BackgroundTask(self, backend), label()
        self._assistance: Assistance | None = None
        self._stop = button("Stop", self.work.stop)
        self._steps = button("See its steps", self._show_steps)
        self._close = icon_button("close", "Dismiss", self.hide)
        layout = row(self.text, self._stop, self._steps, self._close, margin=7)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        set_role(self, "notice")
        self.hide()
        self.work.advanced.connect(self._show_progress)
        self.work.refused.connect(self.text.setText)
        self.work.changed.connect(self._show_buttons)

    def start(self, task: str, assistant: Flow | None, save: Callable[[], Awaitable[bool]]) -> None:
        """Start the assistant on a task. `save` is called if new cases are to be kept and the flow has no file."""
        self._assistance = None
        self.work.start(lambda: self._work_on(task, assistant, save))
        self.text.setText("The assistant is starting.")
        self.show()

    async def _work_on(self, task: str, assistant: Flow | None, save: Callable[[], Awaitable[bool]]) -> None:
        from ...lab.workbench.assistant import Assistance, keep_cases  # The editor starts faster without this import.

        backend, flow, files = self._backend, self._document.flow_to_save, self._cases.files
        work = self._assistance = await backend.call(
            lambda: Assistance(backend.workspace, flow, files, task, assistant)
        )
        proposal: Proposal = await self.work.perform(work, "steps")
        said = f"It says, which may not be so: {work.words()}" if work.record.status == "done" else work.words()
        if not (proposal.changes or proposal.added_cases or proposal.altered_cases):
            self.text.setText(f"The assistant changed nothing ({work.spending()}). {one_line(said, 300)}")
            return

        async def kept(names: list[str]) -> None:
            if (self._document.file or (names and await save())) and (own := self._cases.files):
                await backend.call(lambda: keep_cases(proposal, own, names, backend.workspace.home))
                self._proposals.note_cases()
                self._cases.look_again()

        self.hide()
        more: Actions = {"See its steps": self._show_steps}
        self._proposals.take_assistants(
            proposal, f"{work.spending()}. {said}", lambda names: backend.spawn(kept(names)), more
        )

    def _show_steps(self) -> None:
        if self._assistance:
            self.steps_wanted.emit(self._assistance.record.id)

    def _show_progress(self) -> None:
        if work := self._assistance:
            tool = next(
                (step.block.rpartition("/")[2] for step in reversed(work.record.steps) if "/" in step.block), ""
            )
            last = f" Its last tool was {tool}." if tool else ""
            self.text.setText(f"The assistant is working on a copy of the flow.{last} So far: {work.spending()}.")

    def _show_buttons(self) -> None:
        self._stop.setVisible(self.work.busy)
        self._steps.setVisible(not self.work.busy and self._assistance is not None)
        self._close.setVisible(not self.work.busy)
