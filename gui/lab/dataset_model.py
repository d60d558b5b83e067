"""Presents a dataset as an editable table. Each edit is one undo step."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.values.json_values import as_text
from ...lab.dataset.table import Dataset, is_blank
from ..widgets.basics import tooltip

Index = QModelIndex | QPersistentModelIndex
ROLE = Qt.ItemDataRole
NO_PARENT = QModelIndex()


class CellStyle(NamedTuple):
    """Says how a cell is drawn. The colours are named as in the theme."""

    text: str
    colour: str = "text"
    ground: str = ""


class DatasetModel(QAbstractTableModel):
    """Presents the dataset's rows, followed by an empty row in which a new one is typed."""

    changed = Signal()

    def __init__(self, parent: QObject, columns: list[str]) -> None:
        super().__init__(parent)
        self.undo_stack = QUndoStack(self)
        self.dataset = self._saved = Dataset(columns)
        self.path: Path | None = None

    @property
    def modified(self) -> bool:
        return self.dataset is not self._saved

    @property
    def filled(self) -> Dataset:
        rows = [row for row in self.dataset.rows if not all(map(is_blank, row.values()))]
        return replace(self.dataset, rows=rows, name=self.path.name if self.path else self.dataset.name)

    def load(self, dataset: Dataset, path: Path | None) -> None:
        """Replace the dataset and clear the undo history. Rows that have no file count as modified."""
        self.undo_stack.clear()
        self.path, self._saved = path, dataset if path else Dataset([])
        self.show(dataset)

    def mark_saved(self, dataset: Dataset, path: Path) -> None:
        self.path, self._saved = path, dataset
        self.changed.emit()

    def show(self, dataset: Dataset) -> None:
        old, new = len(self.dataset.rows), len(dataset.rows)
        if dataset.columns != self.dataset.columns or new < old:
            self.beginResetModel()
            self.dataset = dataset
            self.endResetModel()
        else:
            if new > old:  # A reset would move the cursor.
                self.beginInsertRows(NO_PARENT, old + 1, new)
            self.dataset = dataset
            if new > old:
                self.endInsertRows()
            self.dataChanged.emit(self.index(0, 0), self.index(new, len(dataset.columns) - 1))
        self.changed.emit()

    def edit(self, text: str, change: Callable[[Dataset], object]) -> None:
        """Apply `change` to a copy as one undo step. The rows are shared, so it must replace and not mutate them."""
        edited = replace(self.dataset, columns=list(self.dataset.columns), rows=list(self.dataset.rows))
        change(edited)
        self.undo_stack.push(_Edit(self, text, self.dataset, edited))

    def set_cells(self, cells: Sequence[tuple[int, int, str]]) -> None:
        def change(dataset: Dataset) -> None:
            for row, column, text in cells:
                dataset.rows += [{} for _ in range(row + 1 - len(dataset.rows))]
                dataset.columns += [f"column {n + 1}" for n in range(len(dataset.columns), column + 1)]
                dataset.rows[row] = dataset.rows[row] | {dataset.columns[column]: text}

        if cells := [cell for cell in cells if cell[2] != self.text_at(*cell[:2])]:
            self.edit("Edit the dataset", change)

    def remove_rows(self, numbers: Collection[int]) -> None:
        kept = [row for number, row in enumerate(self.dataset.rows) if number not in numbers]
        self.edit("Delete rows", lambda dataset: setattr(dataset, "rows", kept))

    def name_column(self, old: str | None, new: str | None) -> None:
        """Rename a column. With no old name, add one; with no new name, delete one."""
        if new is not None and (not new or self.dataset.column(new) not in (None, old)):
            raise UserError(f"There is already a column '{new}'." if new else "A column needs a name.")

        def change(dataset: Dataset) -> None:
            names = {name: new if name == old else name for name in dataset.columns}
            dataset.columns = [name for name in (*names.values(), new if old is None else None) if name]
            dataset.rows = [{name: v for key, v in row.items() if (name := names[key])} for row in dataset.rows]

        self.edit("Change the columns", change)

    def text_at(self, row: int, column: int) -> str:
        dataset = self.dataset
        inside = row < len(dataset.rows) and column < len(dataset.columns)
        value = dataset.rows[row].get(dataset.columns[column]) if inside else None
        return "" if value is None else as_text(value)

    def look(self, row: int, column: int) -> CellStyle:
        return CellStyle(one_line(self.text_at(row, column), 200))

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.dataset.rows) + 1

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.dataset.columns)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = ROLE.DisplayRole) -> Any:
        if role not in (ROLE.DisplayRole, ROLE.EditRole, ROLE.ToolTipRole):
            return None
        text = self.text_at(index.row(), index.column())
        return text if role == ROLE.EditRole else one_line(text, 200) if role == ROLE.DisplayRole else tooltip(text)

    def setData(self, index: Index, value: Any, role: int = ROLE.EditRole) -> bool:
        self.set_cells([(index.row(), index.column(), value)])
        return True

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLE.DisplayRole) -> Any:
        if role != ROLE.DisplayRole:
            return None
        if orientation == Qt.Orientation.Horizontal:
            return self.dataset.columns[section]
        return str(section + 1) if section < len(self.dataset.rows) else "+"


class _Edit(QUndoCommand):
    def __init__(self, model: DatasetModel, text: str, before: Dataset, after: Dataset) -> None:
        super().__init__(text)
        self._model, self._before, self._after = model, before, after

    def redo(self) -> None:
        self._model.show(self._after)

    def undo(self) -> None:
        self._model.show(self._before)
