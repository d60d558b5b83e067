"""An evaluation as tables: each row beside each variant, and the confusion matrix."""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel

from ...common.text import one_line
from ...lab.evaluation import Cell, Evaluation
from ..theme import theme
from ..widgets.basics import tooltip
from .dataset_model import NO_PARENT, ROLE, Index

_GIVEN = ("Message", "Expected")
_SIGNS = {True: "✓", False: "✗", None: "(unscored)"}


class Results(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.work: Evaluation | None = None
        self._rows: list[int] = []

    def show(self, work: Evaluation | None, *, only_wrong: bool) -> None:
        rows = list(range(len(work.dataset.rows))) if work else []
        if work and only_wrong:
            rows = [n for n in rows if any(n in c.cells and c.cells[n].right is False for c in work.columns)]
        if work is self.work and rows == self._rows:
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, self.columnCount() - 1))
        else:
            self.beginResetModel()
            self.work, self._rows = work, rows
            self.endResetModel()

    def cell(self, index: Index) -> Cell | None:
        """The given columns stand for the first variant."""
        if self.work is None or not index.isValid():
            return None
        return self.work.columns[max(0, index.column() - len(_GIVEN))].cells.get(self._rows[index.row()])

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return len(_GIVEN) + len(self.work.columns) if self.work and not parent.isValid() else 0

    def data(self, index: Index, role: int = ROLE.DisplayRole) -> Any:
        if role in (ROLE.DisplayRole, ROLE.ToolTipRole):
            return one_line(self._text(index), 200) if role == ROLE.DisplayRole else tooltip(self._text(index))
        cell = self.cell(index) if role == ROLE.BackgroundRole and index.column() >= len(_GIVEN) else None
        return _shade(cell.right) if cell and cell.right is not None else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLE.DisplayRole) -> Any:
        if role != ROLE.DisplayRole or self.work is None:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self._rows[section] + 1)
        return [*_GIVEN, *(column.variant.title for column in self.work.columns)][section]

    def _text(self, index: Index) -> str:
        assert self.work is not None
        row = self.work.dataset.rows[self._rows[index.row()]]
        if index.column() == 0:
            feed = self.work.columns[0].feed
            return feed.message_of(row) or ", ".join(str(row.get(name, "")) for name in feed.fields)
        if index.column() == 1:
            return ", ".join(metric.expected(row) for metric in self.work.metrics)
        cell = self.cell(index)
        return f"{_SIGNS[cell.right]} {', '.join(mark.got for mark in cell.marks)} {cell.note}".strip() if cell else ""


def show_confusion(model: QStandardItemModel, matrix: dict[str, dict[str, int]]) -> None:
    model.clear()
    for expected, counts in matrix.items():
        items = [QStandardItem(str(count or "")) for count in counts.values()]
        for item, (got, count) in zip(items, counts.items(), strict=True):
            item.setEditable(False)
            item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
            item.setToolTip(tooltip(f"Expected {expected}, got {got}: {count}"))
            if count:
                item.setBackground(_shade(got == expected))
        model.appendRow(items)
        model.setHorizontalHeaderLabels([one_line(got, 24) for got in counts])
    model.setVerticalHeaderLabels([one_line(expected, 24) for expected in matrix])


def _shade(right: bool) -> QColor:
    return QColor(theme.colours.added if right else theme.colours.removed)
