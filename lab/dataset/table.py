"""A dataset, and finding one in a grid of cells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ...flows.document.values import Values
from .doubts import doubts

MAX_ROWS, MAX_COLUMNS = 1_000_000, 1000
MESSAGE_NAMES = ("message", "input", "question", "text", "query", "q", "prompt")
EXPECTED_NAMES = ("expected", "target", "label", "answer")
HEADER_WITHIN = 30
# A row of cells, after the number of its line in the file.
Line = tuple[int, list[str]]


@dataclass
class Dataset:
    columns: list[str]
    rows: list[Values] = field(default_factory=list)
    name: str = "The dataset"
    notices: list[str] = field(default_factory=list)
    # The file holds more than this, such as a title or formats, which saving over it would lose.
    partial: bool = False
    guessed_encoding: str = ""

    def column(self, *names: str) -> str | None:
        """The first that there is, in any letter case."""
        known = {column_key(column): column for column in self.columns}
        return next((known[column_key(name)] for name in names if column_key(name) in known), None)

    def required_column(self, name: str) -> str:
        if (found := self.column(name)) is None:
            raise UserError(f"{self.name} has no column '{name}'.{suggest(name, self.columns)}")
        return found

    def add(self, row: Values) -> None:
        named = {self.column(name) or name: value for name, value in row.items()}
        self.columns += [name for name in named if name not in self.columns]
        self.rows.append(named)


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def known_names(cells: Sequence[str], hints: Collection[str]) -> int:
    names = {column_key(name) for name in (*MESSAGE_NAMES, *EXPECTED_NAMES, *hints)}
    return len(names.intersection(column_key(cell[:100]) for cell in cells))


def header_at(lines: Sequence[Line], hints: Collection[str]) -> int:
    """The first line with the most names that a header would have. With none, the first that is not a title."""
    start = [cells for _, cells in lines[:HEADER_WITHIN]]
    known = [known_names(cells, hints) for cells in start]
    widths = [sum(not is_blank(cell) for cell in cells) for cells in start]
    # A full line above it is the header after all, and the known word is only a value.
    if max(known) and max(widths[: (best := known.index(max(known)))], default=0) < max(widths[best], 2):
        return best
    return next((index for index, width in enumerate(widths) if width > 1 and 2 * width > max(widths)), 0)


def from_lines(name: str, lines: Sequence[Line], hints: Collection[str]) -> Dataset:
    """`lines` has no empty ones."""
    if not lines:
        raise UserError(f"{name} is empty.")
    at = header_at(lines, hints)
    (line, header), body = lines[at], lines[at + 1 :]
    header = [cell.strip() for cell in header]
    for key, count in Counter(column_key(cell) for cell in header if cell).items():
        if count > 1:
            raise UserError(f"{name}, line {line}: {count} columns are named '{key}'. Rename one.")
    used = {index for _, cells in body for index, cell in enumerate(cells) if not is_blank(cell)}
    for number, cells in body:
        if extra := next((cell for cell in cells[len(header) :] if not is_blank(cell)), None):
            raise UserError(
                f"{name}, line {number}: '{one_line(extra, 30)}' is beyond the last column. "
                "Name its column, or put quotes around a cell that holds the separator."
            )
    columns = {index: cell or f"column {index + 1}" for index, cell in enumerate(header) if cell or index in used}
    require_size(name, len(body), len(columns))
    repeated = [[cell.strip() for cell in cells] == header and len(columns) > 1 for _, cells in body]
    rows = [
        {column: cells[index] if index < len(cells) else "" for index, column in columns.items()}
        for (_, cells), is_header in zip(body, repeated, strict=True)
        if not is_header
    ]
    notices = [f"{name}: the header is taken from line {line}, and what stands above it is left out."] * (at > 0)
    data = [line for line, is_header in zip(body, repeated, strict=True) if not is_header]
    notices += [f"{name}: {doubt}" for doubt in doubts(data)]
    return Dataset(list(columns.values()), rows, name, notices, partial=at > 0)


def require_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UserError(f"{name} is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
