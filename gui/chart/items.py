"""Draws a chart's states and transitions."""

from math import hypot
from typing import Any

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPainterPathStroker, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from ...common.text import one_line
from ...flows.blocks.composite import FAMILY
from ...nodes.structure.chart import Action, State
from ...nodes.structure.chart_edits import Part
from ..theme import family_colour, font, icon, theme

_TITLE, _ROW, _RIM, _MAX_ROWS = 28.0, 19.0, 9.0, 8
_FLAGS = QGraphicsItem.GraphicsItemFlag


def _rows(action: Action) -> list[tuple[str, str]]:
    lines = [line for line in action.code.splitlines() if line.strip()]
    rows = (
        [("language-python", lines[0].lstrip("# ") + (" …" if len(lines) > 1 + lines[0].startswith("#") else ""))]
        if lines
        else []
    )
    rows += [("creation", f"{action.into or '?'} ← {one_line(action.prompt, 40)}")] if action.prompt else []
    return [*rows, ("flash", action.fire)] if action.fire else rows


class StateItem(QGraphicsItem):
    def __init__(self, index: int, state: State, faulty: bool) -> None:
        super().__init__()
        self.part: Part = ("states", index)
        self.name, self._faulty = state.name, faulty
        self.current = self.visited = False
        self.arrows: list[TransitionItem] = []
        self._rows = [row for action in state.actions for row in _rows(action)][:_MAX_ROWS]
        widths = [QFontMetricsF(font(12)).horizontalAdvance(text) + 40 for _, text in self._rows]
        width = min(max([110, QFontMetricsF(font(14, bold=True)).horizontalAdvance(self.name) + 36, *widths]), 190)
        self.rect = QRectF(0, 0, width, _TITLE + (_ROW * len(self._rows) + 8 if self._rows else 6))
        self.setFlags(_FLAGS.ItemIsSelectable | _FLAGS.ItemIsMovable | _FLAGS.ItemSendsGeometryChanges)

    @property
    def scene_rect(self) -> QRectF:
        return self.rect.translated(self.pos())

    def on_rim(self, scene_point: QPointF) -> bool:
        """Return whether a point is on the rim, where a drag draws a transition instead of moving the state."""
        return not self.scene_rect.adjusted(4, 4, -4, -4).contains(scene_point)

    def light(self, current: bool, visited: bool) -> None:
        if (current, visited) != (self.current, self.visited):
            self.current, self.visited = current, visited
            self.update()

    def boundingRect(self) -> QRectF:
        return self.rect.adjusted(-36, -14, 14, 14)

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addRect(self.rect.adjusted(-_RIM, -_RIM, _RIM, _RIM))
        return path

    def itemChange(self, change: QGraphicsItem.GraphicsItemChange, value: Any) -> Any:
        if change == QGraphicsItem.GraphicsItemChange.ItemPositionHasChanged:
            for arrow in self.arrows:
                arrow.route()
        return value

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        colours, outline = theme.colours, QPainterPath()
        outline.addRoundedRect(self.rect, 12, 12)
        for width, alpha in ((20, 30), (12, 60), (6, 230)) if self.current else ():
            halo = QColor(colours.active)
            halo.setAlpha(alpha)
            painter.strokePath(outline, QPen(halo, width))
        painter.fillPath(outline, QColor(colours.block))
        head = QRectF(0, 0, self.rect.width(), _TITLE if self._rows else self.rect.height())
        painter.save()
        painter.setClipRect(head)
        painter.fillPath(outline, QColor(family_colour(FAMILY)))
        painter.restore()
        edge = colours.accent if self.isSelected() else colours.active if self.visited else colours.border
        painter.strokePath(outline, QPen(QColor(edge), 2.4 if self.isSelected() else 1.4))
        painter.setFont(font(14, bold=True))
        painter.setPen(QColor("#ffffff"))
        painter.drawText(head, Qt.AlignmentFlag.AlignCenter, _fitted(painter, self.name, head.width() - 16))
        painter.setFont(font(12))
        for index, (picture, text) in enumerate(self._rows):
            top, colour = _TITLE + 4 + index * _ROW, colours.event if picture == "flash" else colours.text
            icon(picture, colour).paint(painter, 8, int(top) + 2, 15, 15)
            painter.setPen(QColor(colour))
            room = QRectF(28, top, self.rect.width() - 34, _ROW)
            painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, _fitted(painter, text, room.width()))
        if not self.part[1]:  # The chart starts in its first state.
            painter.setPen(QPen(QColor(colours.muted), 2))
            painter.setBrush(QColor(colours.muted))
            painter.drawEllipse(QPointF(-28, 16), 4, 4)
            painter.drawLine(QPointF(-28, 16), QPointF(-4, 16))
            painter.drawPolygon(_head(QPointF(-2, 16), QPointF(-28, 16)))
        if self._faulty:
            icon("alert-circle", colours.error).paint(painter, int(self.rect.width()) - 11, -10, 20, 20)


