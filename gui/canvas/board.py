"""Tracks which of the canvas's items are selected, and which are in sight."""

from collections.abc import Callable, Collection

from PySide6.QtCore import QPoint, QPointF, QRectF, Signal
from PySide6.QtGui import QCursor, QResizeEvent

from ...flows.document.flow import Flow, WireKind
from ...flows.editing import edits
from ..document import Document
from .block_appearance import TITLES_ZOOM
from .block_item import BlockItem
from .drawing import Drawing
from .note_item import NoteItem
from .viewport import Viewport
from .wire_item import WireItem

_OVERVIEW_ZOOM, _OPENING_ZOOM = 0.25, 0.6


class Board(Viewport):
    selection_changed = Signal()
    refused = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.drawing = Drawing(self.scene(), document.drawn_as)
        self._quiet = False
        # Until the user touches the view, it keeps the whole flow in sight as the window settles.
        self._fitted_to: QRectF | None = QRectF()
        self._fit: Callable[[], None] = self._look_afresh
        self.scene().selectionChanged.connect(self._selection_changed)

    @property
    def selected(self) -> list[str]:
        """Return the layout keys of the selected blocks and notes."""
        return [item.key for item in self.scene().selectedItems() if isinstance(item, BlockItem | NoteItem)]

    @property
    def selected_wires(self) -> list[tuple[WireKind, str]]:
        return [item.key for item in self.scene().selectedItems() if isinstance(item, WireItem)]

    def select(self, keys: Collection[str], *, reveal: bool = False) -> None:
        self._quiet = True
        self.scene().clearSelection()
        boxes, rect = self.drawing.boxes, QRectF()
        for item in (boxes[key] for key in keys if key in boxes):
            item.setSelected(True)
            rect |= item.scene_rect
        self._quiet = False
        if reveal and not rect.isEmpty() and not self.visible_rect.contains(rect):
            self.look_at(rect.center())
        self._selection_changed()

    def uncover(self) -> None:
        """Bring the flow back into sight after a panel has covered its bottom, unless the user has zoomed in."""
        whole, seen = self.drawing.bounds(), self.visible_rect
        if seen.left() <= whole.left() and whole.right() <= seen.right() and whole.bottom() > seen.bottom():
            if whole.height() <= seen.height():
                self.look_at(whole.center())
            elif self.zoom_fitting(whole) >= TITLES_ZOOM:
                self.fit(whole)

    def keep_in_sight(self, name: str) -> None:
        """Bring a block into sight, together with the whole flow if its titles can still be read."""
        if name not in self.drawing.blocks:
            return
        rect = self.drawing.blocks[name].scene_rect.adjusted(-10, -10, 40, 10)
        if self.visible_rect.contains(rect):
            return
        if self.zoom_fitting(whole := self.drawing.bounds().adjusted(0, 0, 40, 0)) >= TITLES_ZOOM:
            self.fit(whole)
        else:
            self.look_at(rect.center())

    def as_drawn(self) -> Flow:
        """Return the flow with each block where it is drawn. An edit of positions must start from this."""
        flow = self.document.flow
        drawn = {key: box[:2] for key, box in self.drawing.diagram.boxes.items() if box[:2] != flow.layout.get(key)}
        return edits.move(flow, drawn) if drawn else flow

    def select_all(self) -> None:
        self.select(self.drawing.boxes)

    def zoom_to_fit(self) -> None:
        self.fit(self.drawing.bounds() if self.drawing.boxes else QRectF(0, 0, 700, 300))
        self._fitted_to, self._fit = self.visible_rect, self.zoom_to_fit

    def _look_afresh(self) -> None:
        """Show the whole flow, or only its start if the whole is too large for its titles to be read."""
        self.zoom_to_fit()
        if self.zoom < _OVERVIEW_ZOOM and self.drawing.blocks:
            first = min(self.drawing.blocks.values(), key=lambda block: (block.x(), block.y())).scene_rect
            half_width = self.viewport().width() / 2 / _OPENING_ZOOM
            self.look_at(QPointF(first.left() - 30 + half_width, first.center().y()), _OPENING_ZOOM)
        self._fitted_to, self._fit = self.visible_rect, self._look_afresh

    def cursor_position(self) -> QPoint:
        """Return the mouse's position, or the middle of the view if the mouse is outside it."""
        at = self.viewport().mapFromGlobal(QCursor.pos())
        return at if self.viewport().rect().contains(at) else self.viewport().rect().center()

    def block_at(self, at: QPoint) -> BlockItem | None:
        return next((item for item in self.items(at) if isinstance(item, BlockItem)), None)

    def wire_at(self, at: QPoint) -> WireItem | None:
        return next((item for item in self.items(at) if isinstance(item, WireItem) and item.kind == "events"), None)

    def resizeEvent(self, event: QResizeEvent) -> None:
        untouched = self._fitted_to is not None and self._fitted_to in (QRectF(), self.visible_rect)
        super().resizeEvent(event)
        self._fitted_to = None
        if untouched:
            self._fit()

    def _selection_changed(self) -> None:
        if not self._quiet:
            if self.drawing.diagram.view == "cards":
                self.drawing.reroute(self.selected)
            self.selection_changed.emit()
