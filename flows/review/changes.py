"""Finds the blocks, wires and settings that differ between two flows. How they are drawn is ignored."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..blocks.registry import Registry
from ..document.flow import WIRE_KINDS, BlockSpec, Flow, OwnType, WireKind, parse_wire
from ..document.own_types import body_of, renamed_types
from ..editing.edits import renamed_wire
from ..values.differences import ABSENT, unlike_parts
from ..values.json_values import Values
from .matching import block_renames, paired_items, type_renames

Kind = Literal["added", "removed", "renamed", "changed", "reordered"]
Subject = Literal["flow", "type", "block", "event wire", "data wire", "output", "input", "note"]
_WIRES: dict[WireKind, Subject] = {"events": "event wire", "data": "data wire"}
_ABOUT = {"name", "description", "opening_statement", "suggestions", "budgets"}


@dataclass(frozen=True)
class Change:
    kind: Kind
    subject: Subject
    # This is the subject's name in the right flow, if it is there.
    name: str
    # The path names a part of the subject, such as settings.classes[1].name. It is empty for the whole.
    path: str = ""
    left: Any = ABSENT
    right: Any = ABSENT
    # The subject lies in this one of the flow's own types.
    inside: str | None = None

    def to_json(self) -> Values:
        sides = {side: value for side, value in (("left", self.left), ("right", self.right)) if value is not ABSENT}
        place = {"inside": self.inside, "subject": self.subject, "name": self.name, "path": self.path}
        return {"change": self.kind, **place, **sides}


def flow_changes(left: Flow, right: Flow, registry: Registry) -> list[Change]:
    about = (flow.model_dump(mode="json", include=_ABOUT) for flow in (left, right))
    changes = list(_values("flow", "", *about))
    names = type_renames(left, right)
    left = renamed_types(left, names)
    changes += _diagram(left, right, registry)
    changes += [Change("renamed", "type", new, left=old, right=new) for old, new in names.items()]
    for name in left.types | right.types:
        changes += _type(name, left, right, registry)
    return changes


def _type(name: str, left: Flow, right: Flow, registry: Registry) -> Iterator[Change]:
    def about(own: OwnType) -> Values:
        return own.model_dump(mode="json", include={"description", "base", "settings"}, exclude_defaults=True)

    if name not in right.types:
        yield Change("removed", "type", name, left=about(left.types[name]))
        return
    if name in left.types:
        yield from _values("type", name, *({"settings": {}} | about(flow.types[name]) for flow in (left, right)))
    else:
        yield Change("added", "type", name, right=about(right.types[name]))
    before = body_of(left, name) if name in left.types else Flow()
    yield from (replace(change, inside=name) for change in _diagram(before, body_of(right, name), registry))


def _diagram(left: Flow, right: Flow, registry: Registry) -> Iterator[Change]:
    names = block_renames(left, right)
    olds = {names.get(name, name): name for name in left.blocks}
    for name, old in olds.items():
        if name not in right.blocks:
            yield Change("removed", "block", name, left=_given(left.blocks[old]))
    for name, spec in right.blocks.items():
        if name not in olds:
            yield Change("added", "block", name, right=_given(spec))
            continue
        if olds[name] != name:
            yield Change("renamed", "block", name, left=olds[name], right=name)
        before = left.blocks[olds[name]]
        sides = (_beside(left, before, spec, registry), _beside(right, spec, before, registry))
        yield from _values("block", name, *sides)
    starts = [name for name in right.blocks if name in olds and registry.role_of(right, name) == "entry"]
    if (earlier := sorted(starts, key={name: index for index, name in enumerate(olds)}.__getitem__)) != starts:
        yield Change("reordered", "flow", "", "starting blocks", earlier, starts)
    for kind in WIRE_KINDS:
        yield from _wires(kind, left, right, names, registry)
    for key in left.notes | right.notes:
        yield from _values(
            "note", key, *({"text": f.notes[key].text} if key in f.notes else ABSENT for f in (left, right))
        )


def _given(spec: BlockSpec) -> Values:
    return spec.model_dump(mode="json", exclude_defaults=True)


def _beside(flow: Flow, spec: BlockSpec, other: BlockSpec, registry: Registry) -> Values:
    """Return the block as JSON, with its preset or default values for settings that only the other version sets."""
    preset = flow.types[spec.type].settings if spec.type in flow.types else {}
    implied = {}
    for key, theirs in other.settings.items():
        if key in spec.settings or spec.type != other.type:
            continue
        kind = registry.class_of(flow, spec.type)
        field = kind.Settings.model_fields.get(key) if kind else None
        default = field.get_default(call_default_factory=True) if field and not field.is_required() else ABSENT
        if key in preset:
            implied[key] = preset[key]
        elif default == theirs or (isinstance(default, str | int | float) and default != ""):
            implied[key] = default
    return spec.model_dump(mode="json") | {"settings": spec.settings | implied}


def _values(subject: Subject, name: str, left: Any, right: Any) -> Iterator[Change]:
    for path, then, now in unlike_parts(left, right, pairing=paired_items):
        kind = "added" if then is ABSENT else "removed" if now is ABSENT else "changed"
        yield Change(kind, subject, name, path, then, now)


def _wires(kind: WireKind, left: Flow, right: Flow, names: Mapping[str, str], registry: Registry) -> Iterator[Change]:
    before = [str(renamed_wire(wire, names)) if (wire := parse_wire(text)) else text for text in left.wire_texts(kind)]
    after = list(right.wire_texts(kind))
    old, new = Counter(before), Counter(after)
    yield from (Change("removed", _WIRES[kind], text) for text in (old - new).elements())
    yield from (Change("added", _WIRES[kind], text) for text in (new - old).elements())
    was, now = (_competing_wires(kind, texts, old & new) for texts in (before, after))
    for pin, ends in now.items():
        if ends != was[pin] and (
            kind == "events" or _starter(right, was[pin], registry) != _starter(right, ends, registry)
        ):
            yield Change("reordered", "output" if kind == "events" else "input", pin, "wires", was[pin], ends)


def _competing_wires(kind: WireKind, texts: list[str], kept: Counter[str]) -> dict[str, list[str]]:
    """Group the wires whose order counts: the event wires out of one pin, or the data wires into one."""
    ends: dict[str, list[str]] = defaultdict(list)
    for text in texts:
        if kept[text] and parse_wire(text):
            kept[text] -= 1
            source, _, target = text.partition(" -> ")
            ends[source if kind == "events" else target].append(target if kind == "events" else source)
    return ends


def _starter(flow: Flow, sources: list[str], registry: Registry) -> str | None:
    """Return the output that gives an input its starting value, which is the last source that has an initial one."""
    for source in reversed(sources):
        block, pin, *_ = source.split(".")
        output = registry.build(flow, block).pins.data(pin, "out") if block in flow.blocks else None
        if output and output.initial is not None:
            return source
    return None
