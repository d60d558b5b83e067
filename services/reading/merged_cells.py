"""Markdown has no merged cells, and converters leave blanks for them. A row that is read alone needs their text."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from ...common.text import one_line
from .contents import require_short
from .tables import HEADER_WITHIN, cells_of, header_among, header_lines, line_of, title_lines

# A table as the converters write it.
TABLE = re.compile(r"^\|.*\|\n\|(?: --- \|)+(?:\n\|.*\|)*$", re.MULTILINE)
# So that the text grows with the number of cells, and not also with the length of one.
_MOST_REPEATED = 100


class Span(NamedTuple):
    row: int
    column: int
    height: int
    width: int


def unmerged(name: str, table: str, spans: Sequence[Span], *, marked: bool = True) -> str:
    """Without `marked`, the table's first line is a blank header that its converter added, and is not counted."""
    if not spans:
        return table
    first, _, *lines = table.split("\n")
    rows = [cells_of(line) for line in ([first, *lines] if marked else lines)]
    spans = [span for span in spans if span.row < len(rows) and span.column < len(rows[span.row])]
    spans = [span for span in spans if rows[span.row][span.column]]
    if not spans:
        return table
    top, end, columns = _header(rows, [span for span in spans if span.row < HEADER_WITHIN], marked)
    # A row with nothing of its own would only say the same again.
    filled, length = [any(cells) for cells in rows], len(table)
    for row, column, height, _ in spans:
        text = one_line(rows[row][column], _MOST_REPEATED)
        for below in range(row + 1, min(row + height, len(rows))):
            if below >= end and filled[below] and rows[below][column : column + 1] == [""]:
                rows[below][column] = text
                require_short(name, length := length + len(text))
    return "\n\n".join([*title_lines(rows[:top]), "\n".join([header_lines(columns), *map(line_of, rows[end:])])])


def _header(rows: Sequence[list[str]], spans: Sequence[Span], marked: bool) -> tuple[int, int, list[str]]:
    """Its first row, the row after its last, and each column's name, with those of the groups that it is in."""
    groups: dict[int, list[str]] = {}
    for row, column, _, width in spans:
        if width > 1:
            cells = groups[row] = groups.get(row) or rows[row].copy()
            for beside in range(column + 1, min(column + width, len(cells))):
                cells[beside] = cells[beside] or one_line(cells[column], _MOST_REPEATED)

    def heads_next(row: int) -> bool:
        if row not in groups or row + 1 == len(rows) or not any(rows[row + 1][1:]):
            return False
        is_title = bool(rows[row][0]) and not any(rows[row][1:])
        # Otherwise the next row is the first of the data, under a header with a wide cell.
        is_stacked = not rows[row][0] or not rows[row + 1][0] or min(Counter(groups[row]).values()) > 1
        return is_stacked and not is_title

    top = last = header_among(rows, marked=marked and 0 not in groups)
    while heads_next(top - 1):
        top -= 1
    while heads_next(last):
        last += 1
    levels = zip_longest(*(groups.get(row, rows[row]) for row in range(top, last + 1)), fillvalue="")
    return top, last + 1, [" ".join(filter(None, names)) for names in levels]
