"""Keeps keys and passwords out of a flow that is handed to someone else."""

import json
from functools import lru_cache
from typing import Any

from ..blocks.protocols import HoldsTools
from ..blocks.registry import Registry
from ..document.flow import BlockSpec, Flow, OwnType
from ..document.own_types import TOOLS, body_of
from ..values.json_values import Values, as_text
from .finding_keys import Place, Scrubber, is_credential_name

_LEFT_OUT = "held a key or a password, left out."


class _FlowScrubber(Scrubber):
    SENT = ("url", "query", "headers", "body", "code", "helpers", "default", "initial")
    PROSE = (
        *("prompt", "system", "examples", "classes", "question", "draft", "text", "arguments", "synonyms"),
        *("description", "opening_statement", "suggestions", "notes"),
    )

    def cleaned(self, value: Any, key: str = "", place: Place = "other", own: str = "") -> Any:
        if key in ("inputs", "headers") and isinstance(value, dict) and place != "prose":
            # An input is named after a prompt's variable, and {{secret}} may be a word in a game.
            value = super().cleaned(value, key, "sent") if key == "headers" else value
            return {name: self.cleaned(item, "value", "sent", name) for name, item in value.items()}
        return super().cleaned(value, key, place, own)

    def keeps_entry(self, key: str, name: str) -> bool:
        """Keep only headers, since only a request reads a mark. As a model's parameter, it would be sent as it is."""
        return key == "headers"


def holds_credential(settings: Values) -> bool:
    (scrubber := _FlowScrubber()).cleaned(settings)
    return any(is_credential_name(name.rstrip("0123456789")) for name in scrubber.names)


def secret_places(flow: Flow, registry: Registry, spec: BlockSpec) -> list[str]:
    if not spec.settings and not spec.inputs:
        return []
    settings = _without_secret_fields(flow, registry, spec.type, spec.settings)
    return _changed_places(spec, **_cleaned_alone(json.dumps({"settings": settings, "inputs": spec.inputs})))


@lru_cache(maxsize=5000)
def _cleaned_alone(parts: str) -> Values:
    """Scrub one block's settings and inputs. It is cached, as the check asks about every block after each edit."""
    return _FlowScrubber().cleaned(json.loads(parts))


def _changed_places(spec: BlockSpec, settings: Values, inputs: Values) -> list[str]:
    return [
        f"The {noun} '{key}'"
        for noun, before, after in (("setting", spec.settings, settings), ("input", spec.inputs, inputs))
        for key in before
        if key not in after or as_text(before[key]) != as_text(after[key])
    ]


def without_secrets(flow: Flow, registry: Registry) -> tuple[Flow, list[str]]:
    """Return the flow as it can be shared, and a line for each thing that was left out."""
    scrubber = _FlowScrubber()
    # The first pass learns the keys, so that the second finds them also where nothing else gives them away.
    _scrubbed_flow(flow, registry, scrubber, [])
    return _scrubbed_flow(flow, registry, scrubber, notices := []), notices


def _scrubbed_flow(flow: Flow, registry: Registry, scrubber: Scrubber, notices: list[str]) -> Flow:
    def scrub(diagram: Flow, prefix: str) -> dict[str, BlockSpec]:
        blocks = {}
        for name, spec in diagram.blocks.items():
            settings = _without_secret_fields(diagram, registry, spec.type, spec.settings)
            clean = scrubber.taken_out_of({"settings": settings, "inputs": spec.inputs})
            places = _changed_places(spec, **clean)
            blocks[name] = spec.model_copy(update=clean) if places else spec
            notices.extend(f"{prefix}{name}: {place} {_LEFT_OUT}" for place in places)
        return blocks

    def scrub_texts(owner: Flow | OwnType, whose: str) -> Values:
        rest = owner.model_dump(include={"name", "description", "opening_statement", "suggestions", "notes"})
        clean = scrubber.taken_out_of(rest)
        changed = [key for key in rest if as_text(clean[key]) != as_text(rest[key])]
        notices.extend(f"{whose} {key} {_LEFT_OUT}" for key in changed)
        checked = type(owner).model_validate(clean)
        return {key: getattr(checked, key) for key in changed}

    types = {}
    for name, own in flow.types.items():
        if own.base is None:
            parts: Values = {"blocks": scrub(body_of(flow, name), f"{name}/")}
        else:
            preset = Flow(blocks={name: BlockSpec(type=own.base, settings=own.settings)})
            parts = {"settings": scrub(preset, "")[name].settings}
        types[name] = own.model_copy(update=parts | scrub_texts(own, f"The type {name}'s"))
    return flow.changed(blocks=scrub(flow, ""), types=types, **scrub_texts(flow, "The flow's"))


def _without_secret_fields(flow: Flow, registry: Registry, type_name: str, settings: Values) -> Values:
    """Drop the settings that the block's type declares secret, and do the same for each of its tools."""
    kind = registry.class_of(flow, type_name)
    fields = kind.Settings.model_fields if kind else {}
    secret = {key for key, field in fields.items() if "SecretStr" in str(field.annotation)}
    kept = {key: value for key, value in settings.items() if key not in secret}

    def scrubbed(tool: Any) -> Any:
        if not isinstance(tool, dict) or not isinstance(tool.get("settings"), dict):
            return tool
        return tool | {"settings": _without_secret_fields(flow, registry, as_text(tool.get("type")), tool["settings"])}

    if kind and issubclass(kind, HoldsTools) and isinstance(kept.get(TOOLS), list):
        kept[TOOLS] = [scrubbed(tool) for tool in kept[TOOLS]]
    return kept
