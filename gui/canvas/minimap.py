"""Shows the whole flow in a corner while part of it is out of view. A click or a drag moves the view there."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QTransform
from PySide6.QtWidgets import QWidget

from ..theme import family_colour, theme
from .drawing import Drawing
from .viewport import Viewport

_REDRAW_MILLISECONDS = 150


class Minimap(QWidget):
    def __init__(self, view: Viewport, drawing: Callable[[], Drawing]) -> None:
        super().__init__(view)
        self._view, self._drawing = view, drawing
        self._bounds = QRectF()
        self._picture: QPixmap | None = None
        self.setFixedSize(170, 110)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.hide()
        self._timer = QTimer(self, singleShot=True, interval=_REDRAW_MILLISECONDS)
        self._timer.timeout.connect(self.redraw)
        view.moved.connect(self._follow)
        theme.changed.connect(self.redraw)

    def redraw_soon(self) -> None:
        """Redraw after a short delay, so that a burst of edits causes one redraw and is not slowed by it."""
        self._timer.start()

    def redraw(self) -> None:
        self._bounds, self._picture = QRectF(), None
        for block in self._drawing().blocks.values():
            self._bounds |= block.scene_rect
        self._follow()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None:
            self._picture = self._draw_blocks()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(QColor(theme.colours.accent))
            painter.drawRect(self._to_map().mapRect(self._view.visible_rect))
            painter.setPen(QColor(theme.colours.border))
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._view.look_at(self._to_map().inverted()[0].map(event.position()))

    def _follow(self) -> None:
        self.setVisible(not self._bounds.isEmpty() and not self._view.visible_rect.contains(self._bounds))
        self.move(self._view.width() - self.width() - 10, self._view.height() - self.height() - 10)
        self.update()

    def _to_map(self) -> QTransform:
        bounds = self._bounds
        scale = min((self.width() - 16) / max(bounds.width(), 1), (self.height() - 16) / max(bounds.height(), 1))
        offset = QPointF(self.rect().center()) - bounds.center() * scale
        return QTransform(scale, 0, 0, scale, offset.x(), offset.y())

    def _draw_blocks(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(QColor(theme.colours.panel))
        with QPainter(picture) as painter:
            painter.setTransform(self._to_map())
            for block in self._drawing().blocks.values():
                painter.fillRect(block.scene_rect, QColor(family_colour(block.appearance.family)))
        return picture
