"""Edits a block's prompts or code in a large window, beside their result."""

from collections.abc import Awaitable, Callable

from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QPlainTextEdit, QStackedWidget, QWidget

from ...common.errors import UserError
from ...flows.engine.record import StepRecord
from ...services.sandbox.failures import line_in
from ..backend import Backend
from ..widgets.basics import button, column, label, page, row, scrolling, show_text
from .block_page import BlockPage
from .code_editor import CodeEdit
from .prompt_box import WrittenOrSent, sent_text
from .prompt_editor import PromptEdit
from .reply_panel import ReplyPanel

_LINES = (18, 2000)


class PromptDialog(QDialog):
    """Applies edits to the flow as they are typed. Accepting it asks for the run to go on from this block."""

    def __init__(
        self,
        parent: QWidget,
        backend: Backend,
        settings: BlockPage,
        step: StepRecord | None,
        try_again: Callable[[], Awaitable[StepRecord]],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle(settings.title)
        self._settings, self._try_again = settings, try_again
        self.form, self.fault = settings.prompts_form(), label(role="error")
        settings.on_fault = lambda text: show_text(self.fault, text)
        prompts = self.form.findChildren(PromptEdit)
        self.code = next(iter(self.form.findChildren(CodeEdit)), None)
        for box in prompts[:1] or filter(None, [self.code]):
            box.set_line_range(*_LINES)
        self.sent, self.reply = QPlainTextEdit(readOnly=True), ReplyPanel(backend, tallest=None)
        self._pages = QStackedWidget()
        self._pages.addWidget(scrolling(page(column(self.form, None))))
        self._pages.addWidget(self.sent)
        self.choice = WrittenOrSent(lambda: self._pages.setCurrentIndex(self.choice.sent.isChecked()))
        self.try_button = button("Try again", lambda: backend.spawn(self._try()), "primary", "flask-outline")
        self.try_button.setToolTip("Run this block alone, with the inputs of its last step (Ctrl+Enter)")
        go_on = button("Run again from here", self.accept, icon_name="source-branch")
        for keys, wanted in (("Ctrl+Return", self.try_button), ("F6", go_on)):
            QShortcut(QKeySequence(keys), self, wanted.click)
            wanted.setEnabled(step is not None)
        hint = label("" if step else "Send a message that reaches this block. You can then try changes here.", "hint")
        left = column(row(self.choice, None), self._pages)
        halves = row(left, scrolling(page(column(self.reply, hint, None))), spacing=12)
        halves.setStretch(0, 3)
        halves.setStretch(1, 2)
        self.setLayout(
            column(halves, self.fault, row(self.try_button, go_on, None, button("Close", self.reject)), margin=12)
        )
        self.fault.hide()
        self.choice.setVisible(bool(prompts))
        self._show(step)
        self.resize(parent.window().size() * 0.85)
        self.form.focus_first(select=False)

    async def _try(self) -> None:
        self.try_button.setEnabled(False)
        show_text(self.fault, "Trying…", "hint")
        try:
            self._show(await self._try_again())
            show_text(self.fault, "", "error")
        except UserError as error:
            show_text(self.fault, str(error), "error")
            if self.code:
                self.code.mark_line(line_in(self._settings.fault_in(None)))
        self.try_button.setEnabled(True)

    def _show(self, step: StepRecord | None) -> None:
        self.choice.sent.setEnabled(step is not None)
        self.reply.show_step(step, self._settings.block)
        if self.code:
            self.code.mark_line(line_in(self._settings.fault_in(step)))
        if step:
            filled = (self._settings.filled(box, step) for box in self.form.findChildren(PromptEdit))
            self.sent.setPlainText(sent_text(step) if step.calls else "\n\n".join(filter(None, filled)))
