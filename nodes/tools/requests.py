"""Puts values into a request, each encoded for the place that it goes into."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, quote_plus

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.document.templates import PLACEHOLDER
from ...flows.document.values import as_text
from ...services.settings.tools import ALIAS

BodyKind = Literal["json", "form", "multipart", "text"]
SECRET = re.compile(r"\{\{ *#secret\.(" + ALIAS + r")# *\}\}")
_SLOT = re.compile(f"{PLACEHOLDER.pattern}|{SECRET.pattern}")
# Fixed, so that a request is the same when its run is replayed.
BOUNDARY = "promptblocks-7d1f0c52e8b94a36"
_PRINTABLE = "".join(map(chr, range(32, 127)))
_QUOTES = re.compile(r'\\.|(")', re.DOTALL)


class Filler:
    def __init__(self, value_of: Callable[[str], Any], secrets: Mapping[str, str]) -> None:
        self._value_of, self._secrets = value_of, secrets

    def url(self, template: str) -> str:
        def encode(value: Any, before: str) -> str:
            text = as_text(value)
            if not before:  # it is the address itself, or its start
                return text.strip()
            if text in (".", "..") and "?" not in before:
                raise UserError(f"The value '{text}' would change the address's path.")
            return quote(text, safe="")

        return self._filled(template.strip(), encode)

    def header(self, template: str) -> str:
        return quote(self._filled(template, lambda value, _: as_text(value)).strip(), safe=_PRINTABLE)

    def body(self, template: str, kind: BodyKind) -> str:
        if kind == "multipart":
            return _multipart(parse_qsl(self.body(template, "form"), keep_blank_values=True))
        if kind != "json":
            return self._filled(
                template, lambda value, _: quote_plus(as_text(value)) if kind == "form" else as_text(value)
            )

        def encode(value: Any, before: str) -> str:
            in_string = sum(map(bool, _QUOTES.findall(before))) % 2
            return (
                json.dumps(as_text(value), ensure_ascii=False)[1:-1]
                if in_string
                else json.dumps(value, ensure_ascii=False)
            )

        text = self._filled(template, encode)
        if text.strip():
            parse_json(text, "The body")
        return text

    def _filled(self, template: str, encode: Callable[[Any, str], str]) -> str:
        """One pass, so a value that looks like a secret's name stays text."""

        def replacement(match: re.Match[str]) -> str:
            value = self._secrets[match[2]] if match[2] else self._value_of(match[1].replace("#context#", "context"))
            return encode(value, template[: match.start()])

        return _SLOT.sub(replacement, template)


def _multipart(fields: list[tuple[str, str]]) -> str:
    if any(BOUNDARY in value for _, value in fields):
        raise UserError("A value holds the mark that parts the form's fields.")
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="{{}}"\r\n\r\n'
    return (
        "".join(f"{head.format(quote(name, safe='[]'))}{value}\r\n" for name, value in fields) + f"--{BOUNDARY}--\r\n"
    )
