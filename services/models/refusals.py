"""What an endpoint says when it refuses a request, and what to send it from then on."""

import json
import re
from contextlib import suppress
from typing import Any

Body = dict[str, Any]
# Without these there is no request.
_ESSENTIAL = ("model", "messages", "tools")
_OTHER_WORDS = {
    "response_format": ("json_schema", "structured outputs?", "response_schema", "grammar"),
    "stream_options": ("include_usage",),
    "stream": ("streaming",),
    "reasoning_effort": ("reasoning.effort", "support thinking"),
}
_TOO_LONG = re.compile(
    r"context[ _-](length|size|window)|prompt is too long|input is too long|model token limit"
    r"|input token count.* exceeds|maximum prompt length"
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
# The option itself is refused, and not only the value that it had.
_WHOLLY = re.compile(r"deprecated|unsupported parameter|unavailable|not supported with this model|only|verified")


def is_too_long(refusal: str) -> bool:
    return bool(_TOO_LONG.search(refusal.lower()))


def refuses_tools(refusal: str) -> bool:
    return bool(_NO_TOOLS.search(refusal.lower()))


def refuses_images(refusal: str) -> bool:
    return bool(_NO_IMAGES.search(refusal.lower()))


def context_in(refusal: str) -> int | None:
    """Return the size of the context, if the refusal of a long prompt names it."""
    found = _CONTEXT_SIZE.search(refusal.lower().replace(",", ""))
    return int(found[1]) if found else None


def reason_in(body: Any) -> str:
    """The message in an error's body. OpenRouter's own says little, and has the provider's beside it."""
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


class Refusals:
    """The options that one endpoint has refused, which are left out of later requests."""

    def __init__(self) -> None:
        self._options: set[str] = set()
        self._values: set[tuple[str, str]] = set()
        self._renames_limit = False

    def fitted(self, body: Body) -> Body:
        body = dict(body)
        if self._renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        refused = {option for option in body if self._refuses(option, body[option])}
        if "stream" in refused:
            refused.add("stream_options")
        return {option: value for option, value in body.items() if option not in refused}

    def learn(self, body: Body, refusal: str) -> list[str] | None:
        """None if the refusal names nothing that can be left out. Else what the user has yet to be told."""
        text = refusal.lower()
        if "max_tokens" in body and "max_completion_tokens" in text:
            self._renames_limit = True
            return []
        option = _first_named(body, text)
        if option is None:
            return None
        if self._refuses(option, body[option]):  # a call beside this one has just learned it
            return []
        is_about_the_schema = option == "response_format" and "invalid schema" in text
        if _WHOLLY.search(text) and not is_about_the_schema:
            self._options.add(option)
        else:
            self._values.add((option, json.dumps(body[option])))
        return [f"refused '{option}', so it is left out: {refusal}"]

    def refuses_wholly(self, option: str) -> bool:
        return option in self._options

    def _refuses(self, option: str, value: Any) -> bool:
        if option in self._options:
            return True
        return bool(self._values) and option not in _ESSENTIAL and (option, json.dumps(value)) in self._values


def _first_named(body: Body, refusal: str) -> str | None:
    places = {}
    for option in (option for option in body if option not in _ESSENTIAL):
        words = "|".join([re.escape(option), *_OTHER_WORDS.get(option, ())])
        if found := re.search(rf"\b({words})\b", refusal):
            places[option] = found.start()
    return min(places, key=places.__getitem__, default=None)
