"""Asks the assistant for a change, and compares the flow with its earlier versions."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtWidgets import QCheckBox, QDialog, QPlainTextEdit

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.document.file import FlowFile
from ...runtime.flow_files import shipped
from ..shell.frame import Frame
from ..shell.tab import FlowTab
from ..widgets.asking import accepted
from ..widgets.basics import button, column, label, literal, row
from .files import FileCommands

_HOW = "It works on a copy, and ends in a proposal that you keep or discard. The model is sent the flow and its cases."
_SMALL_MODEL = (
    "The embedded model can answer a question about a flow, but it cannot change one: of ten simple edits, it made "
    "none. Choose a larger model under Models, or connect a coding agent to the workbench."
)


class ChangeCommands:
    def __init__(self, window: Frame, files: FileCommands) -> None:
        self._window, self._files = window, files

    async def ask(self, tab: FlowTab) -> None:
        await self._asked(tab, "Ask for a change", "What should change?", lambda text: text)

    async def mend(self, tab: FlowTab) -> None:
        from ...lab.workbench.assistant import about_case, about_step  # The editor starts faster without this import.

        case, record, step = tab.failure.shown_case, tab.view.record, tab.inspector.steps.step
        if case:
            question = (
                f"The case '{one_line(case.name, 60)}' fails. Add what else the assistant should know, if anything."
            )
            await self._asked(tab, "Mend this", question, lambda text: about_case(case, text), needs_text=False)
        elif record and step:
            question = f"What should have come of '{tab.view.title_of(step)}'?"
            await self._asked(tab, "Mend this", question, lambda text: about_step(record, step, text))
        else:
            raise UserError("Select the step that went wrong, or open a case that fails.")

    def compare_with_file(self, tab: FlowTab) -> None:
        if tab.origin is None:
            raise UserError("The flow has not been saved yet.")
        tab.proposals.compare(FlowFile.open(tab.origin).flow, f"What has changed since {tab.origin.name} was saved.")

    def compare_with_run(self, tab: FlowTab) -> None:
        if (record := tab.view.record) is None:
            raise UserError("Open an earlier run first, from Runs.")
        then, now = record.start.flow, tab.document.state.flow
        # A run records an unnamed flow under its file's name, which must not count as a change.
        then = then.changed(name=now.name) if then.name == tab.document.flow_to_run.name else then
        tab.proposals.compare(then, f"What has changed since run {record.id[:8]}.")

    async def show_steps(self, run: str) -> None:
        backend = self._window.backend
        self._files.show_run(await backend.call(lambda: backend.workspace.journal.load(run)))

    async def _asked(
        self, tab: FlowTab, title: str, question: str, task: Callable[[str], str], *, needs_text: bool = True
    ) -> None:
        tab.inspector.commit_name()
        name = shipped("assistant").name
        tabs = (each for each in self._window.all_tabs if each is not tab and each.document.state.flow.name == name)
        own = next((each for each in tabs if each.document.modified or each.document.file), None)
        dialog, box = QDialog(self._window), QPlainTextEdit(tabChangesFocus=True)
        using = QCheckBox(literal(f"Use my version of the assistant, {own.document.title if own else ''}"))
        using.setChecked(own is not None)
        start = button("Ask", lambda: (box.toPlainText().strip() or not needs_text) and dialog.accept(), "primary")
        start.setShortcut("Ctrl+Return")
        parts = [label(question), box, label(_HOW, "hint"), *([using] if own else [])]
        with suppress(UserError):  # If the model is unusable, the run says why.
            if tab.backend.model_choice().file:
                parts.append(label(_SMALL_MODEL, "warning"))
        dialog.setLayout(column(*parts, row(None, button("Cancel", dialog.reject), start), margin=14))
        dialog.setWindowTitle(title)
        dialog.resize(560, 280)
        if await accepted(dialog):
            assistant = own.document.flow_to_run if own and using.isChecked() else None
            tab.assistant.start(task(box.toPlainText().strip()), assistant, lambda: self._files.save(tab))
