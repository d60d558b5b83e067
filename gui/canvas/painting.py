"""Paints the parts of a block that the card view and the pin view share."""

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen

from ..theme import font, icon, theme
from .block_appearance import PaintedBlock

LEFT, RIGHT, CENTRE = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignHCenter
# This size is in screen pixels.
READABLE_TITLE = 11
_HALOS = {"running": "active", "next": "warning", "here": "active", "failed": "error"}


def halo_of(item: PaintedBlock) -> str | None:
    name = _HALOS.get(item.highlight.activity)
    return getattr(theme.colours, name) if name else None


def paint_ground(painter: QPainter, item: PaintedBlock, outline: QPainterPath) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if halo := halo_of(item):
        colour = QColor(halo)
        for width, alpha in ((18, 28), (11, 55), (5, 230)):
            colour.setAlpha(alpha)
            painter.setPen(QPen(colour, width, j=Qt.PenJoinStyle.RoundJoin))
            painter.drawPath(outline)
    painter.fillPath(outline, QColor(theme.colours.block))


def paint_edge(painter: QPainter, item: PaintedBlock, outline: QPainterPath) -> None:
    colours, marked = theme.colours, item.isSelected() or item.appearance.pinned
    edge = colours.accent if item.isSelected() else colours.pinned if item.appearance.pinned else colours.border
    painter.strokePath(outline, QPen(QColor(edge), 2.4 if marked else 1.3))


def paint_badges(painter: QPainter, item: PaintedBlock) -> None:
    colours, appearance, right = theme.colours, item.appearance, int(item.figure.width)
    badges = [("circle", colours.error, -10, -12)] if appearance.breakpoint else []
    if appearance.problem:
        badges.append(("alert-circle", getattr(colours, appearance.problem), right - 24, -12))
    if appearance.pinned:
        badges.append(("pin", colours.pinned, right - 34, int(item.figure.height) - 8))
    for name, colour, x, y in badges:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(colours.canvas))
        painter.drawEllipse(x, y, 20, 20)
        icon(name, colour).paint(painter, x, y, 20, 20)


def paint_unreached(painter: QPainter, item: PaintedBlock) -> None:
    colours, figure, unreached = theme.colours, item.figure, item.unreached
    if unreached.block:
        veil = QColor(colours.canvas)
        veil.setAlpha(120)
        painter.setBrush(veil)
        painter.setPen(QPen(QColor(colours.warning), 2, Qt.PenStyle.DashLine))
        painter.drawRoundedRect(QRectF(-3, -3, figure.width + 6, figure.height + 6), 10, 10)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colours.warning))
    if unreached.block or unreached.inside:
        text = "⊘ no case" if unreached.block else "⊘ inside"
        painter.setFont(font(13, bold=True))
        tag = QRectF(14, -14, QFontMetricsF(painter.font()).horizontalAdvance(text) + 14, 18)
        painter.drawRoundedRect(tag, 9, 9)
        painter.setPen(QColor(colours.canvas))
        painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
        painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(colours.canvas))
    for x, y in filter(None, (figure.ports.get(("events", "out", event)) for event in unreached.exits)):
        spot = QRect(round(x) - 8, round(y) - 10, 20, 20)
        painter.drawEllipse(spot)
        icon("cancel", colours.warning).paint(painter, spot)


def result_of(item: PaintedBlock) -> tuple[str, str]:
    """Return the block's last result and its colour."""
    colours, highlight = theme.colours, item.highlight
    if item.appearance.pinned:
        return f"Pinned: {highlight.line}".removesuffix(": "), colours.pinned
    return highlight.line, colours.error if highlight.activity == "failed" else colours.active


def paint_text(painter: QPainter, rect: QRectF, text: str, colour: str, align: Qt.AlignmentFlag = LEFT) -> None:
    painter.setPen(QColor(colour))
    fitted = QFontMetricsF(painter.font()).elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.drawText(rect, align | Qt.AlignmentFlag.AlignVCenter, fitted)


def paint_large_title(painter: QPainter, rect: QRectF, title: str, zoom: float) -> float:
    """Paint the title large enough to be read at this zoom, or as large as fits, and return its bottom edge."""
    flags, title = Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap, title.replace("_", "_\u200b")
    size = round(READABLE_TITLE / zoom)
    while True:
        needed = QFontMetricsF(font(size, bold=True)).boundingRect(rect, flags, title)
        if size <= 15 or (needed.width() <= rect.width() and needed.height() <= rect.height()):
            break
        size -= 1 + size // 20
    painter.setFont(font(size, bold=True))
    painter.setPen(QColor(theme.colours.text))
    painter.drawText(rect, flags, title)
    return needed.bottom()
