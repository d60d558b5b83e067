"""The block types, to search and to drag onto the canvas."""

from collections.abc import Sequence

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTreeWidgetItem, QWidget

from ...flows.registry import Registry
from ..canvas.adding import block_options
from ..canvas.canvas import BLOCK_MIME_TYPE
from ..theme import font, icon
from ..widgets.basics import Table, column, label, tooltip
from ..widgets.picker import matching


class _TypeList(Table):
    def mimeTypes(self) -> list[str]:
        return [BLOCK_MIME_TYPE]

    def mimeData(self, items: Sequence[QTreeWidgetItem]) -> QMimeData:
        data = QMimeData()
        data.setData(BLOCK_MIME_TYPE, items[0].text(0).encode())
        return data


class Palette(QWidget):
    chosen = Signal(str)

    def __init__(self, registry: Registry) -> None:
        super().__init__()
        self._registry = registry
        self.search = QLineEdit(placeholderText="Search blocks", clearButtonEnabled=True)
        self.search.addAction(icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)
        self.list = _TypeList([""], "No block matches.")
        self.list.setDragDropMode(QAbstractItemView.DragDropMode.DragOnly)
        self._about = label("Drag a block onto the canvas.", "hint")
        self.setLayout(column(self.search, self.list, self._about, margin=8))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(lambda: self._choose(self.list.currentItem()))
        self.list.itemDoubleClicked.connect(self._choose)
        self._fill()

    def _fill(self) -> None:
        self.list.clear()
        search, family = self.search.text().strip(), None
        for option in matching(block_options(self._registry), search):
            if not search and family != (family := self._registry.types[option.name].family):
                heading = QTreeWidgetItem(self.list, [family.upper()])
                heading.setFlags(Qt.ItemFlag.NoItemFlags)
                heading.setFont(0, font(11, bold=True))
            item = QTreeWidgetItem(self.list, [option.name])
            item.setIcon(0, option.icon)
            item.setToolTip(0, tooltip(option.about))
        if search and (first := self.list.topLevelItem(0)):
            self.list.setCurrentItem(first)

    def _choose(self, item: QTreeWidgetItem | None) -> None:
        if item and item.text(0) in self._registry.types:
            self.chosen.emit(item.text(0))
