"""Defines a dataset, and finds one in a grid of cells."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ...flows.values.json_values import Values
from ...services.reading.grid.header import column_key, is_empty
from ...services.reading.grid.separated import Line
from ...services.reading.grid.table import MergedCells, table_in
from .suspect_rows import doubts

MAX_ROWS, MAX_COLUMNS = 1_000_000, 1000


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
        """Return the first of the named columns that exists, in any letter case."""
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


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def from_lines(name: str, lines: Sequence[Line], hints: Collection[str], spans: Sequence[MergedCells] = ()) -> Dataset:
    if not lines:
        raise UserError(f"{name} is empty.")
    table = table_in([line.cells for line in lines], spans, hints, whole=True)
    line, header = lines[table.header].number, table.columns
    body = [each for each in lines[table.header + 1 :] if not is_empty(each.cells)]
    for span in (span for span in spans if span.row == table.header):  # One name is merged over several columns.
        for index in range(span.column + 1, span.column + span.width):
            header[index] = f"{header[index]} {index - span.column + 1}".strip()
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
    left_out = f"{name}: the header is taken from line {line}, and what stands above it is left out."
    notices = [left_out] if table.titles else []
    data = [line for line, is_header in zip(body, repeated, strict=True) if not is_header]
    notices += [f"{name}: {doubt}" for doubt in doubts(data)]
    return Dataset(list(columns.values()), rows, name, notices, partial=bool(table.titles or spans))


def require_size(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise UserError(f"{name} is past the limit of {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
