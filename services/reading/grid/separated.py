"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ....common.errors import UserError
from ..contents import MAX_TEXT_LENGTH
from .header import HEADER_WITHIN, header_at, is_empty, known_names

_SEPARATORS = ",;\t|"
# This separator splits nothing. It serves a file of one column, whose commas are text.
_NONE = "\x1f"
# This is Excel's own note of the separator.
_DECLARED = re.compile(r'"?sep=(.)"?[\r\n]')
# A spreadsheet would run such a cell as a formula, and does not after an apostrophe.
FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


class Line(NamedTuple):
    number: int
    cells: list[str]


def read_lines(
    name: str, text: str, hints: Collection[str] = (), most: int | None = None, *, forgiving: bool = False
) -> tuple[list[Line], list[str]]:
    """Return the lines and what is doubtful about them. A stray quote is refused or, if `forgiving`, is text."""
    csv.field_size_limit(MAX_TEXT_LENGTH)
    separator = separator_of(text, hints) or _NONE
    if declared := _DECLARED.match(text):
        text = text[declared.end() - 1 :]
    # "a, b" is a habit of typing if the header has it. Otherwise a cell's first space is its own.
    header, *_ = _from_header(text, separator, hints) or [[]]
    spaced = any(cell[:1] == " " for cell in header[1:])
    try:
        lines = list(islice(_lines(text, separator, spaced=spaced), most))
    except UserError as error:
        if separator not in ("\t", _NONE) and not forgiving:
            raise UserError(f"{name}, {error}") from None
        lines = list(islice(_lines(text, separator, quoted=False), most))  # Such files are often written unquoted.
    # A file whose header is quoted was written by a program that quotes on purpose.
    if text.startswith('"') or not (number := _swallowing(lines, separator)):
        return lines, []
    if separator == "\t":
        lines = list(islice(_lines(text, separator, quoted=False), most))
    taken = "is taken as text" if separator == "\t" else "makes one cell of several lines that look like rows"
    return lines, [f"{name}, line {number}: the quote that opens a cell there {taken}."]


def separator_of(text: str, hints: Collection[str] = ()) -> str | None:
    """Return the text's separator, or None for a file of one column."""
    if declared := _DECLARED.match(text):
        return declared[1]
    best = max((*_SEPARATORS, _NONE), key=lambda each: _fit(text, each, hints))
    return None if best == _NONE else best


def _swallowing(lines: list[Line], separator: str) -> int | None:
    """Return the number of the first line that would be several whole rows if its quotes were ignored."""
    for number, cells in lines:
        if len(cells) > 1 and any("\n" in cell for cell in cells):
            rows = [row for row in separator.join(cells).split("\n") if row.strip()]
            if rows[1:] and all(row.count(separator) == len(cells) - 1 for row in rows):
                return number
    return None


def _from_header(text: str, separator: str, hints: Collection[str]) -> list[list[str]]:
    """Return the header and the first rows under it."""
    rows: list[list[str]] = []
    with suppress(UserError):
        rows.extend(line.cells for line in islice(_lines(text, separator, strict=False), 4 * HEADER_WITHIN))
    return [cells for cells in rows[header_at(rows, hints) :] if cells] if rows else []


def _fit(text: str, separator: str, hints: Collection[str]) -> tuple[int, bool, float, int]:
    """Score a separator. Known names in the header count most, and then how many lines are as wide as the header."""
    header, *body = _from_header(text, separator, hints) or [[]]
    alike = sum(len(cells) == len(header) for cells in body) / len(body) if body else 1
    return known_names(header, hints), len(header) > 1, alike, len(header)


def _lines(
    text: str, separator: str, *, strict: bool = True, quoted: bool = True, spaced: bool = False
) -> Iterator[Line]:
    """Yield the lines. A run of empty ones becomes one line with no cells, since it may set a title apart."""
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, strict=strict, quoting=quoting, skipinitialspace=spaced
    )
    number, was_empty = 1, True
    try:
        for cells in reader:
            if not is_empty(cells):
                yield Line(number, list(map(as_shown, cells)))
            elif not was_empty:
                yield Line(number, [])
            number, was_empty = reader.line_num + 1, is_empty(cells)
    except csv.Error as error:
        reason = "a cell opens with a quote, and does not end with one. Write a quote inside it twice"
        raise UserError(f"line {number}: {error if 'limit' in str(error) else reason}.") from None


def as_shown(cell: str) -> str:
    # This is how exports keep the zeros of 007.
    if cell[:1] == "=" and (kept_as_text := re.fullmatch(r'="([^"]*)"', cell)):
        return kept_as_text[1]
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell
