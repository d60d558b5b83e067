"""Joins two edits of one flow, and takes a change back block by block."""

from collections.abc import Collection
from typing import Any, NamedTuple

from ..document.flow import WIRE_KINDS, Flow, note_key, parse_wire
from ..document.own_types import body_of, composites, renamed_types, with_body
from ..editing import edits
from ..values.differences import ABSENT
from .changes import Change
from .matching import block_renames

_WIRE_LISTS = (*WIRE_KINDS, "labels")
_ABOUT = ("name", "description", "opening_statement", "suggestions", "budgets")


class Unit(NamedTuple):
    """Names what is kept or reverted as one: a block with its wires, a type, a note, or the flow's own properties."""

    subject: str
    name: str = ""
    # The unit lies in this composite.
    inside: str | None = None


def merged(base: Flow, mine: Flow, theirs: Flow) -> tuple[Flow, set[Unit]]:
    """Return a flow with both sides' changes, and the units in conflict. In a conflict, `theirs` wins."""
    clashes: list[tuple[str, ...]] = []

    def merge(place: tuple[str, ...], old: Any, ours: Any, other: Any) -> Any:
        if other in (old, ours) or ours == old:
            return ours if other == old else other
        is_of_diagram = len(place) == 1 or (len(place) == 3 and place[0] == "types")
        if is_of_diagram and place[-1] in _WIRE_LISTS and ABSENT not in (old, ours, other):
            return [
                *(each for each in other if each in ours or each not in old),
                *(w for w in ours if w not in (*old, *other)),
            ]
        if all(isinstance(each, dict) for each in (old, ours, other)):
            parts = {
                key: merge((*place, key), *(each.get(key, ABSENT) for each in (old, ours, other)))
                for key in other | ours
            }
            return {key: part for key, part in parts.items() if part is not ABSENT}
        clashes.append(place)
        return other

    names = block_renames(base, theirs)
    names = {old: new for old, new in names.items() if old in mine.blocks and new not in mine.blocks}
    sides = (edits.renamed(base, names), edits.renamed(mine, names), theirs)
    flow = Flow.model_validate(merge((), *(each.model_dump(mode="json") for each in sides)))
    return _without_strays(flow, mine, theirs), {unit for place in clashes if (unit := _unit_at(place))}


def units_of(changes: list[Change]) -> dict[Unit, list[Change]]:
    """Group the changes by unit. A wire belongs to an added or removed block at either end, or else to its target."""
    whole = {
        (c.inside, c.name) for c in changes if c.subject == "block" and c.kind in ("added", "removed") and not c.path
    }
    types = {c.name for c in changes if c.subject == "type" and c.kind in ("added", "removed") and not c.path}
    found: dict[Unit, list[Change]] = {}
    for change in changes:
        unit = Unit(change.subject, change.name, change.inside)
        if change.inside in types:
            unit = Unit("type", change.inside or "")
        elif change.subject.endswith("wire") and (wire := parse_wire(change.name)):
            is_the_sources = (change.inside, wire.source) in whole and (change.inside, wire.target) not in whole
            unit = Unit("block", wire.source if is_the_sources else wire.target, change.inside)
        elif change.subject in ("input", "output"):
            unit = Unit("block", change.name.partition(".")[0], change.inside)
        found.setdefault(unit, []).append(change)
    return found


def reverted(before: Flow, after: Flow, units: dict[Unit, list[Change]], unwanted: Collection[Unit]) -> Flow:
    """Return `after`, with the unwanted units as they were."""
    if set(unwanted) == set(units) and units:
        return before
    flow = after
    for unit in unwanted:
        if unit.subject == "flow":
            flow = flow.changed(**{key: getattr(before, key) for key in _ABOUT})
        elif unit.subject == "type":
            old = next((change.left for change in units[unit] if change.kind == "renamed"), unit.name)
            flow = _with_type_of(before, renamed_types(flow, {unit.name: old}) if old != unit.name else flow, old)
    for inside in {unit.inside for unit in unwanted if unit.subject in ("block", "note")}:
        chosen = {unit: units[unit] for unit in unwanted if unit.inside == inside}
        if inside is None:
            flow = _reverted_in(before, flow, chosen)
        elif inside in flow.types and inside in before.types:
            flow = with_body(flow, inside, _reverted_in(body_of(before, inside), body_of(flow, inside), chosen))
    return _without_strays(flow, before, after)


def _with_type_of(source: Flow, flow: Flow, name: str) -> Flow:
    if name not in source.types:
        return flow.changed(types={key: own for key, own in flow.types.items() if key != name})
    own = source.types[name]
    if name in flow.types:  # The blocks inside it are units of their own.
        own = flow.types[name].model_copy(
            update={key: getattr(own, key) for key in ("description", "base", "settings")}
        )
    return flow.changed(types=flow.types | {name: own})


def _reverted_in(before: Flow, flow: Flow, units: dict[Unit, list[Change]]) -> Flow:
    names = {}
    for unit, changes in units.items():
        old = next((change.left for change in changes if change.kind == "renamed"), unit.name)
        if unit.subject == "note":
            notes = {key: note for key, note in flow.notes.items() if key != old}
            flow = flow.changed(notes=notes | ({old: before.notes[old]} if old in before.notes else {}))
            old = note_key(old)
        elif unit.subject == "block" and old in before.blocks:
            flow = flow.changed(blocks=flow.blocks | {unit.name: before.blocks[old]})
            names[unit.name] = old
        elif unit.subject == "block":
            flow = edits.remove(flow, [unit.name])
        if old in before.layout and unit.name not in flow.layout and old not in flow.layout:
            flow = edits.move(flow, {old: before.layout[old]})
        for change in changes:
            kind = "events" if change.subject in ("event wire", "output") else "data"
            texts = list(flow.wire_texts(kind))
            if change.subject.endswith("wire"):
                texts = [text for text in texts if text != change.name] + (
                    [change.name] if change.kind == "removed" else []
                )
            elif change.kind == "reordered":
                wanted = [
                    f"{change.name} -> {end}" if kind == "events" else f"{end} -> {change.name}" for end in change.left
                ]
                order = iter(each for each in wanted if each in texts)
                texts = [next(order, text) if text in wanted else text for text in texts]
            flow = flow.changed(**{kind: tuple(texts)})
    return edits.renamed(flow, {new: old for new, old in names.items() if old not in flow.blocks})


def _without_strays(flow: Flow, *sources: Flow) -> Flow:
    """Drop the wires and positions of blocks that only one of the sources has."""

    def tidied(diagram: Flow, known: list[Flow]) -> Flow:
        gone = {name for each in known for name in each.blocks} - diagram.blocks.keys()
        return edits.remove(diagram, gone) if gone else diagram

    for name in composites(flow):
        bodies = [body_of(each, name) for each in sources if name in each.types]
        if (body := tidied(old := body_of(flow, name), bodies)) is not old:
            flow = with_body(flow, name, body)
    return tidied(flow, list(sources))


def _unit_at(place: tuple[str, ...]) -> Unit | None:
    inside = None
    if place[0] == "types" and place[2:3] in (("blocks",), ("notes",), ("layout",)):
        inside, place = place[1], place[2:]
    subjects = {"blocks": "block", "notes": "note", "types": "type"}
    if place[0] in subjects:
        return Unit(subjects[place[0]], place[1], inside)
    return Unit("flow") if place[0] in _ABOUT else None
