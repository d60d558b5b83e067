"""The run's steps in one row, each as wide as it was slow. Of a long run it shows those around the current one."""

from PySide6.QtCore import QEvent, QPoint, QRectF, Qt
from PySide6.QtGui import (
    QColor,
    QFontMetricsF,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QToolTip, QWidget

from ...common.text import counted, one_line
from ...flows.engine.record import StepRecord
from ..run_view import RunView
from ..theme import font, theme
from ..widgets.basics import label, paint_hint, tooltip
from .lanes import caption, colour_of, stepped_by_key

STRIP_HEIGHT, _MARGIN, _GAP, _PADDING, _TEXT_SIZE = 32, 8, 4, 16, 12


class Strip(QWidget):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self._first = 1
        # The window shows this in the dock's title bar.
        self.header = label(role="hint", wrap=False)
        self.header.setMinimumWidth(1)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName("Steps")
        view.changed.connect(self._refresh)
        self._refresh()

    def bars(self) -> dict[int, QRectF]:
        """By step number."""
        record, position = self._view.record, self._view.position
        if not record or not record.steps:
            return {}
        count = len(record.steps)
        widths = self._fitting(range(1, count + 1))
        if len(widths) < count:
            widths = self._fitting(range(min(self._first, count), count + 1))
        if position not in widths:
            widths = self._fitting(range(position, 0, -1) if position > self._first else range(position, count + 1))
        self._first = min(widths)
        seconds = {number: record.step(number).seconds or 0.0 for number in widths}
        spare = (self.width() - 2 * _MARGIN - sum(widths.values())) / max(sum(seconds.values()), 1)
        bars, left = {}, float(_MARGIN)
        for number in sorted(widths):
            width = widths[number] + spare * seconds[number]
            bars[number] = QRectF(left, 1, width - _GAP, STRIP_HEIGHT - 6)
            left += width
        return bars

    def paintEvent(self, event: QPaintEvent) -> None:
        view, colours, bars = self._view, theme.colours, self.bars()
        if not view.record or not bars:
            paint_hint(self, "A run's steps appear here. Click one to go back to it.")
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font(_TEXT_SIZE))
        for number, bar in bars.items():
            step, is_ahead = view.record.step(number), number > view.position
            fill = colour_of(step)
            fill.setAlpha(20 if is_ahead else 130 if number == view.cursor else 60)
            painter.setBrush(fill)
            painter.setPen(QPen(QColor(colours.text), 1.2) if number == view.cursor else Qt.PenStyle.NoPen)
            painter.drawRoundedRect(bar, 4, 4)
            painter.setPen(QColor(colours.muted if is_ahead else colours.text))
            painter.drawText(bar.adjusted(_PADDING / 2 - 2, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, self._words(step))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if number := self._number_at(event.position().toPoint()):
            self._view.go_to(number)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not stepped_by_key(self._view, event):
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if turned := event.angleDelta().y() or event.angleDelta().x():
            self._view.go_to(self._view.position + (-1 if turned > 0 else 1))

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._view.record and (number := self._number_at(event.pos())):
            step = self._view.record.step(number)
            about = f"{self._view.name_now(step.block)}.{step.start.event}\nStep {caption(step)}"
            QToolTip.showText(event.globalPos(), tooltip(about), self)
            return True
        return super().event(event)

    def _number_at(self, point: QPoint) -> int | None:
        return next((number for number, bar in self.bars().items() if bar.left() <= point.x() <= bar.right()), None)

    def _fitting(self, numbers: range) -> dict[int, float]:
        assert self._view.record is not None
        metrics, room, widths = QFontMetricsF(font(_TEXT_SIZE)), self.width() - 2 * _MARGIN, {}
        for number in numbers:
            width = metrics.horizontalAdvance(self._words(self._view.record.step(number))) + _PADDING
            if (room := room - width) < 0 and widths:
                break
            widths[number] = width
        return widths

    def _words(self, step: StepRecord) -> str:
        title = one_line(self._view.title_of(step).rpartition("/")[2], 22)
        is_live = step.end and step.end.source == "live" and self._view.record is not self._view.shipped
        is_timed = is_live and step.seconds and step.seconds >= 0.1
        return f"{title}  {step.seconds:.1f} s" if is_timed else title

    def _refresh(self) -> None:
        record, view = self._view.record, self._view
        parts = ["Steps"]
        if record:
            count, request = len(record.steps), record.start.request
            parts = [one_line(request.message or request.fire or record.start.flow.run_name, 36)]
            parts.append(f"step {view.position:,} of {count:,}" if view.cursor else counted(count, "step"))
            if record is view.shipped:
                parts = ["Recorded run", *parts, "click a step to go back to it"]
            else:
                parts.append("paused" if record.paused else record.status)
                parts += [f"{record.end.time:.1f} s"] if record.end else []
        self.header.setText(" · ".join(parts))
        self.update()
