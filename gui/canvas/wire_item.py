"""Shows one wire on the canvas. Event wires are solid; data wires are thin, dashed and blue."""

from functools import cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QGraphicsPathItem, QStyleOptionGraphicsItem, QWidget

from ...flows.blocks.pins import ERROR
from ...flows.diagram.geometry import Points
from ...flows.document.flow import View, Wire, WireKind
from ..theme import font, theme
from .block_appearance import DETAIL_ZOOM, TITLES_ZOOM

_LABEL_FONT = 11
_STUB = 14.0
# This pen is never drawn. Its width sets the wire's bounds, and how near a click must be.
_REACH = QPen(Qt.GlobalColor.transparent, 16, j=Qt.PenJoinStyle.RoundJoin)


def path_through(points: Points) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(x, y) for x, y in points]))
    return path


def wire_pen(kind: WireKind, colour: str, extra: float = 0) -> QPen:
    pen = QPen(QColor(colour), (2 if kind == "events" else 1.4) + extra, c=Qt.PenCapStyle.FlatCap)
    if kind == "data":
        pen.setDashPattern([4, 2])
    return pen


def wire_colour(kind: WireKind, view: View) -> str:
    colours = theme.colours
    return colours.data if kind == "data" else colours.event if view == "pins" else colours.wire


@cache
def _hairline(colour: str) -> QPen:
    return QPen(QColor(colour), 0)


class WireItem(QGraphicsPathItem):
    def __init__(self, kind: WireKind, wire: Wire, view: View) -> None:
        super().__init__()
        self.kind: WireKind = kind
        self.view: View = view
        self.wire = wire
        self.points: Points = ()
        self.lit = self.breakpoint = False
        # A block is held over the wire, and would be inserted into it if dropped.
        self.aimed_at = False
        self._labels: list[tuple[QRectF, str]] = []
        self._line = QPainterPath()
        self.setPen(_REACH)
        self.setZValue(self._depth)
        # Between cards a data wire shows only while its block is selected, so a click on it would hide it.
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable, kind == "events" or view == "pins")

    @property
    def key(self) -> tuple[WireKind, str]:
        return self.kind, str(self.wire)

    @property
    def is_labelled(self) -> bool:
        return not self.points

    def set_course(self, points: Points) -> None:
        self.points, self._labels, self._line = points, [], path_through(points)
        self.setPath(self._line)

    def set_labels(self, start: QPointF, end: QPointF, to: str, origin: str) -> None:
        """Draw the wire as a stub at each end, labelled with the name of the other end."""
        self.points, self._labels, self._line = (), [], QPainterPath()
        metrics = QFontMetricsF(font(_LABEL_FONT))
        for at, direction, text in ((start, 1, to), (end, -1, origin)):
            if text:
                tip, width = at + QPointF(direction * _STUB, 0), metrics.horizontalAdvance(text) + 12
                self._line.moveTo(at)
                self._line.lineTo(tip)
                self._labels.append((QRectF(tip.x() - (width if direction < 0 else 0), tip.y() - 8, width, 16), text))
        extent = QPainterPath(self._line)
        for rect, _ in self._labels:
            extent.addRect(rect.adjusted(5, 5, -5, -5))
        self.setPath(extent)

    def set_marks(self, **marks: bool) -> None:
        if any(getattr(self, name) != value for name, value in marks.items()):
            vars(self).update(marks)
            self.setZValue(self._depth)
            self.update()

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        self.draw(painter, painter.worldTransform().m11())

    def draw(self, painter: QPainter, zoom: float) -> None:
        colours = theme.colours
        marked = colours.accent if self.aimed_at or self.isSelected() else colours.active if self.lit else None
        is_error = self.view == "cards" and self.wire.output == ERROR
        colour = marked or (colours.faulty if is_error else wire_colour(self.kind, self.view))
        if zoom < DETAIL_ZOOM and not self.breakpoint:
            painter.strokePath(self._line, _hairline(colour))
            return
        pen = wire_pen(self.kind, colour, (1.2 if marked else 0) + (0.8 if zoom < TITLES_ZOOM else 0))
        painter.strokePath(self._line, pen)
        if self.view == "cards" and self.kind == "events" and self.points:
            tip = QPointF(*self.points[-1])
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(pen.color())
            painter.drawPolygon(QPolygonF([tip + QPointF(-10, -4.5), tip + QPointF(-1, 0), tip + QPointF(-10, 4.5)]))
        for rect, text in self._labels:
            painter.setFont(font(_LABEL_FONT))
            painter.setPen(QPen(pen.color(), 1))
            painter.setBrush(QColor(colours.canvas))
            painter.drawRoundedRect(rect, 7, 7)
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, text)
        if self.breakpoint:
            painter.setPen(QPen(QColor(colours.canvas), 2))
            painter.setBrush(QColor(colours.error))
            painter.drawEllipse(self._line.pointAtPercent(0.5), 7, 7)

    @property
    def _depth(self) -> float:
        """Return the wire's z value. Where wires meet, the one that fired lies on top."""
        return -0.5 if self.lit else -1 if self.kind == "events" else -2
