"""Tells whether a server's reply is text or a file, and finds what does not agree with its stated type."""

import json
import re
from contextlib import suppress
from decimal import Decimal
from email.message import Message
from pathlib import PurePath
from urllib.parse import unquote, urlsplit

from ...common.text import one_line
from ...flows.values.attachments import suffix_for
from ...services.tools.web import WebResponse

_SUFFIXES = {b"%PDF-": ".pdf", b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif"}


def is_download(page: WebResponse) -> bool:
    """Return whether the reply is a file to keep, which a text may be too."""
    offered = _disposition(page).get_content_disposition() == "attachment"
    is_file = not page.is_text or offered or page.media_type in ("text/csv", "image/svg+xml")
    return is_file and bool(page.content)


def file_name(page: WebResponse, url: str) -> str:
    """Return the file's name from the server or else from the address, with an ending that says what it is."""
    given = _disposition(page).get_filename()
    last = re.split(r"[/\\]", given or unquote(urlsplit(url).path))[-1]
    name = re.sub(r'[\x00-\x1f<>:"|?*]', "_", last).strip(". ")[-100:] or "download"
    by_content = next((suffix for start, suffix in _SUFFIXES.items() if page.content.startswith(start)), "")
    has = PurePath(name).suffix.lower().replace(".jpeg", ".jpg")
    stated = (
        ""
        if (given and has) or (page.media_type.startswith("text/") and not page.is_text)
        else suffix_for(page.media_type)
    )
    wanted = by_content or stated
    return name if wanted in ("", has) else name + wanted


def doubts_about(page: WebResponse) -> list[str]:
    if not page.is_text or not page.content:
        return []
    doubts = []
    if not page.encoding:
        doubts.append(f"The reply is not in {page.charset or 'UTF-8'}, so its encoding was guessed.")
    numbers: list[str] = []
    with suppress(RecursionError):
        try:
            json.loads(page.text, parse_float=numbers.append)
        except ValueError:
            if re.search("[/+]json$", page.media_type):
                doubts.append("The reply says that it is JSON, and is not.")
    # A float may be printed with 17 digits, so only a longer number can have lost any.
    if long := next((n for n in numbers if len(n) > 17 and _loses_digits(n)), None):
        doubts.append(f"Json has {one_line(long, 40)} rounded. OutMessage has all of its digits.")
    return doubts


def _loses_digits(number: str) -> bool:
    digits = re.sub(r"\D", "", number.lower().partition("e")[0]).strip("0")
    return len(digits) > 17 and Decimal(number) != Decimal(repr(float(number)))


def _disposition(page: WebResponse) -> Message:
    header = Message()
    header["Content-Disposition"] = page.headers.get("content-disposition", "")
    return header
