"""Decides which wires are allowed, and which values a block could read."""

from collections import defaultdict, deque
from contextlib import suppress
from typing import NamedTuple

from ...common.errors import UserError
from ..blocks.pins import ERROR, ERROR_MESSAGE, DataPin, Side
from ..blocks.registry import Registry
from ..blocks.wire_types import misfit
from ..document.flow import Flow, Wire, WireKind


class End(NamedTuple):
    block: str
    pin: str
    kind: WireKind
    side: Side


def wire_between(flow: Flow, registry: Registry, first: End, second: End) -> Wire:
    """Return the wire that joins two pins, in whichever order they were picked, or raise if there can be none."""
    if first.kind != second.kind:
        event, data = (first, second) if first.kind == "events" else (second, first)
        raise UserError(f"{event.pin} is an event pin and {data.pin} is a data pin. Wire like to like.")
    if first.side == second.side:
        raise UserError(f"Both pins are {first.side}puts. A wire runs from an output to an input.")
    for end in (first, second):
        built = registry.build(flow, end.block)
        if built.block and end.pin.partition(".")[0] not in built.pins.names(end.kind, end.side):
            raise UserError(f"'{end.block}' does not have the pin {end.pin} any more.")
    source, target = (first, second) if first.side == "out" else (second, first)
    wire = Wire(source.block, source.pin, target.block, target.pin)
    if str(wire) in flow.wire_texts(first.kind):
        raise UserError("These pins are already wired.")
    if wire.path and first.kind == "events":
        raise UserError(f"{wire.pin} is an event, which has no value to go into.")
    output = registry.build(flow, source.block).pins.data(wire.pin, "out")
    input_ = registry.build(flow, target.block).pins.data(target.pin, "in")
    fault = misfit(output, input_, wire.path) if first.kind == "data" and output and input_ else None
    if fault and fault[0] == "error":
        raise UserError(fault[1])
    return wire


def takes_as_it_is(input_: DataPin, output: DataPin) -> bool:
    return input_.type in (output.type, "json") or (output.type == "json" and input_.type in ("text", "list"))


def first_fitting_pin(flow: Flow, registry: Registry, end: End, block: str) -> End | None:
    """Return the first pin of a block that can be wired to `end`."""
    side: Side = "in" if end.side == "out" else "out"
    if registry.role_of(flow, block) == "entry" and side == "in":
        return None
    for name in registry.build(flow, block).pins.names(end.kind, side):
        with suppress(UserError):
            wire_between(flow, registry, end, other := End(block, name, end.kind, side))
            return other
    return None


def upstream_outputs(flow: Flow, registry: Registry, block: str) -> list[End]:
    """Return the data outputs that can have been written when this block runs, nearest first."""
    arriving = defaultdict(list)
    for wire in flow.wires("events"):
        if wire.source in flow.blocks:
            arriving[wire.target].append(wire)
    # For each earlier block, this holds True if it was left by its Error, and False if by another exit.
    failed: dict[str, set[bool]] = {}
    queue = deque([block])
    while queue:
        for wire in arriving[queue.popleft()]:
            if wire.source not in failed:
                queue.append(wire.source)
            failed.setdefault(wire.source, set()).add(wire.output == ERROR)
    return [
        End(name, pin, "data", "out")
        for name, ways in failed.items()
        for pin in registry.build(flow, name).pins.names("data", "out")
        if (pin == ERROR_MESSAGE) in ways
    ]
