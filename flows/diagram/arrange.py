"""Lays a flow out from left to right, with its branches side by side and its notes above."""

import math
from collections import Counter
from collections.abc import Mapping

from ..blocks.registry import Registry
from ..document.flow import MAX_NOTE_SIDE, Flow, Note, Position, View, Wire, note_key
from ..editing.edits import move
from .columns import event_order, in_columns
from .dot import centres
from .figure_set import Figures, wires_of
from .figures import Figure
from .geometry import Box
from .spacing import MIN_GAP_X

GAP_X, GAP_Y = 46, 26
_PINS_GAP_X = 80
_POINTS_AN_INCH = 72
_MAX_KINK = 3
# How much more a wire wants to be straight where it is the only way from one block to the next.
_CHAIN_WEIGHT = 8
# Graphviz's time grows with the blocks, and with the columns that the wires pass.
_SMALL = 150


def arranged(flow: Flow, registry: Registry, view: View) -> Flow:
    """A frame goes with the blocks that it held, and a note stands above the block that it was nearest to."""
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
    """Gives a position to whatever has none, below the rest."""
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
    """Side by side while the flow's width lasts, and each as low as it can be."""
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
    place = {name: index for index, name in enumerate(event_order(flow)[0])}
    # A loop's closing wire is left out, so that it has no say in the order. It is routed back around.
    wires = [wire for kind, wire in wires_of(flow) if kind == "events" and place[wire.source] < place[wire.target]]
    leaving, arriving = Counter(wire.source for wire in wires), Counter(wire.target for wire in wires)
    gap = GAP_X if view == "cards" else _PINS_GAP_X
    lines = [
        f"digraph {{ rankdir=LR; splines=none; ranksep={gap / _POINTS_AN_INCH}; nodesep={GAP_Y / _POINTS_AN_INCH};",
        "nslimit=20; node [shape=plain];",
    ]
    lines += [f"n{place[name]} [label=<{_table(figures[name])}>];" for name in place]
    for wire in sorted(wires, key=lambda wire: _heights(figures, wire)):
        start, end = _heights(figures, wire)
        weight = _CHAIN_WEIGHT if leaving[wire.source] == arriving[wire.target] == 1 else 1
        lines.append(f"n{place[wire.source]}:p{start:.0f}:e -> n{place[wire.target]}:p{end:.0f}:w [weight={weight}];")
    found = centres("\n".join([*lines, "}"]), is_small=len(figures) + len(wires) <= _SMALL)
    if found is None:
        return in_columns(flow, lambda name: (figures[name].width, figures[name].height))
    corners = {}
    for name, figure in figures.items():
        x, y = found[f"n{place[name]}"]
        corners[name] = (x - figure.width / 2, -y - figure.height / 2)
    left, top = (min(corner[axis] for corner in corners.values()) for axis in (0, 1))
    positions: dict[str, Position] = {name: (round(x - left), round(y - top)) for name, (x, y) in corners.items()}
    for wire in sorted(wires, key=lambda wire: place[wire.target]):  # Graphviz rounds, and leaves kinks of a pixel
        (x, y), (start, end) = positions[wire.target], _heights(figures, wire)
        if abs(kink := positions[wire.source][1] + start - y - end) <= _MAX_KINK:
            positions[wire.target] = (x, y + kink)
    return positions


def _heights(figures: dict[str, Figure], wire: Wire) -> tuple[float, float]:
    """Of a wire's two ports, each from the top of its block."""
    start = figures[wire.source].ports["events", "out", wire.output]
    return start[1], figures[wire.target].ports["events", "in", wire.input][1]


def _table(figure: Figure) -> str:
    """The figure as a table of its size, with a thin cell at the height of each wired event."""

    def row(height: float, port: str = "") -> str:
        return f'<tr><td width="{figure.width:.0f}" height="{height:.0f}" fixedsize="true"{port}></td></tr>'

    rows, reached = [], 0
    for y in sorted({round(figure.ports[key][1]) for key in figure.wired if key[0] == "events"}):
        rows += [row(y - 1 - reached), row(2, f' port="p{y}"')]
        reached = y + 1
    rows.append(row(figure.height - reached))
    return f'<table border="0" cellspacing="0" cellpadding="0">{"".join(rows)}</table>'
