"""Lays blocks out in columns, in the order that events reach them. Loops become wires that run backwards."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from .document import Flow, Position, note_key
from .edits import move

Size = tuple[float, float]
_GAP_X, _GAP_Y = 80, 50
# About what a wire's label takes, for each letter and around them.
_LETTER, _LABEL_MARGIN = 6, 30


def arranged(flow: Flow, size_of: Callable[[str], Size]) -> dict[str, Position]:
    order, successors = _event_order(flow)
    place = {name: index for index, name in enumerate(order)}
    column = dict.fromkeys(order, 0)
    senders = defaultdict(list)
    for name in order:
        for later in successors[name]:
            if place[later] > place[name]:
                column[later] = max(column[later], column[name] + 1)
                senders[later].append(name)
    columns = defaultdict(list)
    for name in order:
        columns[column[name]].append(name)
    positions: dict[str, Position] = {}
    x, (left, right) = 0.0, _label_room(flow, column)
    for number, names in sorted(columns.items()):
        # Each block would like to be level with its senders. Those that collide are spread about that level.
        wanted = {name: fmean(positions[s][1] for s in senders[name]) if senders[name] else 0.0 for name in names}
        tops, bottom = {}, -float("inf")
        for name in sorted(names, key=wanted.__getitem__):
            tops[name] = max(wanted[name], bottom)
            bottom = tops[name] + size_of(name)[1] + _GAP_Y
        drift = fmean(tops[name] - wanted[name] for name in names)
        positions |= {name: (x, top - drift) for name, top in tops.items()}
        x += max(size_of(name)[0] for name in names) + max(_GAP_X, right[number] + left[number + 1])
    return {name: positions[name] for name in flow.blocks}


def _label_room(flow: Flow, column: dict[str, int]) -> tuple[dict[int, int], dict[int, int]]:
    """Left and right of each column."""
    left, right, labelled = defaultdict(int), defaultdict(int), set(flow.labels)
    for wire in flow.wires("data"):
        if str(wire) in labelled and wire.source in column and wire.target in column:
            source, target = str(wire).split(" -> ")
            for room, at, text in ((left, column[wire.target], source), (right, column[wire.source], target)):
                room[at] = max(room[at], _LETTER * len(text) + _LABEL_MARGIN)
    return left, right


def fully_placed(flow: Flow, size_of: Callable[[str], Size]) -> Flow:
    """Gives a position to whatever has none, below the rest."""
    notes = [note_key(key) for key in flow.notes if note_key(key) not in flow.layout]
    missing = [name for name in flow.blocks if name not in flow.layout]
    if not missing and not notes:
        return flow
    positions = {name: position for name, position in arranged(flow, size_of).items() if name not in flow.layout}
    top = min((y for _, y in positions.values()), default=0.0)
    positions |= {key: (260.0 * index, top - 160) for index, key in enumerate(notes)}
    bottoms = [flow.layout[name][1] + size_of(name)[1] + _GAP_Y for name in flow.blocks if name in flow.layout]
    shift = max(bottoms, default=0.0) - min(y for _, y in positions.values())
    return move(flow, {key: (x, y + shift) for key, (x, y) in positions.items()})


def _event_order(flow: Flow) -> tuple[list[str], dict[str, list[str]]]:
    """Reverse postorder of a depth-first walk, in which only a loop's closing wire points backwards."""
    successors: dict[str, list[str]] = {name: [] for name in flow.blocks}
    for wire in flow.wires("events"):
        if wire.source in successors and wire.target in successors:
            successors[wire.source].append(wire.target)
    reached = {target for targets in successors.values() for target in targets}
    roots = [name for name in reversed(flow.blocks) if name not in reached]
    finished, seen = [], set()
    for root in (*roots, *flow.blocks):
        stack = [] if root in seen else [(root, reversed(successors[root]))]
        seen.add(root)
        while stack:
            following = next((name for name in stack[-1][1] if name not in seen), None)
            if following is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(following)
                stack.append((following, reversed(successors[following])))
    return finished[::-1], successors
