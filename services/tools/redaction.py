"""Keeps secrets out of what is recorded or shown, since a server may echo what it was sent."""

import logging
import re
from collections.abc import Iterable
from typing import Any

_HIDDEN = "[secret]"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        longest_first = sorted(filter(None, set(secrets)), key=len, reverse=True)
        self._pattern = re.compile("|".join("".join(map(_spellings, secret)) for secret in longest_first) or "(?!)")
        self.is_empty = not longest_first

    def finds(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def text(self, text: str) -> str:
        return text if self.is_empty else self._pattern.sub(_HIDDEN, text)

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return _HIDDEN if type(value) in (int, float) and self.finds(str(value)) else value


def mute_library_logs() -> None:
    """Mute the libraries' logs, which quote whole addresses and replies. Faults reach the user as errors anyway."""
    for name in ("httpx2", "httpcore2", "mcp", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)


def _spellings(character: str) -> str:
    """Return a pattern for a character, plain or escaped as in a URL, JSON or HTML, since encoders differ."""
    code = ord(character)
    forms = [rf"(?i:%(?:25)?{code:02x}|\\{{1,2}}u{code:04x}|&#x0*{code:x};)", f"&#0*{code};"]
    if character in _ENTITIES:
        forms.append(_ENTITIES[character])
    if character == " ":
        forms.append(r"\+")
    forms.append((r"\\{0,3}" if character in "/\\\"'" else "") + re.escape(character))
    return f"(?:{'|'.join(forms)})"
