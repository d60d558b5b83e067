"""A small search box that pops up at the cursor: for adding a block, and for finding one."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QIcon, QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QWidget

from .basics import column, tooltip

_MAX_LISTED = 200


class Option(NamedTuple):
    name: str
    about: str
    icon: QIcon
    # What picking it gives, if not its name.
    key: str = ""
    group: str = ""


def matching(options: list[Option], search: str) -> list[Option]:
    """Options that hold every word, those that match by name first."""
    words = search.casefold().split()
    found = [option for option in options if all(w in f"{option.name} {option.about}".casefold() for w in words)]
    return sorted(
        found, key=lambda o: (o.name.casefold() != search.casefold(), not all(w in o.name.casefold() for w in words))
    )


class Picker(QFrame):
    def __init__(
        self, parent: QWidget, hint: str, options: list[Option], on_pick: Callable[[str], object], at: QPoint
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._options, self._on_pick = options, on_pick
        self.search = QLineEdit(placeholderText=hint)
        self.list = QListWidget()
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.search, self.list, margin=6))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._pick)
        self.list.itemClicked.connect(self._pick)
        self._fill()
        self.resize(260, 300)
        screen = parent.screen().availableGeometry()
        self.move(min(at.x(), screen.right() - self.width()), min(at.y(), screen.bottom() - self.height()))
        self.show()
        self.search.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % max(1, self.list.count()))
        else:
            super().keyPressEvent(event)

    def _fill(self) -> None:
        self.list.clear()
        for option in matching(self._options, self.search.text())[:_MAX_LISTED]:
            item = QListWidgetItem(option.icon, option.name, self.list)
            item.setToolTip(tooltip(option.about))
            item.setData(Qt.ItemDataRole.UserRole, option.key or option.name)
        self.list.setCurrentRow(0)

    def _pick(self) -> None:
        if item := self.list.currentItem():
            self.close()
            self._on_pick(item.data(Qt.ItemDataRole.UserRole))
