"""Lists the block types, which the user can search and drag onto the canvas."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTreeWidgetItem, QWidget

from ..canvas.canvas import BLOCK_MIME_TYPE
from ..canvas.catalogue import IN_LIBRARY
from ..theme import font, icon
from ..widgets.basics import TableWidget, column, label, tooltip
from ..widgets.picker import Option, matching

_KEY = Qt.ItemDataRole.UserRole


class _TypeList(TableWidget):
    def mimeTypes(self) -> list[str]:
        return [BLOCK_MIME_TYPE]

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(BLOCK_MIME_TYPE, items[0].data(0, _KEY).encode())
        return data


class Palette(QWidget):
    chosen = Signal(str)

    removal_wanted = Signal(str)  # This signal carries the name of a library entry.

    def __init__(self) -> None:
        super().__init__()
        self._options: list[Option] = []
        self.search = QLineEdit(placeholderText="Search blocks", clearButtonEnabled=True)
        self.search.addAction(icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        self.list = _TypeList([""], "No block matches.")
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        self._about = label("Drag a block onto the canvas.", "hint")
        self.setLayout(column(self.search, self.list, self._about, margin=8))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(lambda: self._choose(self.list.currentItem()))
        self.list.itemDoubleClicked.connect(self._choose)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._remove = self.list.addAction("Remove from my library", self._ask_removal)
        self.list.currentItemChanged.connect(lambda: self._remove.setVisible(self._key().startswith(IN_LIBRARY)))
        self._remove.setVisible(False)

    def show_options(self, options: list[Option]) -> None:
        if [(o.key, o.about) for o in options] != [(o.key, o.about) for o in self._options]:
            self._options = options
            self._fill()

    def _fill(self) -> None:
        self.list.clear()
        search, group = self.search.text().strip(), None
        for option in matching(self._options, search):
            if not search and group != (group := option.group):
                heading = QTreeWidgetItem(self.list, [group.upper()])
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setFont(0, font(11, bold=True))
            item = QTreeWidgetItem(self.list, [option.name])
            item.setIcon(0, option.icon)
            item.setToolTip(0, tooltip(option.about))
            item.setData(0, _KEY, option.key)
        if search and (first := self.list.topLevelItem(0)):
            self.list.setCurrentItem(first)

    def _key(self) -> str:
        item = self.list.currentItem()
        return (item and item.data(0, _KEY)) or ""

    def _ask_removal(self) -> None:
        self.removal_wanted.emit(self._key().removeprefix(IN_LIBRARY))

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item and item.data(0, _KEY):
            self.chosen.emit(item.data(0, _KEY))
