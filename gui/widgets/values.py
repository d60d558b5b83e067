"""Read-only views of a value: text that grows to fit, and JSON as a tree."""

import json
from contextlib import suppress
from itertools import islice
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QTextCursor
from PySide6.QtWidgets import QSizePolicy, QTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from ...common.text import counted, one_line
from ...flows.values import as_text
from .basics import tooltip

_MAX_SHOWN = 20_000
_MAX_CHILDREN = 500
_MAX_TREE_ROWS = 14


class TextBlock(QTextEdit):
    def __init__(self, text: str = "", role: str = "value") -> None:
        super().__init__()
        self.setReadOnly(True)
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(30)
        self.document().setDocumentMargin(7)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.text = ""
        self.set_text(text)

    def set_text(self, text: str) -> None:
        if len(text) > _MAX_SHOWN:
            if len(self.text) <= _MAX_SHOWN or text[:_MAX_SHOWN] != self.text[:_MAX_SHOWN]:
                self.setPlainText(f"{text[:_MAX_SHOWN]}\n… (there is more; right-click to copy all)")
        elif text.startswith(self.text):
            # Appending keeps the reader's selection while a reply streams.
            cursor = QTextCursor(self.document())
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.insertText(text.removeprefix(self.text))
        else:
            self.setPlainText(text)
        self.text = text

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy all", lambda: QGuiApplication.clipboard().setText(self.text))
        menu.popup(event.globalPos())

    def _fit(self) -> None:
        self.setFixedHeight(int(self.document().size().height()) + 1)


class JsonTree(QTreeWidget):
    def __init__(self, value: Any) -> None:
        super().__init__()
        self.setProperty("role", "value")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(14)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        text = as_text(value)
        self.addAction("Copy as JSON", lambda: QGuiApplication.clipboard().setText(text))
        self._unopened: dict[int, Any] = {}
        self._add(self.invisibleRootItem(), value)
        self.itemExpanded.connect(self._open)
        self.itemCollapsed.connect(self._fit)
        self._fit()

    def _add(self, parent: QTreeWidgetItem, value: Any) -> None:
        for key, item in islice(value.items() if isinstance(value, dict) else enumerate(value), _MAX_CHILDREN):
            node = QTreeWidgetItem(parent, [str(key), one_line(as_text(item), 200)])
            if isinstance(item, dict | list) and item:
                node.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
                node.setData(0, Qt.ItemDataRole.UserRole, id(item))
                self._unopened[id(item)] = item
            else:
                node.setToolTip(1, tooltip(as_text(item)))
        if len(value) > _MAX_CHILDREN:
            QTreeWidgetItem(parent, ["…", counted(len(value) - _MAX_CHILDREN, "more item")])

    def _open(self, node: QTreeWidgetItem) -> None:
        if not node.childCount():
            self._add(node, self._unopened[node.data(0, Qt.ItemDataRole.UserRole)])
        self._fit()

    def _fit(self) -> None:
        rows, node = 0, self.topLevelItem(0)
        while node and rows < _MAX_TREE_ROWS:
            rows, node = rows + 1, self.itemBelow(node)
        self.resizeColumnToContents(0)
        self.setFixedHeight(rows * (self.fontMetrics().height() + 8) + 8)


def value_view(value: Any) -> QWidget:
    if isinstance(value, str) and value.startswith(("{", "[")) and len(value) > 60:
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    return JsonTree(value) if isinstance(value, dict | list) and value else TextBlock(as_text(value))
