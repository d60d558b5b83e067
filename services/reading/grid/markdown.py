"""Reads and writes tables in Markdown."""

import re
from collections.abc import Sequence

from ..text_runs import joined, paragraph
from .header import is_empty
from .table import MergedCells, table_in

_BAR = re.compile(r"(?<!\\)\|")


def cells_of(line: str) -> list[str]:
    return [cell.strip() for cell in _BAR.split(line.strip().removeprefix("|").removesuffix("|"))]


def as_cells(texts: Sequence[str]) -> list[str]:
    """Put each text on one line. A break becomes <br>, or 11 above 12 would read as one number with a space."""
    lines = ([" ".join(line.split()) for line in text.splitlines() if line.strip()] for text in texts)
    return ["<br>".join(each).replace("|", "\\|") for each in lines]


def line_of(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def header_lines(columns: Sequence[str]) -> str:
    return f"{line_of(columns)}\n{line_of(['---'] * len(columns))}"


def markdown_table(grid: Sequence[list[str]], spans: Sequence[MergedCells] = ()) -> str:
    if all(map(is_empty, grid)):
        return ""
    width = max(map(len, grid))
    table = table_in([cells + [""] * (width - len(cells)) for cells in grid], spans)
    lines = (line_of(as_cells(cells)) for cells in table.rows if not is_empty(cells))
    return joined([*map(paragraph, table.titles), "\n".join([header_lines(as_cells(table.columns)), *lines])])


def document_table(grid: Sequence[list[str]], spans: Sequence[MergedCells] = (), *, nested: bool = False) -> str:
    """Write a table as Markdown, or as plain text if it is nested, or has one column and so only frames its text."""
    if nested:
        return "\n".join("; ".join(filter(None, cells)) for cells in grid)
    if all(len(cells) <= 1 for cells in grid):
        return joined(cell for cells in grid for cell in cells)
    return markdown_table(grid, spans)
