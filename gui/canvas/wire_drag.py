"""Handles the gesture of drawing a wire from a pin."""

from PySide6.QtCore import QPointF
from PySide6.QtWidgets import QGraphicsPathItem, QGraphicsScene

from ...common.errors import UserError
from ...flows.diagram.curves import sweep
from ...flows.editing.wiring import End, wire_between
from ..document import Document
from ..theme import theme
from .block_item import BlockItem
from .wire_item import path_through, wire_colour, wire_pen


class WireDrag:
    def __init__(self, scene: QGraphicsScene, document: Document, block: BlockItem, start: End) -> None:
        self.start = start
        self._scene, self._document = scene, document
        self._anchor = block.pin_position((start.kind, start.side, start.pin))
        self._line = QGraphicsPathItem()
        self._line.setZValue(5)
        scene.addItem(self._line)

    def target(self, block: BlockItem | None, point: QPointF) -> End | None:
        """Return the pin under the cursor or, elsewhere on a block, the block's first pin that fits."""
        if block is None:
            return None
        ends = [End(block.key, key[2], *key[:2]) for key in block.figure.ports if key not in block.figure.quiet]
        fitting = (end for end in ends if block.key != self.start.block and not self.refusal(end))
        return block.pin_at(point, dropping_on="in" if self.start.side == "out" else "out") or next(fitting, None)

    def refusal(self, end: End) -> str | None:
        try:
            wire_between(self._document.flow, self._document.registry, self.start, end)
        except UserError as error:
            return str(error)
        return None

    def move(self, block: BlockItem | None, point: QPointF) -> None:
        end, colour = self.target(block, point), wire_colour(self.start.kind, self._document.drawn_as)
        if block and end and end != self.start:
            point = block.pin_position((end.kind, end.side, end.pin))
            colour = theme.colours.error if self.refusal(end) else theme.colours.active
        ends = [(self._anchor.x(), self._anchor.y()), (point.x(), point.y())]
        self._line.setPen(wire_pen(self.start.kind, colour, 0.6))
        self._line.setPath(path_through(sweep(*(ends if self.start.side == "out" else ends[::-1]))))

    def end(self) -> None:
        self._scene.removeItem(self._line)
