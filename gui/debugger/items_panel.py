"""Shows below the canvas the items of a list, or the rounds of a loop or an agent, as they run."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtWidgets import QAbstractItemView, QCheckBox, QHeaderView, QWidget

from ...common.text import counted, one_line
from ...flows.blocks.protocols import Loops
from ...flows.blocks.titles import WITHIN
from ...flows.document.paths import item_of, without_indexes
from ...flows.engine.record import StepRecord
from ...flows.values.json_values import as_text
from ...lab.evaluating.applying import paths_in
from ...runtime.items import FAILED, UNFINISHED, ItemRow, ItemRows, gist
from ...runtime.prices import cost_text
from ..document import Document
from ..run_view import RunView
from ..theme import icon, theme
from ..widgets.basics import Grid, button, column, icon_button, label, row, tooltip

_HEADINGS = ("Input", "Output", "Status", "Time", "Cost")
_WIDTHS = {2: 150, 3: 64, 4: 76}
_ROWS_SHOWN = 5
_ROLE = Qt.ItemDataRole
_Index = QModelIndex | QPersistentModelIndex
_NO_PARENT = QModelIndex()


class _Model(QAbstractTableModel):
    def __init__(self, parent: QObject, view: RunView) -> None:
        super().__init__(parent)
        self._view = view
        self.rows: ItemRows | None = None
        # These are the indexes of the rows that are listed.
        self.listed: list[int] = []
        self._known: dict[int, ItemRow] = {}

    def show(self, rows: ItemRows | None, listed: list[int]) -> None:
        self.rows, self._known, before = rows, {}, len(self.listed)
        if listed[:before] != self.listed:
            self.beginResetModel()
            self.listed = listed
            self.endResetModel()
        elif len(listed) > before:
            self.beginInsertRows(_NO_PARENT, before, len(listed) - 1)
            self.listed = listed
            self.endInsertRows()
        if listed:
            self.dataChanged.emit(self.index(0, 0), self.index(len(listed) - 1, len(_HEADINGS) - 1))

    def row_at(self, line: int) -> ItemRow:
        assert self.rows is not None
        if (index := self.listed[line]) not in self._known:
            self._known[index] = self.rows[index]
        return self._known[index]

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(self.listed)

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return 0 if parent.isValid() else len(_HEADINGS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _ROLE.DisplayRole) -> Any:
        if role != _ROLE.DisplayRole:
            return None
        return _HEADINGS[section] if orientation == Qt.Orientation.Horizontal else str(self.listed[section] + 1)

    def data(self, index: _Index, role: int = _ROLE.DisplayRole) -> Any:
        if role == _ROLE.DisplayRole:
            return self._text(self.row_at(index.row()), index.column())
        if role == _ROLE.ToolTipRole and index.column() < 2:
            return tooltip(as_text(self.row_at(index.row())[index.column() + 1] or ""))
        if role == _ROLE.ForegroundRole and index.column() in (1, 2) and self.row_at(index.row()).has_failed:
            return QColor(theme.colours.error)
        return None

    def _text(self, found: ItemRow, heading: int) -> str:
        if heading < 2:
            value = found[heading + 1]
            return "" if value is None else one_line(gist(value), 160)
        if heading == 2:
            return self._pause_in(found) or found.status
        return cost_text(found.cost) if heading == 4 else "" if found.seconds is None else f"{found.seconds:.1f} s"

    def _pause_in(self, found: ItemRow) -> str:
        record, items = self._view.record, self.rows.items if self.rows else []
        path = items[found.number - 1].path if items else None
        for event in record.paused.pending if record and record.paused and path else ():
            if item_of(event.block) == path:
                return (
                    "paused"
                    if event.block == path
                    else f"before {self._view.words_for(event.block).rpartition(WITHIN)[2]}"
                )
        return ""


class ItemsPanel(QWidget):
    # This signal carries the path of an item of a paused run.
    follow_wanted = Signal(str)

    def __init__(
        self, document: Document, view: RunView, selected: Callable[[], StepRecord | None], on_all: Callable[[], object]
    ) -> None:
        super().__init__()
        self.setObjectName("page")
        self._document, self._view, self._selected = document, view, selected
        self._step: StepRecord | None = None
        self._loops: tuple[object, list[str]] = (None, [])
        self.title, self.only_failures = label(role="name", wrap=False), QCheckBox("Only failures")
        self.title.setMinimumWidth(1)
        self.all_button = button("Run again for all items", on_all, "link")
        self.all_button.setToolTip(
            "With the flow as it now stands. Only the requests that have changed are paid for. (Ctrl+F6)"
        )
        copy = icon_button("content-copy", "Copy the table as JSON", self._copy)
        self._fold = icon_button("chevron-down", "Fold or unfold the table", self._toggle)
        self.model, self.table = _Model(self, view), Grid()
        self.table.setModel(self.model)
        self.table.setAccessibleName("Items")
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.verticalHeader().setDefaultSectionSize(line := self.fontMetrics().height() + 7)
        header = self.table.horizontalHeader()
        header.setStretchLastSection(False)
        for index in range(len(_HEADINGS)):
            header.setSectionResizeMode(
                index, QHeaderView.ResizeMode.Fixed if index in _WIDTHS else QHeaderView.ResizeMode.Stretch
            )
            header.resizeSection(index, _WIDTHS.get(index, 100))
        self.table.setFixedHeight(header.sizeHint().height() + _ROWS_SHOWN * line + 2)
        head = row(self.title, self.all_button, self.only_failures, copy, self._fold, spacing=10)
        head.setStretch(0, 1)
        head.setContentsMargins(10, 0, 4, 0)
        self.setLayout(column(head, self.table, spacing=0))
        self.table.clicked.connect(self._open)
        self.table.activated.connect(self._open)
        self.only_failures.toggled.connect(self.refresh)
        view.changed.connect(self.refresh)
        self.hide()

    def refresh(self) -> None:
        rows = next(filter(None, map(self._rows_of, self._candidates())), None)
        self.setVisible(rows is not None)
        if rows is None or self._step is None:
            self.model.show(None, [])
            return
        failed = [index for index in range(len(rows)) if rows.status_of(index) in (FAILED, UNFINISHED)]
        self.model.show(rows, failed if self.only_failures.isChecked() else list(range(len(rows))))
        block = self._view.block_at(self._step.block)
        unit = block.works_in if isinstance(block, Loops) else "item"
        parts = [self._view.words_for(self._step.block), counted(len(rows), unit)]
        self.title.setText(" · ".join([*parts, f"{len(failed):,} failed"] if failed else parts))
        self.all_button.setVisible(bool(rows.items))
        self._mark_current(rows)

    def _candidates(self) -> list[StepRecord | None]:
        """Return the steps whose items could be listed, best first.

        The order is the selected block's step, those that run the shown item, the one last listed, and any other.
        """
        view, record = self._view, self._view.record
        if record is None or view.item is None:
            return []
        owners = [record.step(item.owner) for item in reversed(view.item.chain) if item.owner]
        last = self._step
        is_of_this_run = last is not None and last.number <= len(record.steps) and record.step(last.number) is last
        others = [view.last_step_at(place) for place in self._looping_places()]
        newest = [self._own_step(step) for step in others if step]
        if is_of_this_run and last and not any(step and step.block == last.block for step in newest):
            newest.insert(0, last)
        newest.sort(key=lambda step: not (step and last and step.block == last.block))
        return [self._selected(), *owners, *newest]

    def _own_step(self, step: StepRecord) -> StepRecord | None:
        """Return `step` if it is a looping block's, or else the looping step that it lies inside."""
        assert self._view.items is not None
        if isinstance(self._view.block_at(step.block), Loops) and not step.block.endswith("]"):
            return step
        owner = self._view.items.item_of(step.number).owner
        return self._view.items.record.step(owner) if owner else None

    def _looping_places(self) -> list[str]:
        flow, registry = self._document.state.flow, self._document.registry
        if self._loops[0] is not flow:
            kinds = ((path, registry.class_of(flow, name)) for path, name in paths_in(flow).items())
            self._loops = (flow, [path for path, kind in kinds if kind and issubclass(kind, Loops)])
        return self._loops[1]

    def _rows_of(self, step: StepRecord | None) -> ItemRows | None:
        view = self._view
        block = view.block_at(step.block) if step and not step.block.endswith("]") else None
        if not (step and isinstance(block, Loops) and view.items):
            return None
        rows = ItemRows(view.items, step, block)
        # An agent that answers at once has nothing to list.
        if len(rows) < (1 if rows.items else 2):
            return None
        self._step = step
        return rows

    def _mark_current(self, rows: ItemRows) -> None:
        view, listed = self._view, self.model.listed
        if rows.items:
            chain = view.item.chain if view.item else []
            index = next(
                (rows.items.index(item) for item in chain if self._step and item.owner == self._step.number), None
            )
        else:
            index = next((each for each in listed if view.cursor in rows.steps_of(each)), None)
        if index not in listed:
            self.table.clearSelection()
        elif not self.table.selectionModel().isRowSelected(line := listed.index(index)):
            self.table.selectRow(line)

    def _open(self, index: QModelIndex) -> None:
        view, rows, found = self._view, self.model.rows, self.model.row_at(index.row())
        assert rows is not None and view.record is not None
        if rows.items and view.waits_in(path := rows.items[found.number - 1].path):
            self.follow_wanted.emit(path)
            return
        # The same block stays selected from one item to the next.
        shown = self._selected() if not found.has_failed else None
        steps = map(view.record.step, rows.steps_of(found.number - 1) if shown else ())
        alike = (step.number for step in steps if shown and without_indexes(step.block) == without_indexes(shown.block))
        is_inside = shown is not None and bool(rows.items) and "]/" in shown.block
        view.go_to(next(alike, found.step) if is_inside else found.step)

    def _toggle(self) -> None:
        self.table.setVisible(self.table.isHidden())
        self._fold.setIcon(icon("chevron-up" if self.table.isHidden() else "chevron-down"))

    def _copy(self) -> None:
        rows = [self.model.row_at(line)._asdict() for line in range(len(self.model.listed))]
        QGuiApplication.clipboard().setText(as_text(rows))
