"""Reads an e-mail: its main headers, its body and the documents that are attached to it."""

import email
import email.policy
from collections.abc import Callable, Iterator
from dataclasses import replace
from email.message import MIMEPart
from typing import cast

from ...common.errors import UserError
from ...common.text import Decoded, decoded_file, one_line
from .contents import Contents, DocumentPart
from .web_pages import known_encoding, read_html

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_SIGNATURES = ("pkcs7-signature", "x-pkcs7-signature", "pgp-signature")
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_UNNAMED = {"plain": "text.txt", "html": "text.html"}
Reader = Callable[[str, bytes, str], Contents]


def read_mail(name: str, content: bytes, encoding: str, read: Reader) -> Contents | None:
    """Read an e-mail, or return None if it has no headers. `read` reads an attachment."""
    mail = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=email.policy.default)
    if not any(header in mail for header in (*_HEADERS, "Content-Type")):
        return None
    if mail.get_content_type() in _ENCRYPTED:
        raise UserError(f"{name} is encrypted, or wrapped in a signature. Save its text from your mail program.")
    body = mail.get_body(("html", "plain"))  # The plain body loses tables, and is often only a stub.
    contents = _body(name, body, encoding) if body is not None else Contents([DocumentPart("")])
    head = "\n".join(f"{header}: {mail[header]}" for header in _HEADERS if header in mail)
    contents.parts[0] = replace(contents.parts[0], text=f"{head}\n\n{contents.parts[0].text}".strip())
    for title, attached, charset in _attachments(mail, body):
        try:
            inner = read(title, attached, charset or encoding)
        except UserError as error:
            inner = Contents([], [str(error)])
        contents.parts += [replace(part, place=_place_in(title, part)) for part in inner.parts]
        contents.notices += [f"In {name}: {notice}" for notice in inner.notices]
    return contents


def _body(name: str, body: MIMEPart, encoding: str) -> Contents:
    text, notices, _ = decoded_file(name, _bytes_of(body), encoding or _charset(body)) or Decoded("", [])
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    contents = read_html(name, text) if body.get_content_subtype() == "html" else Contents([DocumentPart(text)])
    return Contents(contents.parts, notices + contents.notices)


def _attachments(part: MIMEPart, body: MIMEPart | None) -> Iterator[tuple[str, bytes, str]]:
    """Yield each attachment's name, content and declared encoding. Media, and other forms of the body, are left out."""
    kind, subtype = part.get_content_maintype(), part.get_content_subtype()
    title = one_line(part.get_filename() or "", 120) or _UNNAMED.get(subtype, "")
    if part.get_content_type() == "message/rfc822":
        yield f"{title.removesuffix('.eml') or 'forwarded'}.eml", next(part.iter_parts()).as_bytes(), ""
    elif kind == "multipart":
        for inner in part.iter_parts():
            if subtype != "alternative" or inner.is_multipart():
                yield from _attachments(inner, body)
    elif title and part is not body and kind not in ("image", "audio", "video") and subtype not in _SIGNATURES:
        yield title, _bytes_of(part), _charset(part)


def _bytes_of(part: MIMEPart) -> bytes:
    return cast(bytes, part.get_payload(decode=True) or b"")


def _charset(part: MIMEPart) -> str:
    return known_encoding(part.get_content_charset(""))


def _place_in(title: str, part: DocumentPart) -> str:
    within = part.place or (f"page {part.page}" if part.page else "")
    return f"attachment {title}, {within}".removesuffix(", ")
