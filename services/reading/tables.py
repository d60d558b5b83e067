"""Markdown tables: their cells, and the row that names their columns."""

import re
from collections.abc import Sequence

HEADER_WITHIN = 10
_BAR = re.compile(r"(?<!\\)\|")
_LABEL = re.compile(r"[\W_]*[^\W\d_]")


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removeprefix("|").removesuffix("|"))]


def line_of(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header_lines(columns: Sequence[str]) -> str:
    return f"{line_of(columns)}\n{line_of(['---'] * len(columns))}"


def title_lines(rows: Sequence[Sequence[str]]) -> list[str]:
    """The rows above a header, as prose."""
    return [" ".join(filter(None, cells)) for cells in rows if any(cells)]


def header_among(rows: Sequence[Sequence[str]], *, marked: bool = False) -> int:
    """The first row that is no title. `marked` says that the file gives the very first as the header."""
    widths = [sum(map(bool, cells)) for cells in rows[:HEADER_WITHIN]]
    labels = [sum(bool(_LABEL.match(cell)) for cell in cells) for cells in rows[:HEADER_WITHIN]]
    wide = [at for at, width in enumerate(widths) if 2 * width > max(widths)]
    # A title can be wide too. A blank row then sets the header apart, which has more words than any row above it.
    apart = [at for at in wide if at and not widths[at - 1] and labels[at] > max(labels[:at])]
    if apart:
        return apart[-1]
    return wide[0] if wide and not marked else 0
