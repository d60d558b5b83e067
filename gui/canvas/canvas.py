"""The canvas: turns mouse gestures into edits of the document, and draws whatever the document then says."""

from collections.abc import Collection
from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QCursor,
    QDragEnterEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPaintEvent,
    QResizeEvent,
)
from PySide6.QtWidgets import QToolTip

from ...flows import edits
from ...flows.document import Flow, WireKind, note_key
from ...flows.paths import top_block
from ...flows.wiring import wire_between
from ..run_view import RunView
from ..state import State
from ..widgets.basics import paint_hint, tooltip
from .adding import Adding
from .block_item import BlockItem
from .catalogue import Catalogue
from .drawing import Drawing
from .minimap import Minimap
from .note_item import NoteItem
from .viewport import Viewport
from .wire_drag import WireDrag
from .wire_item import WireItem

BLOCK_MIME_TYPE = "application/x-promptblocks-block-type"
_NUDGES = {Qt.Key.Key_Left: (-10, 0), Qt.Key.Key_Right: (10, 0), Qt.Key.Key_Up: (0, -10), Qt.Key.Key_Down: (0, 10)}


class Canvas(Viewport):
    selection_changed = Signal()
    refused = Signal(str)
    opened = Signal()  # a double click on a block or a note
    menu_wanted = Signal(QPoint)
    files_dropped = Signal(list)

    def __init__(self, catalogue: Catalogue, view: RunView) -> None:
        super().__init__()
        document = catalogue.document
        self.document, self._view = document, view
        self.drawing = Drawing(self.scene())
        self.adding = Adding(self, catalogue)
        self.minimap = Minimap(self, self.drawing)
        self._drag: WireDrag | None = None
        self._pressed_at = QPoint()
        self._carried: list[BlockItem | NoteItem] = []
        self._quiet = False
        self._shown, self._place = document.shown, document.place
        # Where the user was looking in each flow or body that they have left.
        self._views: dict[str, tuple[QPointF, float]] = {}
        # Until the user touches the view, it keeps the whole flow in sight as the window settles.
        self._fitted_to: QRectF | None = QRectF()
        self.setMouseTracking(True)
        self.scene().selectionChanged.connect(self._selection_changed)
        document.changed.connect(self._show_document)
        view.changed.connect(self._show_run)
        self._show_document()

    @property
    def selected(self) -> list[str]:
        """The layout keys of the selected blocks and notes."""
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
        self.selection_changed.emit()

    def select_all(self) -> None:
        self.select(self.drawing.boxes)

    def zoom_to_fit(self) -> None:
        self.fit(self.drawing.bounds() if self.drawing.boxes else QRectF(0, 0, 700, 300))
        self._fitted_to = self.visible_rect

    def cursor_position(self) -> QPoint:
        """Where the mouse is, or the middle of the view if it is elsewhere."""
        at = self.viewport().mapFromGlobal(QCursor.pos())
        return at if self.viewport().rect().contains(at) else self.viewport().rect().center()

    def block_at(self, at: QPoint) -> BlockItem | None:
        return next((item for item in self.items(at) if isinstance(item, BlockItem)), None)

    def open_menu(self, at: QPoint) -> None:
        item = self.itemAt(at)
        if item is None or not item.isSelected():
            self.scene().clearSelection()
            if item:
                item.setSelected(True)
        self.menu_wanted.emit(self.viewport().mapToGlobal(at))

    def resizeEvent(self, event: QResizeEvent) -> None:
        untouched = self._fitted_to is not None and self._fitted_to in (QRectF(), self.visible_rect)
        super().resizeEvent(event)
        self._fitted_to = None
        if untouched:
            self.zoom_to_fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._is_empty:
            paint_hint(self.viewport(), "Drag a block here from the palette, or double-click to search for one.")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.starts_pan(event):
            self.adding.withdraw_offer()
        self._cancel_drag()
        self._fitted_to = None
        at = self._pressed_at = event.position().toPoint()
        block, point = self.block_at(at), self.mapToScene(at)
        if block and not self.starts_pan(event) and (pin := block.pin_at(point)):
            self._drag = WireDrag(self.scene(), self.document, block, pin)
            return
        super().mousePressEvent(event)
        frame = self.itemAt(at)
        if isinstance(frame, NoteItem) and frame.note.frame and not frame.on_grip(point) and not self.starts_pan(event):
            inside = (item for item in self.drawing.boxes.values() if frame.scene_rect.contains(item.scene_rect))
            self._carried = [item for item in inside if not item.isSelected()]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if self._drag:
            self._drag.move(self.block_at(at), self.mapToScene(at))
            return
        super().mouseMoveEvent(event)
        if self._carried and isinstance(frame := self.scene().mouseGrabberItem(), NoteItem):
            layout = self.document.flow.layout
            for item in self._carried:
                item.setPos(QPointF(*layout[item.key]) + frame.pos() - QPointF(*layout[frame.key]))
        elif not event.buttons():
            on_pin = (block := self.block_at(at)) and block.pin_at(self.mapToScene(at))
            self.viewport().setCursor(Qt.CursorShape.CrossCursor if on_pin else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if drag := self._drag:
            self._cancel_drag()
            if (event.position().toPoint() - self._pressed_at).manhattanLength() > 6:
                self._drop_wire(drag, event.position().toPoint())
            return
        super().mouseReleaseEvent(event)
        self._carried = []
        self._commit_moves()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        block = self.block_at(at)
        if event.button() != Qt.MouseButton.LeftButton or (block and block.pin_at(self.mapToScene(at))):
            self.mousePressEvent(event)
        elif self.itemAt(at):
            self.opened.emit()
        else:
            self.adding.pick_block(at)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.adding.accept_offer()
        elif key == Qt.Key.Key_Escape:
            self._cancel_drag()
            self.adding.withdraw_offer()
        elif key in _NUDGES and (keys := self.selected):
            flow, (right, down) = self.document.flow, _NUDGES[key]
            moved = {key: (flow.layout[key][0] + right, flow.layout[key][1] + down) for key in keys}
            self.document.apply("Move", edits.move(flow, moved), merge=("nudge", frozenset(keys)))
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.setAccepted(event.mimeData().hasFormat(BLOCK_MIME_TYPE) or bool(dropped_files(event.mimeData())))

    def dropEvent(self, event: QDropEvent) -> None:
        data, self._fitted_to = event.mimeData(), None
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        if data.hasFormat(BLOCK_MIME_TYPE):
            self.adding.add_block(bytes(data.data(BLOCK_MIME_TYPE).data()).decode(), event.position().toPoint())
        else:
            self.files_dropped.emit(dropped_files(data))

    def viewportEvent(self, event: QEvent) -> bool:
        if event.type() != QEvent.Type.ToolTip or not isinstance(event, QHelpEvent):
            return super().viewportEvent(event)
        QToolTip.showText(event.globalPos(), tooltip(self._about(event.pos())), self)
        return True

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        if self._is_empty:  # the hint stays in the middle
            self.viewport().update()

    @property
    def _is_empty(self) -> bool:
        return not self.drawing.blocks and not self.drawing.notes

    def _about(self, at: QPoint) -> str:
        item, state = self.itemAt(at), self.document.shown
        if isinstance(item, WireItem):
            return str(self.document.breakpoint_at(self.document.path_of(str(item.wire))) or item.wire)
        if not isinstance(item, BlockItem):
            return ""
        block = state.registry.build(state.flow, item.key).block
        problems = [str(problem) for problem in state.problems if top_block(problem.block or "") == item.key]
        return "\n".join(problems or [item.glow.line or (block.summary() if block else "")])

    def _drop_wire(self, drag: WireDrag, at: QPoint) -> None:
        block = self.block_at(at)
        end = drag.target(block, self.mapToScene(at))
        if block is None:
            self.adding.pick_block(at, drag.start)
        elif end is None:
            self.refused.emit(f"Drop the wire on a pin of '{block.key}'.")
        elif reason := drag.refusal(end):
            self.refused.emit(reason)
        else:
            wire = wire_between(self.document.flow, self.document.registry, drag.start, end)
            self.adding.connect(self.document.flow, end.kind, wire, "Add wire", at)

    def _cancel_drag(self) -> None:
        if self._drag:
            self._drag.end()
            self._drag = None

    def _commit_moves(self) -> None:
        flow = self.document.flow
        moved = {k: (i.x(), i.y()) for k, i in self.drawing.boxes.items() if (i.x(), i.y()) != flow.layout[k]}
        notes = {key: self.drawing.notes[note_key(key)].note for key in flow.notes}
        if moved or notes != flow.notes:
            self.document.apply("Move" if moved else "Resize", edits.move(flow.changed(notes=notes), moved))

    def _show_document(self) -> None:
        state, left, self._place = self.document.shown, self._place, self.document.place
        was_empty = self._is_empty
        if left != self._place:
            self._views[left] = (self.visible_rect.center(), self.zoom)
            self._quiet = True
            self.drawing.show_document(State(Flow(), state.registry))
            self._shown = state
        before = self.selected
        renames, self._shown = state.renames_since(self._shown), state
        self._cancel_drag()
        self.adding.withdraw_offer()
        self._carried, self._quiet = [], True
        self.drawing.show_document(state)
        self._quiet = False
        if renames or set(before) != set(self.selected):
            self.select([renames.get(key, key) for key in before])
        if left != self._place:
            self._fitted_to = None
            if self._place in self._views and left.startswith(self._place):
                self.look_at(*self._views[self._place])
            else:
                self.zoom_to_fit()
        self._show_run()
        self.minimap.redraw_soon()
        if was_empty or self._is_empty:  # the hint comes or goes
            self.viewport().update()

    def _show_run(self) -> None:
        self.drawing.show_run(self._view, self.document.shown)

    def _selection_changed(self) -> None:
        if not self._quiet:
            self.selection_changed.emit()


def dropped_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
