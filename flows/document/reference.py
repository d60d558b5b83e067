"""The block reference, made from the blocks themselves."""

import json
from collections.abc import Iterator
from itertools import groupby

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from .block import AnyBlock
from .flow import BlockSpec, Flow
from .forms import item_model
from .registry import Registry

_LONGEST_DEFAULT = 60


def block_reference(registry: Registry) -> str:
    lines = ["# Blocks", "", "Made by `promptblocks blocks`. The pins are those of the default settings."]
    for family, types in groupby(registry.by_family(), key=lambda block_type: block_type.family):
        lines += ["", f"## {family}"]
        for block_type in types:
            flow = Flow(blocks={"block": BlockSpec(type=block_type.__name__)})
            lines += _section(block_type, registry.build(flow, "block").block)
    return "\n".join(lines) + "\n"


def _section(block_type: type[AnyBlock], block: AnyBlock | None) -> Iterator[str]:
    yield from ("", f"### {block_type.__name__}", "", block_type.manual())
    if block:
        groups = (block.pins.events_in, block.pins.events_out, block.pins.data_in, block.pins.data_out)
        yield from ("", "| events in | events out | data in | data out |", "|---|---|---|---|")
        yield "| " + " | ".join(", ".join(f"`{pin.name}`" for pin in group) for group in groups) + " |"
    if block_type.Settings.model_fields:
        yield from ("", "| setting | default | meaning |", "|---|---|---|")
        yield from _setting_rows(block_type.Settings, "")


def _default(field: FieldInfo) -> object:
    return to_jsonable_python(field.get_default(call_default_factory=True), exclude_none=True, fallback=str)


def _setting_rows(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in model.model_fields.items():
        default = "" if field.is_required() else json.dumps(_default(field))
        shown = "built in" if len(default) > _LONGEST_DEFAULT else f"`{default}`" if default else "required"
        yield f"| `{prefix}{name}` | {shown} | {field.description or ''} |"
        if (item := item_model(field)) and item is not model:
            yield from _setting_rows(item, f"{prefix}{name}[].")
