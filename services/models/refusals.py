"""Reads what an endpoint says when it refuses a request."""

import json
import re
from contextlib import suppress
from typing import Any

from ..settings.store import Protocol

Body = dict[str, Any]
# This option is sent to /responses as `include`, a word too common to look for in a refusal.
ENCRYPTED_REASONING = "encrypted_content"
# Without these there is no request.
_ESSENTIAL = ("model", "messages", "tools")
_OTHER_WORDS = {
    "response_format": ("json_schema", "structured outputs?", "response_schema", "grammar", "text.format"),
    "max_tokens": ("max_output_tokens",),
    ENCRYPTED_REASONING: ("encrypted content",),
    "stream_options": ("include_usage",),
    "stream": ("streaming",),
    "reasoning_effort": ("reasoning.effort", "support thinking"),
}
_TOO_LONG = re.compile(
    r"context[ _-](length|size|window)|prompt is too long|input is too long|model token limit"
    r"|input token count.* exceeds|maximum prompt length|request too large for"
)
_NO_TOOLS = re.compile(
    r"not support (tools|function call|tool (use|call))|support tool use|tools param requires|tool.choice requires"
    r"|(tools|tool (use|calling)|function calling)\W* (is|are) not (supported|enabled)"
    r"|(unsupported|unrecognized|unknown) (request )?(param|parameter|argument|field)[^.]*\btools\b"
)
_NO_IMAGES = re.compile(
    r"image input is not supported|image_url is only supported|unknown variant `image_url`|support image input"
    r"|not support (images?|vision|multimodal)|is not a multimodal model|required for image input"
)
_CONTEXT_SIZE = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)?|tokens >|tokens allowed|prompt length is) \(?(\d{3,9})"
)
_WANTS_CHAT = re.compile(r"not supported (with|in|by) (the responses api|/?v1/responses)")
_WANTS_RESPONSES = re.compile(r"v1/responses|(use|only \w+ (in|on|with|through|via)) the responses api")
# Groq checks what the model wrote, and answers with an error where others hand it on.
_BAD_GENERATIONS = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
# These words mean that the option itself is refused, and not only the value that it had.
_WHOLLY = re.compile(r"deprecated|unsupported parameter|unavailable|not supported with this model|only|verified")


def is_too_long(refusal: str) -> bool:
    return bool(_TOO_LONG.search(refusal.lower()))


def refuses_tools(refusal: str) -> bool:
    return bool(_NO_TOOLS.search(refusal.lower()))


def refuses_images(refusal: str) -> bool:
    return bool(_NO_IMAGES.search(refusal.lower()))


def protocol_asked_for(refusal: str) -> Protocol | None:
    text = refusal.lower()
    return "chat" if _WANTS_CHAT.search(text) else "responses" if _WANTS_RESPONSES.search(text) else None


def wants_reasoning_back(refusal: str) -> bool:
    return "reasoning_content" in refusal and bool(re.search("missing|passed back|required", refusal.lower()))


def is_wholly_refused(option: str, refusal: str) -> bool:
    text = refusal.lower()
    return bool(_WHOLLY.search(text)) and not (option == "response_format" and "invalid schema" in text)


def bad_generation_in(body: Any) -> str | None:
    """Return what the model wrote, if the provider refuses that and not the request."""
    error = body.get("error", body) if isinstance(body, dict) else None
    is_one = isinstance(error, dict) and error.get("code") in _BAD_GENERATIONS
    return str(error.get("failed_generation") or "") if error and is_one else None


def context_in(refusal: str) -> int | None:
    """Return the size of the context, if the refusal of a long prompt names it."""
    found = _CONTEXT_SIZE.search(refusal.lower().replace(",", ""))
    return int(found[1]) if found else None


def reason_in(body: Any) -> str:
    """Return the message in an error's body. OpenRouter's own says little, so the provider's is added to it."""
    behind = ""
    while True:
        if isinstance(body, list) and body:
            body = body[0]
        elif isinstance(body, dict):
            behind = behind or _providers_reason(body.get("metadata"))
            inner = body.get("error") or body.get("message") or body.get("detail")
            if not inner:
                break
            body = inner
        else:
            break
    return ": ".join(filter(None, (str(body or ""), behind)))


def _providers_reason(metadata: Any) -> str:
    raw = metadata.get("raw") if isinstance(metadata, dict) else None
    if isinstance(raw, str):
        with suppress(ValueError):
            raw = json.loads(raw)
    return reason_in(raw) if raw else ""


def first_named(body: Body, refusal: str) -> str | None:
    places, refusal = {}, refusal.lower()
    for option in (option for option in body if option not in _ESSENTIAL):
        words = "|".join([re.escape(option), *_OTHER_WORDS.get(option, ())])
        if found := re.search(rf"\b({words})\b", refusal):
            places[option] = found.start()
    return min(places, key=places.__getitem__, default=None)
