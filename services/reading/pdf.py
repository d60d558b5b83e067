import io
import logging

from ...common.errors import UserError
from ...common.text import one_line
from .contents import Contents, Part, locked, require_few, require_short

_MOST_NAMED = 10


def read_pdf(name: str, content: bytes) -> Contents:
    import pypdf
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each small fault that it mends
    pages: list[Part] = []
    try:
        reader, length = pypdf.PdfReader(io.BytesIO(content)), 0
        require_few(name, len(reader.pages))
        for number, page in enumerate(reader.pages, 1):
            pages.append(Part(page.extract_text(), number, form="printed"))
            require_short(name, length := length + len(pages[-1].text))
    except FileNotDecryptedError:
        raise locked(name) from None
    except (UserError, MemoryError):
        raise
    except Exception as error:  # a damaged file can raise nearly anything
        place = f" at page {len(pages) + 1}" if pages else ""
        raise UserError(f"{name} cannot be read as a PDF{place}: {one_line(str(error), 120)}.") from None
    empty = [str(page.page) for page in pages if not page.text.strip()]
    if len(empty) == len(pages):
        raise UserError(f"{name} has no text. It may be a scan, which needs OCR first.")
    listed = ", ".join(empty[:_MOST_NAMED]) + " and more" * (len(empty) > _MOST_NAMED)
    return Contents(pages, [f"{name} has no text on page {listed}."] if empty else [])
