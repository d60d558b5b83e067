"""Packs blocks into a composite, and unpacks one again."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from ...common.errors import UserError, suggest
from ..blocks.composite import Inputs, Outputs
from ..blocks.pins import ERROR, ERROR_MESSAGE, Side
from ..blocks.registry import Registry
from ..document.flow import (
    DIAGRAM_KEYS,
    WIRE_KINDS,
    BlockSpec,
    Flow,
    OwnType,
    Position,
    Wire,
    WireKind,
    free_name,
    name_for,
)
from ..document.own_types import body_of, count_uses, edited_at, home_of, require_free_type_name
from ..values.json_paths import opened, value_at
from ..values.json_values import Values
from . import edits

_INTERFACE_GAP = 260
_PinKey = tuple[str, str]
_Spot = _Path = tuple[str, ...]


def pack(flow: Flow, registry: Registry, keys: Collection[str], type_name: str) -> tuple[Flow, str]:
    """Pack the chosen blocks and notes into one block of a new type. Each wire that crosses the boundary gets a pin."""
    require_free_type_name(flow, type_name, registry.types)
    _require_packable(flow, registry, keys)
    part, inside = edits.excerpt(flow, keys), set(keys)
    name = name_for(type_name, flow.blocks.keys() - inside)
    way_in, way_out = (free_name(interface_block, part.blocks) for interface_block in ("inputs", "outputs"))
    interfaces: dict[str, Values] = {way_in: {}, way_out: {}}
    inner: dict[str, tuple[str, ...]] = {}
    outer: dict[str, tuple[str, ...]] = {}
    for kind in WIRE_KINDS:
        wires = flow.wires(kind)
        entering = [wire for wire in wires if wire.target in inside and wire.source not in inside]
        leaving = [wire for wire in wires if wire.source in inside and wire.target not in inside]
        # One pin for each source keeps every wire's place in the order, and so the order of events.
        pins_in = _pin_names(((wire.source, wire.pin), wire.input, wire.source) for wire in entering)
        pins_out = _pin_names(((wire.source, wire.pin), wire.pin, wire.source) for wire in leaving)
        for interface_block, pins in ((way_in, pins_in), (way_out, pins_out)):
            interfaces[interface_block][kind] = [
                _declared(flow, registry, kind, source, pin) for source, pin in pins.items()
            ]
        within, around = [], []
        for wire in wires:
            # The whole value crosses the boundary, so that a path is still followed where it is read.
            start = (wire.source, wire.pin)
            if wire.source in inside and wire.target in inside:
                within.append(wire)
            elif wire.target in inside:
                around.append(Wire(*start, name, pins_in[start]))
                within.append(wire.leaving(way_in, pins_in[start]))
            elif wire.source in inside:
                within.append(Wire(*start, way_out, pins_out[start]))
                around.append(wire.leaving(name, pins_out[start]))
            else:
                around.append(wire)
        inner[kind], outer[kind] = (tuple(dict.fromkeys(map(str, found))) for found in (within, around))
    xs, ys = ([position[axis] for position in part.layout.values()] or [0] for axis in (0, 1))
    body = part.changed(
        blocks={
            way_in: _interface_block(Inputs, interfaces[way_in]),
            **part.blocks,
            way_out: _interface_block(Outputs, interfaces[way_out]),
        },
        **inner,
    )
    rest = edits.remove(flow, inside)
    rest = rest.changed(blocks=rest.blocks | {name: BlockSpec(type=type_name)}, **outer)
    if part.layout:
        body = edits.move(
            body, {way_in: (min(xs) - _INTERFACE_GAP, min(ys)), way_out: (max(xs) + _INTERFACE_GAP, min(ys))}
        )
        rest = edits.move(rest, {name: ((min(xs) + max(xs)) / 2, min(ys))})
    own = OwnType(**{key: getattr(body, key) for key in DIAGRAM_KEYS})
    return rest.changed(types=flow.types | {type_name: own}), name


def _unpacked(flow: Flow, registry: Registry, name: str) -> tuple[Flow, list[str]]:
    """Put a composite's blocks in its place. Return their layout keys too."""
    spec = flow.blocks[name]
    if spec.type not in flow.types or flow.types[spec.type].base:
        raise UserError(f"'{name}' is not a composite, so there is nothing to unpack.")
    _require_unpackable(flow, registry, name)
    body = body_of(flow, spec.type)
    interfaces = {block for block in body.blocks if registry.role_of(body, block) in ("inputs", "outputs")}
    body = _handed_on(body, interfaces, _typed_into(flow, registry, name))
    given_out = {
        pin: value
        for interface_block in interfaces
        for pin, value in _typed_into(body, registry, interface_block, False).items()
    }
    part, rest = edits.remove(body, interfaces), edits.remove(_handed_on(flow, {name}, given_out), [name])
    corner = flow.layout.get(name, (0, 0))
    merged, names = edits.inserted(_making_room(rest, part, corner), part, corner)
    wires = {kind: _joined(flow.wires(kind), body.wires(kind), name, interfaces, names) for kind in WIRE_KINDS}
    return merged.changed(**wires), list(names.values())


