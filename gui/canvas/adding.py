"""Adds blocks and wires, and offers what usually comes next."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtWidgets import QPushButton

from ...common.errors import UserError
from ...flows import edits
from ...flows.document import Flow, Wire, WireKind
from ...flows.wiring import End, first_fitting_pin, obvious_data_wire, wire_between
from ..widgets.basics import button
from ..widgets.picker import Picker
from .catalogue import Catalogue

if TYPE_CHECKING:
    from .canvas import Canvas


class Adding:
    def __init__(self, canvas: "Canvas", catalogue: Catalogue) -> None:
        self._canvas, self._document, self.catalogue = canvas, catalogue.document, catalogue
        self.offer: QPushButton | None = None

    def pick_block(self, at: QPoint, start: End | None = None) -> None:
        """Search for a block to add. With `start`, only for one that a wire from that pin can reach."""
        options = [option for option in self.catalogue.options() if not start or self._reaches(start, option.key)]
        hint = f"Wire {start.pin} to a new…" if start else "Add a block…"
        Picker(self._canvas, hint, options, lambda key: self.add_block(key, at, start), self._canvas.mapToGlobal(at))

    def add_block(self, key: str, at: QPoint | None = None, start: End | None = None) -> None:
        if self._document.chart:
            self._document.go_to(self._document.place)
        point = self._free_spot() if at is None else self._canvas.mapToScene(at)
        left = point.x() - (80 if start is None else 0 if start.side == "out" else 170)
        registry, text = self._document.registry, f"Add {key.rpartition('/')[2]}"
        try:
            flow, name = self.catalogue.added(key, (left, point.y() - (38 if start else 14)))
            end = first_fitting_pin(flow, registry, start, name) if start and start.block in flow.blocks else None
            if start and end and at is not None:
                self.connect(flow, start.kind, wire_between(flow, registry, start, end), text, at)
            else:
                self._document.apply(text, flow)
        except UserError as error:
            self._canvas.refused.emit(str(error))
            return
        self._canvas.select([name], reveal=at is None)
        self._canvas.setFocus()

    def _reaches(self, start: End, key: str) -> bool:
        flow, name = self.catalogue.added(key, (0, 0))
        return first_fitting_pin(flow, self._document.registry, start, name) is not None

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
        below = [rect for rect in taken if rect.left() < point.x() + 120 and rect.right() > point.x() - 100]
        for rect in sorted(below, key=QRectF.top):
            if rect.top() < point.y() + 150 and rect.bottom() > point.y() - 30:
                point.setY(rect.bottom() + 40)
        return point
