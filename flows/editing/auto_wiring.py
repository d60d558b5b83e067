"""Edits an event wire and the data wire that obviously goes with it as one unit, which is called a hop."""

from collections.abc import Collection

from ..blocks.exits import catch_all_of, value_with
from ..blocks.pins import ERROR, DataPin
from ..blocks.registry import Registry
from ..blocks.request import MESSAGE
from ..document.flow import Flow, Wire, WireKind, parse_wire
from . import edits
from .wiring import takes_as_it_is


def connect(flow: Flow, registry: Registry, event: Wire) -> Flow:
    """Add an event wire and its data wire. Later blocks that waited for a value to come through get theirs too."""
    flow = edits.connect(flow, "events", event)
    waiting, seen = [event], {event.target}
    for hop in waiting:  # The list grows as it is read.
        if data := obvious_data_wire(flow, registry, hop):
            flow = edits.connect(flow, "data", data)
        onward = [w for w in flow.wires("events") if w.source == hop.target and w.target not in seen]
        onward = [wire for wire in onward if wire.target in flow.blocks and not _own_value(flow, registry, wire)]
        seen.update(wire.target for wire in onward)
        waiting += onward
    return flow


def remove(flow: Flow, registry: Registry, keys: Collection[str], wires: Collection[tuple[WireKind, str]]) -> Flow:
    """Remove as `edits.remove` does, and with each event wire the data wire that it would have brought."""
    for event in (parse_wire(text) for kind, text in wires if kind == "events"):
        if event and event.source in flow.blocks and event.target in flow.blocks:
            flow = _disconnect(flow, registry, event)
    for name in [key for key in keys if key in flow.blocks]:
        flow = _bypassed(flow, registry, name)
    return edits.remove(flow, keys, wires)


def _bypassed(flow: Flow, registry: Registry, name: str) -> Flow:
    """Wire the values that only pass through a block straight to their readers, who know them by their origin."""
    passed = {pin.name: pin.passes for pin in registry.build(flow, name).pins.data_out if pin.passes}
    wires = flow.wires("data") if passed else []
    for leaving in (wire for wire in wires if wire.source == name and wire.output in passed):
        for arriving in (wire for wire in wires if (wire.target, wire.input) == (name, passed[leaving.output])):
            flow = edits.connect(flow, "data", leaving._replace(source=arriving.source, output=arriving.output))
    return flow


def fits_into(flow: Flow, registry: Registry, name: str, event: Wire) -> bool:
    pins = registry.build(flow, name).pins
    has_ways = bool(pins.events_in and pins.events_out) and pins.events_out[0].name != ERROR
    return has_ways and registry.role_of(flow, name) != "entry" and name not in (event.source, event.target)


def insert(flow: Flow, registry: Registry, name: str, event: Wire) -> Flow:
    """Insert a block into a hop, which keeps its place in the order of events. The block must pass `fits_into`."""
    built = registry.build(flow, name)
    way_in = built.pins.events_in[0].name
    way_out = catch_all_of(built.block) or built.pins.events_out[0].name
    first, place = Wire(event.source, event.output, name, way_in), flow.events.index(str(event))
    was_fed = {wire.input for wire in flow.wires("data") if wire.target == event.target}
    flow = _disconnect(flow, registry, event)
    freed = was_fed - {wire.input for wire in flow.wires("data") if wire.target == event.target}
    flow = connect(flow.changed(events=(*flow.events[:place], str(first), *flow.events[place:])), registry, first)
    second = Wire(name, way_out, event.target, event.input)
    # An input that the user wired is theirs. Only one that the old hop fed is fed anew.
    if freed or not was_fed:
        return connect(flow, registry, second)
    return edits.connect(flow, "events", second)


