"""Places a new block so that it covers nothing and its wires run straight."""

from collections.abc import Collection, Iterable

from ..blocks.registry import Registry
from ..document.flow import Flow, Position, View, Wire, note_key
from ..editing.edits import move
from .arrange import GAP_X, GAP_Y, arranged
from .diagram import Diagram
from .event_order import event_order
from .figure_set import Figures, wires_of
from .figures import Figure, PinKey
from .geometry import Box


def beside(diagram: Diagram, block: str, pin: PinKey, new: Figure, its_pin: PinKey) -> Position:
    """Return a position after an output, or before an input, with the two pins level."""
    box = diagram.boxes[block]
    x = box.right + GAP_X if pin[1] == "out" else box.left - GAP_X - new.width
    y = box.top + diagram.figures[block].ports[pin][1] - new.ports[its_pin][1]
    return moved_clear(Box.at((x, y), new.width, new.height), (diagram.boxes[name] for name in diagram.figures))


def within(diagram: Diagram, wire: Wire, name: str, new: Figure, its_pin: PinKey) -> dict[str, Position]:
    """Return the positions that put a block right after a wire's source. Later boxes move right if there is no room."""
    source, target = diagram.boxes[wire.source], diagram.boxes[wire.target]
    if target.left < source.right:
        return {}
    shift = max(0, source.right + new.width + 2 * GAP_X - target.left)
    others = {key: box for key, box in diagram.boxes.items() if key != name}
    moved = {key: (box.left + shift, box.top) for key, box in others.items() if shift and box.left >= source.right}
    y = source.top + diagram.figures[wire.source].ports["events", "out", wire.output][1] - new.ports[its_pin][1]
    staying = (box for key, box in others.items() if key not in moved and key in diagram.figures)
    return moved | {name: moved_clear(Box.at((source.right + GAP_X, y), new.width, new.height), staying)}


def moved_clear(box: Box, taken: Iterable[Box]) -> Position:
    """Return the box's position after moving it down until it has room."""
    top = box.top
    for other in sorted(
        (b for b in taken if b.left < box.right + GAP_Y and box.left < b.right + GAP_Y), key=lambda b: b.top
    ):
        if top < other.bottom + GAP_Y and other.top < top + box.height + GAP_Y:
            top = other.bottom + GAP_Y
    return box.left, top


def with_new_placed(flow: Flow, registry: Registry, new: Collection[str], view: View) -> Flow:
    """Give each of the new blocks a place after a block that leads to it. No other block moves."""
    if not new:
        return flow
    if not flow.layout.keys() & flow.blocks.keys():
        whole = arranged(flow.changed(layout={}), registry, view).layout
        return move(flow, {name: whole[name] for name in new})
    figures, order = Figures(view).of(flow, registry), event_order(flow)
    boxes = {
        name: Box.at(flow.layout[name], each.width, each.height)
        for name, each in figures.items()
        if name in flow.layout
    }
    notes = ((flow.layout.get(note_key(key)), note) for key, note in flow.notes.items() if not note.frame)
    covered = [Box.at(corner, note.width, note.height) for corner, note in notes if corner]
    wires = [wire for kind, wire in wires_of(flow) if kind == "events"]
    for name in (name for name in order if name in new):
        figure, whole = figures[name], Box.holding(list(boxes.values()))
        corner = (whole.left, whole.bottom + 2 * GAP_Y)
        if wire := next((each for each in wires if each.target == name and each.source in boxes), None):
            level = (
                figures[wire.source].ports["events", "out", wire.output][1]
                - figure.ports["events", "in", wire.input][1]
            )
            corner = (boxes[wire.source].right + GAP_X, boxes[wire.source].top + level)
        corner = moved_clear(Box.at(corner, figure.width, figure.height), [*boxes.values(), *covered])
        boxes[name] = Box.at(corner, figure.width, figure.height)
    return move(flow, {name: (boxes[name].left, boxes[name].top) for name in new})
