"""Shows the results of the cases or of an evaluation: the totals, and each row beside each variant."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from PySide6.QtCore import QAbstractTableModel, QObject, Qt
from PySide6.QtGui import QColor, QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QCheckBox, QTabWidget, QTreeWidgetItem, QWidget

from ...common.text import one_line
from ..theme import theme
from ..widgets.basics import Grid, TableWidget, label, show_text, tooltip
from .dataset_model import NO_PARENT, ROLE, Index

_SIGNS = {True: "✓ ", False: "✗ ", None: ""}
_MAX_TOTALS_SHOWN = 5


class CellVerdict(NamedTuple):
    right: bool | None
    text: str
    is_stale: bool = False


class ScoredRows(Protocol):
    # These are the headings of a row's inputs, and of the variants.
    given: Sequence[str]
    titles: Sequence[str]
    count: int

    def given_text(self, row: int, column: int) -> str: ...
    def verdict(self, row: int, variant: int) -> CellVerdict | None: ...
    def totals(self) -> list[dict[str, str]]: ...


class ResultsModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._sheet: ScoredRows | None = None
        self._rows: list[int] = []
        self._headings: list[str] = []

    def show(self, sheet: ScoredRows | None, *, only_wrong: bool, wanted: Callable[[int], bool] | None = None) -> None:
        rows, headings = (list(range(sheet.count)), [*sheet.given, *sheet.titles]) if sheet else ([], [])
        if sheet and only_wrong:
            variants = range(len(sheet.titles))
            rows = [n for n in rows if any((v := sheet.verdict(n, at)) and v.right is False for at in variants)]
        rows = list(filter(wanted, rows)) if wanted else rows
        if (rows, len(headings)) == (self._rows, len(self._headings)):  # A reset would lose the selection.
            self._sheet, self._headings = sheet, headings
            if rows:
                self.headerDataChanged.emit(Qt.Orientation.Horizontal, 0, len(headings) - 1)
                self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(headings) - 1))
        else:
            self.beginResetModel()
            self._sheet, self._rows, self._headings = sheet, rows, headings
            self.endResetModel()

    def place(self, index: Index) -> tuple[int, int] | None:
        """Return a cell's row and variant. The input columns count as the first variant."""
        if self._sheet is None or not index.isValid():
            return None
        return self._rows[index.row()], max(0, index.column() - len(self._sheet.given))

    def rowCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._rows)

    def columnCount(self, parent: Index = NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self._headings)

    def data(self, index: Index, role: int = ROLE.DisplayRole) -> Any:
        sheet, place = self._sheet, self.place(index)
        if not sheet or not place or role not in (ROLE.DisplayRole, ROLE.ToolTipRole, ROLE.BackgroundRole):
            return None
        if index.column() < len(sheet.given):
            verdict = CellVerdict(None, sheet.given_text(place[0], index.column()))
        else:
            verdict = sheet.verdict(*place) or CellVerdict(None, "")
        if role == ROLE.BackgroundRole:
            return None if verdict.right is None or verdict.is_stale else _shade(verdict.right)
        text = f"{'(stale) ' if verdict.is_stale else ''}{_SIGNS[verdict.right]}{verdict.text}".strip()
        return one_line(text, 200) if role == ROLE.DisplayRole else tooltip(text)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = ROLE.DisplayRole) -> Any:
        if role != ROLE.DisplayRole or self._sheet is None:
            return None
        return str(self._rows[section] + 1) if orientation == Qt.Orientation.Vertical else self._headings[section]


class ResultsPage(QWidget):
    """Creates the widgets that show results. A subclass lays them out among its own."""

    def __init__(self, noun: str, hint: str) -> None:
        super().__init__()
        self.stale, self.totals = label(role="warning"), TableWidget([""], hint)
        self.stale.hide()
        self.results, self.grid = ResultsModel(self), Grid()
        self.grid.setModel(self.results)
        self.grid.horizontalHeader().setDefaultSectionSize(240)
        self.only_wrong, self.views = QCheckBox(f"Only wrong {noun}"), QTabWidget()
        self.views.addTab(self.grid, noun.capitalize())
        self.views.setCornerWidget(self.only_wrong)

    def show_sheet(self, sheet: ScoredRows | None, why_stale: str, wanted: Callable[[int], bool] | None = None) -> None:
        totals, chosen = sheet.totals() if sheet else [], max(0, self.totals.currentIndex().row())
        self.results.show(sheet, only_wrong=self.only_wrong.isChecked(), wanted=wanted)
        show_text(self.stale, why_stale)
        self.totals.clear()
        for texts in totals:
            self.totals.setHeaderLabels(list(texts))
            item = QTreeWidgetItem(self.totals, list(texts.values()))
            item.setToolTip(0, tooltip(item.text(0)))
            if why_stale:
                strike(item, range(1, 3))
        self.totals.setHeaderHidden(not totals)
        self.totals.setColumnWidth(0, 240)
        for index in range(1, self.totals.columnCount()):
            self.totals.resizeColumnToContents(index)
            self.totals.setColumnWidth(index, self.totals.columnWidth(index) + 12)
        rows = min(len(totals), _MAX_TOTALS_SHOWN) * self.totals.sizeHintForRow(0)
        self.totals.setFixedHeight(self.totals.header().sizeHint().height() + rows + 10)
        if item := self.totals.topLevelItem(chosen) or self.totals.topLevelItem(0):
            self.totals.setCurrentItem(item)


def strike(item: QTreeWidgetItem, columns: range) -> None:
    for column in columns:
        struck = item.font(column)
        struck.setStrikeOut(True)
        item.setFont(column, struck)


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
