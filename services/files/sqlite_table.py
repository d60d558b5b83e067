"""Reads and writes a table in a SQLite file of the user's."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...common.database import LOCK_WAIT_SECONDS
from ...common.errors import UserError
from .cells import Row, cell_text, key_text, matches
from .table import TableFile

_USUAL_NAME = "rows"


class SqliteTable(TableFile):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path)
        self._name = name
        self._connection: sqlite3.Connection | None = None

    def put(self, rows: Sequence[Row], key: str) -> int:
        with self._database("BEGIN IMMEDIATE") as database:
            names = {name: self._column_for(database, name) for name in {name: 0 for row in rows for name in row}}
            table, column, replaced = _quoted(self._name), self.column(key) if key else None, 0
            if column:
                index = _quoted(f"{self._name} by {column}")
                database.execute(f"CREATE INDEX IF NOT EXISTS {index} ON {table} ({_quoted(column)})")
            for row in rows:
                cells = {names[name]: _stored(value) for name, value in row.items()}
                quoted, values = list(map(_quoted, cells)), list(cells.values())
                if column and self._replace(database, column, cells):
                    replaced += 1
                else:
                    marks = ", ".join("?" * len(values))
                    database.execute(f"INSERT INTO {table} ({', '.join(quoted)}) VALUES ({marks})", values)
        return replaced

    def save(self) -> None:
        with self._database("BEGIN") as database:
            database.commit()

    def find(self, wanted: Row) -> list[Row]:
        if not self.path.exists():
            return []
        with self._database("BEGIN") as database:
            if not self.columns:
                return []
            cells = {self.required_column(name): value for name, value in wanted.items()}
            found = database.execute(f"SELECT * FROM {_quoted(self._name)}")
            rows = (dict(zip(self.columns, map(_read, values), strict=True)) for values in found)
            return [row for row in rows if all(matches(row[name], _stored(value)) for name, value in cells.items())]

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _replace(self, database: sqlite3.Connection, column: str, cells: Row) -> bool:
        changes, key = ", ".join(f"{_quoted(name)} = ?" for name in cells), cells[column]
        query = f"UPDATE {_quoted(self._name)} SET {changes} WHERE {_quoted(column)} IN (?, ?, ?)"
        text = key_text(key)
        number = _stored(int(text)) if text.isdecimal() and str(int(text)) == text else key
        if (count := database.execute(query, [*cells.values(), key, text, number]).rowcount) > 1:
            raise UserError(
                f"{self.path.name} has {count} rows whose {column} is '{text}', so it is not known which to replace. "
                "Delete all but one."
            )
        return count == 1

    def _column_for(self, database: sqlite3.Connection, name: str) -> str:
        """Return the column, adding it if need be. A new one has no declared type, so that each value keeps its own."""
        if (found := self.column(name)) is None:
            table, column = _quoted(self._name), _quoted(found := name)
            database.execute(
                f"ALTER TABLE {table} ADD {column}" if self.columns else f"CREATE TABLE {table} ({column})"
            )
            self.columns.append(name)
        return found

    @contextmanager
    def _database(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            if self._connection is None:
                self._connection = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
            if not self._connection.in_transaction:
                self._connection.execute(begin)
                self._name = self._name or self._only_table(self._connection)
                columns = self._connection.execute("SELECT name FROM pragma_table_xinfo(?)", [self._name])
                self.columns = [name for (name,) in columns]
            yield self._connection
        except sqlite3.Error as error:
            raise UserError(f"Cannot use {self.path.name}: {error}.") from error

    def _only_table(self, database: sqlite3.Connection) -> str:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        names = [name for (name,) in database.execute(query)]
        if names[1:] and _USUAL_NAME not in names:
            raise UserError(f"{self.path.name} has several tables: {', '.join(names[:10])}. Name one as `table`.")
        return names[0] if len(names) == 1 else _USUAL_NAME


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""').replace("\0", "") + '"'


def _stored(value: Any) -> Any:
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else str(value)
    return value if value is None or isinstance(value, float) else cell_text(value)


def _read(value: Any) -> Any:
    return value.hex() if isinstance(value, bytes) else value
