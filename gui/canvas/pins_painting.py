"""Draws a block as IEC 61499 does: a title, the head with events, a neck, and the body with data."""

from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF

from ...flows.diagram.figures import PINS_FOOT, PINS_NECK, PINS_ROW, PINS_TEXT_SIZE, PINS_TITLE, PINS_TITLE_SIZE
from ..theme import family_colour, font, icon, theme
from .block_appearance import PaintedBlock
from .painting import CENTRE, LEFT, RIGHT, paint_edge, paint_ground, paint_large_title, paint_text, result_of

_NOTCH, _CORNER = 12.0, 6.0
_LABELS_ZOOM = 0.4


def paint_with_pins(painter: QPainter, item: PaintedBlock, zoom: float) -> None:
    figure = item.figure
    outline = _outline(figure.width, figure.height, figure.head)
    paint_ground(painter, item, outline)
    painter.save()
    painter.setClipRect(QRectF(0, 0, figure.width, PINS_TITLE))
    painter.fillPath(outline, QColor(family_colour(item.appearance.family)))
    painter.restore()
    paint_edge(painter, item, outline)
    if zoom >= _LABELS_ZOOM:
        _paint_texts(painter, item)
    else:
        paint_large_title(painter, QRectF(6, PINS_TITLE, figure.width - 12, figure.height - PINS_TITLE), item.key, zoom)
    _paint_pins(painter, item, labelled=zoom >= _LABELS_ZOOM)


@lru_cache(maxsize=2000)
def _outline(width: float, height: float, neck: float) -> QPainterPath:
    outline, notches = QPainterPath(), QPainterPath()
    outline.addRoundedRect(0, 0, width, height, _CORNER, _CORNER)
    notches.addRect(-1, neck, _NOTCH + 1, PINS_NECK)
    notches.addRect(width - _NOTCH, neck, _NOTCH + 1, PINS_NECK)
    return outline.subtracted(notches)


def _paint_texts(painter: QPainter, item: PaintedBlock) -> None:
    figure = item.figure
    icon(item.appearance.icon, "#ffffff").paint(painter, 7, 5, 16, 16)
    painter.setFont(font(PINS_TITLE_SIZE, bold=True))
    paint_text(painter, QRectF(28, 0, figure.width - 34, PINS_TITLE), item.key, "#ffffff")
    painter.setFont(font(11))
    neck = QRectF(14, figure.head, figure.width - 28, PINS_NECK)
    paint_text(painter, neck, item.appearance.type, theme.colours.muted, CENTRE)
    paint_text(painter, QRectF(8, figure.height - PINS_FOOT - 1, figure.width - 16, PINS_FOOT), *result_of(item))


def _paint_pins(painter: QPainter, item: PaintedBlock, *, labelled: bool) -> None:
    colours, figure = theme.colours, item.figure
    painter.setFont(font(PINS_TEXT_SIZE))
    for key, (x, y) in figure.ports.items():
        (kind, side, name), at = key, QPointF(x, y)
        if labelled:
            fired = (kind, side) == ("events", "out") and name in item.highlight.fired
            ink = colours.active if fired else colours.text if key in figure.wired else colours.muted
            row = QRectF(11, y - PINS_ROW / 2, figure.width - 22, PINS_ROW)
            paint_text(painter, row, name, ink, LEFT if side == "in" else RIGHT)
        colour = colours.error if key in figure.ghosts else colours.event if kind == "events" else colours.data
        painter.setPen(QPen(QColor(colour), 1.5))
        painter.setBrush(QColor(colour if key in figure.wired else colours.block))
        if kind == "events":
            painter.drawPolygon(QPolygonF([at + QPointF(-4, -5), at + QPointF(5, 0), at + QPointF(-4, 5)]))
        else:
            painter.drawEllipse(at, 4.2, 4.2)
