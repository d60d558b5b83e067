"""Shows a prompt as it is written, or as it was sent."""

from collections.abc import Callable

from PySide6.QtWidgets import QButtonGroup, QWidget

from ...flows.engine.record import StepRecord, spoken
from ...flows.values.json_values import as_text
from ..widgets.basics import button, column, icon_button, label, row
from ..widgets.values import TextBlock
from .prompt_editor import PromptEdit


def sent_text(step: StepRecord) -> str:
    """Return what the step's last model call sent. The final message comes first, as a prompt's author looks for it."""
    *earlier, last = step.calls[-1].call_json()["messages"] or [{"role": "user", "content": ""}]
    before = "\n\n".join(f"[{turn['role']}]\n{spoken(turn)}" for turn in earlier)
    return as_text(last["content"]) + (f"\n\n――― sent before it ―――\n\n{before}" if before else "")


class WrittenOrSent(QWidget):
    def __init__(self, on_change: Callable[[], object]) -> None:
        super().__init__()
        self.written, self.sent = (button(text, on_change, "toggle") for text in ("As written", "As sent"))
        group = QButtonGroup(self)
        for each in (self.written, self.sent):
            each.setCheckable(True)
            group.addButton(each)
        self.written.setChecked(True)
        self.setLayout(row(self.written, self.sent, spacing=0))


class PromptBox(QWidget):
    def __init__(
        self,
        title: str,
        editor: PromptEdit,
        as_sent: Callable[[PromptEdit], str | None],
        on_expand: Callable[[], object],
    ) -> None:
        super().__init__()
        self.editor, self._as_sent = editor, as_sent
        self.choice, self.sent = WrittenOrSent(self.refresh), TextBlock()
        expand = icon_button("arrow-expand", "Open in a large editor, and try it (Ctrl+P)", on_expand)
        head = row(label(title, "name", wrap=False), None, self.choice, expand, spacing=2)
        self.setLayout(column(head, editor, self.sent, spacing=2))
        self.sent.hide()

    def refresh(self, has_run: bool = True) -> None:
        self.choice.setVisible(has_run)
        text = self._as_sent(self.editor) if has_run and self.choice.sent.isChecked() else None
        self.editor.setVisible(text is None)
        self.sent.setVisible(text is not None)
        self.sent.set_text(text or "")
