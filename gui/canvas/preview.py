"""Shows two versions of a flow as one picture, and marks what was added, removed and edited."""

from collections.abc import Mapping

from PySide6.QtCore import QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen, QResizeEvent
from PySide6.QtWidgets import QGraphicsItem

from ...flows.document.flow import View
from ..state import EditorState
from ..theme import font, theme
from .drawing import Drawing
from .viewport import Viewport

_COLOURS = {"added": "active", "removed": "error", "edited": "warning", "renamed": "warning"}
_READABLE_ZOOM = 0.6


class Preview(Viewport):
    clicked = Signal(str)

    def __init__(self, view: View) -> None:
        super().__init__()
        self.drawing = Drawing(self.scene(), view)
        self.marks: Mapping[str, str] = {}
        self.setDragMode(Viewport.DragMode.NoDrag)

    def show_flow(self, state: EditorState, marks: Mapping[str, str], new_wires: set[str]) -> None:
        self.marks = marks
        self.drawing.show_document(state, [])
        for item in self.drawing.boxes.values():
            item.setFlags(QGraphicsItem.GraphicsItemFlag(0))
        for name, item in self.drawing.blocks.items():
            item.setOpacity(0.45 if marks.get(name) == "removed" else 1)
        for (_, wire), item in self.drawing.wires.items():
            item.set_marks(lit=str(wire) in new_wires)
        self._fit()

    def turn_to(self, name: str) -> None:
        if (item := self.drawing.blocks.get(name)) and not self.visible_rect.contains(item.scene_rect):
            self.look_at(item.scene_rect.center())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = self.mapToScene(event.position().toPoint())
        for name in (name for name, item in self.drawing.blocks.items() if item.scene_rect.contains(point)):
            self.clicked.emit(name)
        super().mousePressEvent(event)

    def starts_pan(self, event: QMouseEvent) -> bool:
        return True

    def drawForeground(self, painter: QPainter, rect: QRectF | QRect) -> None:
        painter.setFont(font(max(13, round(11 / self.zoom)), bold=True))
        for name, mark in self.marks.items():
            if item := self.drawing.blocks.get(name):
                colour, box = QColor(getattr(theme.colours, _COLOURS[mark])), item.scene_rect.adjusted(-4, -4, 4, 4)
                style = Qt.PenStyle.DashLine if mark == "removed" else Qt.PenStyle.SolidLine
                painter.setPen(QPen(colour, 2.5, style))
                painter.setBrush(Qt.BrushStyle.NoBrush)
                painter.drawRoundedRect(box, 10, 10)
                height = painter.fontMetrics().height()
                tag = QRectF(
                    box.left() + 12, box.top() - height + 4, painter.fontMetrics().horizontalAdvance(mark) + 14, height
                )
                painter.setBrush(colour)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.drawRoundedRect(tag, height / 2, height / 2)
                painter.setPen(QColor(theme.colours.canvas))
                painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, mark)

    def _fit(self) -> None:
        """Fit the whole flow into the view, or only its changes if the whole would be too small to read."""
        whole, changed = self.drawing.bounds().adjusted(-20, -30, 20, 20), QRectF()
        for item in filter(None, map(self.drawing.blocks.get, self.marks)):
            changed |= item.scene_rect.adjusted(-120, -60, 120, 60)
        self.fit(whole if self.zoom_fitting(whole) >= _READABLE_ZOOM or changed.isEmpty() else changed)
