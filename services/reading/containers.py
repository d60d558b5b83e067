"""Tells what an Office or OpenDocument file holds by its content, whatever its name."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from ...common.errors import UserError
from ...common.text import one_line
from .books import read_book
from .contents import MAX_UNPACKED_BYTES, Contents, locked
from .office.slides import read_slides
from .office.word import read_word
from .opendocument.documents import OpenDocument
from .package import Package
from .sheets.sheet import Workbook
from .sheets.xls import read_xls
from .sheets.xlsx import read_xlsx

ZIP, OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# No library reads these without joining a raised digit to its number, or dropping a list's numbers.
_OLD_FORMATS = {"WordDocument": ("Word", "docx"), "PowerPoint Document": ("PowerPoint", "pptx")}


def read_container(name: str, content: bytes, limit: int = MAX_UNPACKED_BYTES) -> Contents | Workbook | None:
    """Read a zip or OLE file, or return None if it holds none of the known formats."""
    with refusing_damage(name):
        return _read_old(name, content) if content.startswith(OLE) else _read_zip(Package(name, content, limit))


@contextmanager
def refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except (UserError, MemoryError):
        raise
    except RecursionError:
        raise UserError(f"{name} is nested too deeply to be read.") from None
    except Exception as error:  # A damaged file can raise nearly anything.
        raise UserError(f"{name} is damaged, and cannot be read: {one_line(str(error), 120).rstrip('.')}.") from None


def _read_zip(package: Package) -> Contents | Workbook | None:
    main = package.related("", "officeDocument")
    if main.endswith(".bin"):
        raise UserError(f"{package.name} is a binary workbook (xlsb), which is not read. Save it as xlsx.")
    if main.lower().startswith("xl/"):
        return read_xlsx(package, main)
    if main.lower().startswith(("word/", "ppt/")):
        parts = read_word(package, main) if main.lower().startswith("word/") else read_slides(package, main)
    elif "content.xml" in package:
        if (document := OpenDocument(package)).is_spreadsheet:
            return document.workbook()
        parts = document.parts()
    else:
        return read_book(package) if "META-INF/container.xml" in package else None
    return Contents(parts, package.omissions.notices(package.name))


def _read_old(name: str, content: bytes) -> Workbook | None:
    from xlrd.compdoc import CompDoc

    container = CompDoc(content, logfile=io.StringIO())
    streams = {container.dirlist[entry].name for entry in container.dirlist[0].children}
    if "EncryptedPackage" in streams:
        raise locked(name)
    for stream in streams & _OLD_FORMATS.keys():
        program, suffix = _OLD_FORMATS[stream]
        raise UserError(
            f"{name} is in {program}'s old format, which cannot be read rightly. Save it as {suffix} or PDF."
        )
    return read_xls(name, content) if streams & {"Workbook", "Book"} else None