class TransitionItem(QGraphicsItem):
    def __init__(self, index: int, source: StateItem, target: StateItem, text: str, lane: int, faulty: bool) -> None:
        """Each transition between the same two states takes a different `lane`."""
        super().__init__()
        self.part: Part = ("transitions", index)
        self.source, self.target, self.text = source, target, one_line(text, 44)
        self._lane, self._faulty, self.lit = lane, faulty, False
        self._path, self.label = QPainterPath(), QRectF()
        self.setFlag(_FLAGS.ItemIsSelectable)
        self.setZValue(-1)
        source.arrows.append(self)
        target.arrows.append(self)
        self.route()

    def route(self) -> None:
        self.prepareGeometryChange()
        start, end = self.source.scene_rect, self.target.scene_rect
        if self.source is self.target:
            top, rise = QPointF(start.center().x(), start.top()), 62 + 34 * self._lane
            self._path = QPainterPath(top + QPointF(-22, 0))
            self._path.cubicTo(top + QPointF(-60, -rise), top + QPointF(60, -rise), top + QPointF(22, 0))
        else:
            along = end.center() - start.center()
            length = hypot(along.x(), along.y()) or 1
            # The arrow bows to its left, so that the way back takes the other side. A long one bows more, past states.
            bow = QPointF(along.y(), -along.x()) / length * (max(52, (length - 330) * 0.6) + 56 * self._lane)
            bend = (start.center() + end.center()) / 2 + bow
            self._path = QPainterPath(_edge(start, bend))
            self._path.quadTo(bend, _edge(end, bend))
        self.label = QRectF(0, 0, QFontMetricsF(font(12)).horizontalAdvance(self.text) + 14, 20)
        self.label.moveCenter(self._path.pointAtPercent(0.5))

    def light(self, lit: bool) -> None:
        if lit != self.lit:
            self.lit = lit
            self.update()

    def boundingRect(self) -> QRectF:
        return (self._path.boundingRect() | self.label).adjusted(-10, -10, 10, 10)

    def shape(self) -> QPainterPath:
        path = QPainterPathStroker(QPen(Qt.GlobalColor.black, 12)).createStroke(self._path)
        path.setFillRule(Qt.FillRule.WindingFill)
        box = QPainterPath()
        box.addRect(self.label)
        return path.united(box)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        colours = theme.colours
        plain = colours.error if self._faulty else colours.active if self.lit else colours.muted
        colour = QColor(colours.accent if self.isSelected() else plain)
        painter.strokePath(self._path, QPen(colour, 2.6 if self.lit or self.isSelected() else 1.6))
        painter.setPen(QPen(colour, 1))
        painter.setBrush(colour)
        painter.drawPolygon(_head(self._path.pointAtPercent(1), self._path.pointAtPercent(0.95)))
        painter.setBrush(QColor(colours.canvas))
        painter.drawRoundedRect(self.label, 8, 8)
        painter.setFont(font(12))
        painter.setPen(QColor(colours.text))
        painter.drawText(self.label, Qt.AlignmentFlag.AlignCenter, self.text)


def _edge(rect: QRectF, towards: QPointF) -> QPointF:
    way = towards - rect.center()
    reach = max(abs(way.x()) / (rect.width() / 2 + 2), abs(way.y()) / (rect.height() / 2 + 2), 1)
    return rect.center() + way / reach


def _head(tip: QPointF, tail: QPointF) -> QPolygonF:
    back = QLineF(tip, tail).angle()
    return QPolygonF([tip, *(tip + QLineF.fromPolar(11, back + turn).p2() for turn in (-22, 22))])


def _fitted(painter: QPainter, text: str, width: float) -> str:
    return painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(width))
