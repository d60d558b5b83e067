"""Makes the block reference from the blocks themselves."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from ..common.errors import UserError, suggest
from ..flows.blocks.block import AnyBlock
from ..flows.blocks.forms import item_model, plain_type
from ..flows.blocks.pins import DataPin, Pins
from ..flows.blocks.registry import Registry
from ..flows.document.flow import BlockSpec, Flow
from ..flows.values.json_values import Values

_LONGEST_DEFAULT, _LONGEST_ON_ITS_PAGE = 60, 1500


def block_reference(registry: Registry) -> str:
    lines = ["# Blocks", "", "Made by `promptblocks blocks --all`. The pins are those of the default settings."]
    for family, types in groupby(registry.by_family(), key=lambda kind: kind.family):
        lines += ["", f"## {family}"]
        for kind in types:
            lines += ["", *_section(kind, _sample(registry, kind), _LONGEST_DEFAULT)]
    return "\n".join(lines) + "\n"


def block_lines(registry: Registry, search: str = "") -> list[str]:
    """Return a line for each type that has any of the words, those with the most first."""

    def hits(kind: type[AnyBlock]) -> int:
        known = " ".join((kind.__name__, kind.label, kind.family, kind.summary(), *kind.keywords)).casefold()
        return sum(word in known for word in search.casefold().split()) if search.strip() else 1

    found = sorted(filter(hits, registry.by_family()), key=lambda kind: -hits(kind))
    return [f"{kind.__name__}: {kind.summary()}" for kind in found]


def block_type(registry: Registry, name: str) -> type[AnyBlock]:
    if name not in registry.types:
        raise UserError(f"There is no block type '{name}'.{suggest(name, registry.types)}")
    return registry.types[name]


def block_page(registry: Registry, kind: type[AnyBlock]) -> str:
    return "\n".join(_section(kind, _sample(registry, kind), _LONGEST_ON_ITS_PAGE))


def block_json(registry: Registry, kind: type[AnyBlock], *, whole: bool) -> Values:
    brief = {"type": kind.__name__, "label": kind.label, "family": kind.family, "summary": kind.summary()}
    if not whole:
        return brief
    block, settings = _sample(registry, kind), kind.Settings.model_json_schema()
    return brief | {"manual": kind.manual(), "pins": pins_json(block.pins if block else Pins()), "settings": settings}


def pins_json(pins: Pins) -> Values:
    return {
        **{f"events_{side}": pins.names("events", side) for side in ("in", "out")},
        "data_in": {pin.name: pin.type for pin in pins.data_in},
        "data_out": {pin.name: pin.type for pin in pins.data_out},
    }


def pins_line(pins: Pins) -> str:
    def data(group: tuple[DataPin, ...]) -> str:
        return ", ".join(pin.name if pin.type == "text" else f"{pin.name} ({pin.type})" for pin in group) or "none"

    events_in, events_out = (", ".join(pins.names("events", side)) or "none" for side in ("in", "out"))
    return f"events {events_in} -> {events_out}; data {data(pins.data_in)} -> {data(pins.data_out)}"


def _sample(registry: Registry, kind: type[AnyBlock]) -> AnyBlock | None:
    return registry.build(Flow(blocks={"block": BlockSpec(type=kind.__name__)}), "block").block


def _section(kind: type[AnyBlock], block: AnyBlock | None, longest: int) -> Iterator[str]:
    yield from (f"### {kind.__name__}", "", kind.manual())
    if block:
        groups = (block.pins.events_in, block.pins.events_out, block.pins.data_in, block.pins.data_out)
        yield from ("", "| events in | events out | data in | data out |", "|---|---|---|---|")
        yield "| " + " | ".join(", ".join(f"`{pin.name}`" for pin in group) for group in groups) + " |"
    if kind.Settings.model_fields:
        yield from ("", "| setting | default | meaning |", "|---|---|---|")
        yield from _setting_rows(kind.Settings, "", longest)


def _default(field: FieldInfo) -> object:
    return to_jsonable_python(field.get_default(call_default_factory=True), exclude_none=True, fallback=str)


def _setting_rows(model: type[BaseModel], prefix: str, longest: int) -> Iterator[str]:
    for name, field in model.model_fields.items():
        default = "" if field.is_required() else json.dumps(_default(field))
        shown = "built in" if len(default) > longest else f"`{default}`" if default else "required"
        options = get_args(kind) if get_origin(kind := plain_type(field)) is Literal else ()
        choices = f"One of {', '.join(f'`{option}`' for option in options)}." if options else ""
        yield f"| `{prefix}{name}` | {shown} | {' '.join(filter(None, (field.description, choices)))} |"
        if (item := item_model(field)) and item is not model:
            yield from _setting_rows(item, f"{prefix}{name}[].", longest)
