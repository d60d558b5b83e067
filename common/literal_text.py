"""Keeps what a person wrote from being read as Markdown, where a reply repeats it."""

import re
import secrets
from collections.abc import Callable, Iterable, Sequence
from html import escape, unescape

_MAX_LITERALS, _MAX_LENGTH = 2000, 50_000
# A word that starts with a backtick is left alone, as a reply may well use it as code too.
_MARKED_WORD = re.compile(r"(?!`)(?=.*[^\W_]).*[*_~\\&\[`]")
# In `2*3*4` the stars are no emphasis, whoever wrote them.
_STAR_IN_A_WORD = re.compile(r"(?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])")
Render = Callable[[str], str]


def literals_in(texts: Iterable[str]) -> list[str]:
    """Return each text, and each of its words that has one of Markdown's marks, the longest first."""
    found: dict[str, None] = {}
    for text in texts:
        if 2 < len(text := text.strip()) <= _MAX_LENGTH and len(found) < _MAX_LITERALS:
            words = (word.strip(".,;:!?") for word in text.split() if len(word) < 200 and _MARKED_WORD.match(word))
            found |= dict.fromkeys([text, *words])
    return sorted(list(found)[:_MAX_LITERALS], key=len, reverse=True)


def rendered(text: str, literals: Sequence[str], render: Render) -> str:
    """Render the text as HTML, with a plain word standing in for each literal line meanwhile."""
    stem, held = f"x{secrets.token_hex(8)}", list[str]()

    def stand_in(line: str) -> str:
        held.append(line)
        return f"{stem}n{len(held) - 1}x"

    for literal in literals:
        if literal in text and unescape(render(literal).strip()) != f"<p>{literal}</p>":
            text = text.replace(literal, "\n".join(line.strip() and stand_in(line) for line in literal.split("\n")))
    html = render(_STAR_IN_A_WORD.sub(stand_in("*"), text))
    return re.sub(rf"{stem}n(\d+)x", lambda match: escape(held[int(match[1])]), html)
