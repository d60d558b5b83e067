"""Keeps keys and passwords out of a flow that is handed to someone else."""

import re
from collections.abc import Iterator
from typing import Any

from .block import AnyBlock
from .document import BlockSpec, Flow
from .registry import Registry

_URL_LOGIN = re.compile(r"(?<=://)[^\s/@:]{0,200}:(?!\{\{)[^\s/@]{1,500}@")
_SECRET_KEY = re.compile(r"(x-)?api[-_]?key|authorization|password|secret|access[-_]?token", re.IGNORECASE)


def is_secret_key(name: str) -> bool:
    return _SECRET_KEY.fullmatch(name) is not None


def secret_places(spec: BlockSpec, block: AnyBlock | None) -> Iterator[str]:
    clean = _scrubbed_spec(spec, block)
    for noun, before, after in (
        ("setting", spec.settings, clean.settings),
        ("input", spec.inputs, clean.inputs),
    ):
        yield from (f"The {noun} '{key}'" for key in before if key not in after or before[key] != after[key])


def without_secrets(flow: Flow, registry: Registry) -> tuple[Flow, list[str]]:
    """The flow as it can be shared, and a line for each thing that was left out."""
    blocks, notices = {}, []
    for name, spec in flow.blocks.items():
        block = registry.build(flow, name).block
        blocks[name] = _scrubbed_spec(spec, block)
        notices += [f"{name}: {place} held a key or a password, left out." for place in secret_places(spec, block)]
    return flow.changed(blocks=blocks), notices


def _scrubbed_spec(spec: BlockSpec, block: AnyBlock | None) -> BlockSpec:
    if not spec.settings and not spec.inputs:
        return spec
    fields = block.Settings.model_fields if block else {}
    settings = {
        key: value
        for key, value in spec.settings.items()
        if key not in fields or "SecretStr" not in str(fields[key].annotation)
    }
    return spec.model_copy(update={"settings": _scrubbed(settings), "inputs": _scrubbed(spec.inputs)})


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return _URL_LOGIN.sub("", value)
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {k: _scrubbed(v) for k, v in value.items() if not (isinstance(v, str) and is_secret_key(k))}
    return value
