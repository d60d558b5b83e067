"""Shows the button that starts and stops a page's work, with the work's progress and outcome."""

from collections.abc import Awaitable, Callable

from PySide6.QtWidgets import QProgressBar, QWidget

from ..background_task import BackgroundTask
from ..widgets.basics import button, label, row, set_role


class WorkBar(QWidget):
    def __init__(
        self, work: BackgroundTask, title: str, begin: Callable[[], Awaitable[object]], role: str, *beside: QWidget
    ) -> None:
        super().__init__()
        self._work, self._title = work, title
        self.button = button(title, lambda: work.stop() if work.busy else work.start(begin), role)
        self.progress, self.status = QProgressBar(textVisible=False), label(role="hint")
        self.progress.setFixedWidth(140)
        layout = row(self.button, *beside, self.progress, self.status)
        layout.setStretchFactor(self.status, 1)
        self.setLayout(layout)
        work.changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        work = self._work
        self.button.setText("Stop" if work.busy else self._title)
        self.progress.setVisible(work.busy and work.total > 0)
        self.progress.setRange(0, work.total)
        self.progress.setValue(work.done)
        self.status.setText(work.text[:600])
        set_role(self.status, work.role)
