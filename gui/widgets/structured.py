"""Shows a list of records as a table, and a record as a tree. A click shows the raw text instead."""

import json
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QFileDialog, QTreeWidget, QTreeWidgetItem, QWidget

from ...common.errors import UserError
from ...common.files import parse_json, write_atomically
from ...common.text import counted, one_line, well_formed
from ...flows.values.json_values import Values, as_text
from ...runtime.items import gist
from .basics import Grid, column, icon_button, label, row, set_role, tooltip
from .values import TextBlock

_MAX_CHILDREN, _MAX_COLUMNS, _WIDEST = 500, 100, 220
_Index = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()


def structure_in(value: Any) -> Values | list[Any] | None:
    """Return the record or the list that a value is, or that a text holds as JSON."""
    if isinstance(value, str) and value.startswith(("{", "[")) and value.endswith(("}", "]")) and len(value) > 40:
        with suppress(UserError):
            value = parse_json(value, "")
    return value if isinstance(value, dict | list) and value else None


def value_view(value: Any, *, markdown: bool = False) -> QWidget:
    return StructureView(found) if (found := structure_in(value)) else TextBlock(as_text(value), markdown=markdown)


class StructureView(QWidget):
    def __init__(self, value: Values | list[Any], most_rows: int = 12) -> None:
        super().__init__()
        self.value = value
        # An item that failed leaves null among the records.
        is_table = isinstance(value, list) and any(value) and all(isinstance(each, dict | None) for each in value)
        self._records = [each if isinstance(each, dict) else {} for each in value] if is_table else None
        self.view = RecordsTable(self._records, most_rows) if self._records else JsonTree(value, most_rows)
        self.raw = TextBlock(tallest=most_rows * (self.fontMetrics().height() + 8))
        self.raw.hide()
        self.note = label(
            counted(len(value), "record" if is_table else "field" if isinstance(value, dict) else "item"), "hint"
        )
        self.raw_button = icon_button("code-tags", "Show the raw text", self._toggle)
        self.raw_button.setCheckable(True)
        self.copy_button = icon_button(
            "content-copy", "Copy as JSON", lambda: QGuiApplication.clipboard().setText(self._text)
        )
        self.save_button = icon_button("download-outline", "Save as a file…", self._ask_where)
        tools = row(self.note, self.raw_button, self.copy_button, self.save_button, spacing=0)
        tools.setStretch(0, 1)
        for each in (self.raw_button, self.copy_button, self.save_button):
            each.setProperty("role", "switch")
        self.setLayout(column(self.view, self.raw, tools, spacing=0))

    @property
    def _text(self) -> str:
        return json.dumps(self.value, ensure_ascii=False, indent=2)

    def _toggle(self) -> None:
        self.raw.set_text(self._text)
        self.raw.setVisible(self.raw_button.isChecked())
        self.view.setVisible(not self.raw_button.isChecked())

    def _ask_where(self) -> None:
        kinds = "JSON (*.json);;Sheets (*.xlsx *.csv *.tsv *.jsonl)" if self._records else "JSON (*.json)"
        dialog = QFileDialog(self, "Save the value", filter=kinds)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("json")
        dialog.filterSelected.connect(
            lambda kind: dialog.setDefaultSuffix("json" if kind.startswith("JSON") else "xlsx")
        )
        dialog.fileSelected.connect(lambda name: self._save(Path(name)))
        dialog.open()

    def _save(self, path: Path) -> None:
        from ...lab.dataset.files import write_dataset  # The editor starts faster without these imports.
        from ...lab.dataset.table import Dataset

        try:
            if self._records and path.suffix.lower() != ".json":
                write_dataset(Dataset(_columns_of(self._records), self._records), path)
            else:
                write_atomically(path, well_formed(self._text).encode() + b"\n")
        except UserError as error:
            self.note.setText(str(error))
            set_role(self.note, "error")
        else:
            self.note.setText(f"Saved as {path.name}")
            set_role(self.note, "hint")


class RecordsTable(Grid):
    def __init__(self, records: list[Values], most_rows: int) -> None:
        super().__init__()
        self.setModel(model := _Records(self, records))
        self.setMinimumWidth(1)
        self.horizontalHeader().setResizeContentsPrecision(20)
        for index in range(model.columnCount()):
            self.resizeColumnToContents(index)
            self.setColumnWidth(index, min(self.columnWidth(index), _WIDEST))
        rows = min(len(records), most_rows - 1) * self.verticalHeader().defaultSectionSize()
        self.setFixedHeight(self.horizontalHeader().sizeHint().height() + rows + 12)


class _Records(QAbstractTableModel):
    def __init__(self, parent: QObject, records: list[Values]) -> None:
        super().__init__(parent)
        self._records, self._columns = records, _columns_of(records)[:_MAX_COLUMNS]

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._records)

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._columns)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        return one_line(self._columns[section], 40) if orientation == Qt.Orientation.Horizontal else str(section + 1)

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        if (value := self._records[index.row()].get(self._columns[index.column()])) is None:
            return ""
        return one_line(gist(value), 200) if role == Qt.ItemDataRole.DisplayRole else tooltip(as_text(value))


class JsonTree(QTreeWidget):
    def __init__(self, value: Any, most_rows: int) -> None:
        super().__init__()
        self.setProperty("role", "value")
        self.setColumnCount(2)
        self.setHeaderHidden(True)
        self.setIndentation(14)
        self._most_rows = most_rows
        self._unopened: dict[int, Any] = {}
        self._add(self.invisibleRootItem(), value)
        self.itemExpanded.connect(self._open)
        self.itemCollapsed.connect(self._fit)
        self._fit()

    def _add(self, parent: QTreeWidgetItem, value: Any) -> None:
        for key, item in islice(value.items() if isinstance(value, dict) else enumerate(value), _MAX_CHILDREN):
            node = QTreeWidgetItem(parent, [str(key + 1 if isinstance(key, int) else key), one_line(gist(item), 200)])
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
        while node and rows < self._most_rows:
            rows, node = rows + 1, self.itemBelow(node)
        self.resizeColumnToContents(0)
        self.setFixedHeight(rows * (self.fontMetrics().height() + 8) + 8)


def _columns_of(records: list[Values]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))