def unpack(flow: Flow, registry: Registry, path: str) -> tuple[Flow, list[str]]:
    """Unpack the composite at a path, and drop its type if that was its last block."""
    home, name = home_of(flow, path)
    kind = home.blocks[name].type
    unpacked, keys = _unpacked(home, registry, name)
    flow = edited_at(flow, path, lambda *_: unpacked)
    kept = {key: own for key, own in flow.types.items() if key != kind or count_uses(flow, kind)}
    return flow.changed(types=kept), keys


def unpacking_warning(flow: Flow, registry: Registry, path: str) -> str | None:
    block = registry.build(*home_of(flow, path)).block
    for events in (block.body.events_in, block.body.events_out) if block and block.body else ():
        if len({event.carries and frozenset(event.carries) for event in events}) > 1:
            return f"The events of '{path}' each carried their own values. Unpacked, blocks read the latest ones."
    return None


def new_body(flow: Flow, registry: Registry, wanted: str) -> tuple[Flow, str]:
    """Add an empty composite with the pins that a loop over a list gives and takes. Return its name too."""
    name = free_name(wanted, {*flow.types, *registry.types})
    given = [{"name": "Item"}, {"name": "Index", "type": "integer"}]
    own = OwnType(
        blocks={
            "inputs": _interface_block(Inputs, {"events": [{"name": "Invoke"}], "data": given}),
            "outputs": _interface_block(Outputs, {"events": [{"name": "Output"}], "data": [{"name": "Result"}]}),
        },
        layout={"inputs": (0, 0), "outputs": (620, 0)},
    )
    return flow.changed(types=flow.types | {name: own}), name


def _require_packable(flow: Flow, registry: Registry, keys: Collection[str]) -> None:
    for key in keys:
        if key not in flow.blocks and key not in flow.layout:
            raise UserError(f"There is no block '{key}'.{suggest(key, flow.blocks)}")
        if key in flow.blocks and registry.role_of(flow, key) in ("entry", "inputs", "outputs"):
            raise UserError(f"'{key}' is where events come in or go out here, so it cannot go into a composite.")
    if flow.blocks.keys().isdisjoint(keys):
        raise UserError("Select the blocks to make one block of.")


def _require_unpackable(flow: Flow, registry: Registry, name: str) -> None:
    declared = registry.build(flow, name).block
    for kind in WIRE_KINDS:
        for wire in flow.wires(kind):
            ends: tuple[tuple[str, str, Side], ...] = ((wire.source, wire.pin, "out"), (*wire[2:], "in"))
            for block, pin, side in ends:
                if block == name and not (declared and declared.body and pin in declared.body.names(kind, side)):
                    raise UserError(f"No block inside '{name}' could take over the wire '{wire}'. Remove it first.")


