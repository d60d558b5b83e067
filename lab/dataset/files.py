"""Reads and writes a dataset in the format that its file has."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json, read_bytes, require_closed, write_atomically
from ...common.text import decoded_file, numbered_lines, well_formed
from ...services.reading.grid.header import HEADER_WITHIN, MESSAGE_NAMES, column_key, known_names
from ...services.reading.grid.separated import read_lines
from .separated import write_separated
from .table import MAX_ROWS, Dataset, from_lines, is_blank, require_size
from .workbook import read_workbook, write_workbook

MAX_FILE_BYTES = 200_000_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")


def read_dataset(path: Path, hints: Collection[str] = (), encoding: str = "") -> Dataset:
    """Read a dataset from a file. `hints` are further names that the header may have."""
    content, name, suffix = read_bytes(path, MAX_FILE_BYTES), str(path), path.suffix.lower()
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(name, content, hints)
    if (found := decoded_file(name, content, encoding)) is None:
        raise UserError(f"{name} is not a CSV, TSV, xlsx or JSON Lines file.")
    text = found.text
    is_json = suffix in (".jsonl", ".ndjson", ".json") or (suffix not in SUFFIXES and text.lstrip().startswith("{"))
    dataset = _read_json(name, text, hints) if is_json else _read_separated(name, text, hints)
    dataset.notices[:0], dataset.guessed_encoding = found.notices, found.guess
    return dataset


def _read_separated(name: str, text: str, hints: Collection[str]) -> Dataset:
    lines, notices = read_lines(name, text, hints, 2 * (MAX_ROWS + HEADER_WITHIN))
    dataset = from_lines(name, lines, hints)
    dataset.notices += notices
    return dataset


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot tell which format {path} is to have. End its name with one of {', '.join(SUFFIXES)}.")
    if not path.absolute().parent.is_dir():
        raise UserError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_dataset(dataset: Dataset, path: Path) -> None:
    content = dataset_bytes(dataset, path)
    require_closed(path)
    write_atomically(path, content)


def dataset_bytes(dataset: Dataset, path: Path, further_sheets: Mapping[str, Dataset] | None = None) -> bytes:
    """Return the dataset as a file's content, in the format that the path's suffix names."""
    require_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        return write_workbook({"Rows": dataset, **(further_sheets or {})})
    if suffix in (".csv", ".tsv"):
        return write_separated(dataset, "," if suffix == ".csv" else "\t")
    rows = ({name: row[name] for name in dataset.columns if name in row} for row in dataset.rows)
    lines = [well_formed(json.dumps(row, ensure_ascii=False)) for row in rows]
    return ("".join(f"{line}\n" for line in lines) if suffix == ".jsonl" else _listed(lines)).encode()


def _listed(lines: list[str]) -> str:
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _items(name: str, text: str, hints: Collection[str]) -> list[tuple[str, Any]]:
    """Return each value with its place. The text has one value a line, or is one list, or an object around one."""
    lines = [(number, line.strip().removesuffix(",")) for number, line in numbered_lines(text) if line.strip()]
    if len(lines) > 1 and not lines[0][1].startswith("[") and lines[0][1].endswith(("}", '"')):
        return [
            (f"{name}, line {number}", parse_json(line, f"{name}, line {number},")) for number, line in lines if line
        ]
    whole = parse_json(text.rstrip().removesuffix(","), name) if lines else []
    if isinstance(whole, dict) and not known_names(list(whole), hints):
        lists = [
            key
            for key, value in whole.items()
            if isinstance(value, list) and value and isinstance(value[0], dict | str)
        ]
        lists = [key for key in lists if isinstance(whole[key][0], dict)] or (lists if len(whole) == 1 else [])
        if lists[1:]:
            raise UserError(f"{name} has several lists of rows: {', '.join(lists[:10])}. Keep one of them.")
        whole = whole[lists[0]] if lists else whole
    return [
        (f"{name}, item {number}", item) for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1)
    ]


def _read_json(name: str, text: str, hints: Collection[str]) -> Dataset:
    items = _items(name, text, hints)
    if not items:
        raise UserError(f"{name} is empty.")
    columns: dict[str, str] = {}
    rows = []
    for place, item in items:
        item = {MESSAGE_NAMES[0]: item} if isinstance(item, str) else item
        if not isinstance(item, dict):
            raise UserError(f'{place}: a row must be an object, such as {{"message": "Hello"}}.')
        row = {columns.setdefault(column_key(key), key.strip()): value for key, value in item.items()}
        if len(row) < len(item):
            raise UserError(f"{place}: two keys differ only in letter case or spacing. Rename one.")
        rows += [] if all(map(is_blank, row.values())) else [row]
        require_size(name, len(rows), len(columns))
    return Dataset(list(columns.values()), rows, name)
