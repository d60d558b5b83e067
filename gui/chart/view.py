"""Shows a chart, turns mouse gestures into edits, and highlights the current state of the shown run."""

from collections import Counter
from itertools import pairwise

from PySide6.QtCore import QLineF, QPoint, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QGraphicsLineItem

from ...common.errors import UserError
from ...flows.blocks.protocols import ReportsStage
from ...nodes.structure import chart_edits
from ...nodes.structure.chart import Chart, state_faults, transition_faults
from ...nodes.structure.chart_edits import Part
from ..canvas.viewport import Viewport
from ..document import Document
from ..run_view import RunView
from ..theme import theme
from ..widgets.basics import paint_hint
from .editing import apply_chart, open_chart
from .items import StateItem, TransitionItem

_HINT = "Double-click to add a state. Drag from a state's edge to draw a transition."


class ChartView(Viewport):
    selection_changed = Signal()
    opened = Signal()  # The user has double-clicked a state or a transition.

    def __init__(self, document: Document, view: RunView) -> None:
        super().__init__()
        self._document, self._view = document, view
        self.states: dict[str, StateItem] = {}
        self.transitions: list[TransitionItem] = []
        self._chart: Chart | None = None
        self._fault = ""
        self._drag: tuple[StateItem, QGraphicsLineItem, QPoint] | None = None
        self._quiet = self._untouched = False
        self.setMouseTracking(True)
        self.setAcceptDrops(False)
        self.scene().selectionChanged.connect(lambda: self._quiet or self.selection_changed.emit())
        document.changed.connect(self._show_document)
        document.moved.connect(self._arrived)
        view.changed.connect(self._show_run)

    @property
    def selected(self) -> list[Part]:
        return [item.part for item in self.scene().selectedItems() if isinstance(item, StateItem | TransitionItem)]

    def select(self, parts: list[Part]) -> None:
        self._mark(parts)
        self.selection_changed.emit()

    def select_all(self) -> None:
        self.select([item.part for item in self.states.values()])

    def delete(self) -> None:
        if self._chart and (parts := self.selected):
            chart = chart_edits.remove(self._chart, parts)
            self.select([])
            apply_chart(self._document, "Delete", chart)

    def arrange(self) -> None:
        if self._chart:
            apply_chart(self._document, "Arrange", chart_edits.move(self._chart, chart_edits.tidy(self._chart)))
            self.zoom_to_fit()

    def zoom_to_fit(self) -> None:
        bounds = QRectF()
        for item in (*self.states.values(), *self.transitions):
            bounds |= item.sceneBoundingRect()
        self.fit(bounds.adjusted(-10, -10, 10, 24) if len(self.states) > 1 else bounds.adjusted(0, -60, 520, 60))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self._untouched:
            self.zoom_to_fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._fault:
            paint_hint(self.viewport(), self._fault)
            return
        painter = QPainter(self.viewport())
        painter.setPen(QColor(theme.colours.muted))
        painter.drawText(self.viewport().rect().adjusted(10, 0, 0, -6), Qt.AlignmentFlag.AlignBottom, _HINT)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at, self._untouched = event.position().toPoint(), False
        self._end_drag()
        if not self.starts_pan(event) and (state := self._state_at(at)) and state.on_rim(self.mapToScene(at)):
            line = self.scene().addLine(QLineF(), QPen(QColor(theme.colours.accent), 2, Qt.PenStyle.DashLine))
            self._drag = (state, line, at)
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if self._drag:
            self._drag[1].setLine(QLineF(self.mapToScene(self._drag[2]), self.mapToScene(at)))
            return
        super().mouseMoveEvent(event)
        on_rim = not event.buttons() and (state := self._state_at(at)) and state.on_rim(self.mapToScene(at))
        self.viewport().setCursor(Qt.CursorShape.CrossCursor if on_rim else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        drag, chart, at = self._drag, self._chart, event.position().toPoint()
        self._end_drag()
        if drag is None:
            super().mouseReleaseEvent(event)
            places = {name: (item.x(), item.y()) for name, item in self.states.items()}
            if chart and any(place != chart.layout[name] for name, place in places.items()):
                apply_chart(self._document, "Move", chart_edits.move(chart, places))
        elif chart and (at - drag[2]).manhattanLength() > 10:
            self._add_transition(chart, drag[0], at)
        else:
            self.select([drag[0].part])

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if self._chart and event.button() == Qt.MouseButton.LeftButton:
            if not self.itemAt(at):
                apply_chart(self._document, "Add state", self._with_state_at(self._chart, at))
                self.select([("states", len(self._chart.states) - 1)])
            self.opened.emit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._end_drag()
            self.select([])
        else:
            super().keyPressEvent(event)

    def _add_transition(self, chart: Chart, source: StateItem, at: QPoint) -> None:
        """Add a transition to the state at a point, or to a new state if there is none.

        A transition from the first state, or from a state to itself, waits for the chart's first event.
        """
        if (target := self._state_at(at)) is None:
            chart = self._with_state_at(chart, at)
        event = chart.events_in[0].name if chart.events_in and (not source.part[1] or source is target) else ""
        chart = chart_edits.add_transition(chart, source.name, (target or chart.states[-1]).name, event)
        apply_chart(self._document, "Add transition", chart)
        self.select([("transitions", len(chart.transitions) - 1) if target else ("states", len(chart.states) - 1)])

    def _with_state_at(self, chart: Chart, at: QPoint) -> Chart:
        return chart_edits.add_state(chart, (self.mapToScene(at).x() - 55, self.mapToScene(at).y() - 17))

    def _state_at(self, at: QPoint) -> StateItem | None:
        return next((item for item in self.items(at) if isinstance(item, StateItem)), None)

    def _end_drag(self) -> None:
        if self._drag:
            self.scene().removeItem(self._drag[1])
            self._drag = None

    def _mark(self, parts: list[Part]) -> None:
        self._quiet = True
        for item in (*self.states.values(), *self.transitions):
            item.setSelected(item.part in parts)
        self._quiet = False

    def _arrived(self) -> None:
        self.select([])
        self._untouched = True
        self.zoom_to_fit()

    def _show_document(self) -> None:
        try:
            chart, self._fault = (open_chart(self._document) if self._document.chart else None), ""
        except UserError as error:
            chart, self._fault = None, str(error)
        if chart != self._chart:
            selected, self._chart, self._quiet = self.selected, chart, True
            self._end_drag()
            for item in (*self.transitions, *self.states.values()):
                self.scene().removeItem(item)
            self.states, self.transitions = {}, []
            if chart:
                self._draw(chart)
            self._mark(selected)
            if len(self.selected) != len(selected):
                self.selection_changed.emit()
        self._show_run()
        self.viewport().update()

    def _draw(self, chart: Chart) -> None:
        for index, state in enumerate(chart.states):
            if state.name not in self.states:
                item = self.states[state.name] = StateItem(index, state, any(state_faults(chart, state)))
                item.setPos(*chart.layout[state.name])
                self.scene().addItem(item)
        competitors, tried, lanes = Counter(t.source for t in chart.transitions), Counter(), Counter()
        for index, transition in enumerate(chart.transitions):
            ends = (transition.source, transition.target)
            tried[transition.source] += 1
            if set(ends) <= self.states.keys():
                text = (f"{tried[ends[0]]}: " if competitors[ends[0]] > 1 else "") + transition.condition
                faulty = any(transition_faults(chart, transition))
                self.transitions.append(
                    TransitionItem(index, self.states[ends[0]], self.states[ends[1]], text, lanes[ends], faulty)
                )
                self.scene().addItem(self.transitions[-1])
                lanes[ends] += 1

    def _show_run(self) -> None:
        view, name, trail = self._view, self._document.chart, []
        step = view.last_step_of(name) if name and self._chart else None
        before = view.turn_before(step) if step else None
        block = self._document.registry.build(self._document.flow, name).block if name and step else None
        if step and isinstance(block, ReportsStage) and self._chart:
            running = view.is_running(step)
            left_in = before and block.stage_of(before.start.event, before.outcome, running=False)
            trail = [left_in or self._chart.states[0].name]
            passed = [] if running else (step.outcome.state or {}).get("visited", [])
            trail += [*passed, block.stage_of(step.start.event, step.outcome, running=running) or trail[0]]
        taken = {ends for ends in pairwise(trail) if ends[0] != ends[1]}
        for state, item in self.states.items():
            item.light(trail[-1:] == [state], state in trail)
        for arrow in self.transitions:
            arrow.light((arrow.source.name, arrow.target.name) in taken)
