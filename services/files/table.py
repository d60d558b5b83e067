"""Defines what every kind of table file can do, and the part that CSV, JSON Lines and xlsx share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from ...common.errors import UserError, suggest
from ..reading.grid.header import column_key
from .cells import Row, key_text, matches

MAX_TABLE_BYTES = 200_000_000


class TableFile(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.columns: list[str] = []

    @abstractmethod
    def put(self, rows: Sequence[Row], key: str) -> int:
        """Add the rows, and return how many took the place of one with the same key."""

    @abstractmethod
    def save(self) -> None:
        """Write all that was put, or nothing."""

    @abstractmethod
    def find(self, wanted: Row) -> list[Row]: ...

    def check(self, rows: Sequence[Row]) -> None:  # noqa: B027
        """Refuse rows that this format cannot hold."""

    def close(self) -> None:  # noqa: B027
        """Let go of the file. The table may be used again."""

    def column(self, name: str) -> str | None:
        return next((column for column in self.columns if column_key(column) == column_key(name)), None)

    def required_column(self, name: str) -> str:
        if (found := self.column(name)) is None:
            raise UserError(f"{self.path.name} has no column '{name}'.{suggest(name, filter(None, self.columns))}")
        return found


class LoadedTable(TableFile):
    """Keeps its rows in memory, so that a write to a file that has not changed need not read it again."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.rows: list[Row] = []
        # This maps the column that last served as the key to the places of the rows, by their keys.
        self._places: dict[str, dict[str, list[int]]] = {}

    @abstractmethod
    def _add_column(self, name: str) -> None: ...

    @abstractmethod
    def _write_row(self, place: int, cells: Row) -> None:
        """Set these cells, and leave the row's others. A place past the last row adds one."""

    def put(self, rows: Sequence[Row], key: str) -> int:
        names = {name: self._column_for(name) for name in dict.fromkeys(name for row in rows for name in row)}
        column, replaced = self.column(key) if key else None, 0
        self._places = {column: self._places_by(column)} if column else {}
        for row in rows:
            cells = {names[name]: value for name, value in row.items()}
            places = self._places[column].setdefault(key_text(cells[column]), []) if column else []
            if places[1:]:
                raise UserError(
                    f"{self.path.name} has {len(places)} rows whose {column} is '{key_text(cells[column or ''])}', "
                    "so it is not known which to replace. Delete all but one."
                )
            replaced += len(places)
            if not places:
                places.append(len(self.rows))
                self.rows.append({})
            self._write_row(places[0], cells)
            self.rows[places[0]] |= cells
        return replaced

    def find(self, wanted: Row) -> list[Row]:
        if not self.columns:
            return []
        cells = {self.required_column(name): value for name, value in wanted.items()}
        return [dict(row) for row in self.rows if all(matches(row.get(name), value) for name, value in cells.items())]

    def _column_for(self, name: str) -> str:
        if (found := self.column(name)) is None:
            self._add_column(found := name)
        return found

    def _places_by(self, column: str) -> dict[str, list[int]]:
        if column in self._places:
            return self._places[column]
        places: dict[str, list[int]] = {}
        for place, row in enumerate(self.rows):
            places.setdefault(key_text(row.get(column)), []).append(place)
        return places
