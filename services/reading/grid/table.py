"""Reads a grid of cells as a table: its titles, its columns and its rows, with merged cells filled in."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ....common.text import one_line
from .header import HEADER_WITHIN, header_at, is_empty

# A merged cell repeats only this much, so that a text grows with its number of cells and not with one's length.
_MOST_REPEATED = 100


class MergedCells(NamedTuple):
    row: int
    column: int
    height: int
    width: int


class Table(NamedTuple):
    titles: list[str]
    columns: list[str]
    rows: Sequence[list[str]]
    # This is the index in the grid of the header's last row.
    header: int


def table_in(
    grid: Sequence[list[str]], spans: Sequence[MergedCells] = (), hints: Collection[str] = (), *, whole: bool = False
) -> Table:
    """Return the grid's table. Each row of a merged cell gets the start of its text or, with `whole`, all of it."""
    spans = [span for span in spans if span.row < len(grid) and any(grid[span.row][span.column : span.column + 1])]
    top, last, columns = _header(grid, [span for span in spans if span.row < HEADER_WITHIN], hints)
    # A row with nothing of its own would only say the same again.
    is_filled = [not is_empty(cells) for cells in grid] if spans else []
    for row, column, height, _ in spans:
        text = grid[row][column] if whole else one_line(grid[row][column], _MOST_REPEATED)
        for below in range(max(row, last) + 1, min(row + height, len(grid))):
            if row > last and is_filled[below] and grid[below][column : column + 1] == [""]:
                grid[below][column] = text
    titles = [" ".join(filter(None, map(str.strip, cells))) for cells in grid[:top] if not is_empty(cells)]
    return Table(titles, columns, grid[last + 1 :], last)


def _header(
    grid: Sequence[list[str]], spans: Sequence[MergedCells], hints: Collection[str]
) -> tuple[int, int, list[str]]:
    """Return the header's first and last row, and each column's name after those of the groups that it is in."""
    groups: dict[int, list[str]] = {}
    for row, column, _, width in spans:
        if width > 1:
            cells = groups[row] = groups.get(row) or grid[row].copy()
            for beside in range(column + 1, min(column + width, len(cells))):
                cells[beside] = cells[beside] or one_line(cells[column], _MOST_REPEATED)

    def heads_next(row: int) -> bool:
        if row not in groups or row + 1 == len(grid) or not any(grid[row + 1][1:]):
            return False
        is_title = bool(grid[row][0]) and not any(grid[row][1:])
        # Otherwise the next row is the first of the data, under a header with a wide cell.
        is_stacked = not grid[row][0] or not grid[row + 1][0] or min(Counter(groups[row]).values()) > 1
        return is_stacked and not is_title

    top = last = header_at(grid, hints)
    while heads_next(top - 1):
        top -= 1
    while heads_next(last):
        last += 1
    levels = zip_longest(*(groups.get(row, grid[row]) for row in range(top, last + 1)), fillvalue="")
    return top, last, [" ".join(filter(None, map(str.strip, names))) for names in levels]
