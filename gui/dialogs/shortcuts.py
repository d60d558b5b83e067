"""Shows the shortcut sheet, which is made from the window's own actions."""

from collections.abc import Iterable

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QDialog, QTreeWidgetItem, QWidget

from ..widgets.basics import TableWidget, button, column, row

_GESTURES = {
    "Add a block": "Double-click the canvas, or drag from the palette",
    "Wire two pins": "Drag from one to the other",
    "Wire a pin to a new block": "Drag from it to empty canvas",
    "Select several": "Drag a box, or Shift+click",
    "Move the selection": "Drag, or the arrow keys",
    "Pan": "Drag with the right or middle button, or with Space held",
    "Zoom": "The wheel",
    "Insert a variable in a prompt": "Type {{",
    "Start a new line in the chat": "Shift+Enter",
}


class ShortcutSheet(QDialog):
    def __init__(self, parent: QWidget, actions: Iterable[QAction]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Shortcuts")
        self.table = TableWidget(["To", "Do"])
        keys = {a.iconText(): a.shortcut().toString(QKeySequence.SequenceFormat.NativeText) for a in actions}
        for what, how in (_GESTURES | keys).items():
            if how:
                QTreeWidgetItem(self.table, [what, how])
        self.table.setColumnWidth(0, 250)
        self.setLayout(column(self.table, row(None, button("Close", self.accept, "primary")), margin=12))
        self.resize(680, 640)
