"""Keeps tables in CSV, TSV and JSON Lines. A new row is appended, and a line that does not change stays as it is."""

import csv
import io
import json
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json, read_bytes, write_atomically, write_failure
from ...common.text import guessed_encoding, well_formed
from ..reading.grid.header import header_at, is_empty
from ..reading.grid.separated import as_shown, separator_of
from .cells import Row, cell_text, guarded
from .table import MAX_TABLE_BYTES, LoadedTable

_NOT_PLAIN = re.compile(r"[^\t\r\n -~]")


class _TextTable(LoadedTable):
    def __init__(self, path: Path, encoding: str = "") -> None:
        super().__init__(path)
        content = read_bytes(path, MAX_TABLE_BYTES) if path.exists() else b""
        self._encoding = encoding or (guessed_encoding(content) if content else "ascii") or ""
        try:
            self._text = content.decode(self._encoding)
        except (UnicodeError, LookupError):
            raise UserError(f"{path.name} is not a text file that can be added to. Save it as UTF-8.") from None
        self._newline = found[0] if (found := re.search(r"\r\n|\n|\r", self._text)) else "\n"
        # Each line has its line ending. Those before `_saved` are in the file as they are here.
        self._lines: list[str] = []
        self._saved = 0
        self._line_of_row: list[int] = []

    def _loaded(self) -> None:
        self._saved, self._text = len(self._lines), ""
        if self._lines and not self._lines[-1].endswith(("\n", "\r")):
            self._set_line(len(self._lines) - 1, self._lines[-1])

    def _set_line(self, number: int, text: str) -> None:
        self._lines[number : number + 1] = [text + self._newline]
        if number < self._saved:
            self._saved = 0

    def save(self) -> None:
        if self._encoding == "ascii" and any(map(_NOT_PLAIN.search, self._lines[self._saved :])):
            # Without a byte order mark, Excel misreads letters outside ASCII.
            self._encoding, self._saved = "utf-8-sig", 0
        try:
            if self._saved and not self._encoding.startswith(("utf-16", "utf-32")):
                _append(self.path, "".join(self._lines[self._saved :]).encode(self._encoding.removesuffix("-sig")))
            else:
                write_atomically(self.path, "".join(self._lines).encode(self._encoding))
        except UnicodeError:
            raise UserError(
                f"{self.path.name} is in {self._encoding}, which lacks a letter of the row. Save it as UTF-8."
            ) from None
        self._saved = len(self._lines)


class SeparatedTable(_TextTable):
    def __init__(self, path: Path, hints: Collection[str]) -> None:
        super().__init__(path)
        usual = "\t" if path.suffix.lower() == ".tsv" else ","
        found = separator_of(self._text, hints) if self._text.strip() else usual
        self._separator = found if found and found in self._text else usual
        self._cells = list(self._records())
        has_header = not all(map(is_empty, self._cells))
        self._header = header_at(self._cells, hints) if has_header else len(self._cells)
        self.columns = [as_shown(cell).strip() for cell in self._cells[self._header]] if has_header else []
        for number, cells in enumerate(self._cells):
            if number > self._header and not is_empty(cells):
                if not is_empty(cells[len(self.columns) :]):
                    raise UserError(f"{path.name}: row {number + 1} has more cells than its header has names.")
                self._line_of_row.append(number)
                named = zip(self.columns, map(as_shown, cells), strict=False)
                self.rows.append({name: cell for name, cell in named if name})
        numbers = "\n".join(cell for cells in self._cells[:1000] for cell in cells)
        self._has_decimal_comma = self._separator == ";" and not re.search(r"^-?\d+\.\d\d?$", numbers, re.M)
        self._loaded()

    def _records(self) -> Iterator[list[str]]:
        """Yield each record's cells, and add its own text, which may span several lines, to `_lines`."""
        csv.field_size_limit(MAX_TABLE_BYTES)
        lines = io.StringIO(self._text, newline="").readlines()
        reader, start = csv.reader(lines, delimiter=self._separator, strict=True), 0
        try:
            for cells in reader:
                self._lines.append("".join(lines[start : reader.line_num]))
                start = reader.line_num
                yield cells
        except csv.Error:
            raise UserError(f"{self.path.name}, line {start + 1}: a cell's quotes do not pair up.") from None

    def _add_column(self, name: str) -> None:
        self.columns.append(name)
        self._set_cells(self._header, {name: name})

    def _write_row(self, place: int, cells: Row) -> None:
        if place == len(self._line_of_row):
            self._line_of_row.append(len(self._lines))
        self._set_cells(self._line_of_row[place], cells)

    def _set_cells(self, number: int, given: Row) -> None:
        before = self._cells[number] if number < len(self._cells) else []
        before = before + [""] * (len(self.columns) - len(before))
        # Of two columns with one name, the first is ours.
        places = {self.columns.index(name): value for name, value in given.items()}
        cells = [self._written(places[at]) if at in places else cell for at, cell in enumerate(before)]
        self._cells[number : number + 1] = [cells]
        csv.writer(line := io.StringIO(), delimiter=self._separator).writerow(cells)
        self._set_line(number, line.getvalue().removesuffix("\r\n"))

    def _written(self, value: Any) -> str:
        text = cell_text(value)
        return text.replace(".", ",") if type(value) is float and self._has_decimal_comma else guarded(text)


class JsonLinesTable(_TextTable):
    def __init__(self, path: Path) -> None:
        super().__init__(path, "utf-8")
        self._lines = io.StringIO(self._text, newline="").readlines()
        for number, line in enumerate(self._lines):
            if line.strip():
                if not isinstance(
                    row := parse_json(line.removeprefix("\ufeff"), f"{path.name}, line {number + 1},"), dict
                ):
                    raise UserError(f"{path.name}, line {number + 1}, is not a record.")
                self._line_of_row.append(number)
                self.rows.append(row)
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row))
        self._loaded()

    def _add_column(self, name: str) -> None:
        self.columns.append(name)

    def _write_row(self, place: int, cells: Row) -> None:
        if place == len(self._line_of_row):
            self._line_of_row.append(len(self._lines))
        text = well_formed(json.dumps(self.rows[place] | cells, ensure_ascii=False))
        self._set_line(self._line_of_row[place], text)


def _append(path: Path, content: bytes) -> None:
    try:
        with open(path, "ab", buffering=0) as file:
            size = file.tell()
            try:
                while content:
                    content = content[file.write(content) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
    except OSError as error:
        raise write_failure(path, error) from error


def without_formulas(text: str, separator: str) -> str:
    """Return a CSV or TSV text in which no cell would be run as a formula."""
    csv.field_size_limit(MAX_TABLE_BYTES)
    found = separator_of(text) if text.strip() else None
    separator = found if found and found in text else separator
    rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))
    safe = [list(map(guarded, cells)) for cells in rows]
    if safe == rows:
        return text
    csv.writer(written := io.StringIO(), delimiter=separator).writerows(safe)
    return written.getvalue()
