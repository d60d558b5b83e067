"""Puts blocks into a loop, which runs them for each item of a list."""

from collections.abc import Collection

from ...common.errors import UserError
from ..blocks.exits import value_with
from ..blocks.pins import ERROR, Pins
from ..blocks.protocols import Loops
from ..blocks.registry import Registry
from ..document.flow import WIRE_KINDS, BlockSpec, Flow, Wire, free_name, name_for
from ..document.own_types import BODY, body_of, with_body
from . import edits, grouping

_ITEM, _RESULT = "Item", "Result"


def wrap(flow: Flow, registry: Registry, keys: Collection[str]) -> tuple[Flow, str]:
    """Put the blocks into a loop over one of the values that they read from outside, preferring a list."""
    loop = next(name for name, kind in registry.types.items() if issubclass(kind, Loops) and kind.works_in == "item")
    body_name = free_name("Body", {*flow.types, *registry.types})
    flow, packed = grouping.pack(flow, registry, keys, body_name)
    pins = registry.build(flow, packed).block.body or Pins()  # pyright: ignore[reportOptionalMemberAccess]
    if len(pins.events_in) != 1 or len(pins.events_out) > 1:
        raise UserError("Select blocks that one event wire leads into, and that at most one exit leads out of.")
    item = next((pin.name for pin in sorted(pins.data_in, key=lambda pin: pin.type != "list")), "")
    body = _with_item(body_of(flow, body_name), registry, item)
    flow = with_body(flow, body_name, body if pins.events_out else _with_result(body, registry))
    name = name_for(loop, flow.blocks)
    flow = edits.rename(flow, packed, name)
    flow = flow.changed(blocks=flow.blocks | {name: BlockSpec(type=loop, settings={BODY: body_name})})
    outside = registry.build(flow, name).pins

    def rewired(kind: str, wire: Wire) -> Wire:
        if wire.target == name and (kind == "events" or wire.input == item):
            return wire._replace(input=(outside.events_in if kind == "events" else outside.data_in)[0].name)
        return wire._replace(output=outside.events_out[0].name) if wire.source == name and kind == "events" else wire

    return flow.changed(**{kind: tuple(str(rewired(kind, w)) for w in flow.wires(kind)) for kind in WIRE_KINDS}), name


def _interface_block(body: Flow, registry: Registry, role: str) -> str:
    return next(name for name in body.blocks if registry.role_of(body, name) == role)


def _with_item(body: Flow, registry: Registry, pin: str) -> Flow:
    interface_block = _interface_block(body, registry, "inputs")
    settings = body.blocks[interface_block].settings
    others = [each for each in settings.get("data", ()) if each["name"] not in (pin, _ITEM)]
    wires = (
        wire.leaving(interface_block, _ITEM) if (wire.source, wire.pin) == (interface_block, pin) else wire
        for wire in body.wires("data")
    )
    spec = body.blocks[interface_block].model_copy(
        update={"settings": settings | {"data": [{"name": _ITEM, "type": "json"}, *others]}}
    )
    return body.changed(blocks=body.blocks | {interface_block: spec}, data=tuple(map(str, wires)))


def _with_result(body: Flow, registry: Registry) -> Flow:
    """Wire the last blocks to the body's outputs as the item's result, for blocks that nothing followed."""
    interface_block, followed = (
        _interface_block(body, registry, "outputs"),
        {wire.source for wire in body.wires("events")},
    )
    events, data = [], []
    for name in (name for name in body.blocks if name not in followed and name != interface_block):
        block = registry.build(body, name).block
        for event in (event for event in (block.pins.names("events", "out") if block else ()) if event != ERROR):
            events.append(str(Wire(name, event, interface_block, "Output")))
            data += (
                [str(Wire(name, pin, interface_block, _RESULT))] if block and (pin := value_with(block, event)) else []
            )
    settings = {"events": [{"name": "Output"}], "data": [{"name": _RESULT, "type": "json"}]}
    spec = body.blocks[interface_block].model_copy(update={"settings": settings})
    wired = {"events": (*body.events, *events), "data": (*body.data, *dict.fromkeys(data))}
    return body.changed(blocks=body.blocks | {interface_block: spec}, **wired) if events else body
