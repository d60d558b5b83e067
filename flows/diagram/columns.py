"""A quick layout that needs no engine: columns, in the order that events reach the blocks."""

from collections import defaultdict
from collections.abc import Callable
from statistics import fmean

from ..document.flow import Flow, Position

Size = tuple[float, float]
_GAP_X, _GAP_Y = 80, 50


def in_columns(flow: Flow, size_of: Callable[[str], Size]) -> dict[str, Position]:
    order, successors = event_order(flow)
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
    x = 0.0
    for _, names in sorted(columns.items()):
        # Each block would like to be level with its senders. Those that collide are spread about that level.
        wanted = {name: fmean(positions[s][1] for s in senders[name]) if senders[name] else 0.0 for name in names}
        tops, bottom = {}, -float("inf")
        for name in sorted(names, key=wanted.__getitem__):
            tops[name] = max(wanted[name], bottom)
            bottom = tops[name] + size_of(name)[1] + _GAP_Y
        drift = fmean(tops[name] - wanted[name] for name in names)
        positions |= {name: (x, top - drift) for name, top in tops.items()}
        x += max(size_of(name)[0] for name in names) + _GAP_X
    return {name: positions[name] for name in flow.blocks}


def event_order(flow: Flow) -> tuple[list[str], dict[str, list[str]]]:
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
