"""Reads HTML as Markdown."""

import codecs
import re
from contextlib import suppress

from ...common.missing import require_installed
from .contents import Contents, DocumentPart

_CHARSET = re.compile(rb"""<meta[^>]{1,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)


def read_html(name: str, source: str) -> Contents:
    require_installed("html_to_markdown", f"Reading {name}")
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    from .html_markup import simplified

    # The library's preprocessing drops forms, and some pages lie wholly inside of one.
    whole = PreprocessingOptions(enabled=False)
    options = ConversionOptions(extract_metadata=False, skip_images=True, compact_tables=True, preprocessing=whole)
    result = convert(simplified(name, source), options)
    notices = [f"{name} was not read in full. {warning.message}" for warning in result.warnings[:1]]
    return Contents([DocumentPart(result.content or "", form="markdown")], notices)


def declared_encoding(content: bytes) -> str:
    return known_encoding(found[1].decode()) if (found := _CHARSET.search(content[:4096])) else ""


def known_encoding(label: str) -> str:
    """Return the encoding that browsers and mail programs take a label to mean, or "" if it says nothing of use."""
    with suppress(LookupError, ValueError):
        b"\xff".decode(label, "replace")
        name = codecs.lookup(label).name
        return {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "ascii": ""}.get(name, name)
    return ""
