"""Searches texts' embeddings with sqlite-vec. The file holds nothing that cannot be made again from the texts.

A scan of every full vector is too slow for a large memory. So the scan compares one bit of each number, and only the
closest few hundred are then compared in full.
"""

import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...common.database import LOCK_WAIT_SECONDS, StorageError

if TYPE_CHECKING:
    import apsw

Vector = Sequence[float]
_SHORTLIST = 200
_TABLES = """
    CREATE TABLE IF NOT EXISTS identity (one INTEGER PRIMARY KEY, name TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS vectors (item INTEGER PRIMARY KEY, space TEXT NOT NULL, vector BLOB NOT NULL);
"""


class VectorIndex:
    """Stores embeddings by `space`, which is one owner's embeddings from one model."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connection: apsw.Connection | None = None
        self._identity = ""

    @property
    def identity(self) -> str:
        """Return an id that changes if the file is made anew, which shows that the texts' embeddings are gone."""
        with self._using():
            return self._identity

    def put(self, space: str, vectors: Mapping[int, Vector | None]) -> None:
        with self._using(writing=True) as database:
            _remove(database, vectors)
            for item, vector in vectors.items():
                if vector is not None:
                    unit = _unit(vector)
                    row = [item, space, unit.astype("float16").tobytes()]
                    database.execute("INSERT INTO vectors VALUES (?, ?, ?)", row)
                    if not database.table_exists(None, table := _table(len(unit))):
                        database.execute(
                            f"CREATE VIRTUAL TABLE {table} USING vec0"
                            f" (space text partition key, bits bit[{8 * len(_bits(unit))}])"
                        )
                    database.execute(
                        f"INSERT INTO {table} (rowid, space, bits) VALUES (?, ?, vec_bit(?))",
                        [item, space, _bits(unit)],
                    )

    def remove(self, items: Iterable[int]) -> None:
        if self._path.exists():
            with self._using(writing=True) as database:
                _remove(database, items)

    def nearest(self, space: str, vector: Vector) -> list[int]:
        with self._using() as database:
            if not database.table_exists(None, table := _table(len(vector))):
                return []
            query = f"SELECT rowid FROM {table} WHERE bits MATCH vec_bit(?) AND k = ? AND space = ?"
            return [row[0] for row in database.execute(query, [_bits(_unit(vector)), _SHORTLIST, space])]

    def vector(self, space: str, item: int) -> Vector | None:
        import numpy as np

        with self._using() as database:
            stored = database.execute("SELECT vector FROM vectors WHERE item = ? AND space = ?", [item, space]).get
        return np.frombuffer(stored, "float16").tolist() if stored else None

    def cosines(self, space: str, items: Iterable[int], vectors: Sequence[Vector]) -> dict[int, list[float]]:
        """Return, for each item that has an embedding, its cosine with each of `vectors`."""
        import numpy as np

        with self._using() as database:
            query = "SELECT item, vector FROM vectors WHERE item IN (SELECT value FROM json_each(?)) AND space = ?"
            rows: list[Any] = list(database.execute(query, [str(list(items)), space]))
        rows = [row for row in rows if len(row[1]) == 2 * len(vectors[0])]
        stored = np.frombuffer(b"".join(row[1] for row in rows), "float16").reshape(-1, len(vectors[0]))
        # einsum avoids a matrix product, whose threads cost more to wake than the sum takes.
        products = np.einsum("ij,kj->ik", stored.astype("float32"), np.array([_unit(vector) for vector in vectors]))
        return dict(zip((row[0] for row in rows), products.tolist(), strict=True))

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _using(self, *, writing: bool = False) -> Iterator["apsw.Connection"]:
        import apsw

        try:
            database = self._connection = self._connection or self._open()
            database.transaction_mode = "IMMEDIATE" if writing else "DEFERRED"
            with database:
                yield database
        except apsw.Error as error:
            raise StorageError(
                f"Cannot use the search index at {self._path}: {error}. If it is damaged, delete it: it is made again."
            ) from error

    def _open(self) -> "apsw.Connection":
        import apsw
        import sqlite_vec

        database = apsw.Connection(str(self._path))
        database.set_busy_timeout(int(1000 * LOCK_WAIT_SECONDS))
        database.enable_load_extension(True)
        database.load_extension(sqlite_vec.loadable_path())
        database.execute(f"PRAGMA secure_delete=ON; {_TABLES}").fetchall()
        database.execute("INSERT OR IGNORE INTO identity VALUES (1, ?)", [uuid.uuid4().hex[:8]])
        self._identity = database.execute("SELECT name FROM identity").get
        return database


def _remove(database: "apsw.Connection", items: Iterable[int]) -> None:
    for item in items:
        if size := database.execute("DELETE FROM vectors WHERE item = ? RETURNING length(vector) / 2", [item]).get:
            database.execute(f"DELETE FROM {_table(size)} WHERE rowid = ?", [item])


def _table(size: int) -> str:
    return f"bits_{size}"


def _unit(vector: Vector) -> Any:
    import numpy as np

    values = np.asarray(vector, "float32")
    return values / np.linalg.norm(values)


def _bits(unit: Any) -> bytes:
    import numpy as np

    return np.packbits(unit > 0).tobytes()
