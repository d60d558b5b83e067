"""Handles the ways in which llama.cpp's server differs. It also runs the embedded models and GGUF files."""

from dataclasses import replace
from typing import Any

from ..schemas.portable import in_words
from .chat import ChatRequest
from .profile import Profile

_THINKING_TOKENS = 8192
_LIMITS = ("enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "maxLength", "maxItems", "pattern")


def profile_in(properties: Any) -> Profile:
    """Read a profile from /props. The server drops, and does not refuse, tools that its template has no place for."""
    return Profile(
        context=int(properties["default_generation_settings"]["n_ctx"]),
        tools=bool(properties["chat_template_caps"]["supports_tools"]),
        images=bool(properties["modalities"]["vision"]),
    )


def with_thinking_if_asked(request: ChatRequest) -> ChatRequest:
    """Let a local model think only if the block sets reasoning_effort, since thinking takes minutes on a CPU."""
    thinks = request.parameters.get("reasoning_effort", "none") != "none"
    parameters = {"chat_template_kwargs": {"enable_thinking": thinks}} | request.parameters
    if thinks and (request.room_to_think or "max_tokens" not in parameters):
        parameters["max_tokens"] = _THINKING_TOKENS
    return replace(request, parameters=parameters, room_to_think=False)


def with_limits_in_words(schema: Any) -> Any:
    """Move a schema's limits into its descriptions, where the model still reads them.

    llama.cpp forces a call to fit its schema, so "garage" would become a room on the list, and 200 would become 20.
    With the limits in words, a value that breaks one can be refused.
    """
    if not isinstance(schema, dict):
        return schema
    loose = in_words(schema, _LIMITS)
    for key in loose.keys() & {"properties", "$defs"}:
        loose[key] = {name: with_limits_in_words(part) for name, part in loose[key].items()}
    for key in loose.keys() & {"anyOf", "oneOf", "allOf"}:
        loose[key] = list(map(with_limits_in_words, loose[key]))
    return loose | ({"items": with_limits_in_words(loose["items"])} if "items" in loose else {})
