"""Builds a request's body, in the form and the encoding that its Content-Type states."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any, Literal
from urllib.parse import quote, unquote_plus, urlencode

from ...common.errors import UserError
from ...common.text import checked_encoding
from ...flows.values.attachments import is_file, media_type_of
from ...flows.values.json_values import Values
from ..value_formatting import files_in
from .requests import SLOT, RequestFiller

BodyKind = Literal["json", "form", "multipart", "xml", "text", "file"]
# The boundary is fixed, so that a request is the same when its run is replayed.
_BOUNDARY = "promptblocks-7d1f0c52e8b94a36"
_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": f"multipart/form-data; boundary={_BOUNDARY}",
    "xml": "application/xml; charset=utf-8",
    "text": "text/plain; charset=utf-8",
}
_FORMS = ("form", "multipart")
_Fields = list[tuple[str, Any]]


@dataclass(frozen=True)
class RequestBody:
    # These texts and files are sent one after another.
    pieces: list[str | Values]
    content_type: str
    charset: str = "utf-8"

    @property
    def shown(self) -> str:
        return "".join(p if isinstance(p, str) else f"[file {p['name']}, {p['sha256']}]" for p in self.pieces)

    def content(self, read: Callable[[Values], bytes]) -> bytes:
        pieces = [_encoded(piece, self.charset) if isinstance(piece, str) else read(piece) for piece in self.pieces]
        return b"".join(pieces)


def body_of(fill: RequestFiller, template: str, kind: BodyKind, stated: str = "") -> RequestBody:
    """Return the body for a template that is written as `kind`. If another type is `stated`, it is sent as that."""
    if not template.strip():
        return RequestBody(
            [template] if kind == "text" else [],
            stated or (_CONTENT_TYPES["text"] if kind == "text" and bool(template) else ""),
        )
    if kind == "file":
        files = files_in(fill.whole(template))
        if len(files) != 1:
            raise UserError(f"The body must be one file, and {template.strip()} gives {len(files) or 'none'}.")
        return RequestBody([files[0]], stated or media_type_of(files[0]["name"]))
    header = Message()
    header["Content-Type"] = stated = stated or _CONTENT_TYPES[kind]
    sent, charset = _kind_of(header.get_content_type()), checked_encoding(header.get_content_charset() or "utf-8")
    if sent == "multipart":
        if not (boundary := header.get_boundary()):
            boundary, stated = _BOUNDARY, f"{stated.rstrip('; ')}; boundary={_BOUNDARY}"
        if template.lstrip().startswith(f"--{boundary}"):  # The template spells out its own parts.
            return RequestBody([fill.body(template, "text")], stated, charset)
        return RequestBody(_multipart(fill, _fields(fill, template, kind), boundary), stated, charset)
    return RequestBody([_text(fill, template, kind, sent, charset)], stated, charset)


def _kind_of(media_type: str) -> BodyKind:
    if re.search(r"[/+]json$", media_type):
        return "json"
    if re.search(r"[/+]xml$", media_type):
        return "xml"
    forms: dict[str, BodyKind] = {_CONTENT_TYPES["form"]: "form", "multipart/form-data": "multipart"}
    return forms.get(media_type, "text")


def _text(fill: RequestFiller, template: str, kind: BodyKind, sent: BodyKind, charset: str) -> str:
    if sent == "form":
        if kind == "form" and charset == "utf-8" and not SLOT.fullmatch(template.strip()):
            return fill.body(template, "form")
        fields = _fields(fill, template, kind)
        return urlencode([(_encoded(name, charset), _encoded(fill.text(value), charset)) for name, value in fields])
    if sent == "json":
        if kind in _FORMS:
            return json.dumps(dict(_fields(fill, template, kind)), ensure_ascii=False)
        return fill.body(template, "json") if kind == "json" else fill.json(template, loose=True)
    if kind == "xml" or (sent == "xml" and not SLOT.fullmatch(template.strip()) and kind != "text"):
        return _well_formed_xml(fill.body(template, "xml"))
    if sent == "xml":
        return _well_formed_xml(fill.body(template, "text"))
    if kind in _FORMS:
        return fill.body(template, "form")
    return fill.body(template, "json" if kind == "json" and _starts_as_json(template) else "text")


def _starts_as_json(template: str) -> bool:
    return template.lstrip().startswith(("{", "[")) and not SLOT.match(template.lstrip())


def _fields(fill: RequestFiller, template: str, kind: BodyKind) -> _Fields:
    """Return the fields of a form such as a=1&b={{x}}, of a JSON object, or of one variable that holds either."""
    whole = fill.whole(template)
    if isinstance(whole, str) and not whole.lstrip().startswith("{"):
        return [(unquote_plus(name), unquote_plus(value)) for name, value in _pairs(whole)]
    if whole is not None or _starts_as_json(template):
        text = fill.body(template, "json") if kind == "json" and whole is None else fill.json(template, loose=True)
        if not isinstance(fields := json.loads(text, parse_float=str), dict):
            raise UserError("The body is sent as a form, so it must have named fields.")
        return list(fields.items())
    return [
        (unquote_plus(fill.body(name, "form")), files_in(fill.whole(value)) or unquote_plus(fill.body(value, "form")))
        for name, value in _pairs(template)
    ]


def _pairs(form: str) -> list[tuple[str, str]]:
    return [(name, value) for name, _, value in (field.partition("=") for field in form.split("&") if field)]


def _multipart(fill: RequestFiller, fields: _Fields, boundary: str) -> list[str | Values]:
    pieces: list[str | Values] = []
    for name, value in fields:
        head = f'--{boundary}\r\nContent-Disposition: form-data; name="{quote(name, safe="[]")}"'
        for item in files_in(value) or [fill.text(value)]:
            if is_file(item):
                file_name = re.sub(r'["\r\n\\]', lambda match: quote(match[0]), item["name"])
                kind = media_type_of(item["name"])
                pieces += [f'{head}; filename="{file_name}"\r\nContent-Type: {kind}\r\n\r\n', item, "\r\n"]
            elif f"--{boundary}" in item:
                raise UserError("A value holds the mark that parts the form's fields.")
            else:
                pieces.append(f"{head}\r\n\r\n{item}\r\n")
    return [*pieces, f"--{boundary}--\r\n"]


def _well_formed_xml(text: str) -> str:
    from xml.parsers import expat

    try:
        expat.ParserCreate("utf-8").Parse(text.strip().encode(), True)
    except expat.ExpatError as error:
        raise UserError(f"The body is not valid XML: {error}. The body type xml escapes its values.") from None
    return text


def _encoded(text: str, charset: str) -> bytes:
    try:
        return text.encode(charset)
    except UnicodeEncodeError as error:
        raise UserError(f"The body has '{text[error.start]}', which its stated charset {charset} lacks.") from None
