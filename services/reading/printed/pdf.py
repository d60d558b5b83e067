"""Reads a PDF, page by page."""

from typing import TYPE_CHECKING, Any

import pypdfium2

from ....common.errors import UserError
from ....common.text import one_line
from ..contents import Contents, DocumentPart, Omissions, locked, require_few, require_short
from .pdf_text import PageText
from .scans import MAX_SIDE, OnScan, scanned_part

if TYPE_CHECKING:
    from PIL.Image import Image

# A scanner may stamp a few words of real text onto its picture of a page.
_MOST_STAMPED, _LEAST_PICTURE_SHARE = 200, 0.4
# Text that was turned into outlines is many paths.
_LEAST_OUTLINES = 30


def read_pdf(name: str, content: bytes, on_scan: OnScan) -> Contents:
    parts, length, omissions = list[DocumentPart](), 0, Omissions()
    try:
        with _opened(name, content) as document:
            require_few(name, len(document))
            for number, page in enumerate(document, 1):
                parts.append(_part(page, number, omissions, on_scan))
                require_short(name, length := length + len(parts[-1].text))
                page.close()
            omissions["attached file"] += document.count_attachments()
    except pypdfium2.PdfiumError as error:
        place = f" at page {len(parts) + 1}" if parts else ""
        raise UserError(f"{name} cannot be read as a PDF{place}: {one_line(str(error), 120).rstrip('.')}.") from None
    return Contents(parts, omissions.notices(name))


def page_picture(name: str, content: bytes, number: int) -> "Image":
    with _opened(name, content) as document:
        return _picture(document[number - 1])


def _opened(name: str, content: bytes) -> Any:
    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise locked(name) from None
        raise
    if document.get_formtype() == pypdfium2.raw.FORMTYPE_XFA_FULL:
        raise UserError(f"{name} is an XFA form, whose pages only Adobe's reader can draw. Print it to a PDF there.")
    document.init_forms()
    return document


def _part(page: Any, number: int, omissions: Omissions, on_scan: OnScan) -> DocumentPart:
    found = PageText(page, omissions)
    is_picture = found.letters < _MOST_STAMPED and found.picture_share > _LEAST_PICTURE_SHARE
    is_drawn = not found.letters and (found.pictures or found.paths > _LEAST_OUTLINES)
    # Some fonts do not say which letters they draw.
    is_garbled = 10 * found.unreadable > found.letters
    if is_picture or is_drawn or is_garbled:
        return scanned_part(lambda: _picture(page), number, on_scan, "" if is_garbled else found.text())
    omissions["picture"] += found.pictures
    omissions["symbol"] += found.unreadable
    return DocumentPart(found.text(), number, form="printed")


def _picture(page: Any) -> "Image":
    return page.render(scale=MAX_SIDE / max(*page.get_size(), 1)).to_pil().convert("RGB")
