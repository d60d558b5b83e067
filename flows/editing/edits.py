"""Defines the edits of a flow. Each returns a new flow and leaves the old one as it was, which is all undo needs."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ...common.errors import UserError
from ..blocks.forms import EXITS, source_of
from ..blocks.pins import Pins, Side
from ..blocks.registry import Registry
from ..document.flow import (
    DIAGRAM_KEYS,
    WIRE_KINDS,
    BlockSpec,
    Flow,
    Note,
    Position,
    Wire,
    WireKind,
    free_name,
    name_fault,
    name_for,
    note_key,
    parse_wire,
)
from ..document.own_types import everywhere, inner_type, sharing_types, without_unused_types
from ..values.json_values import Values


def add_block(flow: Flow, block_type: str, position: Position) -> tuple[Flow, str]:
    name = name_for(block_type, flow.blocks)
    return move(flow.changed(blocks=flow.blocks | {name: BlockSpec(type=block_type)}), {name: position}), name


def add_note(flow: Flow, note: Note, position: Position) -> tuple[Flow, str]:
    key = free_name("1", flow.notes)
    return move(flow.changed(notes=flow.notes | {key: note}), {note_key(key): position}), key


def move(flow: Flow, positions: Mapping[str, Position]) -> Flow:
    return flow.changed(layout=flow.layout | {key: (round(x), round(y)) for key, (x, y) in positions.items()})


def remove(flow: Flow, keys: Collection[str] = (), wires: Collection[tuple[WireKind, str]] = ()) -> Flow:
    """Remove the blocks and notes with these layout keys, the wires of those blocks, and the given `wires`."""
    keys, wires = set(keys), set(wires)

    def kept(kind: WireKind, texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(t for t in texts if (kind, t) not in wires and not keys.intersection((parse_wire(t) or ())[::2]))

    return flow.changed(
        blocks={name: spec for name, spec in flow.blocks.items() if name not in keys},
        notes={key: note for key, note in flow.notes.items() if note_key(key) not in keys},
        layout={key: position for key, position in flow.layout.items() if key not in keys},
        events=kept("events", flow.events),
        data=kept("data", flow.data),
        labels=kept("data", flow.labels),
    )


def connect(flow: Flow, kind: WireKind, wire: Wire) -> Flow:
    texts = flow.wire_texts(kind)
    return flow if str(wire) in texts else flow.changed(**{kind: (*texts, str(wire))})


def toggle_label(flow: Flow, wire: str) -> Flow:
    others = tuple(label for label in flow.labels if label != wire)
    return flow.changed(labels=others if wire in flow.labels else (*others, wire))


def rename(flow: Flow, old: str, new: str) -> Flow:
    if fault := name_fault(new):
        raise UserError(f"Cannot rename '{old}': {fault}.")
    if new != old and new in flow.blocks:
        raise UserError(f"Cannot rename '{old}': there is already a block named '{new}'.")
    return renamed(flow, {old: new})


def renamed(flow: Flow, names: Mapping[str, str]) -> Flow:
    for kind in WIRE_KINDS:
        flow = rewired(flow, kind, lambda wire: renamed_wire(wire, names))
    return flow.changed(
        blocks={names.get(name, name): spec for name, spec in flow.blocks.items()},
        layout={names.get(key, key): position for key, position in flow.layout.items()},
    )


def renamed_wire(wire: Wire, names: Mapping[str, str]) -> Wire:
    return wire._replace(source=names.get(wire.source, wire.source), target=names.get(wire.target, wire.target))


def set_title(flow: Flow, name: str, title: str) -> Flow:
    return _with_block(flow, name, title=title)


def set_inputs(flow: Flow, name: str, inputs: Values) -> Flow:
    return _with_block(flow, name, inputs=inputs)


def set_settings(flow: Flow, registry: Registry, name: str, settings: Values) -> Flow:
    """Set a block's settings. A renamed pin keeps its wires and its value; a removed pin's wires stay, as problems."""
    before = registry.build(flow, name).pins
    spec, whole = flow.blocks[name], settings
    if (own := flow.types.get(spec.type)) and own.base:
        # A preset's settings are shared by its blocks, except for those that a block overrides.
        shared = {key: value for key, value in settings.items() if key not in spec.settings}
        shared |= {key: value for key, value in own.settings.items() if key in spec.settings}
        flow = flow.changed(types=flow.types | {spec.type: own.model_copy(update={"settings": shared})})
        settings = {key: value for key, value in settings.items() if key in spec.settings}
    flow = _with_block(flow, name, settings=settings)
    after = registry.build(flow, name).pins
    flow = following(flow, name, before, after)
    old, new = _renamed_pin(before.names("events", "out"), after.names("events", "out")) or (None, None)
    stale = [key for key in exit_settings(flow, registry, name) if old and whole.get(key) == old]
    return set_settings(flow, registry, name, whole | dict.fromkeys(stale, new)) if stale else flow


def exit_settings(flow: Flow, registry: Registry, name: str) -> list[str]:
    """Return the settings that name one of the block's own exits."""
    kind = registry.class_of(flow, flow.blocks[name].type)
    return [key for key, field in kind.Settings.model_fields.items() if source_of(field) == EXITS] if kind else []


