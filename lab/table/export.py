"""Writes a table to a file: the rows as they were given, their results with any corrections, and how each run went."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...flows.document.flow import free_name
from ...flows.values.json_values import Values
from ...services.reading.grid.header import column_key
from ..dataset.files import dataset_bytes
from ..dataset.table import Dataset
from .cells import OUTPUT
from .results import Results
from .source import FolderSource, Times

_OF_THE_RUN = ("status", "error", "tokens", "seconds", "run")
CORRECTED = "corrected"


async def export(
    results: Results, path: Path, indexes: Sequence[int] | None = None, *, force: bool = False
) -> Path | None:
    """If the file holds what was not exported, and `force` is not given, return where that has been kept."""

    def content() -> bytes:
        table = as_dataset(results, indexes)
        return dataset_bytes(table, path, _lines_apart(table, results) if path.suffix.lower() == ".xlsx" else None)

    workspace = results.workspace
    written = await asyncio.to_thread(content)
    return await workspace.folders.writer.write_file(path, written, workspace.source_of(results.flow), force=force)


def as_dataset(results: Results, indexes: Sequence[int] | None = None) -> Dataset:
    """Return the table as a dataset. A column whose name is taken keeps its values, under another name."""
    source, last = results.source.dataset, [*_OF_THE_RUN, *([CORRECTED] if any(results.corrections.values()) else [])]
    reserved = {OUTPUT, *last}
    # A dataset's column gives way to a result that the flow names, and not to a field that a reply happens to have.
    has_to_stay = isinstance(results.source, FolderSource | Times)
    kept = [name for name in source.columns if has_to_stay or column_key(name) not in map(column_key, results.declared)]
    reserved |= set(map(column_key, kept))
    names = [name for name in results.columns if name != OUTPUT or any(OUTPUT in row.cells for row in results.rows)]
    own = {name: f"result {name}" if column_key(name) in reserved else name for name in names}
    added = [OUTPUT, *own.values(), *last]
    taken = set(map(column_key, added))
    given = {
        name: free_name(f"given {name}", source.columns) if column_key(name) in taken else name
        for name in source.columns
    }

    def row_of(index: int) -> Values:
        row, corrected = results.rows[index], results.corrections.get(index, {})
        cells = {name: value for name, value in (row.cells | corrected).items() if name in own}
        told = (row.status, row.error or None, row.tokens, row.seconds, row.run, ", ".join(corrected))
        return (
            {given[name]: value for name, value in source.rows[index].items()}
            | {OUTPUT: row.output if OUTPUT in own else results.value(index, OUTPUT)}
            | {own[name]: value for name, value in cells.items()}
            | dict(zip(last, told, strict=False))
        )

    return Dataset(
        [*given.values(), *added], list(map(row_of, range(len(results.rows)) if indexes is None else indexes))
    )


def _lines_apart(table: Dataset, results: Results) -> dict[str, Dataset]:
    """Move each result that is a list of records to a sheet of its own. Its cell is left with their number."""
    sheets: dict[str, Dataset] = {}
    first, given = table.columns[0], len(results.source.dataset.columns)
    for column in table.columns[given:]:
        values = [row[column] for row in table.rows if row.get(column) not in (None, "")]
        if not any(values) or not all(map(_is_list_of_records, values)):
            continue
        sheet = sheets[free_name(column, ["Rows", "rows", *sheets])] = Dataset(
            ["row", first] if first != "row" else [first]
        )
        keys = set(map(column_key, sheet.columns))
        for number, row in enumerate(table.rows, 1):
            for line in row.get(column) or ():
                named = {f"{column} {name}" if column_key(name) in keys else name: cell for name, cell in line.items()}
                sheet.add({"row": number, first: row.get(first), **named})
            if isinstance(row.get(column), list):
                row[column] = len(row[column])
    return sheets


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
