"""Finds the row that names a table's columns."""

import re
from collections.abc import Collection, Sequence

HEADER_WITHIN = 30
MESSAGE_NAMES = ("message", "input", "question", "text", "query", "q", "prompt")
EXPECTED_NAMES = ("expected", "target", "label", "answer")
_LABEL = re.compile(r"[\W_]*[^\W\d_]")


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def is_empty(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def known_names(cells: Sequence[str], hints: Collection[str] = ()) -> int:
    names = {column_key(name) for name in (*MESSAGE_NAMES, *EXPECTED_NAMES, *hints)}
    return len(names.intersection(column_key(cell[:100]) for cell in cells))


def header_at(rows: Sequence[Sequence[str]], hints: Collection[str] = ()) -> int:
    """Return the index of the first row with the most known names, or else of the first row that is no title."""
    start = [[cell.strip() for cell in cells if cell.strip()] for cells in rows[:HEADER_WITHIN]]
    known, widths = [known_names(cells, hints) for cells in start], list(map(len, start))
    best = known.index(max(known))
    # A full row above it is the header after all, and the known word is only a value.
    if known[best] and max(widths[:best], default=0) < max(widths[best], 2):
        return best
    wide = [at for at, width in enumerate(widths) if width > 1 and 2 * width > max(widths)]
    if not wide:
        return next((at for at, width in enumerate(widths) if width), 0)
    return next((at for at in wide[1:] if _stands_under_titles(start, at, wide)), wide[0])


def _stands_under_titles(rows: Sequence[Sequence[str]], at: int, wide: Sequence[int]) -> bool:
    """Tell whether a row is the header under wide titles: a blank row sets it apart, and what is above is no table."""
    cells = rows[at]
    if rows[at - 1] or not any(rows[at + 1 :]) or len(set(cells)) < len(cells):
        return False
    is_wordier = _labels(cells) > max(map(_labels, rows[:at]))
    is_wider = len(cells) > max(map(len, rows[:at]))
    return is_wordier and (is_wider or (at == wide[1] and _labels(cells) == len(cells)))


def _labels(cells: Sequence[str]) -> int:
    return sum(bool(_LABEL.match(cell)) for cell in cells)
