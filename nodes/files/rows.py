"""Defines the blocks that write rows to a table's file, and find them there."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import HasCatchAll
from ...flows.blocks.settings import BlockSettings, PinName, Prompt
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_paths import opened
from ...flows.values.json_values import Values, as_text
from ...services.files.cells import key_text
from ...services.files.folder import Folder
from ...services.reading.grid.header import column_key
from ..prompting import OUT_MESSAGE, required, variable_pins
from . import FAMILY
from .paths import path_faults, path_of

ROW = "Row"
MAX_COLUMNS = 1000
_KEYWORDS = ("csv", "xlsx", "excel", "sheet", "spreadsheet", "sqlite", "database", "table", "jsonl", "folder", "file")


class TableSettings(BlockSettings):
    path: Prompt = Field(
        default="results.csv", description="Within the flow's folder. It ends in .csv, .tsv, .xlsx, .jsonl or .db."
    )
    table: str = Field(
        default="", description="The sheet, or SQLite's table. Empty means the first sheet, or the only table."
    )


class WriteRowSettings(TableSettings):
    key: str = Field(default="", description="A column. A row with the same value there is replaced, and not added.")


class WriteRow(Block[WriteRowSettings]):
    """Adds a record, or a list of them, to a table in the flow's folder.

    The table is a CSV, TSV, xlsx, JSON Lines or SQLite file, which is made if it is not there. Each field goes to the
    column of its name, which is added if it is missing. Other columns, sheets and formulas stay as they are, and no
    cell becomes a formula. The record is passed on.
    """

    Settings = WriteRowSettings
    label = "Write a row"
    keywords = ("save", "append", "insert", "upsert", "export", "log", *_KEYWORDS)
    family = FAMILY
    reaches = "world"
    icon = "table-row-plus-after"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin(ROW, "json", needed=True), *(p for p in variable_pins(self.settings.path) if p.name != ROW))
        counts = (DataPin("Added", "integer"), DataPin("Replaced", "integer"))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin(OUT_MESSAGE, "json", passes=ROW), *counts))

    def card(self) -> Card:
        settings = self.settings
        return Card(f"Adds {{{{Row}}}} to {settings.path}", settings.key and f"One row for each {settings.key}")

    def needs(self) -> list[Need]:
        return [Need("folder")]

    def faults(self) -> Iterator[str]:
        return path_faults(self.settings.path, of_table=True)

    async def handle(self, step: Step) -> None:
        settings, given = self.settings, required(step, ROW)
        path, rows = path_of(step, settings.path, of_table=True), _rows_in(opened(given), settings.key.strip())
        table, key = settings.table.strip(), settings.key.strip()

        async def write(effect: Effect) -> Values:
            return await step.service(Folder).write_rows(path, table, rows, key, effect.key)

        request = {"path": path, "table": table, "key": key, "rows": rows}
        counts = (await step.effect("write rows", request, write, idempotent=True) if rows else None) or {}
        step.set(OUT_MESSAGE, given)
        step.set("Added", counts.get("added", 0))
        step.set("Replaced", counts.get("replaced", 0))
        step.fire("Output")


def _rows_in(given: Any, key: str) -> list[Values]:
    rows = given if isinstance(given, list) else [given]
    for number, row in enumerate(rows, 1):
        which = f"Item {number} of Row" if isinstance(given, list) else "Row"
        if not isinstance(row, dict) or not row:
            raise UserError(f"{which} must be a record, as Extract's Fields is, not '{one_line(as_text(row), 40)}'.")
        names = {column_key(name): name for name in row}
        if len(names) < len(row) or "" in names:
            raise UserError(f"{which} has a field with no name, or two whose names differ only in case or spacing.")
        if len(row) > MAX_COLUMNS:
            raise UserError(f"{which} has more than the limit of {MAX_COLUMNS:,} fields.")
        if key and column_key(key) not in names:
            raise UserError(f"{which} has no field '{key}', which is the key.{suggest(key, row)}")
        if key and not key_text(row[names[column_key(key)]]):
            raise UserError(f"{which} has no value in '{key}', which is the key.")
    return rows


class FindRowsSettings(TableSettings):
    columns: tuple[PinName, ...] = Field(
        default=(), description="The columns to match, one a line. Each is an input. With none, every row is found."
    )


class FindRows(Block[FindRowsSettings], HasCatchAll):
    """Finds the rows of a table in the flow's folder whose cells equal its inputs.

    Letter case and outer spaces do not count. Rows is the list, and First its first record. It fires Found or
    NotFound, and the wires from Output carry whichever of these has none. A file that is not there has no rows.
    """

    Settings = FindRowsSettings
    label = "Find rows"
    keywords = ("lookup", "look up", "search", "read", "query", "select", "match", *_KEYWORDS)
    family = FAMILY
    reaches = "world"
    icon = "table-search"
    can_fail = True

    def interface(self) -> Pins:
        matched = [DataPin(name, "json", needed=True) for name in self.settings.columns]
        named = [pin for pin in variable_pins(self.settings.path) if pin.name not in self.settings.columns]
        outputs = (DataPin("Rows", "list"), DataPin("First", "json"), DataPin("Count", "integer"))
        return Pins(events("Invoke"), events("Found", "NotFound", "Output"), (*matched, *named), outputs)

    @property
    def catch_all(self) -> str:
        return "Output"

    def card(self) -> Card:
        matched = " and ".join(f"{{{{{name}}}}}" for name in self.settings.columns)
        text = f"Looks for {matched} in {self.settings.path}" if matched else f"Reads {self.settings.path}"
        return Card(text, events={"NotFound": "Not found", "Output": "Either way"})

    def needs(self) -> list[Need]:
        return [Need("folder")]

    def faults(self) -> Iterator[str]:
        return path_faults(self.settings.path, of_table=True)

    async def handle(self, step: Step) -> None:
        path, table = path_of(step, self.settings.path, of_table=True), self.settings.table.strip()
        wanted = {name: required(step, name) for name in self.settings.columns}

        async def find(_: Effect) -> Values:
            return {"rows": await step.service(Folder).find_rows(path, table, wanted)}

        request = {"path": path, "table": table, "wanted": wanted}
        if (rows := (await step.effect("find rows", request, find, repeatable=True))["rows"]) is None:
            step.warn(f"There is no file {path} in the flow's folder, so no row was found.")
        step.set("Rows", rows or [])
        step.set("First", rows[0] if rows else None)
        step.set("Count", len(rows or ()))
        step.fire("Found" if rows else "NotFound")
