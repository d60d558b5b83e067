"""Pans and zooms the view. NodeGraphQt's editing gestures are off, as they would change the scene, not the document."""

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QFrame, QGraphicsScene, QGraphicsView

from ..theme import theme
from .block_appearance import DETAIL_ZOOM
from .nodegraphqt import NodeViewer

_MIN_ZOOM, _MAX_ZOOM = 0.02, 3.0
_SCROLL_PIXELS = 10_000_000


class Viewport(NodeViewer):
    moved = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._zoom = 1.0
        self._pan_from: QPoint | None = None
        self._pan_distance = 0
        self._space_held = False
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setDragMode(QGraphicsView.DragMode.RubberBandDrag)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        # The index keeps pointers to items whose bounds change, and moving any block changes its wires' bounds.
        self.scene().setItemIndexMethod(QGraphicsScene.ItemIndexMethod.NoIndex)
        theme.changed.connect(self._recolour)

    @property
    def zoom(self) -> float:
        return self._zoom

    @property
    def visible_rect(self) -> QRectF:
        return QRectF(self._scene_range)

    def look_at(self, centre: QPointF, zoom: float | None = None) -> None:
        self._zoom = min(max(zoom or self._zoom, _MIN_ZOOM), _MAX_ZOOM)
        self._scene_range = QRectF(QPointF(), QSizeF(self.viewport().size()) / self._zoom)
        self._scene_range.moveCenter(centre)
        # With room to scroll, a pan shifts the picture and draws only the strip that comes into view.
        room = _SCROLL_PIXELS / self._zoom
        self.setSceneRect(self._scene_range.adjusted(-room, -room, room, room))
        self.setTransform(QTransform.fromScale(self._zoom, self._zoom))
        self.centerOn(centre)
        self.setRenderHint(QPainter.RenderHint.Antialiasing, self._zoom >= DETAIL_ZOOM)
        self.moved.emit()

    def zoom_fitting(self, rect: QRectF) -> float:
        size = self.viewport().size()
        return min((size.width() - 8) / max(rect.width(), 1), (size.height() - 8) / max(rect.height(), 1), 1.0)

    def fit(self, rect: QRectF) -> None:
        self.look_at(rect.center(), max(self.zoom_fitting(rect), _MIN_ZOOM))

    def zoom_by(self, factor: float, anchor: QPointF | None = None) -> None:
        centre, zoom = self.visible_rect.center(), min(max(self._zoom * factor, _MIN_ZOOM), _MAX_ZOOM)
        anchor = centre if anchor is None else anchor
        self.look_at(anchor + (centre - anchor) * (self._zoom / zoom), zoom)

    def open_menu(self, at: QPoint) -> None:
        """Handle a right click that did not pan."""

    def drawBackground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.fillRect(rect, QColor(theme.colours.canvas))

    def resizeEvent(self, event: QResizeEvent) -> None:
        QGraphicsView.resizeEvent(self, event)
        # The top left stays put, so that a banner coming or going moves nothing under the mouse.
        self.look_at(QRectF(self.visible_rect.topLeft(), QSizeF(self.viewport().size()) / self._zoom).center())

    def wheelEvent(self, event: QWheelEvent) -> None:
        scrolling = event.phase() != Qt.ScrollPhase.NoScrollPhase  # Only two fingers on a touchpad give a scroll phase.
        if scrolling and not event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self._pan(event.pixelDelta())
        else:
            self.zoom_by(1.0015 ** event.angleDelta().y(), self.mapToScene(event.position().toPoint()))

    def starts_pan(self, event: QMouseEvent) -> bool:
        alt = bool(event.modifiers() & Qt.KeyboardModifier.AltModifier)
        return event.button() != Qt.MouseButton.LeftButton or alt or self._space_held

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.starts_pan(event):
            self._pan_from, self._pan_distance = event.position().toPoint(), 0
            return
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:  # Qt extends a selection with Ctrl only.
            event.setModifiers(Qt.KeyboardModifier.ControlModifier)
        QGraphicsView.mousePressEvent(self, event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pan_from is None:
            QGraphicsView.mouseMoveEvent(self, event)
            return
        shift, self._pan_from = event.position().toPoint() - self._pan_from, event.position().toPoint()
        self._pan_distance += shift.manhattanLength()
        self._pan(shift)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        panned, self._pan_from = self._pan_from is not None, None
        if not panned or event.button() == Qt.MouseButton.LeftButton:
            if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                event.setModifiers(Qt.KeyboardModifier.ControlModifier)
            QGraphicsView.mouseReleaseEvent(self, event)
        elif event.button() == Qt.MouseButton.RightButton and self._pan_distance < 5:
            self.open_menu(event.position().toPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self._space_held = self._space_held or event.key() == Qt.Key.Key_Space
        event.ignore()

    def keyReleaseEvent(self, event: QKeyEvent) -> None:
        self._space_held = self._space_held and event.key() != Qt.Key.Key_Space

    def focusInEvent(self, event: QFocusEvent) -> None:
        QGraphicsView.focusInEvent(self, event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._space_held = False
        QGraphicsView.focusOutEvent(self, event)

    def sceneMousePressEvent(self, event: object) -> None:
        """Do nothing. NodeGraphQt's scene calls this to start its own wires."""

    def _pan(self, pixels: QPoint) -> None:
        self._scene_range.translate(-QPointF(pixels) / self._zoom)
        self.setInteractive(False)  # Otherwise each scroll replays the last mouse move, and hit-tests every item.
        for bar, shift in ((self.horizontalScrollBar(), pixels.x()), (self.verticalScrollBar(), pixels.y())):
            bar.setValue(bar.value() - shift)
        self.setInteractive(True)
        self.moved.emit()

    def _recolour(self) -> None:
        for item in self.scene().items():
            item.update()
        self.viewport().update()
