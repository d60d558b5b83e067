"""Which wires are allowed, and which are worth offering."""

from collections import defaultdict, deque
from contextlib import suppress
from typing import NamedTuple

from ..common.errors import UserError
from .document import Flow, Wire, WireKind
from .pins import ERROR, ERROR_MESSAGE, DataPin, Side
from .registry import Registry
from .wire_types import misfit


class End(NamedTuple):
    block: str
    pin: str
    kind: WireKind
    side: Side


def wire_between(flow: Flow, registry: Registry, first: End, second: End) -> Wire:
    """The wire that joins two pins, in whichever order they were picked; or why there can be none."""
    if first.kind != second.kind:
        event, data = (first, second) if first.kind == "events" else (second, first)
        raise UserError(f"{event.pin} is an event pin and {data.pin} is a data pin. Wire like to like.")
    if first.side == second.side:
        raise UserError(f"Both pins are {first.side}puts. A wire runs from an output to an input.")
    for end in (first, second):
        built = registry.build(flow, end.block)
        if built.block and end.pin not in built.pins.names(end.kind, end.side):
            raise UserError(f"'{end.block}' does not have the pin {end.pin} any more.")
    source, target = (first, second) if first.side == "out" else (second, first)
    wire = Wire(source.block, source.pin, target.block, target.pin)
    if str(wire) in flow.wire_texts(first.kind):
        raise UserError("These pins are already wired.")
    output = registry.build(flow, source.block).pins.data(source.pin, "out")
    input_ = registry.build(flow, target.block).pins.data(target.pin, "in")
    if first.kind == "data" and output and input_ and (fault := misfit(output, input_)) and fault[0] == "error":
        raise UserError(fault[1])
    return wire


def obvious_data_wire(flow: Flow, registry: Registry, event: Wire) -> Wire | None:
    """The data wire that usually goes with an event wire: the first output to the first input."""
    source, target = (registry.build(flow, name) for name in (event.source, event.target))
    outputs = [pin for pin in source.pins.data_out if (pin.name == ERROR_MESSAGE) == (event.output == ERROR)]
    wires = [wire for wire in flow.wires("data") if wire.target == event.target]
    if event.source == event.target or any(wire[:2] == (event.source, pin.name) for wire in wires for pin in outputs):
        return None
    # Every branch brings an exit its own message, so its input is offered though it has a wire.
    fed = set() if target.block and target.block.role == "exit" else {wire.input for wire in wires}
    for pin in target.pins.data_in:
        fitting = [output for output in outputs if pin.type in (output.type, "json") or _loosely_fits(output, pin)]
        if fitting and pin.name not in fed and pin.name not in flow.blocks[event.target].inputs:
            return Wire(event.source, fitting[0].name, event.target, pin.name)
    return None


def _loosely_fits(output: DataPin, input_: DataPin) -> bool:
    return output.type == "json" and input_.type in ("text", "list")


def first_fitting_pin(flow: Flow, registry: Registry, end: End, block: str) -> End | None:
    """The pin of a block that a wire from `end` would reach."""
    side: Side = "in" if end.side == "out" else "out"
    if registry.role_of(flow, block) == "entry" and side == "in":
        return None
    for name in registry.build(flow, block).pins.names(end.kind, side):
        with suppress(UserError):
            wire_between(flow, registry, end, other := End(block, name, end.kind, side))
            return other
    return None


def upstream_outputs(flow: Flow, registry: Registry, block: str) -> list[End]:
    """The data outputs of the blocks that run before this one, nearest first; of all blocks if none does."""
    senders = defaultdict(list)
    for wire in flow.wires("events"):
        senders[wire.target].append(wire.source)
    seen, queue = {block: None}, deque([block])
    while queue:
        for sender in senders[queue.popleft()]:
            if sender not in seen and sender in flow.blocks:
                seen[sender] = None
                queue.append(sender)
    return [
        End(name, pin, "data", "out")
        for name in (seen if len(seen) > 1 else flow.blocks)
        if name != block
        for pin in registry.build(flow, name).pins.names("data", "out")
    ]
