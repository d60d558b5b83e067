"""One wire on the canvas. Event wires are solid and orange; data wires are thin, dashed and blue."""

from functools import cache
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from ...flows.document import Wire, WireKind
from ..theme import font, theme
from .block_item import DETAIL_ZOOM, BlockItem

_LABEL_FONT = 11
_STUB = 14.0


def curve(start: QPointF, end: QPointF) -> QPainterPath:
    bend = QPointF(min(max(abs(end.x() - start.x()) / 2, 24), 140), 0)
    path = QPainterPath(start)
    path.cubicTo(start + bend, end - bend, end)
    return path


def wire_pen(kind: WireKind, colour: str | None = None, extra: float = 0) -> QPen:
    if kind == "events":
        return QPen(QColor(colour or theme.colours.event), 2.2 + extra)
    pen = QPen(QColor(colour or theme.colours.data), 1.4 + extra, c=Qt.PenCapStyle.FlatCap)
    pen.setDashPattern([4, 2])
    return pen


@cache
def _hairline(colour: str) -> QPen:
    return QPen(QColor(colour), 0)


class WireItem(QGraphicsItem):
    def __init__(self, kind: WireKind, wire: Wire, source: BlockItem, target: BlockItem) -> None:
        super().__init__()
        self.kind: WireKind = kind
        self.wire, self.source, self.target = wire, source, target
        self.lit = self.breakpoint = False
        # The texts at its two ends, if it is drawn as labels.
        self.labelled: tuple[str, str] | None = None
        self.path = QPainterPath()
        self._labels: list[tuple[QRectF, str]] = []
        self._bounds = QRectF()
        self._shape: QPainterPath | None = None
        self.setZValue(-1 if kind == "events" else -2)
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable)
        source.wires.add(self)
        target.wires.add(self)
        self.route()

    @property
    def key(self) -> tuple[WireKind, str]:
        return self.kind, str(self.wire)

    def detach(self) -> None:
        self.source.wires.discard(self)
        self.target.wires.discard(self)

    def set_marks(self, labelled: tuple[str, str] | None, has_breakpoint: bool) -> None:
        if (labelled, has_breakpoint) != (self.labelled, self.breakpoint):
            self.labelled, self.breakpoint = labelled, has_breakpoint
            self.route()

    def set_lit(self, lit: bool) -> None:
        if lit != self.lit:
            self.lit = lit
            self.update()

    def route(self) -> None:
        self.prepareGeometryChange()
        start = self.source.pin_position((self.kind, "out", self.wire.output))
        end = self.target.pin_position((self.kind, "in", self.wire.input))
        self._labels, self._shape = [], None
        if self.labelled:
            self.path = self._stubs(start, end, *self.labelled)
        elif end.x() - start.x() >= 16:
            self.path = curve(start, end)
        else:
            self.path = self._way_round(start, end)
        self._bounds = self.path.controlPointRect().adjusted(-9, -9, 9, 9)
        for rect, _ in self._labels:
            self._bounds |= rect.adjusted(-2, -2, 2, 2)

    def boundingRect(self) -> QRectF:
        return self._bounds

    def shape(self) -> QPainterPath:
        if self._shape is None:
            self._shape = QPainterPathStroker(QPen(Qt.GlobalColor.black, 10)).createStroke(self.path)
            for rect, _ in self._labels:
                self._shape.addRect(rect)
        return self._shape

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        colours = theme.colours
        colour = colours.accent if self.isSelected() else colours.active if self.lit else None
        if painter.worldTransform().m11() < DETAIL_ZOOM and not self.breakpoint:
            painter.strokePath(
                self.path, _hairline(colour or (colours.event if self.kind == "events" else colours.data))
            )
            return
        pen = wire_pen(self.kind, colour, 1.2 if colour else 0)
        painter.strokePath(self.path, pen)
        for rect, text in self._labels:
            painter.setFont(font(_LABEL_FONT))
            painter.setPen(QPen(pen.color(), 1))
            painter.setBrush(QColor(colours.canvas))
            painter.drawRoundedRect(rect, 7, 7)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
        if self.breakpoint:
            painter.setPen(QPen(QColor(colours.canvas), 2))
            painter.setBrush(QColor(colours.error))
            painter.drawEllipse(self.path.pointAtPercent(0.5), 7, 7)

    def _stubs(self, start: QPointF, end: QPointF, to: str, origin: str) -> QPainterPath:
        path, metrics = QPainterPath(), QFontMetricsF(font(_LABEL_FONT))
        for at, direction, text in ((start, 1, to), (end, -1, origin)):
            if not text:
                continue
            tip, width = at + QPointF(direction * _STUB, 0), metrics.horizontalAdvance(text) + 12
            path.moveTo(at)
            path.lineTo(tip)
            self._labels.append((QRectF(tip.x() - width * (direction < 0), tip.y() - 8, width, 16), text))
        return path

    def _way_round(self, start: QPointF, end: QPointF) -> QPainterPath:
        """A wire that runs backwards goes between its two blocks if there is room, and else below them both."""
        upper, lower = sorted((self.source.scene_rect, self.target.scene_rect), key=lambda rect: rect.top())
        # Each pin gets a track of its own, so that wires do not lie on one another.
        track = (start.y() - self.source.y()) / 8
        gap = lower.top() - upper.bottom()
        y = upper.bottom() + gap / 2 + track / 2 - 5 if gap > 40 else max(upper.bottom(), lower.bottom()) + 18 + track
        right, left = start.x() + 14 + track, end.x() - 14 - track
        corners = [start, QPointF(right, start.y()), QPointF(right, y), QPointF(left, y), QPointF(left, end.y()), end]
        path = QPainterPath(start)
        for (before, corner), after in zip(pairwise(corners), corners[2:], strict=False):
            path.lineTo(_towards(corner, before))
            path.quadTo(corner, _towards(corner, after))
        path.lineTo(end)
        return path


def _towards(corner: QPointF, other: QPointF) -> QPointF:
    length = (other - corner).manhattanLength()
    return corner + (other - corner) * min(0.5, 9 / length) if length else corner
