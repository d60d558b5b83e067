"""Reads a network of blocks and connections as a flow or a composite's body."""

from collections import Counter
from collections.abc import Callable
from typing import Any
from xml.etree.ElementTree import Element

from ...common.errors import UserError, suggest
from ...flows.blocks.pins import Pins
from ...flows.diagram.figures import pins_figure
from ...flows.diagram.geometry import Size
from ...flows.document.flow import MAX_NOTE_SIDE, BlockSpec, Note, Position, Wire, free_name, name_fault, note_key
from ...flows.values.json_values import Values, convert
from .interface import Interface, at, declared_events, position
from .spacing import scale_for, scaled
from .st_parser import read_value

# A block's element resolves to its type's name in the flow, its pins, and its interface if a file gave one.
Typed = tuple[str, Pins, Interface | None]
_KNOWN_PARTS = {"FB", "SubApp", "Group", "Comment", "EventConnections", "DataConnections", "AdapterConnections"}
_INTERFACE_GAP = 300


def read_network(network: Element, interface: Interface | None, type_of: Callable[[Element], Typed | None]) -> Values:
    """Return the parts of a diagram. `type_of` gives None for a type that it refuses, and reports that itself."""
    for part in network:
        if part.tag not in _KNOWN_PARTS:
            raise UserError(f"{part.tag} is not supported in a network")
    members = [part for part in network if part.tag in ("FB", "SubApp")]
    names = [member.get("Name", "") for member in members]
    for name, count in Counter(names).items():
        if fault := name_fault(name) or (count > 1 and "two blocks have it"):
            raise UserError(f"the name '{name}' cannot be kept: {fault}")
    typed = {name: type_of(member) for name, member in zip(names, members, strict=True)}
    for connection in network.findall("AdapterConnections/Connection"):
        raise UserError(
            f"the adapter connection {connection.get('Source')} -> {connection.get('Destination')} is not supported"
        )
    blocks = {
        name: BlockSpec(type=found[0], inputs=_parameters(member, found))
        for name, member in zip(names, members, strict=True)
        if (found := typed[name])
    }
    way_in, way_out = free_name("inputs", names), free_name("outputs", names)
    events, data = (_wires(network, tag, way_in, way_out) for tag in ("EventConnections", "DataConnections"))
    notes, layout = _picture(network, members, lambda name: _size(name, typed[name]))
    if interface:
        xs, ys = ([layout[name][axis] for name in names] or [0] for axis in (0, 1))
        if interface.events_in or interface.data_in:
            blocks = {way_in: _interface_block("Inputs", interface.events_in, interface.data_in)} | blocks
            layout[way_in] = (min(xs) - _INTERFACE_GAP, min(ys))
        if interface.events_out or interface.data_out:
            blocks[way_out] = _interface_block("Outputs", interface.events_out, interface.data_out)
            layout[way_out] = (max(xs) + _INTERFACE_GAP, min(ys))
    return {"blocks": blocks, "events": events, "data": data, "notes": notes, "layout": layout}


def _interface_block(kind: str, events: dict[str, list[str]], data: list[Any]) -> BlockSpec:
    settings = {"events": declared_events(events), "data": [variable.declared() for variable in data]}
    return BlockSpec(type=kind, settings={key: value for key, value in settings.items() if value})


def _parameters(member: Element, typed: Typed) -> Values:
    _, pins, interface = typed
    declared = {variable.name: variable.type for variable in interface.data_in} if interface else {}
    values = {}
    for parameter in member.findall("Parameter"):
        name, text = parameter.get("Name", ""), parameter.get("Value", "").strip()
        if not text:
            continue
        with at(f"the parameter {member.get('Name')}.{name} = {text[:40]}"):
            if (pin := pins.data(name, "in")) is None:
                raise UserError(f"there is no such data input.{suggest(name, pins.names('data', 'in'))}")
            value = read_value(text)
            values[name] = declared[name].fitted(value) if name in declared else convert(value, pin.type, "it")
    return values


def _wires(network: Element, tag: str, way_in: str, way_out: str) -> tuple[str, ...]:
    wires = []
    for connection in network.findall(f"{tag}/Connection"):
        source, target = connection.get("Source", ""), connection.get("Destination", "")
        if not source or not target or max(source.count("."), target.count(".")) > 1:
            raise UserError(f"the connection '{source}' -> '{target}' is not supported: each end must be one pin")
        if any(
            a.get("Name", "").lower().endswith("negated") and a.get("Value", "").upper() == "TRUE" for a in connection
        ):
            raise UserError(f"the negated connection {source} -> {target} is not supported")
        start, end = source.rpartition("."), target.rpartition(".")
        wires.append(str(Wire(start[0] or way_in, start[2], end[0] or way_out, end[2])))
    return tuple(wires)


def _size(name: str, typed: Typed | None) -> Size:
    """Return the size at which the canvas draws a block, with room for wires."""
    kind, pins, _ = typed or ("", Pins(), None)
    figure = pins_figure(name, kind, pins)
    return max(190, figure.width) + 50, figure.height + 20


def _picture(
    network: Element, members: list[Element], size_of: Callable[[str], Size]
) -> tuple[dict[str, Note], dict[str, Position]]:
    groups = {group.get("Name", ""): position(group) for group in network.findall("Group")}

    def place(element: Element) -> Position:
        group = next((a.get("Value", "") for a in element.findall("Attribute") if a.get("Name") == "GroupName"), "")
        (x, y), (left, top) = position(element), groups.get(group, (0, 0))
        return x + left, y + top

    places = {member.get("Name", ""): place(member) for member in members}
    scale, notes = scale_for(places, size_of), {}
    for number, remark in enumerate((part for part in network if part.tag in ("Group", "Comment")), 1):
        width, height = (
            min(max(round(side * scale), 120), MAX_NOTE_SIDE) for side in position(remark, "width", "height")
        )
        holds_blocks = any(a.get("Value") == remark.get("Name") for m in members for a in m.findall("Attribute"))
        text = remark_of(remark) or remark.get("Name", "")
        notes[str(number)] = Note(text=text, frame=holds_blocks, width=width, height=height)
        places[note_key(str(number))] = place(remark)
    return notes, scaled(places, scale)


def remark_of(element: Element) -> str:
    """Return an element's comment, with the line breaks that some editions escape twice restored."""
    return element.get("Comment", "").replace("&#10;", "\n").replace("&#13;", "").strip()
