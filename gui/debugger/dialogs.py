"""Defines the debugger's small dialogs: for changed inputs, a fork, a breakpoint and a trial's result."""

from collections.abc import Callable

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QLineEdit, QSpinBox, QWidget

from ...common.errors import UserError
from ...flows.blocks.titles import input_words
from ...flows.engine.breakpoints import Breakpoint
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.values.json_values import Values, as_text, like
from ..inspector.form import Form
from ..inspector.prompt_editor import GrowingEdit
from ..inspector.step_page import StepPage
from ..widgets.basics import button, column, label, page, row, scrolling, show_text


class InputsDialog(QDialog):
    """Edits a step's inputs. Text stays text; any other value is edited as JSON."""

    def __init__(self, parent: QWidget, title: str, inputs: Values, pins: dict[str, str], action: str) -> None:
        """`pins` maps each input to its label."""
        super().__init__(parent)
        self.setWindowTitle(title)
        self._inputs = inputs
        self.changed: Values = {}
        self.on_submit: Callable[[], object] = self.accept
        self.boxes: dict[str, GrowingEdit] = {}
        self.body = column(margin=2, spacing=4)
        self.fault = label(role="error")
        self.fault.hide()
        for pin in dict.fromkeys([*inputs, *pins]):
            box = self.boxes[pin] = GrowingEdit(1, 8)
            box.setPlainText(as_text(inputs.get(pin, "")))
            self.body.addWidget(label(pins.get(pin, input_words(pin)), "name"))
            self.body.addWidget(box)
        self._shown = {pin: box.text for pin, box in self.boxes.items()}
        self.go_button = button(action, self._submit, "primary")
        self.go_button.setToolTip("Ctrl+Enter")
        QShortcut(QKeySequence("Ctrl+Return"), self, self._submit)
        buttons = row(None, button("Cancel", self.reject), self.go_button)
        self.setLayout(column(scrolling(page(column(self.body, None))), self.fault, buttons, margin=12))
        self.resize(560, 320)

    def _submit(self) -> None:
        try:
            self.changed = {
                pin: like(self._inputs.get(pin, ""), box.text, f"The input {input_words(pin)}")
                for pin, box in self.boxes.items()
                if box.text != self._shown[pin]
            }
        except UserError as error:
            show_text(self.fault, str(error))
        else:
            self.on_submit()


class ForkDialog(InputsDialog):
    def __init__(
        self,
        parent: QWidget,
        step: StepRecord,
        title: str,
        pins: dict[str, str],
        settings: Form | None,
        flow_differs: bool,
    ) -> None:
        super().__init__(parent, f"Fork from step {step.number} ({title})", step.start.inputs, pins, "Fork")
        self.body.insertWidget(
            0, label("Earlier steps come from the journal. The first run and your flow stay as they are.", "hint")
        )
        if settings:
            self.body.addWidget(settings)
        self.own_reply, self.reply = QCheckBox("Use this reply, and do not ask the model"), GrowingEdit(2, 8)
        if step.calls:
            self.reply.setPlainText(step.calls[0].result.get("text", ""))
            self.reply.textChanged.connect(lambda: self.own_reply.setChecked(True))
            self.body.addWidget(self.own_reply)
            self.body.addWidget(self.reply)
        self.as_recorded = QCheckBox("Use the flow as it was recorded, without my edits since")
        if flow_differs:
            self.body.addWidget(self.as_recorded)
        self.resize(600, 640 if settings else 320)


class BreakpointDialog(QDialog):
    def __init__(self, parent: QWidget, point: Breakpoint, title: str, pins: dict[str, str]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Breakpoint")
        self._place = point.place
        self.pin, self.test, self.value = (
            QComboBox(),
            QComboBox(),
            QLineEdit(point.value, placeholderText="in any letter case"),
        )
        self.pin.addItem("always", "")
        for pin, words in pins.items():
            self.pin.addItem(words, pin)
        self.pin.setCurrentIndex(max(0, self.pin.findData(point.pin)))
        self.test.addItems(["equals", "contains"])
        self.test.setCurrentText(point.test)
        self.from_hit = QSpinBox(minimum=1, maximum=1_000_000, value=point.from_hit)
        self.from_hit.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        form = QFormLayout()
        form.addRow("When", row(self.pin, self.test, self.value))
        form.addRow("From hit", self.from_hit)
        self.set_button = button("Set", self.accept, "primary")
        self.set_button.setDefault(True)
        buttons = row(None, button("Cancel", self.reject), self.set_button)
        self.setLayout(column(label(f"Pause before {title}", "name"), form, buttons, margin=12))
        self.pin.currentIndexChanged.connect(self._enable)
        self._enable()

    @property
    def point(self) -> Breakpoint:
        test = "contains" if self.test.currentText() == "contains" else "equals"
        return Breakpoint(self._place, self.pin.currentData(), test, self.value.text(), self.from_hit.value())

    def _enable(self) -> None:
        for box in (self.test, self.value):
            box.setEnabled(bool(self.pin.currentData()))


class TrialDialog(QDialog):
    def __init__(self, parent: QWidget, trial: RunRecord, title: str, on_pin: Callable[[], object]) -> None:
        super().__init__(parent)
        step = trial.steps[0]
        self.setWindowTitle(f"{title}, tried alone")
        self.page = StepPage(step, None)
        self.pin_button = button("Pin this output", lambda: (on_pin(), self.accept()), icon_name="pin-outline")
        self.pin_button.setEnabled(step.status == "done")
        buttons = row(self.pin_button, None, button("Close", self.accept, "primary"))
        self.setLayout(column(scrolling(self.page), buttons, margin=8))
        self.resize(520, 660)
