"""Keeps keys and passwords out of a flow that is handed to someone else."""

import re
from collections.abc import Iterator
from typing import Any

from .flow import BlockSpec, Flow, OwnType
from .own_types import TOOLS, body_of
from .registry import Registry
from .values import Values, as_text

_LEFT_OUT = "held a key or a password, left out."
_URL_LOGIN = re.compile(r"(?<=://)[^\s/@:]{0,200}:(?!\{\{)[^\s/@]{1,500}@")
_URL_KEY = re.compile(
    r"(?<=[?&])((?:api[-_]?key|(?:access|auth|api)[-_]?token|password|secret)=)(?!\{\{)[^&\s\"]+", re.I
)
_SECRET_KEY = re.compile(
    r"(.*[-_])?(api[-_]?key|authorization|password|secret|(access|auth|api)[-_]?token)|token", re.I
)


def is_secret_key(name: str) -> bool:
    return _SECRET_KEY.fullmatch(name) is not None


def holds_key(value: Any) -> bool:
    return as_text(_scrubbed(value)) != as_text(value)


def _is_alias(text: str) -> bool:
    """Such as `Bearer {{#secret.NAME#}}`: it says where the key comes from, and holds none."""
    return re.fullmatch(r"([A-Za-z]{1,12} )?\{\{[^{}]+\}\}", text.strip()) is not None


def secret_places(flow: Flow, registry: Registry, spec: BlockSpec) -> Iterator[str]:
    clean = _scrubbed_spec(flow, registry, spec)
    for noun, before, after in (
        ("setting", spec.settings, clean.settings),
        ("input", spec.inputs, clean.inputs),
    ):
        yield from (f"The {noun} '{key}'" for key in before if key not in after or before[key] != after[key])


def without_secrets(flow: Flow, registry: Registry) -> tuple[Flow, list[str]]:
    """The flow as it can be shared, and a line for each thing that was left out."""
    notices: list[str] = []

    def scrub(diagram: Flow, prefix: str) -> dict[str, BlockSpec]:
        blocks = {}
        for name, spec in diagram.blocks.items():
            blocks[name] = _scrubbed_spec(diagram, registry, spec)
            notices.extend(f"{prefix}{name}: {place} {_LEFT_OUT}" for place in secret_places(diagram, registry, spec))
        return blocks

    types = {}
    for name, own in flow.types.items():
        if own.base is None:
            parts: dict[str, Any] = {"blocks": scrub(body_of(flow, name), f"{name}/")}
        else:
            preset = Flow(blocks={name: BlockSpec(type=own.base, settings=own.settings)})
            parts = {"settings": scrub(preset, "")[name].settings}
        types[name] = own.model_copy(update=parts | _scrubbed_texts(own, f"The type {name}'s", notices))
    blocks = scrub(flow, "")
    return flow.changed(blocks=blocks, types=types, **_scrubbed_texts(flow, "The flow's", notices)), notices


def _scrubbed_texts(owner: Flow | OwnType, whose: str, notices: list[str]) -> dict[str, Any]:
    rest = owner.model_dump(include={"name", "description", "opening_statement", "suggestions", "notes"})
    clean = {key: _scrubbed(value) for key, value in rest.items()}
    changed = [key for key in rest if as_text(clean[key]) != as_text(rest[key])]
    notices += [f"{whose} {key} {_LEFT_OUT}" for key in changed]
    checked = type(owner).model_validate(clean)
    return {key: getattr(checked, key) for key in changed}


def _without_secret_fields(flow: Flow, registry: Registry, type_name: str, settings: Values) -> Values:
    """Those that the block's type declares secret, and the same for each of its tools."""
    kind = registry.class_of(flow, type_name)
    fields = kind.Settings.model_fields if kind else {}
    secret = {key for key, field in fields.items() if "SecretStr" in str(field.annotation)}
    kept = {key: value for key, value in settings.items() if key not in secret}

    def scrubbed(tool: Any) -> Any:
        if not isinstance(tool, dict) or not isinstance(tool.get("settings"), dict):
            return tool
        return tool | {"settings": _without_secret_fields(flow, registry, as_text(tool.get("type")), tool["settings"])}

    if kind and kind.takes_tools and isinstance(kept.get(TOOLS), list):
        kept[TOOLS] = [scrubbed(tool) for tool in kept[TOOLS]]
    return kept


def _scrubbed_spec(flow: Flow, registry: Registry, spec: BlockSpec) -> BlockSpec:
    if not spec.settings and not spec.inputs:
        return spec
    settings = _without_secret_fields(flow, registry, spec.type, spec.settings)
    # An input is named after a prompt's variable, and {{secret}} may be a word in a game.
    inputs = {pin: _scrubbed(value) for pin, value in spec.inputs.items()}
    return spec.model_copy(update={"settings": _scrubbed(settings), "inputs": inputs})


def _scrubbed(value: Any) -> Any:
    if isinstance(value, str):
        return _URL_KEY.sub(r"\1", _URL_LOGIN.sub("", value))
    if isinstance(value, list | tuple):
        return [_scrubbed(item) for item in value]
    if isinstance(value, dict):
        return {
            k: _scrubbed(v)
            for k, v in value.items()
            if not (isinstance(v, str) and is_secret_key(k) and not _is_alias(v))
        }
    return value
