"""Shows the run's steps in one row, the slower ones wider. An item of a list is one bar until it is opened."""

from collections.abc import Sequence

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
from ...flows.document.paths import is_leaving
from ...flows.engine.record import StepRecord
from ..run_view import RunView
from ..theme import font, theme
from ..widgets.basics import label, paint_hint, tooltip
from .lanes import caption, colour_of, stepped_by_key

STRIP_HEIGHT, _MARGIN, _GAP, _PADDING, _TEXT_SIZE = 32, 8, 4, 16, 12
_MOST_BARS = 200


class Strip(QWidget):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        # This is the index, among the listed steps, of the first one that is drawn.
        self._first = 0
        # The window shows this in the dock's title bar.
        self.header = label(role="hint", wrap=False)
        self.header.setMinimumWidth(1)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName("Steps")
        view.changed.connect(self._refresh)
        self._refresh()

    def bars(self) -> dict[int, QRectF]:
        """Return the rectangles of the bars that fit, by step number."""
        view, record = self._view, self._view.record
        if not (record and record.steps and view.items and view.item and view.step):
            return {}
        order = view.items.in_order(view.item) if view.items.whole.inner else range(1, len(record.steps) + 1)
        here = self._place_in(order)
        widths = self._fitting(order)
        if len(widths) < len(order):
            self._first = min(self._first, len(order) - 1)
            widths = self._fitting(order[self._first : self._first + _MOST_BARS])
        else:
            self._first = 0
        if order[here] not in widths and here > self._first:
            widths = dict(reversed(self._fitting(order[max(0, here - _MOST_BARS) : here + 1][::-1]).items()))
            self._first = here + 1 - len(widths)
        elif order[here] not in widths:
            widths, self._first = self._fitting(order[here : here + _MOST_BARS]), here
        seconds = {number: record.step(number).seconds or 0.0 for number in widths}
        spare = (self.width() - 2 * _MARGIN - sum(widths.values())) / max(sum(seconds.values()), 1)
        bars, left = {}, float(_MARGIN)
        for number in widths:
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
            item = view.items.item_of(number) if view.items else None
            is_an_item = item is not None and bool(item.path) and item.steps[0] == number
            is_here = step is view.step and (view.cursor is not None or view.followed is not None)
            fill = colour_of(view.record.step(item.steps[-1]) if item and is_an_item else step)
            fill.setAlpha(20 if is_ahead else 130 if is_here else 60)
            painter.setBrush(fill)
            painter.setPen(QPen(QColor(colours.text), 1.2) if is_here else Qt.PenStyle.NoPen)
            radius = 12 if is_an_item else 4
            painter.drawRoundedRect(bar, radius, radius)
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
            (self._view.step_back if turned > 0 else self._view.step_forward)()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._view.record and (number := self._number_at(event.pos())):
            step = self._view.record.step(number)
            about = f"{self._view.title_of(step)}\nStep {caption(step)}"
            QToolTip.showText(event.globalPos(), tooltip(about), self)
            return True
        return super().event(event)

    def _place_in(self, order: Sequence[int]) -> int:
        """Return the index in `order` of the shown step, or of the closed item that it lies in."""
        view = self._view
        assert view.items is not None and view.step is not None
        if view.cursor is None and view.followed is None and not (view.item and view.item.path):
            return len(order) - 1
        numbers = [view.step.number, *(item.steps[0] for item in reversed(view.items.item_of(view.step.number).chain))]
        return next(order.index(number) for number in numbers if number in order)

    def _number_at(self, point: QPoint) -> int | None:
        return next((number for number, bar in self.bars().items() if bar.left() <= point.x() <= bar.right()), None)

    def _fitting(self, numbers: Sequence[int]) -> dict[int, float]:
        assert self._view.record is not None
        metrics, room, widths = QFontMetricsF(font(_TEXT_SIZE)), self.width() - 2 * _MARGIN, {}
        for number in numbers:
            width = metrics.horizontalAdvance(self._words(self._view.record.step(number))) + _PADDING
            if (room := room - width) < 0 and widths:
                break
            widths[number] = width
        return widths

    def _words(self, step: StepRecord) -> str:
        has_left = step.block.endswith("]") and is_leaving(step.start.event)
        title = "Output" if has_left else self._view.short_title_of(step)
        # Items often differ only at their ends, as addresses and file names do.
        title = f"{title[:9]}…{title[-10:]}" if step.block.endswith("]") and len(title) > 20 else one_line(title, 22)
        is_live = step.end and step.end.source == "live" and self._view.record is not self._view.shipped
        is_timed = is_live and step.seconds and step.seconds >= 0.1
        if is_live and step.calls and all(call.start.reused for call in step.calls):
            return f"{title}  reused"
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
