"""Shows a run as a case, to be edited before it is kept."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ...common.errors import UserError
from ...lab.scoring.case import Case
from ..backend import Backend
from ..widgets.basics import button, column, label, row, show_text

if TYPE_CHECKING:
    from ...lab.cases.from_run import CaseFromRun

_ADVICE = (
    "The case expects what this run did. If the answer was wrong, change what stands under expect to the right one, "
    "and the case fails until the flow is mended. “contains: a few words” bears rewording better than “exact”."
)


class KeepDialog(QDialog):
    def __init__(self, parent: QWidget, backend: Backend, keeping: "CaseFromRun", draft: str, file_name: str) -> None:
        super().__init__(parent)
        self._backend, self._keeping = backend, keeping
        self.case: Case | None = None
        # This says why the kept case will not pass offline.
        self.objection = ""
        self.text, self.fault = QPlainTextEdit(plainText=draft, tabChangesFocus=True), label(role="error")
        self.text.setProperty("role", "code")
        self.text.setAccessibleName("The case, as YAML")
        self.fault.hide()
        self._keep = button("Keep", lambda: backend.spawn(self._submit()), "primary")
        place = label(f"It is added to {file_name}, beside the flow.", "hint")
        buttons = row(place, button("Cancel", self.reject), self._keep)
        buttons.setStretch(0, 1)
        self.setLayout(column(label(_ADVICE), self.text, self.fault, buttons, margin=14))
        self.setWindowTitle("Keep as a case")
        self.resize(680, 440)
        self.text.setFocus()

    def reject(self) -> None:
        if self._keep.isEnabled():  # The button is disabled while the file is being written.
            super().reject()

    async def _submit(self) -> None:
        text = self.text.toPlainText()
        self._keep.setEnabled(False)
        try:
            self.case = await self._backend.call(lambda: self._keeping.keep(text))
            self.objection = await self._backend.run(self._keeping.objection(self.case))
        except UserError as error:
            show_text(self.fault, str(error))
            self.text.setFocus()
        else:
            self.accept()
        finally:
            self._keep.setEnabled(True)
