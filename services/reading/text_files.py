"""Reads plain text, Markdown, CSV and HTML, the formats whose encoding is not certain."""

import re
from pathlib import PurePath

from ...common.text import decoded_file, guessed_encoding, is_unicode
from .contents import MAX_TEXT_LENGTH, Contents, DocumentPart, form_of, require_short
from .web_pages import declared_encoding, read_html

_HTML_SUFFIXES = (".html", ".htm", ".xhtml")
# Programs export HTML under these names too, since Word and Excel open it.
_MAY_BE_HTML = ("", ".doc", ".docx", ".rtf", ".odt", ".xls", ".xlsx", ".ods")
# A page is often a fragment, so any tag may come first, but not the root of another kind of XML.
_HTML_START = re.compile(
    rb"[\s\x80-\xff]*+(?:<\?xml[^>]*>\s*(?=<!|<html|<table)|(?=<[^?])).*?<(?:html|body|h[1-6]|div|p|tr)[\s>]",
    re.IGNORECASE | re.DOTALL,
)
_START_LENGTH = 100_000
# These are a terminal's colours, cursor moves, titles and links.
_ESCAPES = r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\(B)"


def is_html(name: str, content: bytes) -> bool:
    suffix = PurePath(name).suffix.lower()
    start = content[:_START_LENGTH].replace(b"\0", b"")  # Without NULs, the tags show in UTF-16 too.
    return suffix in _HTML_SUFFIXES or (suffix in _MAY_BE_HTML and bool(_HTML_START.match(start)))


def read_text(name: str, content: bytes, encoding: str) -> Contents | None:
    """Read a text file, or return None if the content is not text."""
    is_page = is_html(name, content)
    if not is_page and len(content) > 4 * MAX_TEXT_LENGTH:
        require_short(name, len(content))
    if not encoding:
        content = re.sub(_ESCAPES.encode(), b"", content)  # With them, a log would not pass for text.
        # A page that was saved again as Unicode often keeps its old declaration.
        if is_page and not is_unicode(guessed_encoding(content) or ""):
            encoding = declared_encoding(content)
    if (found := decoded_file(name, content, encoding)) is None:
        return None
    text = re.sub(_ESCAPES, "", found.text).replace("\r\n", "\n").replace("\r", "\n")
    text = re.sub("\0{8,}", "\n", text)  # A crash can leave such a hole in a log.
    contents = read_html(name, text) if is_page else Contents([DocumentPart(text, form=form_of(name))])
    return Contents(contents.parts, found.notices + contents.notices)
