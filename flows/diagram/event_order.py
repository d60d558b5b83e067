"""Finds the order in which events reach the blocks of a flow."""

from ..document.flow import Flow


def event_order(flow: Flow) -> list[str]:
    """Return the reverse postorder of a depth-first walk, in which only a loop's closing wire points backwards."""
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
    return finished[::-1]
