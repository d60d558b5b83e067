"""Adds blocks and wires, and offers what usually comes next."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtWidgets import QPushButton

from ...flows import edits
from ...flows.document import Flow, Wire, WireKind
from ...flows.registry import Registry
from ...flows.wiring import End, fitting_types, obvious_data_wire, wire_between
from ..document import Document
from ..theme import family_colour, icon
from ..widgets.basics import button
from ..widgets.picker import Option, Picker

if TYPE_CHECKING:
    from .canvas import Canvas


def block_options(registry: Registry) -> list[Option]:
    return [
        Option(kind.__name__, f"{kind.family}: {kind.summary()}", icon(kind.icon, family_colour(kind.family)))
        for kind in registry.by_family()
    ]


class Adding:
    def __init__(self, canvas: "Canvas", document: Document) -> None:
        self._canvas, self._document = canvas, document
        self.offer: QPushButton | None = None

    def pick_block(self, at: QPoint, start: End | None = None) -> None:
        """Search for a block to add. With `start`, only for one that a wire from that pin can reach."""
        registry = self._document.registry
        fitting = fitting_types(registry, start) if start else registry.types
        options = [option for option in block_options(registry) if option.name in fitting]
        hint = f"Wire {start.pin} to a new…" if start else "Add a block…"
        Picker(self._canvas, hint, options, lambda name: self.add_block(name, at, start), self._canvas.mapToGlobal(at))

    def add_block(self, block_type: str, at: QPoint | None = None, start: End | None = None) -> None:
        point = self._free_spot() if at is None else self._canvas.mapToScene(at)
        left = point.x() - (80 if start is None else 0 if start.side == "out" else 170)
        registry = self._document.registry
        flow, name = edits.add_block(self._document.flow, block_type, (left, point.y() - (38 if start else 14)))
        if start and at is not None and start.block in flow.blocks:
            end = End(
                name, fitting_types(registry, start)[block_type], start.kind, "in" if start.side == "out" else "out"
            )
            self.connect(flow, start.kind, wire_between(flow, registry, start, end), f"Add {block_type}", at)
        else:
            self._document.apply(f"Add {block_type}", flow)
        self._canvas.select([name], reveal=at is None)
        self._canvas.setFocus()

    def connect(self, flow: Flow, kind: WireKind, wire: Wire, text: str, at: QPoint) -> None:
        gesture = object()
        self._document.apply(text, edits.connect(flow, kind, wire), merge=gesture)
        data = obvious_data_wire(self._document.flow, self._document.registry, wire) if kind == "events" else None
        if data is None:
            return

        def accept() -> None:
            self._document.apply(text, edits.connect(self._document.flow, "data", data), merge=gesture)

        offer = self.offer = button(f"Also pass {data.output} → {data.input}  (Enter)", accept, "primary")
        offer.setParent(self._canvas)
        offer.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        offer.adjustSize()
        left = min(max(at.x() - offer.width() // 2, 4), self._canvas.width() - offer.width() - 4)
        offer.move(left, max(at.y() - 76, 4))
        offer.show()

    def accept_offer(self) -> None:
        if self.offer:
            self.offer.click()

    def withdraw_offer(self) -> None:
        if self.offer:
            self.offer.hide()
            self.offer.deleteLater()
            self.offer = None

    def _free_spot(self) -> QPointF:
        point = self._canvas.visible_rect.center()
        taken = [block.scene_rect for block in self._canvas.drawing.blocks.values()]
        while any(rect.intersects(QRectF(point.x() - 100, point.y() - 30, 220, 180)) for rect in taken):
            point += QPointF(0, 40)
        return point
