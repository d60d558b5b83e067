"""Word, Excel, PowerPoint, OpenDocument, RTF and EPUB, as Markdown."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from ...common.errors import UserError
from ...common.missing import require_installed
from ...common.text import one_line
from .archives import prepared
from .contents import Contents, Part, locked, require_short
from .merged_cells import TABLE, Span, unmerged
from .raised_text import with_signs
from .slides import read_slides

ZIP, OLE, RTF = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf"
_SHEET_TITLE = re.compile(r"^## (.*)\n", re.MULTILINE)
_MOST_MODELLED_CELLS = 500_000
# The record of a row, or of a column, in xls, up to the byte whose bit hides it. Other bytes can look so by chance.
_XLS_HIDDEN = re.compile(
    rb"\x08\x02\x10\0.{12}[ -?`-\x7f\xa0-\xbf\xe0-\xff]|\x7d\0\x0c\0.\0.{6}[\x01\x03\x05\x07]", re.DOTALL
)


def read_office(name: str, content: bytes) -> Contents | None:
    """None if it is none of these formats."""
    require_installed("anydoc", f"Reading {name}")
    import anydoc

    suffix = PurePath(name).suffix.lower()
    try:
        if content.startswith(ZIP):
            content = prepared(name, content)
        kind = anydoc.format_from_bytes(content) or anydoc.format_from_extension(suffix)
        if kind in (None, "csv", "pdf"):
            return None
        if kind == "pptx" and content.startswith(ZIP) and suffix in (".pptx", ".pptm"):
            return read_slides(name, content)  # anydoc does not tell where a slide ends
        text = anydoc.to_markdown_bytes(content, kind, ocr="reject")  # so that no file is sent to its maker's service
        require_short(name, len(text))
        # Only its model of the document tells a merged cell from a blank one, and that takes some 700 bytes a cell.
        if "|  |" in text and text.count(" |") <= _MOST_MODELLED_CELLS:
            text = _unmerged(name, text, anydoc.to_document(content, kind).blocks)
        text = with_signs(text)
        if kind not in ("xlsx", "ods"):
            return Contents([Part(text, form="markdown")])
        notice = (
            f"{name} may have hidden or filtered rows or columns, which are left out. Save it as xlsx to read them."
        )
        return Contents(_sheets(text, content), [notice] if _may_hide_cells(content) else [])
    except anydoc.EncryptedError:
        raise locked(name) from None
    except anydoc.ResourceLimitError as error:
        raise UserError(f"{name} is too large to read: {one_line(str(error), 120)}.") from None
    except (UserError, MemoryError):
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        raise UserError(f"{name} is damaged, and cannot be read: {one_line(str(error), 120)}.") from None


def _unmerged(name: str, text: str, blocks: Sequence[Any]) -> str:
    tables = list(_tables(blocks))
    if len(tables) != len(TABLE.findall(text)):  # it is then not known which is which
        return text
    ahead = iter(tables)

    def mended(found: re.Match[str]) -> str:
        table = next(ahead)
        spans = [
            Span(row, column, cell.row_span, cell.col_span)
            for row, slots in enumerate(table.grid)
            for column, slot in enumerate(slots)
            if (cell := slot.cell) and cell.row_span * cell.col_span > 1
        ]
        return unmerged(name, found[0], spans, marked=table.header_rows > 0)

    return TABLE.sub(mended, text)


def _tables(blocks: Sequence[Any]) -> Iterator[Any]:
    """Those that anydoc writes as tables: neither an empty one, nor a lone cell that only frames its contents."""
    for table in (block.table for block in blocks if block.table):
        grid = table.grid
        cells = (slot.cell for slots in grid for slot in slots)
        if table.kind == "layout" and list(map(len, grid)) == [1]:
            yield from _tables(grid[0][0].cell.blocks)
        elif any(cell is None or any(inner.content != [] for inner in cell.blocks) for cell in cells):
            yield table


def _may_hide_cells(content: bytes) -> bool:
    """In xls and xlsb, which are not XML, and so cannot be edited to show them."""
    if content.startswith(OLE):
        return bool(_XLS_HIDDEN.search(content))
    return "xl/workbook.bin" in zipfile.ZipFile(io.BytesIO(content)).namelist()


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
