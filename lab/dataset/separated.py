"""Writes CSV and TSV."""

import csv
import io

from ...flows.values.json_values import as_text
from ...services.files.cells import guarded
from .table import Dataset


def write_separated(dataset: Dataset, separator: str) -> bytes:
    cells = (as_text(value) for row in dataset.rows for value in row.values())
    looks_like_rows = any(separator in cell and ("\n" in cell or "\r" in cell) for cell in cells)
    quoting = csv.QUOTE_ALL if looks_like_rows else csv.QUOTE_MINIMAL
    writer = csv.writer(text := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerow(map(guarded, dataset.columns))
    for row in dataset.rows:
        writer.writerow(guarded("" if row.get(name) is None else as_text(row[name])) for name in dataset.columns)
    # Without the byte order mark, Excel misreads letters outside ASCII.
    return text.getvalue().encode("utf-8" if text.getvalue().isascii() else "utf-8-sig", "replace")
