"""Draws a block as a card: its title, what it does, its exits and its last result."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen

from ...flows.blocks.pins import ERROR
from ...flows.diagram.figures import (
    CARD_FOOT,
    CARD_HEAD,
    CARD_LINE,
    CARD_PAD,
    CARD_ROW,
    CARD_TEXT_SIZE,
    CARD_TITLE_SIZE,
    TITLE_LEFT,
    TITLE_LINE,
    PinKey,
)
from ...flows.diagram.text_wrapping import CHIP_PADDING, Line, spans_of, wrapped
from ..theme import family_colour, font, icon, theme
from .block_appearance import TITLES_ZOOM, PaintedBlock
from .painting import LEFT, READABLE_TITLE, RIGHT, paint_edge, paint_ground, paint_large_title, paint_text, result_of

_CORNER = 9
# The names of exits are drawn down to this zoom.
_EXITS_ZOOM = 0.42
# When zoomed out, a card's text keeps this size on the screen, as long as a line still holds a word or two.
_READABLE_TEXT, _LARGEST_TEXT = 8.5, 22


def paint_card(painter: QPainter, item: PaintedBlock, zoom: float) -> None:
    figure, outline = item.figure, QPainterPath()
    outline.addRoundedRect(0, 0, figure.width, figure.height, _CORNER, _CORNER)
    paint_ground(painter, item, outline)
    if zoom >= TITLES_ZOOM:
        _paint_head(painter, item, zoom)
        painter.setFont(font(CARD_TEXT_SIZE))
        for index, line in enumerate(figure.lines):
            top = figure.head + index * CARD_LINE - 2
            _paint_line(painter, item, line, QRectF(CARD_PAD, top, figure.width - CARD_PAD - 5, CARD_LINE))
        _paint_words(painter, item, CARD_TEXT_SIZE)
        _paint_foot(painter, item)
    else:
        _paint_from_afar(painter, item, outline, zoom)
    paint_edge(painter, item, outline)
    for key in filter(item.shows_port, figure.ports):
        _paint_port(painter, item, key)


def _paint_head(painter: QPainter, item: PaintedBlock, zoom: float) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(family_colour(item.appearance.family)))
    painter.drawRoundedRect(QRectF(8, 7, 18, 18), 5, 5)
    icon(item.appearance.icon, "#ffffff").paint(painter, 10, 9, 14, 14)
    room, size = item.figure.width - TITLE_LEFT - 6, min(round(READABLE_TITLE / zoom), TITLE_LINE)
    while (
        size > CARD_TITLE_SIZE
        and max(map(QFontMetricsF(font(size, bold=True)).horizontalAdvance, item.figure.title_lines), default=0) > room
    ):
        size -= 1
    painter.setFont(font(max(size, CARD_TITLE_SIZE), bold=True))
    for index, text in enumerate(item.figure.title_lines):
        rect = QRectF(TITLE_LEFT, index * TITLE_LINE, room, CARD_HEAD)
        paint_text(painter, rect, text, theme.colours.text)


def _paint_line(painter: QPainter, item: PaintedBlock, line: Line, room: QRectF) -> None:
    colours, metrics = theme.colours, QFontMetricsF(painter.font())
    for span in line:
        if span.pin is None:
            paint_text(painter, room, span.text, colours.soft)
            room = room.adjusted(metrics.horizontalAdvance(span.text), 0, 0, 0)
        else:
            # The middle is cut, since the end of a chip's name says which of its block's values it is.
            text = metrics.elidedText(span.text, Qt.TextElideMode.ElideMiddle, room.width() - 2 * CHIP_PADDING)
            chip = QRectF(
                room.left(), room.top() + 1, metrics.horizontalAdvance(text) + 2 * CHIP_PADDING, CARD_LINE - 1
            )
            is_lost = ("data", "in", span.pin) in item.figure.ghosts
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.removed if is_lost else colours.tint))
            painter.drawRoundedRect(chip, 4, 4)
            painter.setPen(QColor(colours.error if is_lost else colours.chip))
            painter.drawText(chip, Qt.AlignmentFlag.AlignCenter, text)
            room = room.adjusted(chip.width(), 0, 0, 0)
        if room.width() < CARD_TEXT_SIZE / 2:
            break


def _paint_words(painter: QPainter, item: PaintedBlock, size: int) -> None:
    figure, colours = item.figure, theme.colours
    painter.setFont(font(size))
    metrics, room = QFontMetricsF(painter.font()), figure.width - 24
    needs = {(key[1], figure.ports[key][1]): metrics.horizontalAdvance(word) for key, word in figure.words.items()}
    for key, word in figure.words.items():
        if not item.shows_port(key):
            continue
        y = figure.ports[key][1]
        opposite = needs.get(("out" if key[1] == "in" else "in", y))
        width = room if opposite is None else max(room / 2 - 2, room - opposite - 4)
        rect = QRectF(12 if key[1] == "in" else figure.width - 12 - width, y - CARD_ROW, width, 2 * CARD_ROW)
        ink = colours.text if key in figure.wired else colours.muted
        if key in figure.ghosts or key[2] == ERROR:
            ink = colours.error
        elif key[1] == "out" and key[2] in item.highlight.fired:
            ink = colours.active
        paint_text(painter, rect, word, ink, LEFT if key[1] == "in" else RIGHT)


def _paint_foot(painter: QPainter, item: PaintedBlock) -> None:
    """Paint the last result or, until there is one, the kind of block."""
    figure, (text, colour) = item.figure, result_of(item)
    for_error = 44 if item.hovered and any(key[2] == ERROR for key in figure.quiet) else 0
    rect = QRectF(CARD_PAD, figure.height - CARD_FOOT, figure.width - CARD_PAD - 6 - for_error, CARD_FOOT - 2)
    if text:
        painter.setFont(font(CARD_TEXT_SIZE))
        paint_text(painter, rect, text, colour)
    elif not figure.title.startswith(item.appearance.kind):
        painter.setFont(font(CARD_TEXT_SIZE - 1))
        paint_text(painter, rect, item.appearance.kind, theme.colours.muted)


def _paint_from_afar(painter: QPainter, item: PaintedBlock, outline: QPainterPath, zoom: float) -> None:
    figure, wash = item.figure, QColor(family_colour(item.appearance.family))
    wash.setAlpha(70)
    painter.fillPath(outline, wash)
    bottom = figure.height
    if zoom >= _EXITS_ZOOM:
        rows = [figure.ports[key][1] - CARD_ROW / 2 for key in figure.words if key not in figure.quiet]
        bottom = min(rows, default=bottom)
        _paint_words(painter, item, CARD_ROW - 2)
    room = QRectF(8, 3, figure.width - 14, bottom - 5)
    room.setTop(paint_large_title(painter, room, figure.title, zoom))
    result, colour = result_of(item)
    text = result or figure.gist
    size = round(_READABLE_TEXT / zoom)
    painter.setFont(font(size))
    spacing = QFontMetricsF(painter.font()).height()
    most = int(room.height() // spacing) if size <= _LARGEST_TEXT else 0
    for index, line in enumerate(wrapped(spans_of(text, {}), room.width(), size, most) if most else ()):
        rect = QRectF(room.left(), room.top() + index * spacing, room.width() + 4, spacing)
        paint_text(painter, rect, line[0].text, colour if result else theme.colours.soft)


def _paint_port(painter: QPainter, item: PaintedBlock, key: PinKey) -> None:
    colours, at = theme.colours, QPointF(*item.figure.ports[key])
    if key[1] == "out" and key not in item.figure.wired:  # A click on a free exit adds a block to it.
        painter.setPen(QPen(QColor(colours.accent if item.hovered else colours.muted), 1.3))
        painter.setBrush(QColor(colours.block))
        painter.drawEllipse(at, 7, 7)
        for arm in (QPointF(3.5, 0), QPointF(0, 3.5)):
            painter.drawLine(at - arm, at + arm)
        return
    has_fired = key[1] == "out" and key[2] in item.highlight.fired
    colour = colours.error if key in item.figure.ghosts else colours.active if has_fired else colours.wire
    painter.setPen(QPen(QColor(colour), 1.3))
    painter.setBrush(QColor(colour if key in item.figure.wired else colours.block))
    painter.drawEllipse(at, 3.6, 3.6)
