"""HTML, as Markdown."""

import codecs
import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ...common.missing import require_installed
from .contents import Contents, Part
from .merged_cells import TABLE, Span, unmerged
from .raised_text import LOWERED, RAISED, with_signs

_CHARSET = re.compile(rb"""<meta[^>]{1,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_SPANS = re.compile(r"(?:row|col)span", re.IGNORECASE)


def read_html(name: str, source: str) -> Contents:
    require_installed("html_to_markdown", f"Reading {name}")
    from html_to_markdown import ConversionOptions, PreprocessingOptions, convert

    # Its preprocessing drops forms, and some pages lie wholly inside of one.
    whole = PreprocessingOptions(enabled=False)
    options = ConversionOptions(
        extract_metadata=False,
        skip_images=True,
        compact_tables=True,
        preprocessing=whole,
        sup_symbol=RAISED,
        sub_symbol=LOWERED,
        include_document_structure=bool(_SPANS.search(source)),
    )
    result = convert(source, options)
    notices = [f"{name} was not read in full. {warning.message}" for warning in result.warnings[:1]]
    text = with_signs(_unmerged(name, result.content or "", result.tables))
    return Contents([Part(text, form="markdown")], notices)


def _unmerged(name: str, text: str, tables: Sequence[Any]) -> str:
    spans: defaultdict[str, deque[list[Span]]] = defaultdict(deque)
    for table in tables:
        if found := TABLE.search(table.markdown):  # which may start with a caption
            spans[found[0]].append(list(_spans(table.grid.cells)))
    return TABLE.sub(lambda at: unmerged(name, at[0], spans[at[0]].popleft()) if spans[at[0]] else at[0], text)


def _spans(cells: Sequence[Any]) -> Iterator[Span]:
    rows = sorted({cell.row for cell in cells})  # a row with no cells gets no line
    for cell in cells:
        if cell.row_span * cell.col_span > 1:
            top = bisect_left(rows, cell.row)
            yield Span(top, cell.col, bisect_left(rows, cell.row + cell.row_span) - top, cell.col_span)


def declared_encoding(content: bytes) -> str:
    return known_encoding(found[1].decode()) if (found := _CHARSET.search(content[:4096])) else ""


def known_encoding(label: str) -> str:
    """As browsers and mail programs take the label. Empty if it says nothing of use."""
    with suppress(LookupError, ValueError):
        b"\xff".decode(label, "replace")
        name = codecs.lookup(label).name
        return {"iso8859-1": "cp1252", "gb2312": "gb18030", "gbk": "gb18030", "ascii": ""}.get(name, name)
    return ""
