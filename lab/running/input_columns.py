"""Maps a dataset's columns to a flow's message and inputs, and makes a row of a recorded run."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.text import Encodings, encoding_for
from ...flows.blocks.input_fields import InputField
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Flow
from ...flows.engine.network import input_fields
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values, as_text, from_typed
from ...services.reading.formatting.shown import CellText
from ...services.reading.grid.header import EXPECTED_NAMES, MESSAGE_NAMES, column_key
from ..dataset.files import read_dataset
from ..dataset.suspect_rows import is_rounded
from ..dataset.table import Dataset, is_blank
from ..scoring.case import CaseTurn
from ..scoring.expectations import Expectation


@dataclass(frozen=True)
class InputColumns:
    message: str | None
    fields: dict[str, InputField]

    @classmethod
    def of(
        cls, dataset: Dataset, flow: Flow, registry: Registry, message: str | None, taken: Collection[str] = ()
    ) -> "InputColumns":
        """Find the columns that give the flow its message and inputs. `taken` lists the columns of expectations."""
        if not dataset.rows:
            raise UserError(f"{dataset.name} has no rows under its header: {', '.join(dataset.columns)}.")
        fields = {}
        for entry in input_fields(flow, registry):
            if column := dataset.column(entry.name):
                fields[column] = entry
            elif entry.required and entry.default is None:
                raise UserError(f"{dataset.name} has no column for the flow's required input '{entry.name}'.")
        if message:
            return cls(dataset.required_column(message), fields)
        free = Dataset([name for name in dataset.columns if name not in (*fields, *taken)])
        found = dataset.column(MESSAGE_NAMES[0]) or free.column(*MESSAGE_NAMES)
        others = [name for name in free.columns if column_key(name) not in EXPECTED_NAMES]
        if found is None and not fields:
            # One line with no known name is far more likely a first message than a header.
            hint = "Name it `message`" if len(others) > 1 else "Put `message` above it as its header"
            raise UserError(
                f"Cannot tell which column of {dataset.name} is the message. Its header has: "
                f"{', '.join(dataset.columns[:20])}. {hint}, or choose it with --message-column."
            )
        return cls(found, fields)

    def gets_nothing_from(self, row: Values) -> bool:
        """Return whether the row's message and inputs are all blank, as in a line of units or of totals."""
        return bool(self.message) and all(is_blank(row.get(name)) for name in (self.message or "", *self.fields))

    def message_of(self, row: Values) -> str:
        value = row.get(self.message) if self.message else None
        return "" if value is None else str(as_text(value))

    def inputs_of(self, row: Values) -> Values:
        """Return the row's inputs. A blank cell is left out, so that its field keeps the default."""
        return {
            entry.name: _typed(value, entry, column)
            for column, entry in self.fields.items()
            if not is_blank(value := row.get(column))
        }

    def turn_of(self, row: Values, files: Sequence[Values] = (), expect: Sequence[Expectation] = ()) -> CaseTurn:
        if self.gets_nothing_from(row):
            raise UserError(f"The row was not run, as its column '{self.message}' is blank.")
        for column in filter(None, (self.message, *self.fields)):
            takes_fractions = column in self.fields and self.fields[column].type in ("number", "time")
            if isinstance(cell := row.get(column), str) and is_rounded(cell) and not takes_fractions:
                raise UserError(
                    f"The row was not run, as its column '{column}' has {cell}, which is how a spreadsheet rounds a "
                    "long number. Write out its digits, and keep the column as text."
                )
        return CaseTurn(self.message_of(row), self.inputs_of(row), files, expect)


def _typed(cell: Any, entry: InputField, column: str) -> Any:
    """Return a cell in its input's type. A number keeps all its digits, however the sheet shows it."""
    if isinstance(cell, CellText):
        is_wanted = entry.type in ("number", "integer") and not isinstance(cell.value, datetime)
        cell = f"{cell.value:.15g}" if is_wanted else str(cell)
    return from_typed(cell, entry.type, f"The column '{column}'") if isinstance(cell, str) else cell


def read_for(
    path: Path, flow: Flow, registry: Registry, *columns: str | None, encodings: Encodings | None = None
) -> Dataset:
    hints = [*(entry.name for entry in input_fields(flow, registry)), *filter(None, columns)]
    return read_dataset(path, hints, encoding_for(path.name, encodings))


def add_run(dataset: Dataset, record: RunRecord, expected: str | None = None) -> None:
    """Add a run to the dataset as a row. Unless `expected` is given, the row expects what the run answered."""
    request, end = record.start.request, record.end
    if expected is None:
        expected = (end.output or as_text(end.results or "")) if end and end.status == "done" else ""
    free = Dataset([name for name in dataset.columns if name not in request.inputs])
    message, wanted = (free.column(*names) or names[0] for names in (MESSAGE_NAMES, EXPECTED_NAMES))
    dataset.add({message: request.message, **request.inputs, wanted: expected})
