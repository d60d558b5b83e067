"""Keeps each watcher's last good check, and any trouble, in sight. It may be this window's watcher, or a command's."""

import asyncio

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QWidget

from ...common.text import one_line
from ...lab.watching.state import StateFile, watcher_states
from ..backend import Backend
from ..widgets.basics import button, label, row, show_text, tooltip

_LOOK_MILLISECONDS = 2000


class WatchersStatus(QWidget):
    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._home = backend.workspace.home
        self.text = label(wrap=False)
        self._dismiss = button("Dismiss", self._dismissed, "link")
        self.setLayout(row(self.text, self._dismiss, spacing=2))
        self.hide()
        self._trouble = ""
        timer = QTimer(self, interval=_LOOK_MILLISECONDS)
        timer.timeout.connect(lambda: backend.spawn(self._look()))
        timer.start()

    async def _look(self) -> None:
        found = await asyncio.to_thread(watcher_states, self._home)
        shown = sorted((each for each in found if each[1] or each[0].trouble), key=lambda each: not each[0].trouble)
        self.setVisible(bool(shown))
        if not shown:
            return
        (state, is_running), others = shown[0], f" (and {len(shown) - 1} more)" if shown[1:] else ""
        told = f"{state.check_text}. {one_line(state.trouble, 40)}".strip()
        show_text(self.text, f"{one_line(state.title, 28)}: {told}{others}", "error" if state.trouble else "")
        self.text.setToolTip(tooltip("\n".join(f"{each.title}: {each.summary} {each.trouble}" for each, _ in shown)))
        self._dismiss.setVisible(not is_running)
        if state.trouble not in ("", self._trouble):
            QApplication.alert(self.window())
        self._trouble = state.trouble

    def _dismissed(self) -> None:
        for file in StateFile.all_in(self._home):
            file.dismiss_trouble()
        self.hide()
