"""Reads and writes a dataset in the format that its file has."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json, read_bytes, write_atomically
from ...common.text import decoded_file, numbered_lines, well_formed
from .separated import read_separated, write_separated
from .table import MESSAGE_NAMES, Dataset, column_key, is_blank, require_size
from .workbook import read_workbook, write_workbook

MAX_FILE_BYTES = 200_000_000
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json")


def read_dataset(path: Path, hints: Collection[str] = (), encoding: str = "") -> Dataset:
    """`hints` are further names that the header may have."""
    content, name, suffix = read_bytes(path, MAX_FILE_BYTES), str(path), path.suffix.lower()
    if content.startswith(b"PK\x03\x04"):
        return read_workbook(name, content, hints)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError(f"{name} is an old xls file, or has a password. Save it as a plain xlsx or CSV file.")
    if (found := decoded_file(name, content, encoding)) is None:
        raise UserError(f"{name} is not a CSV, TSV, xlsx or JSON Lines file.")
    text = found.text
    is_json = suffix in (".jsonl", ".ndjson", ".json") or (suffix not in SUFFIXES and text.lstrip().startswith("{"))
    dataset = _read_json(name, text) if is_json else read_separated(name, text, hints)
    dataset.notices[:0], dataset.guessed_encoding = found.notices, found.guess
    return dataset


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"Cannot tell which format {path} is to have. End its name with one of {', '.join(SUFFIXES)}.")
    if not path.absolute().parent.is_dir():
        raise UserError(f"Cannot write {path}: there is no folder {path.parent}.")


def write_dataset(dataset: Dataset, path: Path) -> None:
    require_writable(path)
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        content = write_workbook(dataset)
    elif suffix in (".csv", ".tsv"):
        content = write_separated(dataset, "," if suffix == ".csv" else "\t")
    else:
        rows = ({name: row[name] for name in dataset.columns if name in row} for row in dataset.rows)
        lines = [well_formed(json.dumps(row, ensure_ascii=False)) for row in rows]
        content = ("".join(f"{line}\n" for line in lines) if suffix == ".jsonl" else _listed(lines)).encode()
    write_atomically(path, content)


def _listed(lines: list[str]) -> str:
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _read_json(name: str, text: str) -> Dataset:
    """One object a line, or one list of them."""
    items: list[tuple[str, Any]]
    if text.lstrip().startswith("["):
        items = [(f"{name}, item {number}", item) for number, item in enumerate(parse_json(text, name), 1)]
    else:
        lines = numbered_lines(text)
        places = ((f"{name}, line {number}", line.strip().removesuffix(",")) for number, line in lines)
        items = [(place, parse_json(line, f"{place},")) for place, line in places if line]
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
