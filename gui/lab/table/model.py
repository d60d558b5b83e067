"""Presents the dataset with each row's status and results beside it. Typing into a result corrects it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from ....common.text import counted, one_line
from ....flows.values.json_values import as_text
from ....lab.dataset.table import Dataset
from ....lab.table.results import Results
from ...widgets.basics import tooltip
from ..dataset_model import NO_PARENT, ROLE, CellStyle, DatasetModel, Index

_TEXT_ROLES = (ROLE.DisplayRole, ROLE.EditRole, ROLE.ToolTipRole)
_FIXED = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE = _FIXED | Qt.ItemFlag.ItemIsEditable
_STATUS_COLOURS = {"done": "active", "failed": "error", "waiting": "warning", "running": "accent"}
_STATUS_WORDS = {"new": "", "waiting": "to review", "running": "running…"}


class TableModel(DatasetModel):
    # This signal carries, for each cell, its row's index in the results, its column, and what was typed.
    corrected = Signal(list)

    def __init__(self, parent: QObject, columns: list[str]) -> None:
        super().__init__(parent, columns)
        self.results: Results | None = None
        self.is_folder = self.is_watched = False
        # These hold the shown result columns, their headings, and each row's index in the results by its `id`.
        self._shown: list[str] = []
        self.headings: dict[str, str] = {}
        self._indexes: dict[int, int] = {}

    def load(self, dataset: Dataset, path: Path | None) -> None:
        self.beginResetModel()
        self.is_folder, self.dataset, self.results, self._shown = bool(path and path.is_dir()), dataset, None, []
        self._indexes = {}
        self.endResetModel()
        super().load(dataset, path)

    def show_results(self, results: Results | None, *, with_its_rows: bool = False) -> None:
        """Show the results. With `with_its_rows`, also take the rows of their source, which was read again."""
        rows, columns = (results.source.dataset.rows, results.columns) if results else ([], [])
        is_new, was_shown = results is not self.results, self.results is not None
        has_other_rows = with_its_rows and is_new and rows != self.dataset.rows
        if is_reshaped := has_other_rows or columns != self._shown or was_shown != bool(results):
            self.beginResetModel()
        if results and with_its_rows and is_new:
            self.dataset = self._saved = results.source.dataset
        self.results, self._shown = results, columns
        if is_new:
            self._indexes = {id(row): index for index, row in enumerate(rows)}
        if is_reshaped:
            self.endResetModel()
        elif self.dataset.rows:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.dataset.rows) - 1, self.columnCount() - 1))

    def result_index(self, row: int) -> int | None:
        return self._indexes.get(id(self.dataset.rows[row])) if 0 <= row < len(self.dataset.rows) else None

    def result_column(self, column: int) -> str | None:
        at = column - len(self.dataset.columns) - 1
        return self._shown[at] if 0 <= at < len(self._shown) else None

    def set_cells(self, cells: Sequence[tuple[int, int, str]]) -> None:
        given = len(self.dataset.columns)
        if not self.results or any(column < given for _, column, _ in cells):
            if not self.is_folder and not self.is_watched:
                super().set_cells([cell for cell in cells if cell[1] < given or cell[2]])
            return
        changed = (cell for cell in cells if cell[2] != self.text_at(*cell[:2]))
        typed = [(self.result_index(row), self.result_column(column), text) for row, column, text in changed]
        if typed := [cell for cell in typed if cell[0] is not None and cell[1]]:
            self.corrected.emit(typed)

    def text_at(self, row: int, column: int) -> str:
        if column < len(self.dataset.columns):
            return super().text_at(row, column)
        if self.results is None or (index := self.result_index(row)) is None:
            return ""
        if (name := self.result_column(column)) is None:
            return self.results.rows[index].status
        return "" if (value := self.results.value(index, name)) is None else as_text(value)

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.dataset.rows) + (not self.is_folder)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.dataset.columns) + bool(self.results) + len(self._shown)

    def flags(self, index: Index) -> Qt.ItemFlag:
        if (column := index.column()) < len(self.dataset.columns):
            return _FIXED if self.is_folder or self.is_watched else _EDITABLE
        return _EDITABLE if self.result_column(column) and self.result_index(index.row()) is not None else _FIXED

    def data(self, index: Index, role: int = ROLE.DisplayRole) -> Any:
        if role not in _TEXT_ROLES:
            return None
        row, column = index.row(), index.column()
        if role == ROLE.DisplayRole:
            return self.look(row, column).text
        if role == ROLE.ToolTipRole and self.results and column >= len(self.dataset.columns):
            found = None if (at := self.result_index(row)) is None else self.results.rows[at]
            name = self.result_column(column)
            if found and (told := (found.doubts or {}).get(name) if name else found.error):
                return tooltip(told)
        return super().data(index, role)

    def look(self, row: int, column: int) -> CellStyle:
        if column < len(self.dataset.columns) or self.results is None or (at := self.result_index(row)) is None:
            return CellStyle(one_line(self.text_at(row, column), 200))
        results, found = self.results, self.results.rows[at]
        if (name := self.result_column(column)) is None:
            return CellStyle(_STATUS_WORDS.get(found.status, found.status), _STATUS_COLOURS.get(found.status, "muted"))
        value = results.value(at, name)
        is_lines = isinstance(value, list) and value and isinstance(value[0], dict)
        text = counted(len(value), "line") if is_lines else "" if value is None else one_line(as_text(value), 200)
        if name in results.corrections.get(at, ()):
            return CellStyle(text, ground="added")
        if results.is_stale(at, name):
            return CellStyle(f"(stale) {text}", "muted")
        return CellStyle(f"? {text}", "warning") if found.doubts and name in found.doubts else CellStyle(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLE.DisplayRole) -> Any:
        if role != ROLE.DisplayRole or orientation == Qt.Orientation.Vertical or section < len(self.dataset.columns):
            return super().headerData(section, orientation, role)
        return self.headings.get(name, name) if (name := self.result_column(section)) else "status"