def _pin_names(wanted: Iterable[tuple[_PinKey, str, str]]) -> dict[_PinKey, str]:
    names: dict[_PinKey, str] = {}
    taken = {ERROR, ERROR_MESSAGE}
    for source, pin, block in wanted:
        if source not in names:
            taken.add(names.setdefault(source, free_name(f"{block[:30]}_{pin[:40]}" if pin in taken else pin, taken)))
    return names


def _declared(flow: Flow, registry: Registry, kind: WireKind, source: _PinKey, name: str) -> Values:
    outputs = registry.build(flow, source[0]).pins.data_out if kind == "data" and source[0] in flow.blocks else ()
    for pin in outputs:
        if pin.name == source[1]:
            return {"name": name, "type": pin.type} | ({} if pin.initial is None else {"initial": pin.initial})
    return {"name": name}


def _interface_block(kind: type, settings: Values) -> BlockSpec:
    return BlockSpec(type=kind.__name__, settings={key: pins for key, pins in settings.items() if pins})


def _typed_into(flow: Flow, registry: Registry, name: str, defaults: bool = True) -> Values:
    pins = registry.build(flow, name).pins.data_in if defaults else ()
    return {pin.name: pin.initial for pin in pins if pin.initial is not None} | flow.blocks[name].inputs


def _handed_on(flow: Flow, sources: set[str], given: Values) -> Flow:
    """Give the values that were typed in at the composite's boundary to the blocks that read them."""
    for wire in flow.wires("data"):
        if wire.source in sources and wire.pin in given and wire.target in flow.blocks:
            try:
                value = value_at(opened(given[wire.pin]), wire.path) if wire.path else given[wire.pin]
            except LookupError as error:
                raise UserError(f"The wire '{wire}' leads nowhere in the typed value: {error.args[0]}") from None
            flow = edits.set_inputs(flow, wire.target, flow.blocks[wire.target].inputs | {wire.input: value})
    return flow


def _making_room(flow: Flow, part: Flow, corner: Position) -> Flow:
    """Push what lies to the right aside, if the blocks would land on it."""
    xs, ys = ([position[axis] for position in part.layout.values()] or [0] for axis in (0, 1))
    right, bottom = corner[0] + max(xs) - min(xs) + _INTERFACE_GAP, corner[1] + max(ys) - min(ys) + 150
    hit = [x for x, y in flow.layout.values() if corner[0] < x < right and corner[1] - 150 < y < bottom]
    shift = right - min(hit, default=right)
    return edits.move(flow, {key: (x + shift, y) for key, (x, y) in flow.layout.items() if x > corner[0]})


def _joined(
    outer: Iterable[Wire], inner: Iterable[Wire], name: str, interfaces: set[str], names: Mapping[str, str]
) -> tuple[str, ...]:
    """Join each chain of wires through the composite's boundary into one wire, in the order that events take them."""
    # A pin on the boundary has no block's name in its key, which is ("", "in", pin) or ("", "out", pin).
    hops: dict[_Spot, list[tuple[_Path, _Spot]]] = defaultdict(list)
    for wire in outer:
        source = ("", "out", wire.pin) if wire.source == name else (wire.source, wire.pin)
        hops[source].append((wire.path, ("", "in", wire.input) if wire.target == name else wire[2:]))
    for wire in inner:
        source = ("", "in", wire.pin) if wire.source in interfaces else (names.get(wire.source, wire.source), wire.pin)
        target = (
            ("", "out", wire.input) if wire.target in interfaces else (names.get(wire.target, wire.target), wire.input)
        )
        hops[source].append((wire.path, target))

    def ends(pin: _Spot, path: _Path, passed: frozenset[_Spot]) -> Iterable[tuple[_Path, _Spot]]:
        for further, target in hops.get(pin, ()):
            if target[0]:
                yield path + further, target
            elif target not in passed:
                yield from ends(target, path + further, passed | {target})

    joined = []
    for source in (source for source in hops if source[0]):
        for path, end in ends(source, (), frozenset()):
            joined.append(str(Wire(source[0], ".".join((source[1], *path)), *end)))
    return tuple(dict.fromkeys(joined))
