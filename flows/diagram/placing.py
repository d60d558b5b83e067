"""Where a new block goes, so that it covers nothing and its wires run straight."""

from collections.abc import Iterable

from ..document.flow import Position, Wire
from .arrange import GAP_X, GAP_Y
from .diagram import Diagram
from .figures import Figure, PinKey
from .geometry import Box


def beside(diagram: Diagram, block: str, pin: PinKey, new: Figure, its_pin: PinKey) -> Position:
    """After an output, or before an input, with the two pins level."""
    box = diagram.boxes[block]
    x = box.right + GAP_X if pin[1] == "out" else box.left - GAP_X - new.width
    y = box.top + diagram.figures[block].ports[pin][1] - new.ports[its_pin][1]
    return moved_clear(Box.at((x, y), new.width, new.height), (diagram.boxes[name] for name in diagram.figures))


def within(diagram: Diagram, wire: Wire, name: str, new: Figure, its_pin: PinKey) -> dict[str, Position]:
    """Right after a wire's source. All from its target on moves to the right, if there is no room."""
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
    """Down, until it has room."""
    top = box.top
    for other in sorted(
        (b for b in taken if b.left < box.right + GAP_Y and box.left < b.right + GAP_Y), key=lambda b: b.top
    ):
        if top < other.bottom + GAP_Y and other.top < top + box.height + GAP_Y:
            top = other.bottom + GAP_Y
    return box.left, top
