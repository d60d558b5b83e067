"""The flow's problems, kept up to date as it is edited. A click goes to the block."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTreeWidgetItem

from ...flows.document.check import Problem
from ...flows.document.editing import edits
from ...flows.document.titles import input_words, title_of
from ..canvas.canvas import Canvas
from ..theme import icon, theme
from ..widgets.basics import Table, tooltip

_MAX_LISTED = 300


class Problems(Table):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__(["", ""], "No problems. The flow is checked as you edit it.")
        self._canvas = canvas
        self._listed: list[Problem] = []
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        self._remove = self.addAction("Remove this wire", self._remove_wire)
        self.itemClicked.connect(self._go)
        self.itemActivated.connect(self._go)
        self.currentItemChanged.connect(lambda: self._remove.setEnabled(bool((p := self._current()) and p.wire)))
        canvas.document.changed.connect(self._fill)
        self._fill()

    def _fill(self) -> None:
        problems = self._canvas.document.shown.problems[:_MAX_LISTED]
        if problems == self._listed:
            return
        self.clear()
        self._listed = problems
        for problem in problems:
            item = QTreeWidgetItem(self, [self._place_of(problem), problem.message])
            item.setIcon(0, icon("alert-circle", getattr(theme.colours, problem.severity)))
            item.setToolTip(1, tooltip(problem.message + ("\nRight-click to remove the wire." if problem.wire else "")))
        self.resizeColumnToContents(0)

    def _place_of(self, problem: Problem) -> str:
        """In the words that are on the canvas."""
        document, block = self._canvas.document, problem.block
        if block is None or block not in document.flow.blocks or document.drawn_as == "pins":
            return problem.place or "flow"
        title = title_of(document.flow, document.registry, block)
        return f"{title}: {input_words(problem.pin)}" if problem.pin else title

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
