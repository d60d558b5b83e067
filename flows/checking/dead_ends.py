"""Finds why the user might get no reply: exits that lead to none, and loops that nothing starts."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..blocks.block import AnyBlock
from ..blocks.exits import catch_all_of
from ..blocks.pins import ERROR
from ..blocks.registry import Built, Registry
from ..document.flow import Flow
from ..document.own_types import body_of, inner_type

# Types may nest without end in a flow that the check is about to refuse.
_MAX_TYPES_SEARCHED = 200


def silent_exits(
    flow: Flow, registry: Registry, built: Mapping[str, Built], *, is_body: bool = False
) -> Iterator[tuple[str, str]]:
    """Yield the block and exit of each choice that would leave a message without a reply.

    A choice counts only if no reply was given before it, and none is under way on another branch. In a body, reaching
    its outputs takes the place of a reply.
    """
    start, end = ("inputs", "outputs") if is_body else ("entry", "exit")
    known: dict[str, bool] = {}
    replying = {name for name, entry in built.items() if entry.block and entry.block.role == end}
    if flow.types and not is_body:
        replying |= {name for name in flow.blocks if _replies(flow, registry, name, known)}
    if not replying:
        return
    targets: dict[tuple[str, str], list[str]] = defaultdict(list)
    senders: dict[str, list[str]] = defaultdict(list)
    followers: dict[str, list[str]] = defaultdict(list)
    for wire in flow.wires("events"):
        if wire.source in built and wire.target in built:
            targets[wire.source, wire.output].append(wire.target)
            senders[wire.target].append(wire.source)
            followers[wire.source].append(wire.target)
    hopeful = _reached(replying, senders)
    queue = [name for name, entry in built.items() if entry.block and entry.block.role == start]
    seen = {*queue, *_reached(replying, followers)}
    for name in queue:  # The queue grows as it is read.
        block = built[name].block
        if block is None:
            continue
        exits = [pin.name for pin in block.pins.events_out if pin.name != ERROR]
        if len(exits) > 1 and not block.chooses:
            continue
        for event in _ways_out(block, exits, [event for event in exits if (name, event) in targets]):
            onward = hopeful.intersection(targets.get((name, event), ()))
            if not onward and len(exits) > 1:
                yield name, event
            elif len(onward) == 1:
                queue += onward - seen
                seen |= onward


def _ways_out(block: AnyBlock, exits: list[str], wired: list[str]) -> list[str]:
    """Return the exits to follow. A catch-all stands for the unwired choices, so that many of them give one warning."""
    if (other := catch_all_of(block)) is None:
        return exits
    unwired = [event for event in exits if event not in wired and event != other]
    rest = [other] if len(unwired) > 1 or (unwired and other in wired) else unwired
    return [*(event for event in wired if event != other), *rest]


def cut_off_loops(flow: Flow, built: Mapping[str, Built]) -> Iterator[str]:
    """Yield one block of each loop that nothing starts. Each such block has a wire to it, and so looks sound alone."""
    entries = {name for name, entry in built.items() if entry.block and entry.block.role in ("entry", "inputs")}
    followers: dict[str, list[str]] = defaultdict(list)
    for wire in flow.wires("events") if entries else ():
        followers[wire.source].append(wire.target)
    unstarted = built.keys() - {target for targets in followers.values() for target in targets}
    reached = _reached(entries | unstarted, followers)
    for name in built:
        if name not in reached and name in _reached(set(followers.get(name, ())), followers):
            reached |= _reached({name}, followers)
            yield name


def _reached(starts: set[str], neighbours: Mapping[str, list[str]]) -> set[str]:
    reached, queue = set(starts), list(starts)
    while queue:
        found = set(neighbours.get(queue.pop(), ())) - reached
        reached |= found
        queue += found
    return reached


def _replies(flow: Flow, registry: Registry, name: str, known: dict[str, bool]) -> bool:
    inner = inner_type(flow, flow.blocks[name])
    if inner is None:
        return registry.role_of(flow, name) == "exit"
    if inner not in known and len(known) < _MAX_TYPES_SEARCHED:
        known[inner] = False  # A type may contain itself.
        body = body_of(flow, inner)
        known[inner] = any(_replies(body, registry, block, known) for block in body.blocks)
    return known.get(inner, False)
