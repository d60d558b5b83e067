"""Adds blocks and wires: on their own, after an exit, or into a wire."""

from PySide6.QtCore import QPoint, QPointF

from ...common.errors import UserError
from ...flows.diagram import new_block_position
from ...flows.diagram.figure_set import Figures
from ...flows.diagram.figures import Figure, PinKey
from ...flows.diagram.geometry import Box
from ...flows.document.flow import Flow, Wire, WireKind
from ...flows.editing import agent_tools, auto_wiring, edits
from ...flows.editing.wiring import End, first_fitting_pin, wire_between
from ..widgets.picker import Option, Picker
from .board import Board
from .catalogue import BlockCatalogue


class BlockAdder:
    def __init__(self, canvas: Board, catalogue: BlockCatalogue) -> None:
        self._canvas, self._document, self.catalogue = canvas, catalogue.document, catalogue

    def pick_block(self, at: QPoint) -> None:
        """Open a search for a block to add at this point, or to insert into the wire there."""
        wire = self._canvas.wire_at(at)
        start = End(wire.wire.source, wire.wire.output, "events", "out") if wire else None
        hint = "Put a block into this wire…" if wire else "Add a block…"
        Picker(
            self._canvas, hint, self._options(start), lambda key: self.add_block(key, at), self._canvas.mapToGlobal(at)
        )

    def pick_next(self, start: End, at: QPoint, *, dropped: bool) -> None:
        """Open a search for a block to wire to a pin. It goes where the wire was dropped, or else beside the pin."""

        def add(key: str) -> None:
            self.add_block(key, at if dropped else None, start)

        hint = "What comes next?" if start.side == "out" else "What comes before?"
        Picker(self._canvas, hint, self._options(start), add, self._canvas.mapToGlobal(at))

    def add_block(self, key: str, at: QPoint | None = None, start: End | None = None) -> None:
        canvas, document = self._canvas, self._document
        if document.chart:
            document.go_to(document.place)
        aimed_at = canvas.wire_at(at) if at is not None and start is None else None
        try:
            flow, name = self.catalogue.added(key, (0, 0), canvas.as_drawn())
            holder = canvas.block_at(at) if at is not None and start is None else None
            if holder and agent_tools.takes_as_tool(flow, document.registry, holder.key, name):
                flow, name = agent_tools.equip(flow, document.registry, holder.key, name), holder.key
            elif start and start.block in document.flow.blocks:
                flow = self._after(flow, name, start, at)
            else:
                flow = self._alone(flow, name, at)
                if aimed_at and auto_wiring.fits_into(flow, document.registry, name, aimed_at.wire):
                    flow = self.inserted(flow, name, aimed_at.wire)
            document.apply(f"Add {name}", flow)
        except UserError as error:
            canvas.refused.emit(str(error))
            return
        canvas.select([name])
        canvas.keep_in_sight(name)
        canvas.setFocus()

    def connected(self, flow: Flow, kind: WireKind, wire: Wire) -> Flow:
        return (
            auto_wiring.connect(flow, self._document.registry, wire)
            if kind == "events"
            else edits.connect(flow, kind, wire)
        )

    def inserted(self, flow: Flow, name: str, wire: Wire) -> Flow:
        flow = auto_wiring.insert(flow, self._document.registry, name, wire)
        way_in = next(other.input for other in flow.wires("events") if other.target == name)
        diagram, figure = self._canvas.drawing.diagram, self._figure_of(flow, name)
        return edits.move(flow, new_block_position.within(diagram, wire, name, figure, ("events", "in", way_in)))

    def _options(self, start: End | None) -> list[Option]:
        def reaches(key: str) -> bool:
            flow, name = self.catalogue.added(key, (0, 0), small)
            return start is None or first_fitting_pin(flow, self._document.registry, start, name) is not None

        small = edits.excerpt(self._document.flow, [start.block] if start else []).changed(
            types=self._document.flow.types
        )
        return [option for option in self.catalogue.options() if start is None or reaches(option.key)]

    def _alone(self, flow: Flow, name: str, at: QPoint | None) -> Flow:
        figure, diagram = self._figure_of(flow, name), self._canvas.drawing.diagram
        point = self._canvas.visible_rect.center() if at is None else self._canvas.mapToScene(at)
        box = Box.at((point.x() - figure.width / 2, point.y() - 14), figure.width, figure.height)
        return edits.move(
            flow, {name: new_block_position.moved_clear(box, (diagram.boxes[other] for other in diagram.figures))}
        )

    def _after(self, flow: Flow, name: str, start: End, at: QPoint | None) -> Flow:
        registry, diagram = self._document.registry, self._canvas.drawing.diagram
        if (end := first_fitting_pin(flow, registry, start, name)) is None:
            return self._alone(flow, name, at)
        flow = self.connected(flow, start.kind, wire_between(flow, registry, start, end))
        figure = self._figure_of(flow, name)
        its_pin: PinKey = (end.kind, end.side, end.pin)
        if at is None:
            corner = new_block_position.beside(
                diagram, start.block, (start.kind, start.side, start.pin), figure, its_pin
            )
        else:
            point = self._canvas.mapToScene(at) - QPointF(*figure.ports[its_pin])
            corner = (point.x(), point.y())
        return edits.move(flow, {name: corner})

    def _figure_of(self, flow: Flow, name: str) -> Figure:
        near = {name, *(wire.source for wire in flow.wires("data") if wire.target == name)}
        part = flow.changed(blocks={other: flow.blocks[other] for other in near if other in flow.blocks})
        return Figures(self._document.drawn_as).of(part, self._document.registry)[name]
