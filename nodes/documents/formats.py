"""The text of a file, page by page."""

import io
import logging
from pathlib import Path

from ...common.errors import UserError
from ...common.text import decoded, one_line, well_formed

MAX_PAGES, MAX_TEXT_LENGTH = 5000, 10_000_000
Page = tuple[int | None, str]


def pages_of(name: str, content: bytes) -> list[Page]:
    is_pdf = Path(name).suffix.lower() == ".pdf" or content.startswith(b"%PDF-")
    pages: list[Page] = _pdf_pages(name, content) if is_pdf else [(None, _text(name, content))]
    if not any(text.strip() for _, text in pages):
        raise UserError(f"{name} has no text." + " It may be a scan, which needs OCR first." * is_pdf)
    return pages


def _text(name: str, content: bytes) -> str:
    if content.startswith(b"PK\x03\x04") or (text := decoded(content)) is None:
        raise UserError(f"{name} is not a text, Markdown or PDF file. Save it as one of those.")
    _require_short(name, len(text))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _pdf_pages(name: str, content: bytes) -> list[Page]:
    import pypdf
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each small fault that it mends
    pages: list[Page] = []
    try:
        reader, length = pypdf.PdfReader(io.BytesIO(content)), 0
        if len(reader.pages) > MAX_PAGES:
            raise UserError(f"{name} has more than the limit of {MAX_PAGES:,} pages.")
        for number, page in enumerate(reader.pages, 1):
            pages.append((number, well_formed(page.extract_text())))
            _require_short(name, length := length + len(pages[-1][1]))
    except FileNotDecryptedError:
        raise UserError(f"{name} is locked with a password. Save a copy without one.") from None
    except UserError:
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        place = f" at page {len(pages) + 1}" if pages else ""
        raise UserError(f"{name} cannot be read as a PDF{place}: {one_line(str(error), 120)}.") from None
    return pages


def _require_short(name: str, length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise UserError(f"{name} has more than the limit of {MAX_TEXT_LENGTH:,} characters.")
