"""The zip that an Office, OpenDocument or EPUB file is: its limits, and the edits that make it convert in full."""

import io
import re
import zipfile
import zlib

from ...common.errors import UserError
from .contents import MAX_UNPACKED_BYTES, locked
from .raised_text import marked_xml

_HIDDEN = re.compile(rb"""(<(?:\w+:)?(?:row|col)\b[^<>]*?\s)hidden=["'](?:1|true)["']""")


def prepared(name: str, content: bytes) -> bytes:
    """anydoc has no option to read hidden rows and columns, nor one to tell superscripts, so it is given a copy."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    entries = archive.infolist()
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise UserError(f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES // 1_000_000} MB.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise locked(name)
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        return content  # zipfile cannot unpack the others within a limit, and no office program writes them
    styles: dict[str, str] = {}
    is_edited = False
    with zipfile.ZipFile(written := io.BytesIO(), "w") as copy:
        for entry in sorted(entries, key=lambda entry: not entry.filename.endswith("styles.xml")):
            try:
                with archive.open(entry) as file:
                    part = file.read(entry.file_size)  # with no size, it would unpack more than an entry declares
            except (zipfile.BadZipFile, zlib.error):  # the converter judges whether it can do without this part
                return content
            edited = _edited(entry.filename, part, styles)
            is_edited |= edited != part
            copy.writestr(entry.filename, edited)
    return written.getvalue() if is_edited else content


def _edited(path: str, part: bytes, styles: dict[str, str]) -> bytes:
    if path.startswith("xl/worksheets/") and b"hidden=" in part:
        part = _HIDDEN.sub(rb"\1", part)
    return marked_xml(part, styles) if path.endswith((".xml", "html", ".htm")) else part
