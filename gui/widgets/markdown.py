"""Turns Markdown into HTML for Qt. Nothing in it is loaded or run: HTML stays text, and an image becomes a link."""

import re
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from ...common.literal_text import rendered
from ..theme import theme

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKS = re.compile(r"[*`|]|\]\(|~~|(?<!\w)_|^ *(?:[-+>#]|\d+[.)] )", re.MULTILINE)


def as_html(text: str, literals: Sequence[str] = ()) -> str | None:
    """Return the text as HTML, or None if it has no mark-up. Any of the `literals` in it is shown as it is."""
    return rendered(text, literals, _reader().render) if _MARKS.search(text) else None


def style_sheet() -> str:
    colours = theme.colours
    return f"""
        p, ul, ol, pre {{ margin-top: 4px; margin-bottom: 4px; }}
        ul, ol {{ margin-left: -18px; }}
        h1, h2, h3, h4 {{ font-size: large; margin-top: 6px; margin-bottom: 2px; }}
        code, pre {{ font-family: "DejaVu Sans Mono", Menlo, Consolas, monospace; background-color: {colours.window}; }}
        pre {{ white-space: pre-wrap; }}
        table {{ border-collapse: collapse; margin-top: 4px; margin-bottom: 4px; }}
        th, td {{ border: 1px solid {colours.muted}; padding: 2px 5px; }}
        blockquote {{ color: {colours.muted}; margin-left: 12px; }}
    """


@cache
def _reader() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # With the rule for images off, `![alt](address)` is read as a link.
    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
