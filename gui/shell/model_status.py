"""Shows in the status bar which model answers, how far its download is, and a button to choose another."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from ...common.errors import UserError
from ...common.text import one_line
from ...services.models.chat import Progress
from ...services.models.choice import describe_model
from ..backend import Backend
from ..dialogs.models import ModelsDialog
from ..widgets.asking import accepted
from ..widgets.basics import button, label, show_text


class ModelStatus(QStatusBar):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend
        self.setSizeGripEnabled(False)
        self.setContentsMargins(8, 0, 8, 2)
        self.model, self.stage = label(wrap=False), label(wrap=False)
        self.model.setMinimumWidth(1)  # Otherwise a download's progress would push the window off a small screen.
        self.switch = button("Models…", lambda: backend.spawn(self.open_settings()), "link")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setFixedWidth(220)
        self.addWidget(self.model)
        self.addWidget(self.switch)
        self.addPermanentWidget(self.stage)
        self.addPermanentWidget(self.bar)
        backend.progress.connect(self._show_progress)
        backend.settings_changed.connect(self._show_model)
        self._show_model()
        self._show_progress(Progress(""))

    async def open_settings(self) -> None:
        self._backend.reload_settings()
        await accepted(ModelsDialog(self.window(), self._backend))

    def _show_model(self) -> None:
        try:
            choice = self._backend.model_choice()
            text = f"Model: {describe_model(choice.settings)}."
        except UserError as error:
            text = str(error)
        self.model.setText(one_line(text, 130))

    def _show_progress(self, progress: Progress) -> None:
        show_text(self.stage, f"{progress.stage} {progress.amount}".strip())
        self.bar.setVisible(bool(progress.stage))
        self.bar.setMaximum(1000 if progress.total else 0)
        self.bar.setValue(1000 * progress.done // max(progress.total, 1))