def following_types(before: Flow, flow: Flow, registry: Registry) -> Flow:
    """Keep the wires of every block of one of the flow's types, where an edit has renamed a pin of that type."""
    changed = {name for name, own in flow.types.items() if before.types.get(name, own) is not own}

    def follow(diagram: Flow) -> Flow:
        earlier = diagram.changed(types=before.types)
        for name, spec in earlier.blocks.items():
            if spec.type in changed or inner_type(earlier, spec) in changed:
                pins = (registry.build(version, name).pins for version in (earlier, diagram))
                diagram = following(diagram, name, *pins)
        return diagram

    return everywhere(flow, follow) if changed else flow


def following(flow: Flow, name: str, before: Pins, after: Pins) -> Flow:
    """Move the wires and the value of a pin to the pin that has taken its place."""
    for kind in WIRE_KINDS:
        for side in ("in", "out"):
            if renaming := _renamed_pin(before.names(kind, side), after.names(kind, side)):
                flow = _rename_pin(flow, kind, side, name, *renaming)
    return flow


def _renamed_pin(old: list[str], new: list[str]) -> tuple[str, str] | None:
    differing = [(a, b) for a, b in zip(old, new, strict=True) if a != b] if len(old) == len(new) else []
    is_renaming = len(differing) == 1 and differing[0][0] not in new and differing[0][1] not in old
    return differing[0] if is_renaming else None


def _rename_pin(flow: Flow, kind: WireKind, side: Side, block: str, old: str, new: str) -> Flow:
    def change(wire: Wire) -> Wire:
        if side == "out":
            return wire.leaving(block, new) if (wire.source, wire.pin) == (block, old) else wire
        return wire._replace(input=new) if wire[2:] == (block, old) else wire

    if (kind, side) == ("data", "in"):
        inputs = flow.blocks[block].inputs
        flow = set_inputs(flow, block, {new if pin == old else pin: value for pin, value in inputs.items()})
    return rewired(flow, kind, change)


def rewired(flow: Flow, kind: WireKind, change: Callable[[Wire], Wire]) -> Flow:
    def changed(texts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(str(change(wire)) if (wire := parse_wire(text)) else text for text in texts)

    labels = changed(flow.labels) if kind == "data" else flow.labels
    return flow.changed(labels=labels, **{kind: changed(flow.wire_texts(kind))})


def _with_block(flow: Flow, name: str, **parts: Any) -> Flow:
    return flow.changed(blocks=flow.blocks | {name: flow.blocks[name].model_copy(update=parts)})


def excerpt(flow: Flow, keys: Collection[str]) -> Flow:
    """Return the chosen blocks and notes, with the wires between them, as a flow of their own."""
    others = {*flow.blocks, *flow.layout, *map(note_key, flow.notes)}.difference(keys)
    part = remove(flow, others)
    shown = {key: getattr(part, key) for key in DIAGRAM_KEYS}
    return without_unused_types(Flow(name=flow.name).changed(types=flow.types, **shown))


def insert(flow: Flow, registry: Registry, part: Flow, corner: Position) -> tuple[Flow, list[str]]:
    """Add a laid-out flow and its types, with its top left at `corner`. Return the new layout keys too."""
    flow, names = inserted(*sharing_types(flow, part, registry.types), corner)
    return flow, list(names.values())


def inserted(flow: Flow, part: Flow, corner: Position) -> tuple[Flow, dict[str, str]]:
    """Add a part that already has the flow's types. Return also what each of its layout keys has become."""
    taken, taken_notes, names = set(flow.blocks), set(flow.notes), {}
    for name in part.blocks:
        taken.add(names.setdefault(name, free_name(name, taken)))
    notes = {}
    for key, note in part.notes.items():
        taken_notes.add(free := free_name(key, taken_notes))
        names[note_key(key)], notes[free] = note_key(free), note
    strays = {block for kind in WIRE_KINDS for wire in part.wires(kind) for block in wire[::2]} | part.layout.keys()
    part = renamed(remove(part, strays - names.keys()), names)
    left, top = (min((position[axis] for position in part.layout.values()), default=0) for axis in (0, 1))
    flow = flow.changed(
        blocks=flow.blocks | part.blocks,
        notes=flow.notes | notes,
        **{field: (*getattr(flow, field), *getattr(part, field)) for field in ("events", "data", "labels")},
    )
    moved = {key: (x - left + corner[0], y - top + corner[1]) for key, (x, y) in part.layout.items()}
    return move(flow, moved), names
