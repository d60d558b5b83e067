"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB, as Markdown."""

import io
import re
import zipfile
from pathlib import PurePath

from ...common.errors import UserError
from ...common.missing import require_installed
from ...common.text import one_line
from .contents import MAX_UNPACKED_BYTES, Contents, Part, locked
from .slides import read_slides

ZIP, OLE, RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
_SHEET_TITLE = re.compile(r"^## (.*)\n", re.MULTILINE)


def read_office(name: str, content: bytes) -> Contents | None:
    """None if it is none of these formats."""
    require_installed("anydoc", f"Reading {name}")
    import anydoc

    suffix = PurePath(name).suffix.lower()
    try:
        if content.startswith(ZIP):
            _require_modest(name, content)
        kind = anydoc.format_from_bytes(content) or anydoc.format_from_extension(suffix)
        if kind in (None, "csv", "pdf"):
            return None
        if kind == "pptx" and content.startswith(ZIP) and suffix in (".pptx", ".pptm"):
            return read_slides(name, content)  # anydoc does not tell where a slide ends
        text = anydoc.to_markdown_bytes(content, kind, ocr="reject")  # so that no file is sent to its maker's service
        return Contents(_sheets(text, content) if kind in ("xlsx", "ods") else [Part(text, form="markdown")])
    except anydoc.EncryptedError:
        raise locked(name) from None
    except anydoc.ResourceLimitError as error:
        raise UserError(f"{name} is too large to read: {one_line(str(error), 120)}.") from None
    except (UserError, MemoryError):
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise UserError(f"{name} is damaged, and cannot be read: {one_line(str(error), 120)}.") from None


def _require_modest(name: str, content: bytes) -> None:
    entries = zipfile.ZipFile(io.BytesIO(content)).infolist()
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise UserError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise locked(name)


def _sheets(text: str, content: bytes) -> list[Part]:
    """anydoc puts a heading above each sheet, unless there is only one."""
    untitled, *titled = _SHEET_TITLE.split(text)
    sheets = [(_only_sheet(content), untitled)] if untitled.strip() else []
    sheets += [(re.sub(r"\\(.)", r"\1", title), rows) for title, rows in zip(titled[::2], titled[1::2], strict=True)]
    return [
        Part(f"## {title}\n\n{rows.strip()}", None, f"sheet {title}", "markdown")
        if title
        else Part(rows, form="markdown")
        for title, rows in sheets
    ]


def _only_sheet(content: bytes) -> str:
    from defusedxml.ElementTree import fromstring

    try:
        book = fromstring(zipfile.ZipFile(io.BytesIO(content)).read("xl/workbook.xml"))
    except (zipfile.BadZipFile, KeyError):  # xls, xlsb or ods
        return ""
    shown = (sheet for sheet in book.iterfind(".//{*}sheet") if sheet.get("state", "visible") == "visible")
    return next((sheet.get("name", "") for sheet in shown), "")
