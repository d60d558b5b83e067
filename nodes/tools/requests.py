"""Puts values into a request, each encoded for the place that it goes into."""

import ast
import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from html import escape
from typing import Any, Literal
from urllib.parse import quote, quote_plus, unquote

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.values.templates import PLACEHOLDER
from ...services.settings.tools import ALIAS
from ..value_formatting import written

TextKind = Literal["json", "form", "xml", "text"]
SECRET = re.compile(r"\{\{ *#secret\.(" + ALIAS + r")# *\}\}")
SLOT = re.compile(f"{PLACEHOLDER.pattern}|{SECRET.pattern}")
_PRINTABLE = "".join(map(chr, range(32, 127)))
_QUOTES = re.compile(r'\\.|(")', re.DOTALL)
# These characters have a meaning in an address. # is left out, since all that follows it would not be sent.
_SYNTAX = "/:?@!$&'()*+,;=%"


class RequestFiller:
    def __init__(self, value_of: Callable[[str], Any], secrets: Mapping[str, str], *, loose: bool = False) -> None:
        """With `loose`, a text may be a piece of an address, or of JSON."""
        self._value_of, self._secrets, self._loose = value_of, secrets, loose

    def url(self, template: str, query: str = "") -> str:
        address = self.filled(template.strip(), self._in_address)
        if not (query := self.body(query.strip(), "form")):
            return address
        address, mark, fragment = address.partition("#")
        joint = "" if address.endswith(("?", "&")) else "&" if "?" in address else "?"
        return f"{address}{joint}{query}{mark}{fragment}"

    def header(self, template: str) -> str:
        return quote(self.body(template, "text").strip(), safe=_PRINTABLE)

    def body(self, template: str, kind: TextKind) -> str:
        if kind == "json":
            return self.json(template, loose=self._loose)
        encode = {"form": quote_plus, "xml": escape, "text": str}[kind]
        return self.filled(template, lambda value, _: encode(self.text(value)))

    def json(self, template: str, *, loose: bool) -> str:
        def encode(value: Any, before: str) -> str:
            if sum(map(bool, _QUOTES.findall(before))) % 2:
                return json.dumps(self.text(value), ensure_ascii=False)[1:-1]
            if loose and isinstance(value, str) and (found := _json_in(value)):
                return found
            return json.dumps(value, ensure_ascii=False)

        text = self.filled(template, encode)
        if text.strip():
            parse_json(text, "The body")
        return text

    def whole(self, template: str) -> Any:
        """Return the value of a template that is one variable and nothing else, or None for any other."""
        return self._value(match) if (match := SLOT.fullmatch(template.strip())) else None

    def text(self, value: Any) -> str:
        if isinstance(value, float):  # Few servers read a form such as 1e+16 as a number.
            return format(Decimal(repr(value)), "f")
        return written(value, "plain" if self._loose else "json")

    def filled(self, template: str, encode: Callable[[Any, str], str]) -> str:
        """Fill the template in one pass, so that a value that looks like a secret's name stays text."""
        return SLOT.sub(lambda match: encode(self._value(match), template[: match.start()]), template)

    def _value(self, match: re.Match[str]) -> Any:
        return self._secrets[match[2]] if match[2] else self._value_of(match[1].replace("#context#", "context"))

    def _in_address(self, value: Any, before: str) -> str:
        text, in_query = self.text(value), "?" in before
        if not before:  # The value is the address itself, or its start.
            return text.strip()
        steps = unquote(text.partition("?")[0]).split("/") if self._loose else [text]
        if not in_query and not {".", ".."}.isdisjoint(steps):
            raise UserError(f"The value '{text}' would change the address's path.")
        if not self._loose or (in_query and text in self._secrets.values()):
            return quote(text, safe="")
        is_a_fields_value = in_query and "=" in re.split("[?&]", before)[-1]
        kept = _SYNTAX.replace("&", "") if is_a_fields_value else _SYNTAX
        return re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(text, safe=kept))


def _json_in(text: str) -> str | None:
    """Return the JSON in a text, or None. It may be in a fence, or in Python's spelling.

    Valid JSON is returned as it is written, so that its numbers keep their digits.
    """
    text = re.sub(r"(?s)\A```\w*\n(.*)```\Z", r"\1", text.strip()).strip()
    with suppress(UserError):
        parse_json(text, "")
        return text
    if text.startswith(("{", "[")):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            return json.dumps(ast.literal_eval(text), ensure_ascii=False, allow_nan=False)
    return None
