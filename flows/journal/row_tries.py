"""Stores which runs were made for which rows of batches, by the rows' digests, and the cells people corrected."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...common.database import Store


class FlowKeys(NamedTuple):
    """Identifies a flow. One flow is an edit of another if the two agree in any of these keys."""

    name: str
    file: str
    version: str


class RowTry(NamedTuple):
    # This names the row through all of its tries.
    row: str
    run: str
    version: str
    models: str
    dataset: str
    # These are the digests of what the flow was given, and of each of the row's cells.
    given: str
    cells: str
    # The try may have done what the journal does not show, as its run was deleted or was lost on a cluster.
    may_have_acted: bool


_COLUMNS = ", ".join(RowTry._fields)


class RowTries:
    def __init__(self, store: Store) -> None:
        self._store = store

    def of_flow(self, flow: FlowKeys) -> Iterator[RowTry]:
        """Yield the tries of this flow and of its edits, oldest first."""
        query = f"SELECT {_COLUMNS} FROM row_tries WHERE flow_name = ? OR flow_file = ? OR version = ? ORDER BY rowid"
        with self._store.reading() as database:
            yield from map(RowTry._make, database.execute(query, flow))

    def of_row(self, row: str) -> list[RowTry]:
        """Return the row's tries, oldest first."""
        query = f"SELECT {_COLUMNS} FROM row_tries WHERE row = ? ORDER BY rowid"
        with self._store.reading() as database:
            return list(map(RowTry._make, database.execute(query, [row])))

    def left_midway(self, flow: FlowKeys, dataset: str) -> list[RowTry]:
        """Return the last try of each row of that dataset whose run came to an action, and is not done."""
        query = f"""
            SELECT {_COLUMNS} FROM row_tries AS try JOIN runs ON runs.id = try.run
            WHERE (try.flow_name = ? OR flow_file = ? OR version = ?) AND dataset = ? AND status != 'done'
            AND try.rowid = (SELECT max(rowid) FROM row_tries WHERE row = try.row)
            AND EXISTS (SELECT 1 FROM effects WHERE effects.run = runs.number AND NOT repeatable)
            ORDER BY try.rowid"""
        with self._store.reading() as database:
            return list(map(RowTry._make, database.execute(query, [*flow, dataset])))

    def add(self, flow: FlowKeys, entry: RowTry) -> None:
        with self._store.inserting() as database:
            query = f"INSERT INTO row_tries (flow_name, flow_file, {_COLUMNS}) VALUES (?,?,?,?,?,?,?,?,?,?)"
            database.execute(query, [flow.name, flow.file, *entry])

    def expect_no_record(self, run: str) -> None:
        """Note that the run may act unrecorded, as it goes on where nothing is recorded until it ends."""
        with self._store.inserting() as database:
            database.execute("UPDATE row_tries SET may_have_acted = 1 WHERE run = ?", [run])

    def note_recorded(self, run: str) -> None:
        with self._store.inserting() as database:
            database.execute("UPDATE row_tries SET may_have_acted = 0 WHERE run = ?", [run])

    def move_flow(self, old_file: str, new_file: str) -> None:
        with self._store.inserting() as database:
            database.execute("UPDATE row_tries SET flow_file = ? WHERE flow_file = ?", [new_file, old_file])

    def corrections(self) -> dict[tuple[str, str], dict[str, Any]]:
        """Return the corrected cells, by the row and the digest of what it was given."""
        found: dict[tuple[str, str], dict[str, Any]] = {}
        with self._store.reading() as database:
            for row, given, name, value in database.execute("SELECT row, given, name, value FROM corrections"):
                found.setdefault((row, given), {})[name] = json.loads(value)
        return found

    def set_corrections(self, row: str, given: str, cells: dict[str, Any]) -> None:
        with self._store.inserting_durably() as database:
            database.execute("DELETE FROM corrections WHERE row = ? AND given = ?", [row, given])
            entries = [(row, given, name, json.dumps(value)) for name, value in cells.items()]
            database.executemany("INSERT INTO corrections VALUES (?,?,?,?)", entries)

    def forget(self, rows: Iterable[str]) -> None:
        with self._store.inserting() as database:
            database.executemany("DELETE FROM row_tries WHERE row = ?", zip(rows))
