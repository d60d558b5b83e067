"""Defines the base class of the panels that show stored data."""

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from ..backend import Backend


class Panel(QWidget):
    """Loads its data when it comes into sight, and again at each change while it is visible."""

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend, self._user = backend, ""
        backend.data_changed.connect(self.refresh)

    def show_user(self, user: str) -> None:
        self._user = user
        self.refresh()

    def refresh(self) -> None:
        if self.isVisible():
            self._backend.spawn(self._load())

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    async def _load(self) -> None:
        raise NotImplementedError
