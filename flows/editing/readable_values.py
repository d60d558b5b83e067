"""Lists the values that a block could read, for a person to choose from."""

from collections.abc import Callable
from typing import NamedTuple

from ...common.text import one_line
from ..blocks.registry import Registry
from ..blocks.titles import Sources
from ..document.flow import Flow
from ..values.json_paths import paths_in
from ..values.json_values import Values, as_text
from .wiring import upstream_outputs

_MAX_PATHS_AN_OUTPUT = 60
_MAX_BLOCKS_SAMPLED = 50


class Offer(NamedTuple):
    label: str
    block: str
    output: str
    # This is what the value was in the last run, if that is known.
    sample: str = ""


def offers_for(flow: Flow, registry: Registry, block: str, outputs_of: Callable[[str], Values]) -> list[Offer]:
    """Return the values that a block could read, nearest first. JSON from the last run is followed by its paths."""
    sources, offers, origins = Sources(flow, registry), {}, set()
    own, sampled = registry.build(flow, block).pins.names("data", "in"), {}
    for end in upstream_outputs(flow, registry, block):
        origin = sources.origin(end.block, end.pin)
        if origin in origins or origin[0] not in flow.blocks:
            continue
        origins.add(origin)
        if origin[0] not in sampled and len(sampled) < _MAX_BLOCKS_SAMPLED:
            sampled[origin[0]] = outputs_of(origin[0])
        label, outputs = sources.label(end.block, end.pin), sampled.get(origin[0], {})
        is_taken = label in offers or label in own
        label = f"{end.block}.{end.pin}" if is_taken else label
        sample = one_line(as_text(outputs[origin[1]])) if origin[1] in outputs else ""
        offers[label] = Offer(label, end.block, end.pin, sample)
        for path, value in paths_in(outputs.get(origin[1]), _MAX_PATHS_AN_OUTPUT):
            label = ".".join(origin) + path if is_taken else sources.label(origin[0], origin[1] + path)
            offers[label] = Offer(label, origin[0], origin[1] + path, one_line(as_text(value)))
    return list(offers.values())
