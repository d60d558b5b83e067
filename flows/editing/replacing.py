"""Puts another block in a block's place, and keeps its name, its position and its wires."""

from functools import partial

from ...common.errors import UserError
from ..blocks.pins import ERROR, ERROR_MESSAGE, Side
from ..blocks.protocols import AdoptsPins
from ..blocks.registry import Registry
from ..document.flow import WIRE_KINDS, BlockSpec, Flow, Wire, WireKind
from .edits import rewired

_SIDES: tuple[Side, ...] = ("in", "out")


def replace_block(flow: Flow, registry: Registry, name: str, spec: BlockSpec) -> tuple[Flow, list[str]]:
    """Replace a block, and return notices of the wires that changed pins or were left without one.

    A wire goes to the pin of the same name, or else to the next free one.
    """
    old = registry.build(flow, name)
    kind = registry.class_of(flow, spec.type)
    if kind and issubclass(kind, AdoptsPins) and old.block and spec.type not in flow.types:
        adopted = kind.settings_to_replace(old.pins, old.block.settings)
        spec = spec.model_copy(update={"settings": adopted | spec.settings})
    changed = flow.changed(blocks=flow.blocks | {name: spec})
    if (new := registry.build(changed, name)).block is None:
        raise UserError(" ".join(new.faults))
    moves: dict[tuple[WireKind, Side, str], str] = {}
    notices = []
    for wires in WIRE_KINDS:
        for side in _SIDES:
            known, offered = old.pins.names(wires, side), new.pins.names(wires, side)
            used = _used(flow, name, wires, side)
            free = [pin for pin in offered if pin not in (*used, *spec.inputs, ERROR, ERROR_MESSAGE)]
            for pin in (pin for pin in dict.fromkeys([*known, *used]) if pin in used and pin not in offered):
                if free and pin not in (ERROR, ERROR_MESSAGE):
                    moves[wires, side, pin] = free.pop(0)
                    notices.append(f"{pin} is now {moves[wires, side, pin]}.")
                else:
                    notices.append(f"{spec.type} has no pin for {pin}, so move or delete what leads there.")

    def moved(wires: WireKind, wire: Wire) -> Wire:
        output = moves.get((wires, "out", wire.pin)) if wire.source == name else None
        input_ = moves.get((wires, "in", wire.input)) if wire.target == name else None
        return wire.leaving(wire.source, output or wire.pin)._replace(input=input_ or wire.input)

    title = flow.blocks[name].title
    inputs = {moves.get(("data", "in", pin), pin): value for pin, value in flow.blocks[name].inputs.items()}
    inputs = {pin: value for pin, value in inputs.items() if new.pins.data(pin, "in")} | spec.inputs
    changed = changed.changed(
        blocks=changed.blocks | {name: spec.model_copy(update={"inputs": inputs, "title": title})}
    )
    for wires in WIRE_KINDS:
        changed = rewired(changed, wires, partial(moved, wires))
    return changed, notices


def _used(flow: Flow, name: str, wires: WireKind, side: Side) -> list[str]:
    ends = (wire[2:] if side == "in" else (wire.source, wire.pin) for wire in flow.wires(wires))
    typed = flow.blocks[name].inputs if (wires, side) == ("data", "in") else ()
    return [*(pin for block, pin in ends if block == name), *typed]
