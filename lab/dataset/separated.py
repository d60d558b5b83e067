"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from ...common.errors import UserError
from ...flows.document.request import MAX_MESSAGE_LENGTH
from ...flows.document.values import as_text
from .table import HEADER_WITHIN, MAX_ROWS, Dataset, Line, from_lines, header_at, is_blank, known_names

_SEPARATORS = ",;\t|"
# Splits nothing, for a file of one column, whose commas are text.
_NONE = "\x1f"
# A spreadsheet would run such a cell as a formula, and does not after an apostrophe.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")


def read_separated(name: str, text: str, hints: Collection[str]) -> Dataset:
    csv.field_size_limit(MAX_MESSAGE_LENGTH)
    if declared := re.match(r'"?sep=(.)"?[\r\n]', text):  # Excel's own note of the separator
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = max((*_SEPARATORS, _NONE), key=lambda each: _fit(text, each, hints))
    # "a, b" is a habit of typing if the header has it. Otherwise a cell's first space is its own.
    start = list(islice(_lines(text, separator, strict=False), HEADER_WITHIN))
    spaced = bool(start) and any(cell[:1] == " " for cell in start[header_at(start, hints)][1][1:])
    try:
        lines = list(islice(_lines(text, separator, spaced=spaced), MAX_ROWS + HEADER_WITHIN + 1))
    except UserError as error:
        if separator not in ("\t", _NONE):
            raise UserError(f"{name}, {error}") from None
        lines = list(_lines(text, separator, quoted=False))  # such files are often written with no quoting
    # A file whose header is quoted was written by a program that quotes on purpose.
    swallowing = None if text.startswith('"') else _swallowing(lines, separator)
    if swallowing and separator == "\t":
        lines = list(_lines(text, separator, quoted=False))
    dataset = from_lines(name, lines, hints)
    if swallowing:
        taken = "is taken as text" if separator == "\t" else "makes one cell of several lines that look like rows"
        dataset.notices.append(f"{name}, line {swallowing}: the quote that opens a cell there {taken}.")
    return dataset


def _swallowing(lines: list[Line], separator: str) -> int | None:
    """The first line that is, with no regard to its quotes, several whole rows."""
    for number, cells in lines:
        if len(cells) > 1 and any("\n" in cell for cell in cells):
            rows = [row for row in separator.join(cells).split("\n") if row.strip()]
            if rows[1:] and all(row.count(separator) == len(cells) - 1 for row in rows):
                return number
    return None


def write_separated(dataset: Dataset, separator: str) -> bytes:
    cells = (as_text(value) for row in dataset.rows for value in row.values())
    looks_like_rows = any(separator in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    quoting = csv.QUOTE_ALL if looks_like_rows else csv.QUOTE_MINIMAL
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerow(map(_guarded, dataset.columns))
    for row in dataset.rows:
        writer.writerow(_guarded("" if row.get(name) is None else as_text(row[name])) for name in dataset.columns)
    # Without the mark, Excel reads other letters than ASCII wrongly.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _fit(text: str, separator: str, hints: Collection[str]) -> tuple[int, bool, float, int]:
    """Known names in the header count most, and then how many lines are as wide as it."""
    lines: list[Line] = []
    with suppress(UserError):
        lines.extend(islice(_lines(text, separator, strict=False), 4 * HEADER_WITHIN))
    if not lines:
        return 0, False, 0, 0
    (_, header), *body = lines[header_at(lines, hints) :]
    alike = sum(len(cells) == len(header) for _, cells in body) / len(body) if body else 1
    return known_names(header, hints), len(header) > 1, alike, len(header)


def _lines(
    text: str, separator: str, *, strict: bool = True, quoted: bool = True, spaced: bool = False
) -> Iterator[Line]:
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        io.StringIO(text, newline=None), delimiter=separator, strict=strict, quoting=quoting, skipinitialspace=spaced
    )
    line = 1
    try:
        for cells in reader:
            if not all(map(is_blank, cells)):
                yield line, list(map(_as_shown, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        reason = "a cell opens with a quote, and does not end with one. Write a quote inside it twice"
        raise UserError(f"line {line}: {error if 'limit' in str(error) else reason}.") from None


def _as_shown(cell: str) -> str:
    if cell[:1] == "=" and (kept_as_text := re.fullmatch(r'="([^"]*)"', cell)):  # how exports keep the zeros of 007
        return kept_as_text[1]
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
