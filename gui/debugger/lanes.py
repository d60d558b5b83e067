"""Draws the run as a chart with a lane for each block. Only what is in view is drawn, so a long run stays fast."""

from bisect import bisect_right

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
    QShowEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from ...common.text import counted
from ...flows.engine.record import StepRecord
from ..run_view import RunView
from ..theme import font, theme
from ..widgets.basics import paint_hint, tooltip

_NAMES, _LANE = 200, 24
# Every start and commit takes this much room on top of its time, so that a step of microseconds can be seen.
_TICK = 20
_MIN_TIME_WIDTH = 160


class Lanes(QAbstractScrollArea):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self._pixels_a_second = 0.0
        self._end = 0.0
        self._position = 0
        self._sorted: tuple[object, dict[str, list[int]]] = (None, {})
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.horizontalScrollBar().setSingleStep(40)
        self.verticalScrollBar().setSingleStep(_LANE)
        view.changed.connect(self._measure)

    @property
    def lanes(self) -> dict[str, list[int]]:
        """Return the step numbers by lane, ordered so that the lanes of one item stand together."""
        lanes, items = self._view.lanes, self._view.items

        def place(path: str) -> list[int]:
            first = lanes[path][0]
            around = items.item_of(first).chain[1:] if items else []
            return [*(number for item in around for number in (item.owner, item.steps[0])), first]

        if self._sorted[0] is not lanes or len(self._sorted[1]) != len(lanes):
            self._sorted = (lanes, {path: lanes[path] for path in sorted(lanes, key=place)})
        return self._sorted[1]

    def bar(self, step: StepRecord, lane: int) -> QRectF:
        left = self._x(step.start.tick, step.start.time)
        right = self._end if step.end is None else self._x(max(step.end.tick, step.start.tick + 1), step.end.time)
        rect = QRectF(left, lane * _LANE + 3, max(right - left, _TICK), _LANE - 6)
        return rect.translated(_NAMES - self.horizontalScrollBar().value(), -self.verticalScrollBar().value())

    def step_at(self, point: QPoint, *, by_lane: bool = True) -> StepRecord | None:
        record, lanes = self._view.record, list(self.lanes.values())
        if not record or not record.steps:
            return None
        x = point.x() - _NAMES + self.horizontalScrollBar().value()
        lane = (point.y() + self.verticalScrollBar().value()) // _LANE
        if by_lane and 0 <= lane < len(lanes):
            step = record.step(lanes[lane][max(0, bisect_right(lanes[lane], x, key=self._left_of) - 1)])
            if point.x() < _NAMES or self.bar(step, lane).adjusted(-3, -3, 3, 3).contains(point):
                return step
        return record.steps[max(0, bisect_right(range(1, len(record.steps) + 1), x, key=self._left_of) - 1)]

    def paintEvent(self, event: QPaintEvent) -> None:
        record, colours = self._view.record, theme.colours
        if not record or not record.steps:
            paint_hint(
                self.viewport(), "A run's steps appear here, with a lane for each block. Click one to go back to it."
            )
            return
        painter, width, top = QPainter(self.viewport()), self.viewport().width(), self.verticalScrollBar().value()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font(12))
        lanes = list(self.lanes.items())
        for lane in range(top // _LANE, min(len(lanes), (top + self.viewport().height()) // _LANE + 1)):
            numbers = lanes[lane][1]
            strip = QRectF(0, lane * _LANE - top, width, _LANE)
            ground = QColor(colours.field if lane % 2 else colours.panel)
            painter.fillRect(strip, ground)
            first = max(0, bisect_right(numbers, self.horizontalScrollBar().value(), key=self._left_of) - 1)
            for index in range(first, len(numbers)):
                step = record.step(numbers[index])
                if (bar := self.bar(step, lane)).left() > width:
                    break
                self._paint_step(painter, step, bar)
            strip.setWidth(_NAMES)
            painter.fillRect(strip, ground)
            painter.setPen(QColor(colours.text))
            title = self._view.title_of(record.step(numbers[0]))
            name = painter.fontMetrics().elidedText(title, Qt.TextElideMode.ElideMiddle, _NAMES - 14)
            painter.drawText(strip.adjusted(8, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, name)
        if (
            self._view.cursor
            and (x := self._left_of(self._view.cursor) + _NAMES - self.horizontalScrollBar().value()) > _NAMES
        ):
            painter.setPen(QPen(QColor(colours.active), 1))
            painter.drawLine(int(x) - 1, 0, int(x) - 1, self.viewport().height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if step := self.step_at(event.position().toPoint()):
            self._view.go_to(step.number)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        step = self.step_at(event.position().toPoint()) if event.buttons() else None
        if step and step.number != self._view.cursor:
            self._view.go_to(step.number)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not stepped_by_key(self._view, event):
            super().keyPressEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._measure()

    def viewportEvent(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ToolTip
            and isinstance(event, QHelpEvent)
            and (step := self.step_at(event.pos()))
        ):
            about = f"{self._view.title_of(step)}\nStep {caption(step)}"
            QToolTip.showText(event.globalPos(), tooltip(about), self)
            return True
        return super().viewportEvent(event)

    def _paint_step(self, painter: QPainter, step: StepRecord, bar: QRectF) -> None:
        colours, edge = theme.colours, colour_of(step)
        fill, ahead = QColor(edge), step.number > self._view.position
        fill.setAlpha(25 if ahead else 110)
        painter.setBrush(fill)
        painter.setPen(QPen(QColor(colours.text), 2) if step.number == self._view.cursor else QPen(edge, 1))
        painter.drawRoundedRect(bar, 4, 4)
        painter.setPen(QColor(colours.muted if ahead else colours.text))
        fitting = (
            t for t in (caption(step), str(step.number)) if painter.fontMetrics().horizontalAdvance(t) < bar.width() - 2
        )
        painter.drawText(bar, Qt.AlignmentFlag.AlignCenter, next(fitting, ""))

    def _x(self, tick: int, time: float) -> float:
        return 6 + (tick - 1) * _TICK + time * self._pixels_a_second

    def _left_of(self, number: int) -> float:
        assert self._view.record is not None
        start = self._view.record.step(number).start
        return self._x(start.tick, start.time)

    def showEvent(self, event: QShowEvent) -> None:
        self._measure()

    def _measure(self) -> None:
        if not self.isVisible():
            return
        view, size = self._view, self.viewport().size()
        record, across, down = view.record, self.horizontalScrollBar(), self.verticalScrollBar()
        self._end = 0
        if record and record.steps:
            latest = [record.step(numbers[-1]) for numbers in view.lanes.values()]
            ticks = max((step.end or step.start).tick for step in latest) + 1
            seconds = max((step.end or step.start).time for step in latest)
            room = size.width() - _NAMES - (90 if record.end is None else 0) - 12
            self._pixels_a_second = max(room - ticks * _TICK, _MIN_TIME_WIDTH) / max(seconds, 0.5)
            self._end = self._x(ticks, seconds) + (80 if record.end is None else 0)
        across.setRange(0, max(0, int(self._end) + _NAMES - size.width()))
        across.setPageStep(size.width())
        down.setRange(0, max(0, len(view.lanes) * _LANE - size.height()))
        down.setPageStep(size.height())
        if view.position != self._position and (step := view.step):
            bar = self.bar(step, list(self.lanes).index(view.name_now(step.block)))
            if bar.right() < _NAMES + 10 or bar.left() > size.width() - _TICK:
                across.setValue(across.value() + int(bar.left()) - size.width() // 2)
            down.setValue(down.value() + int(min(0, bar.top() - 3) + max(0, bar.bottom() + 3 - size.height())))
        self._position = view.position
        self.viewport().update()


def stepped_by_key(view: RunView, event: QKeyEvent) -> bool:
    moves = {Qt.Key.Key_Left: view.step_back, Qt.Key.Key_Right: view.step_forward}
    moves |= {Qt.Key.Key_Home: lambda: view.go_to(1), Qt.Key.Key_End: lambda: view.go_to(None)}
    if move := moves.get(Qt.Key(event.key())):
        move()
    return move is not None


def colour_of(step: StepRecord) -> QColor:
    colours, source = theme.colours, step.end.source if step.end else "live"
    by_status = {"failed": colours.error, "running": colours.active, "stopped": colours.muted}
    by_source = {"kept": colours.muted, "pinned": colours.pinned, "live": colours.accent}
    return QColor(by_status.get(step.status) or by_source[source])


def caption(step: StepRecord) -> str:
    parts = [str(step.number)]
    if step.end and step.end.source != "live":
        parts.append(step.end.source)
    else:
        parts += [f"{step.seconds:.2f} s"] if step.seconds and step.seconds >= 0.005 else []
        parts += [counted(step.tokens, "token")] if step.tokens else []
        parts += ["reused"] if any(call.start.reused for call in step.calls) else []
    return " · ".join(parts)
