"""Keeps keys and passwords out of a flow that is handed to someone else."""

import re
from collections.abc import Iterator
from typing import Any

from .block import AnyBlock
from .document import BlockSpec, Flow
from .registry import Registry
from .values import as_text

_URL_LOGIN = re.compile(r"(?<=://)[^\s/@:]{0,200}:(?!\{\{)[^\s/@]{1,500}@")
_SECRET_KEY = re.compile(
    r"(.*[-_])?(api[-_]?key|authorization|password|secret|(access|auth|api)[-_]?token)|token", re.I
)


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
    rest = flow.model_dump(include={"name", "description", "opening_statement", "suggestions", "notes", "types"})
    clean = {key: _scrubbed(value) for key, value in rest.items()}
    changed = [key for key in rest if as_text(clean[key]) != as_text(rest[key])]
    notices += [f"The flow's {key} held a key or a password, left out." for key in changed]
    checked = Flow.model_validate(clean)
    return flow.changed(blocks=blocks, **{key: getattr(checked, key) for key in changed}), notices


def _scrubbed_spec(spec: BlockSpec, block: AnyBlock | None) -> BlockSpec:
    if not spec.settings and not spec.inputs:
        return spec
    fields = block.Settings.model_fields if block else {}
    settings = {
        key: value
        for key, value in spec.settings.items()
        if key not in fields or "SecretStr" not in str(fields[key].annotation)
    }
    # An input is named after a prompt's variable, and {{secret}} may be a word in a game.
    inputs = {pin: _scrubbed(value) for pin, value in spec.inputs.items()}
    return spec.model_copy(update={"settings": _scrubbed(settings), "inputs": inputs})


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return _URL_LOGIN.sub("", value)
    if isinstance(value, list | tuple):
        return [_scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {k: _scrubbed(v) for k, v in value.items() if not (isinstance(v, str) and is_secret_key(k))}
    return value