def obvious_data_wire(flow: Flow, registry: Registry, event: Wire) -> Wire | None:
    """Return the wire from the value that comes with an event to the input that is waiting for one, if any."""
    value = _value_with(flow, registry, event)
    if value is None or value[0] == event.target:
        return None
    source, output = value
    arriving = [wire for wire in flow.wires("data") if wire.target == event.target]
    if any((wire.source, wire.output) == (source, output.name) for wire in arriving):
        return None
    inputs = [pin for pin in _inputs_of(flow, registry, event) if takes_as_it_is(pin, output) or _reads_any(pin)]
    fed = {wire.input for wire in arriving}
    typed = flow.blocks[event.target].inputs
    free = [pin for pin in inputs if pin.name not in fed and pin.name not in typed]
    # An input that is named after another of the source's outputs is meant for that one.
    offered = registry.build(flow, source).pins.names("data", "out")
    free.sort(key=lambda pin: (pin.name != output.name, not pin.needed, pin.name in offered))
    # Where branches meet, each brings its own value to the input that the others feed.
    brought = {_value_key(flow, registry, other) for other in _others(flow, event) if other.input == event.input}
    shared = {wire.input for wire in arriving if (wire.source, wire.output) in brought}
    meeting = [pin for pin in inputs if pin.name in shared]
    if registry.role_of(flow, event.target) == "exit" and _others(flow, event) and len(inputs) == 1:
        meeting += [pin for pin in inputs if pin.name not in typed]
    wanted = [pin for pin in free if pin.needed or pin.name == output.name or not fed]
    chosen = next(iter(meeting + wanted + (free if len(inputs) == 1 else [])), None)
    return Wire(source, output.name, event.target, chosen.name) if chosen else None


def _disconnect(flow: Flow, registry: Registry, event: Wire) -> Flow:
    value = _value_key(flow, registry, event)
    still_brought = {_value_key(flow, registry, other) for other in _others(flow, event)}
    rest = edits.remove(flow, wires=[("events", str(event))])
    for data in flow.wires("data") if value not in still_brought else ():
        if data.target == event.target and (data.source, data.output) == value:
            without = edits.remove(flow, wires=[("data", str(data))])
            if obvious_data_wire(without, registry, event) == data:
                return edits.remove(rest, wires=[("data", str(data))])
    return rest


def _others(flow: Flow, event: Wire) -> list[Wire]:
    return [w for w in flow.wires("events") if w.target == event.target and w != event and w.source in flow.blocks]


def _inputs_of(flow: Flow, registry: Registry, event: Wire) -> list[DataPin]:
    pins = registry.build(flow, event.target).pins
    carried = next((pin.carries for pin in pins.events_in if pin.name == event.input), None)
    return [pin for pin in pins.data_in if carried is None or pin.name in carried]


def _reads_any(pin: DataPin) -> bool:
    """Return whether the input is a needed text. Any value fits such an input, since any value reads as text."""
    return pin.type == "text" and pin.needed


def _own_value(flow: Flow, registry: Registry, event: Wire) -> DataPin | None:
    """Return the output that goes with an event. Of a list and its text, a target that takes no list gets the text."""
    if (block := registry.build(flow, event.source).block) is None:
        return None
    value, text = (block.pins.data(name or "", "out") for name in (value_with(block, event.output), MESSAGE))
    if (
        value
        and value.type == "list"
        and text
        and text.type == "text"
        and not text.passes
        and event.target in flow.blocks
    ):
        inputs = _inputs_of(flow, registry, event)
        return text if inputs and not any(takes_as_it_is(pin, value) for pin in inputs) else value
    return value


def _value_with(flow: Flow, registry: Registry, event: Wire) -> tuple[str, DataPin] | None:
    """Return the block and output whose value comes with an event, looking back past a block that gives none."""
    seen = set()
    while event.source not in seen:
        if pin := _own_value(flow, registry, event):
            return event.source, pin
        seen.add(event.source)
        before = [w for w in flow.wires("events") if w.target == event.source and w.source in flow.blocks]
        if len({wire.source for wire in before}) != 1:
            break
        event = before[0]
    return None


def _value_key(flow: Flow, registry: Registry, event: Wire) -> tuple[str, str] | None:
    value = _value_with(flow, registry, event)
    return (value[0], value[1].name) if value else None
