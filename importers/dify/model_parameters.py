"""Converts a model's parameters, which each of Dify's providers names and types in its own way."""

import json
from contextlib import suppress
from typing import Any

from ...flows.values.json_values import Values
from .fields import Fields, exact_number
from .parts import ConvertedNode

_OTHER_NAMES = {
    **dict.fromkeys(("max_output_tokens", "max_completion_tokens", "max_new_tokens"), "max_tokens"),
    **dict.fromkeys(("max_tokens_to_sample", "maxOutputTokens", "num_predict"), "max_tokens"),
    **{"topP": "top_p", "topK": "top_k", "random_seed": "seed", "stop_sequences": "stop"},
}
# An endpoint that refuses one of these is asked again without it.
_NUMBERS = ("top_p", "top_k", "min_p", "seed", "frequency_penalty", "presence_penalty")
_NUMBERS += ("repetition_penalty", "repeat_penalty", "temperature", "max_tokens")
_READ_ELSEWHERE = ("json_schema", "response_format", "format")


def parameters_of(part: ConvertedNode, raw: Fields) -> Values:
    """Return the parameters as the settings of a block that asks a model."""
    given = {_OTHER_NAMES.get(key, key): value for key, value in raw.raw.items() if value not in (None, "", [])}
    kept: Values = {key: number for key in _NUMBERS if (number := exact_number(given.get(key))) is not None}
    kept |= {key: given[key] for key in ("stop", "reasoning_effort") if key in given}
    if left_out := [key for key in given if key not in (*kept, *_READ_ELSEWHERE)]:
        part.notices.append(
            f"The parameters {', '.join(left_out)} are left out: only one provider knows them, or they were no number."
        )
    if str(given.get("response_format", given.get("format"))).lower() in ("json", "json_object"):
        kept["response_format"] = {"type": "json_object"}
    own = {key: kept.pop(key) for key in ("temperature", "max_tokens") if key in kept}
    if own.get("max_tokens", 1) < 1:  # A value below 1 means no limit.
        del own["max_tokens"]
    return own | ({"parameters": kept} if kept else {})


def schema_of(node_data: Fields) -> Any:
    """Return the node's own reply schema, or else the one among its model's parameters."""
    switch = node_data.flag("structured_output_enabled") or node_data.flag("structured_output_switch_on")
    if switch and (schema := node_data.part("structured_output").get("schema")):
        return schema
    given = node_data.part("model").part("completion_params")
    schema = given.get("json_schema") if given.get("response_format", "json_schema") == "json_schema" else None
    if isinstance(schema, str):
        with suppress(ValueError, RecursionError):
            schema = json.loads(schema)
    # OpenAI's wrapping has a name beside the schema.
    return schema["schema"] if isinstance(schema, dict) and isinstance(schema.get("schema"), dict) else schema
