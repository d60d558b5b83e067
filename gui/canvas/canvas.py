"""Turns mouse gestures on the canvas into edits of the document, and draws the result."""

from pathlib import Path

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import (
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPaintEvent,
)
from PySide6.QtWidgets import QGraphicsItem, QToolTip

from ...common.text import one_line
from ...flows.checking.check import problem_line
from ...flows.diagram.figures import card_of
from ...flows.document.flow import note_key
from ...flows.document.paths import top_block
from ...flows.editing import agent_tools, auto_wiring, edits
from ...flows.editing.wiring import wire_between
from ..run_view import RunView
from ..widgets.basics import paint_hint, tooltip
from .adding import BlockAdder
from .block_item import BlockItem
from .board import Board
from .catalogue import BlockCatalogue
from .drawing import Drawing
from .minimap import Minimap
from .note_item import NoteItem
from .run_highlights import highlights
from .wire_drag import WireDrag
from .wire_item import WireItem

BLOCK_MIME_TYPE = "application/x-promptblocks-block-type"
_NUDGES = {Qt.Key.Key_Left: (-10, 0), Qt.Key.Key_Right: (10, 0), Qt.Key.Key_Up: (0, -10), Qt.Key.Key_Down: (0, 10)}


class Canvas(Board):
    opened = Signal()  # The user has double-clicked a block or a note, or pressed Enter on it.
    menu_wanted = Signal(QPoint)
    files_dropped = Signal(list)

    def __init__(self, catalogue: BlockCatalogue, view: RunView) -> None:
        document = catalogue.document
        super().__init__(document)
        self._view = view
        self.adding = BlockAdder(self, catalogue)
        self.minimap = Minimap(self, lambda: self.drawing)
        self._drag: WireDrag | None = None
        self._pressed_at = QPoint()
        self._carried: list[BlockItem | NoteItem] = []
        # During a drag, these hold the layout keys of what moves, and the wire that a lone block is held over.
        self._moving: list[str] = []
        self._aimed_at: WireItem | None = None
        self._hovered: BlockItem | None = None
        self._shown, self._place = document.shown, document.place
        # This holds the centre and the zoom of each flow or body that the user has left.
        self._views: dict[str, tuple[QPointF, float]] = {}
        self.setMouseTracking(True)
        document.changed.connect(self._show_document)
        view.changed.connect(self._show_run)
        self._show_document()

    def open_menu(self, at: QPoint) -> None:
        item = self.itemAt(at)
        if item is None or not item.isSelected():
            self.scene().clearSelection()
            if item:
                item.setSelected(True)
        self.menu_wanted.emit(self.viewport().mapToGlobal(at))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._is_empty:
            paint_hint(
                self.viewport(), "Double-click to add a block. A flow starts with a Message, and ends with a Reply."
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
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
        if event.buttons() and (held := self.scene().mouseGrabberItem()):
            self._follow_drag(held, at)
        elif not event.buttons():
            self._hover(block := self.block_at(at))
            on_pin = block and block.pin_at(self.mapToScene(at))
            self.viewport().setCursor(Qt.CursorShape.CrossCursor if on_pin else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        if drag := self._drag:
            self._cancel_drag()
            if (at - self._pressed_at).manhattanLength() > 6:
                self._drop_wire(drag, at)
            elif drag.start.side == "out":
                self.adding.pick_next(drag.start, at, dropped=False)
            return
        super().mouseReleaseEvent(event)
        self._carried = []
        self._commit_moves(at)

    def leaveEvent(self, event: QEvent) -> None:
        self._hover(None)
        super().leaveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        at = event.position().toPoint()
        block = self.block_at(at)
        if event.button() != Qt.MouseButton.LeftButton or (block and block.pin_at(self.mapToScene(at))):
            self.mousePressEvent(event)
        elif block or isinstance(self.itemAt(at), NoteItem):
            self.opened.emit()
        else:
            self.adding.pick_block(at)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and len(self.selected) == 1:
            self.opened.emit()
        elif key == Qt.Key.Key_Escape:
            self._cancel_drag()
        elif key in _NUDGES and (keys := self.selected):
            flow, (right, down) = self.as_drawn(), _NUDGES[key]
            moved = {key: (flow.layout[key][0] + right, flow.layout[key][1] + down) for key in keys}
            self.document.apply("Move", edits.move(flow, moved), merge=("nudge", frozenset(keys)))
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        self.dragMoveEvent(event)

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        is_block = event.mimeData().hasFormat(BLOCK_MIME_TYPE)
        self._aim_at(self.wire_at(event.position().toPoint()) if is_block else None)
        event.setAccepted(is_block or bool(dropped_files(event.mimeData())))

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        self._aim_at(None)

    def dropEvent(self, event: QDropEvent) -> None:
        data, self._fitted_to = event.mimeData(), None
        self._aim_at(None)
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
        if self._is_empty:  # The hint stays in the middle.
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
        if pin := item.pin_at(self.mapToScene(at)):
            hint = "Click to add the next block, or drag to one." if pin.side == "out" else ""
            return f"{pin.block}.{pin.pin}\n{hint}".strip()
        own = (problem for problem in self.document.problems if top_block(problem.block or "") == item.key)
        problems = [problem_line(state.flow, state.registry, problem, item.key) for problem in own]
        card = card_of(state.registry.build(state.flow, item.key))
        lines = problems or [item.highlight.line or one_line(card.text, 300)]
        return "\n".join([f"{item.key} ({item.appearance.type})", *lines])

    def _drop_wire(self, drag: WireDrag, at: QPoint) -> None:
        block, flow = self.block_at(at), self.document.flow
        end = drag.target(block, self.mapToScene(at))
        if block is None:
            self.adding.pick_next(drag.start, at, dropped=True)
        elif end is None:
            self.refused.emit(f"'{block.figure.title}' has no free pin that this wire could go to.")
        elif reason := drag.refusal(end):
            self.refused.emit(reason)
        else:
            wire = wire_between(flow, self.document.registry, drag.start, end)
            self.document.apply("Add wire", self.adding.connected(flow, end.kind, wire))

    def _hover(self, block: BlockItem | None) -> None:
        if block is not self._hovered:
            for item in filter(None, (self._hovered, block)):
                item.set_hovered(item is block)
            self._hovered = block

    def _aim_at(self, wire: WireItem | None) -> None:
        for item in filter(None, (self._aimed_at, wire)):
            item.set_marks(aimed_at=item is wire)
        self._aimed_at = wire

    def _follow_drag(self, held: QGraphicsItem, at: QPoint) -> None:
        diagram, selected, items = self.drawing.diagram, self.selected, self.drawing.boxes
        if isinstance(held, NoteItem):
            shift = held.pos() - QPointF(*diagram.boxes[held.key][:2])
            for item in self._carried:
                item.setPos(QPointF(*diagram.boxes[item.key][:2]) + shift)
        self._moving = [*selected, *(item.key for item in self._carried)]
        if isinstance(held, BlockItem) and len(selected) == 1 and not held.figure.wired:
            # The wires do not make way for an unwired block, so that it can be dropped on one.
            self._hover(holder := self._holder_under(held, at))
            self._aim_at(None if holder else self._wire_under(held, at))
        else:
            self.drawing.reroute(selected, {key: (items[key].x(), items[key].y()) for key in self._moving})

    def _holder_under(self, block: BlockItem, at: QPoint) -> BlockItem | None:
        """Return the card under the mouse that would take the block as a tool."""
        flow, registry = self.document.flow, self.document.registry
        cards = (item for item in self.items(at) if isinstance(item, BlockItem))
        return next((card for card in cards if agent_tools.takes_as_tool(flow, registry, card.key, block.key)), None)

    def _wire_under(self, block: BlockItem, at: QPoint) -> WireItem | None:
        middle = self.mapFromScene(block.scene_rect.center())
        wire = self.wire_at(at) or self.wire_at(middle)
        return (
            wire
            if wire and auto_wiring.fits_into(self.document.flow, self.document.registry, block.key, wire.wire)
            else None
        )

    def _cancel_drag(self) -> None:
        if self._drag:
            self._drag.end()
            self._drag = None

    def _commit_moves(self, at: QPoint) -> None:
        flow, aimed_at, items, boxes = self.as_drawn(), self._aimed_at, self.drawing.boxes, self.drawing.diagram.boxes
        self._aim_at(None)
        places = {key: (items[key].x(), items[key].y()) for key in self._moving}
        moved = {key: place for key, place in places.items() if place != boxes[key][:2]}
        notes = {key: self.drawing.notes[note_key(key)].note for key in flow.notes}
        lone = self.drawing.blocks.get(next(iter(moved))) if len(moved) == 1 else None
        if lone and not lone.figure.wired and (holder := self._holder_under(lone, at)):
            agent, registry = holder.key, self.document.registry
            self.document.apply(f"Make {lone.key} a tool", agent_tools.equip(flow, registry, agent, lone.key))
            self.select([agent])
        elif aimed_at and len(moved) == 1:
            (name,) = moved
            self.document.apply(f"Insert {name}", self.adding.inserted(edits.move(flow, moved), name, aimed_at.wire))
        elif moved or notes != flow.notes:
            self.document.apply("Move" if moved else "Resize", edits.move(flow.changed(notes=notes), moved))
        elif self._moving:
            self._moving = []
            self.drawing.reroute(self.selected)

    def _show_document(self) -> None:
        state, left, self._place = self.document.shown, self._place, self.document.place
        was_empty, before = self._is_empty, self.selected
        is_other_view = self.document.drawn_as != self.drawing.diagram.view
        self._cancel_drag()
        self._aim_at(None)
        self._hover(None)
        self._quiet = True
        if left != self._place:
            self._views[left] = (self.visible_rect.center(), self.zoom)
            self._shown, before = state, []
        if left != self._place or is_other_view:
            self.drawing.clear()
            self.drawing = Drawing(self.scene(), self.document.drawn_as)
        renames, self._shown = state.renames_since(self._shown), state
        selected = [renames.get(key, key) for key in before]
        self.drawing.show_document(state, self.document.problems, selected, self._moving)
        self._carried, self._moving, self._quiet = [], [], False
        if renames or set(before) != set(self.selected):
            self.select(selected)
        if left != self._place or is_other_view:
            self._fitted_to = None
            if not is_other_view and self._place in self._views and left.startswith(self._place):
                self.look_at(*self._views[self._place])
            else:
                self._look_afresh()
        self._show_run()
        self.minimap.redraw_soon()
        if was_empty or self._is_empty:  # The hint appears or disappears.
            self.viewport().update()

    def _show_run(self) -> None:
        self.drawing.show_run(highlights(self._view, self.document.shown))


def dropped_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
