"""Lists the flow's problems and unmet needs, and keeps both up to date as it is edited."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidgetItem

from ...flows.blocks.block import Need
from ...flows.checking.check import Problem, problem_words
from ...flows.editing import edits
from ...runtime.needs import UnmetNeed
from ..canvas.canvas import Canvas
from ..theme import icon, theme
from ..widgets.basics import TableWidget, button, tooltip

_MAX_LISTED = 300
_SUPPLY = {"model": "Choose a model…", "host": "Allow", "collection": "Add files…"}


class Problems(TableWidget):
    def __init__(self, canvas: Canvas, on_supply: Callable[[Need], object]) -> None:
        super().__init__(["", "", ""], "No problems. The flow is checked as you edit it.")
        self._canvas, self._on_supply = canvas, on_supply
        self._listed: list[Problem] = []
        self._unmet_needs: list[UnmetNeed] = []
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.setColumnWidth(2, 130)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._remove = self.addAction("Remove this wire", self._remove_wire)
        self.itemClicked.connect(self._go)
        self.itemActivated.connect(self._go)
        self.currentItemChanged.connect(lambda: self._remove.setEnabled(bool((p := self._current()) and p.wire)))
        canvas.document.changed.connect(self._follow_flow)
        self._follow_flow()

    def show_unmet_needs(self, unmet: list[UnmetNeed]) -> None:
        self._unmet_needs = unmet
        self._fill()

    def _follow_flow(self) -> None:
        if (problems := self._canvas.document.problems[:_MAX_LISTED]) != self._listed:
            self._listed = problems
            self._fill()

    def _fill(self) -> None:
        self.clear()
        document = self._canvas.document
        for problem in self._listed:
            place, message = problem.place, problem.message
            if document.drawn_as != "pins":
                place, message = problem_words(document.flow, document.registry, problem)
            item = QTreeWidgetItem(self, [place or "flow", message])
            item.setIcon(0, icon("alert-circle", getattr(theme.colours, problem.severity)))
            item.setToolTip(1, tooltip(message + ("\nRight-click to remove the wire." if problem.wire else "")))
        for missing in self._unmet_needs:
            is_plugin = missing.need.kind == "plugin"
            item = QTreeWidgetItem(self, ["This machine", str(missing) if is_plugin else missing.message])
            item.setIcon(0, icon("laptop", theme.colours.warning))
            item.setToolTip(1, tooltip(str(missing)))
            if not is_plugin:
                text = _SUPPLY.get(missing.need.kind, "Set it up…")
                self.setItemWidget(item, 2, button(text, lambda need=missing.need: self._on_supply(need), "link"))
        self.setColumnHidden(2, not self._unmet_needs)
        self.resizeColumnToContents(0)

    def _current(self) -> Problem | None:
        index = self.currentIndex().row()
        return self._listed[index] if 0 <= index < len(self._listed) else None

    def _go(self) -> None:
        if problem := self._current():
            document = self._canvas.document
            outer, _, name = document.path_of(problem.block or "").rpartition("/")
            document.go_to(outer)
            self._canvas.select([name], reveal=True)

    def _remove_wire(self) -> None:
        document = self._canvas.document
        if (problem := self._current()) and problem.wire:
            document.apply("Remove wire", edits.remove(document.flow, wires=[problem.wire]))
