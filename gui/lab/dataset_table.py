"""Shows the cells of a dataset, and handles the keys that a spreadsheet has."""

import csv
import io

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from ...flows.values.json_values import Values
from ...lab.dataset.separated import write_separated
from ...lab.dataset.table import Dataset
from ..theme import theme
from ..widgets.basics import Grid
from .dataset_model import ROLE, DatasetModel, Index

_LONG = 300
_SELECTED, _ELIDED = QStyle.StateFlag.State_Selected, Qt.TextElideMode.ElideRight
_ALIGNED = Qt.AlignmentFlag.AlignVCenter.value | Qt.TextFlag.TextSingleLine.value
_STATUS_WIDTH, _NARROWEST, _WIDEST = 80, 110, 380


class DatasetTable(Grid):
    def __init__(self, model: DatasetModel) -> None:
        super().__init__()
        self._model = model
        self.setModel(model)
        self.setItemDelegate(_Cells(self, model))
        self._current: tuple[Values | None, int] = (None, 0)
        model.modelAboutToBeReset.connect(self._note_place)
        model.modelReset.connect(self._fit_columns)
        self._fit_columns()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_columns()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cells = [(index.row(), index.column()) for index in self.selectedIndexes()]
        if cells and event.matches(QKeySequence.StandardKey.Copy):
            rows, columns = (sorted(set(numbers)) for numbers in zip(*cells, strict=True))
            copied = Dataset(
                list(map(str, columns)), [{str(c): self._model.text_at(r, c) for c in columns} for r in rows]
            )
            text = write_separated(copied, "\t").decode("utf-8-sig").partition("\r\n")[2]
            QGuiApplication.clipboard().setText(text.removesuffix("\r\n"))
        elif cells and event.matches(QKeySequence.StandardKey.Paste):
            top, left = min(cells)
            lines = csv.reader(io.StringIO(QGuiApplication.clipboard().text(), newline=None), delimiter="\t")
            self._model.set_cells(
                [(r, c, text) for r, line in enumerate(lines, top) for c, text in enumerate(line, left)]
            )
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self._model.set_cells([(row, column, "") for row, column in cells])
        else:
            super().keyPressEvent(event)

    def _note_place(self) -> None:
        at, rows = self.currentIndex(), self._model.dataset.rows
        self._current = (rows[at.row()] if 0 <= at.row() < len(rows) else None, at.column())

    def _fit_columns(self) -> None:
        """Share the width among the columns, and keep the current row selected across a reset."""
        model, (row, column) = self._model, self._current
        count, status = model.columnCount(), len(model.dataset.columns)
        has_status = count > status
        width = (self.viewport().width() - (_STATUS_WIDTH if has_status else 0)) // max(1, count - has_status)
        for at in range(count):
            self.setColumnWidth(at, _STATUS_WIDTH if at == status else min(max(width, _NARROWEST), _WIDEST))
        self._current = (None, 0)
        if row is not None and row in model.dataset.rows:
            self.setCurrentIndex(model.index(model.dataset.rows.index(row), min(column, count - 1)))

    def finish_typing(self) -> None:
        if (editor := self.indexWidget(self.currentIndex())) is not None:
            self.commitData(editor)


class _Cells(QStyledItemDelegate):
    def __init__(self, parent: QWidget, model: DatasetModel) -> None:
        super().__init__(parent)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        """Paint a cell directly. Qt's own painting queries the model seven times a cell, too slow for scrolling."""
        look, rect = self._model.look(index.row(), index.column()), option.rect
        if ground := "tint" if option.state & _SELECTED else look.ground:
            painter.fillRect(rect, getattr(theme.colours, ground))
        if look.text:
            painter.setPen(getattr(theme.colours, look.colour))
            text = option.fontMetrics.elidedText(look.text, _ELIDED, rect.width() - 8)
            painter.drawText(rect.adjusted(4, 0, -4, 0), _ALIGNED, text)

    def createEditor(self, parent: QWidget, option: QStyleOptionViewItem, index: Index) -> QWidget:
        text = index.data(ROLE.EditRole)
        if "\n" not in text and len(text) < _LONG:
            return QLineEdit(parent, maxLength=2**31 - 1)
        editor = QPlainTextEdit(parent, tabChangesFocus=True)
        editor.setMinimumHeight(120)
        return editor
