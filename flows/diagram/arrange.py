"""Lays a flow out from left to right, with its branches side by side and its notes above."""

import math
from collections.abc import Mapping

from ..blocks.registry import Registry
from ..document.flow import MAX_NOTE_SIDE, Flow, Note, Position, View, Wire, note_key
from ..editing.edits import move
from .event_order import event_order
from .figure_set import Figures, wires_of
from .figures import Figure
from .geometry import Box
from .layered import Link, layered
from .spacing import MIN_GAP_X

GAP_X, GAP_Y = 46, 26
_PINS_GAP_X = 80


def arranged(flow: Flow, registry: Registry, view: View) -> Flow:
    """Lay the flow out afresh. A frame goes with the blocks that it held, and a note goes above its nearest block."""
    figures = Figures(view).of(flow, registry)
    before = {name: _box(figures[name], flow.layout[name]) for name in figures if name in flow.layout}
    positions = _positions(flow, figures, view)
    after = {name: _box(figures[name], corner) for name, corner in positions.items()}
    notes, wanted = dict(flow.notes), {}
    for key, note in flow.notes.items():
        corner = flow.layout.get(note_key(key))
        was = Box.at(corner, note.width, note.height) if corner else None
        held = [after[name] for name, box in before.items() if was and note.frame and was.contains(box)]
        if held:
            notes[key], positions[note_key(key)] = framing(note, Box.holding(held))
            after[note_key(key)] = Box.at(positions[note_key(key)], notes[key].width, notes[key].height)
        elif was and before:
            wanted[key] = after[_nearest(before, was)].left
        else:
            wanted[key] = 0.0
    return move(flow.changed(notes=notes), positions | _above(flow.notes, wanted, list(after.values())))


def fully_placed(flow: Flow, registry: Registry, view: View) -> Flow:
    """Give a position to each block and note that has none, below the rest."""
    missing = [key for key in (*flow.blocks, *map(note_key, flow.notes)) if key not in flow.layout]
    if not missing:
        return flow
    figures = Figures(view).of(flow, registry)
    whole = arranged(flow.changed(layout={}), registry, view).layout
    if flow.layout and all(whole.get(key) == position for key, position in flow.layout.items()):
        return move(flow, {key: whole[key] for key in missing})
    bottoms = [flow.layout[name][1] + figures[name].height + 2 * GAP_Y for name in figures if name in flow.layout]
    shift = max(bottoms, default=0.0) - min(whole[key][1] for key in missing)
    return move(flow, {key: (whole[key][0], whole[key][1] + shift) for key in missing})


def framing(frame: Note, content: Box) -> tuple[Note, Position]:
    size = {"width": content.width + 36, "height": content.height + 58}
    resized = frame.model_copy(update={side: min(int(length), MAX_NOTE_SIDE) for side, length in size.items()})
    return resized, (content.left - 18, content.top - 40)


def _box(figure: Figure, corner: Position) -> Box:
    return Box.at(corner, figure.width, figure.height)


def _nearest(boxes: dict[str, Box], to: Box) -> str:
    return min(boxes, key=lambda name: math.dist(boxes[name][:2], to[:2]))


def _above(notes: Mapping[str, Note], wanted: dict[str, float], taken: list[Box]) -> dict[str, Position]:
    """Place the notes above the blocks, side by side while the flow's width lasts, and each as low as it can be."""
    positions, free_from = {}, 0.0
    right = max((box.right for box in taken), default=0.0)
    for key, left in sorted(wanted.items(), key=lambda item: item[1]):
        note = notes[key]
        left = max(0.0, min(left, right - note.width))
        if free_from + note.width <= right:
            left = max(left, free_from)
        below = [box.top for box in taken if box.left < left + note.width + MIN_GAP_X and left < box.right + MIN_GAP_X]
        top = min(below, default=0.0) - 2 * GAP_Y - note.height
        positions[note_key(key)], free_from = (left, top), left + note.width + MIN_GAP_X
        taken.append(Box.at((left, top), note.width, note.height))
    return positions


def _positions(flow: Flow, figures: dict[str, Figure], view: View) -> dict[str, Position]:
    if not figures:
        return {}
    place = {name: index for index, name in enumerate(event_order(flow))}
    # A loop's closing wire is left out, so that it has no say in the order. It is routed back around.
    wires = [wire for kind, wire in wires_of(flow) if kind == "events" and place[wire.source] < place[wire.target]]
    links = []
    for wire in wires:
        start, end = _heights(figures, wire)
        links.append(Link(place[wire.source], start, place[wire.target], end))
    sizes = [(figures[name].width, figures[name].height) for name in place]
    corners = layered(sizes, links, GAP_X if view == "cards" else _PINS_GAP_X, GAP_Y)
    top = min(y for _, y in corners)
    return {name: (round(corners[place[name]][0]), round(corners[place[name]][1] - top)) for name in figures}


def _heights(figures: dict[str, Figure], wire: Wire) -> tuple[float, float]:
    """Return the heights of a wire's two ports, each from the top of its block."""
    start = figures[wire.source].ports["events", "out", wire.output]
    return start[1], figures[wire.target].ports["events", "in", wire.input][1]
