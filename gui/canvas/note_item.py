"""Shows a note, or a labelled frame around blocks. Dragging its bottom right corner resizes it."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFontMetricsF, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QGraphicsSceneMouseEvent, QStyleOptionGraphicsItem, QWidget

from ...flows.document.flow import Note
from ..theme import font, theme
from .nodegraphqt import AbstractNodeItem

_GRIP, _FRAME_TITLE = 16, 28


class NoteItem(AbstractNodeItem):
    def __init__(self, key: str, note: Note) -> None:
        super().__init__(key)
        self.key = key
        self.note = note
        self._resizing = False
        self.set_note(note)

    def set_note(self, note: Note) -> None:
        self.prepareGeometryChange()
        self.note = note
        self.setZValue(-4 if note.frame else -3)
        self.update()

    @property
    def rect(self) -> QRectF:
        return QRectF(0, 0, self.note.width, self.note.height)

    @property
    def scene_rect(self) -> QRectF:
        return self.rect.translated(self.pos())

    def on_grip(self, scene_point: QPointF) -> bool:
        return self._grip().contains(scene_point - self.pos())

    def boundingRect(self) -> QRectF:
        return self.rect.adjusted(-2, -2, 2, 2)

    def shape(self) -> QPainterPath:
        # Only a frame's title and corner take clicks, so that box selection works inside it.
        path = QPainterPath()
        path.setFillRule(Qt.FillRule.WindingFill)
        path.addRect(QRectF(0, 0, self.note.width, _FRAME_TITLE) if self.note.frame else self.rect)
        path.addRect(self._grip())
        return path

    def mousePressEvent(self, event: QGraphicsSceneMouseEvent) -> None:
        self._resizing = self.on_grip(event.scenePos())
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QGraphicsSceneMouseEvent) -> None:
        if self._resizing:
            size = {"width": max(60, round(event.pos().x())), "height": max(40, round(event.pos().y()))}
            self.set_note(self.note.model_copy(update=size))
        else:
            super().mouseMoveEvent(event)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        self.draw(painter, 1)

    def draw(self, painter: QPainter, zoom: float) -> None:
        colours, note = theme.colours, self.note
        edge, fill = (QColor(colours.muted if note.frame else colours.warning) for _ in range(2))
        edge.setAlpha(120)
        fill.setAlpha(20 if note.frame else 36)
        painter.setPen(QPen(QColor(colours.accent), 2) if self.isSelected() else QPen(edge, 1))
        painter.setBrush(fill)
        painter.drawRoundedRect(self.rect, 7, 7)
        corner = self.rect.bottomRight()
        painter.drawLine(corner + QPointF(-12, -4), corner + QPointF(-4, -12))
        painter.setFont(font(15, bold=True) if note.frame else font(self._text_size()))
        painter.setPen(QColor(colours.text if note.text else colours.muted))
        text = note.text or "Double-click to write"
        painter.drawText(self.rect.adjusted(10, 6, -10, -6), Qt.AlignmentFlag.AlignTop | Qt.TextFlag.TextWordWrap, text)

    def _text_size(self) -> int:
        """Return the largest text size that fits, so that the note can be read when the whole flow is in view."""
        room = self.rect.adjusted(10, 6, -10, -6)
        for size in range(18, 13, -1):
            needed = QFontMetricsF(font(size)).boundingRect(room, Qt.TextFlag.TextWordWrap, self.note.text[:2000])
            if needed.height() <= room.height() and needed.width() <= room.width():
                return size
        return 13

    def _grip(self) -> QRectF:
        return QRectF(self.note.width - _GRIP, self.note.height - _GRIP, _GRIP, _GRIP)
