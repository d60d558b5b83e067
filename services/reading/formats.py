"""Chooses the reader for a file."""

from dataclasses import replace
from functools import partial
from pathlib import PurePath

from ...common.errors import UserError
from ...common.images import IMAGE_SUFFIXES
from ...common.text import well_formed
from .containers import OLE, ZIP, read_container, refusing_damage
from .contents import Contents, require_short
from .mail import read_mail
from .printed.scans import OnScan, read_picture
from .rtf.reader import read_rtf
from .sheets.sheet import Workbook, as_document
from .text_files import is_html, read_text

_ZIPPED = (".docx", ".docm", ".xlsx", ".xlsm", ".xlsb", ".pptx", ".pptm", ".odt", ".ods", ".odp", ".epub")
_MAIL = (".eml", ".mht", ".mhtml")
_MAX_MAIL_DEPTH = 5
_NAME_ENCODING = "If it is text with stray bytes, name its encoding: with --encoding, or the editor's Encoding button."
_ADVICE = {".msg": "Save the message as .eml.", ".log": _NAME_ENCODING, ".txt": _NAME_ENCODING}


def contents_of(name: str, content: bytes, encoding: str = "", on_scan: OnScan = int, depth: int = 0) -> Contents:
    """Return the parts that have text, or are scans. `depth` counts the e-mails that the file lies in."""
    if not content:
        raise UserError(f"{name} has no text.")
    if name.lower().endswith(IMAGE_SUFFIXES):  # A photo with no words is not an error.
        return read_picture(name, content, on_scan)
    if (contents := _read(name, content, encoding, on_scan, depth)) is None:
        advice = _ADVICE.get(PurePath(name).suffix.lower(), "Save it as one of those.")
        raise UserError(f"{name} is not a text, PDF, Word, PowerPoint, Excel, HTML, RTF or .eml file. {advice}")
    require_short(name, sum(len(part.text) for part in contents.parts))
    parts = [
        replace(part, text=well_formed(part.text)) for part in contents.parts if part.text.strip() or part.unread_scan
    ]
    if not parts:
        raise UserError(" ".join([f"{name} has no text.", *contents.notices]))
    return Contents(parts, contents.notices)


def _read(name: str, content: bytes, encoding: str, on_scan: OnScan, depth: int) -> Contents | None:
    suffix = PurePath(name).suffix.lower()
    if suffix == ".pdf" or content.startswith(b"%PDF-"):
        from .printed.pdf import read_pdf

        return read_pdf(name, content, on_scan)
    if (bare := content.removeprefix(b"\xef\xbb\xbf").lstrip()).startswith(b"{\\rtf"):
        with refusing_damage(name):
            return read_rtf(name, bare)
    if content.startswith((ZIP, OLE)) or (suffix in _ZIPPED and not is_html(name, content)):
        found = read_container(name, content)
        return as_document(name, found) if isinstance(found, Workbook) else found
    if suffix in _MAIL:
        if depth == _MAX_MAIL_DEPTH:
            raise UserError(f"{name} lies within more than the limit of {_MAX_MAIL_DEPTH - 1} e-mails.")
        if mail := read_mail(name, content, encoding, partial(contents_of, on_scan=on_scan, depth=depth + 1)):
            return mail
    return read_text(name, content, encoding)
