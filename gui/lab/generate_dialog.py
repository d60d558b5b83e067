"""Writes a block's prompt from a description, and shows it as a difference to accept."""

import shiboken6
from PySide6.QtWidgets import QCheckBox, QDialog, QPlainTextEdit, QWidget

from ...common.errors import UserError
from ...flows.engine.run import Engine
from ...lab.evaluating.applying import block_at, subject_at
from ...lab.optimising.generation import Generated, as_turns, generator, is_generator, with_generated
from ..widgets.asking import accepted
from ..widgets.basics import button, column, label, row, show_text
from .difference import DifferenceView
from .host import FlowChoice, Host


class GenerateDialog(QDialog):
    def __init__(self, parent: QWidget, host: Host, path: str) -> None:
        super().__init__(parent)
        self._host, self._path = host, path
        self._subject = subject_at(host.backend.workspace, host.document.state.flow, path)
        self._engine: Engine | None = None
        self._run = ""
        self.generated = Generated()
        self.setWindowTitle(f"Generate the prompt of {path}")
        self.task = QPlainTextEdit(
            placeholderText="What is the prompt for? Write in any language.", tabChangesFocus=True
        )
        self.task.setFixedHeight(70)
        self.variables = QCheckBox("With variables, and an opening statement")
        self.variables.setChecked(True)
        self.using = FlowChoice(host, "generate", is_generator)
        self.start = button("Generate", lambda: host.backend.spawn(self._generate()), "primary", "creation")
        self.difference, self.extras, self.fault = DifferenceView(), label(), label(role="error")
        self.difference.show_change(self._subject.prompt, self._subject.prompt)
        self.steps = button("Step through this run", lambda: (self.reject(), host.show_run(self._run, True)), "link")
        self.accept_button = button("Accept", self.accept, "primary")
        self.accept_button.setEnabled(False)
        for widget in (self.extras, self.fault, self.steps):
            widget.hide()
        self.setLayout(
            column(
                *(self.task, row(self.variables, None, label("Using", wrap=False), self.using, self.start)),
                *(label(f"The setting '{self._subject.setting}':", "hint"), self.difference, self.extras, self.fault),
                row(self.steps, None, button("Cancel", self.reject), self.accept_button),
                margin=14,
            )
        )
        self.resize(700, 560)
        self.finished.connect(self._stop)

    def _stop(self) -> None:
        if self._engine:
            self._host.backend.post(self._engine.stop)

    async def _generate(self) -> None:
        if self._engine:
            self._stop()
            return
        backend, flow = self._host.backend, self._host.document.state.flow
        try:
            wanted = self.variables.isChecked()
            engine = generator(backend.workspace, self.task.toPlainText(), with_variables=wanted, flow=self.using.flow)
        except UserError as error:
            show_text(self.fault, str(error))
            return
        self._engine = engine
        self.start.setText("Stop")
        show_text(self.extras, "Writing…", "hint")
        show_text(self.fault, "")
        record = await backend.run(engine.run_recorded())
        backend.data_changed.emit()
        if not shiboken6.isValid(self):  # The dialog may have been closed meanwhile.
            return
        self._engine, self._run, found = None, record.id, Generated.of(record)
        self.start.setText("Generate")
        self.steps.show()
        if found.prompt:
            self.generated, changed = found, with_generated(backend.workspace, flow, self._path, found)
            new = subject_at(backend.workspace, changed, self._path, self._subject.setting)
            self.difference.show_change(self._subject.prompt, new.prompt)
            self.accept_button.setEnabled(True)
        further = as_turns(block_at(flow, backend.registry, self._path), self.generated.prompt)
        extras = {
            "The prompt becomes": further.get("prompt", ""),
            "Example turns": " ".join(f"{t['user']} → {t['assistant']}" for t in further.get("examples", ())),
            "Variables": ", ".join(self.generated.variables),
            "Opening statement": self.generated.opening_statement,
        }
        show_text(self.extras, "\n".join(f"{title}: {text[:600]}" for title, text in extras.items() if text), "")
        show_text(self.fault, found.error[:600])


async def generate(parent: QWidget, host: Host, path: str) -> None:
    dialog, document = GenerateDialog(parent, host, path), host.document
    if await accepted(dialog):
        flow = with_generated(host.backend.workspace, document.state.flow, path, dialog.generated)
        document.apply_to_whole(f"Generate the prompt of {path}", flow)
