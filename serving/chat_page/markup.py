"""Turns Markdown into HTML that loads nothing and runs nothing: HTML stays text, and an image becomes a link."""

import re
from collections.abc import Sequence
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from ...common.literal_text import rendered

# Parsing a longer text would hold up every other caller.
MAX_MARKDOWN_LENGTH = 50_000
_LINKABLE = re.compile(r"https?://|mailto:", re.IGNORECASE)


def is_linkable(address: str) -> bool:
    return bool(_LINKABLE.match(address))


def as_html(text: str, literals: Sequence[str] = ()) -> str:
    """Return the text as HTML. Any of the `literals` in it is shown as it is."""
    return as_plain_html(text) if len(text) > MAX_MARKDOWN_LENGTH else rendered(text, literals, _READER.render)


def as_plain_html(text: str) -> str:
    return f'<p class="plain">{escape(text)}</p>'


class _Renderer(RendererHTML):
    """Renders each kind of token with the method of the same name."""

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return _link(tokens[idx].attrs["href"])

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        address = str(tokens[idx].attrs["src"])
        return f"{_link(address)}{escape(tokens[idx].content or address)}</a>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        language, code = "".join(tokens[idx].info.split()[:1]), tokens[idx].content.removesuffix("\n")
        return (
            f'<div class="code"><div><span>{escape(language)}</span>'
            '<button type="button" data-copy aria-label="Copy the code">Copy</button></div>'
            f'<pre tabindex="0"><code>{escape(code)}</code></pre></div>'
        )

    code_block = fence

    def table_open(self, *_: Any) -> str:
        return '<div class="table" tabindex="0" role="group" aria-label="Table"><table>'

    def table_close(self, *_: Any) -> str:
        return "</table></div>"

    def th_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Give a cell's alignment as a class, since the page's content security policy forbids a style attribute."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{escape(side)}">'

    td_open = th_open


class _Reader(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return is_linkable(url)


def _link(address: object) -> str:
    if not (shown := escape(str(address))):
        return "<a>"
    return f'<a href="{shown}" title="{shown}" target="_blank" rel="noopener noreferrer nofollow">'


_READER = _Reader("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer).enable(
    ["table", "strikethrough"]
)
