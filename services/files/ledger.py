"""Records which of the user's files a flow has written, how each write ended, and what a file holds."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...common.database import Store
from ...common.errors import UserError
from ...common.files import require_closed, write_atomically, write_failure
from ...common.text import well_formed

if TYPE_CHECKING:
    from sqlite_utils import Database


def _m001_first_tables(database: Database) -> None:
    database.execute("CREATE TABLE written (path TEXT, flow TEXT, sha256 TEXT, PRIMARY KEY (path, flow, sha256))")
    database.execute("CREATE TABLE writes (key TEXT PRIMARY KEY, path TEXT, result TEXT NOT NULL, intent TEXT)")
    database.execute("CREATE INDEX open_writes ON writes (path) WHERE intent IS NOT NULL")
    database.execute("CREATE TABLE contents (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, sha256 TEXT NOT NULL)")


class Write(NamedTuple):
    # The key names one action of one run, and is the same when that run is resumed.
    key: str
    result: Any
    # This holds what is needed to find out whether the write happened, for as long as that is not known.
    intent: Any = None


class Ledger:
    """Keeps the records of written files. It belongs to the thread that uses it first."""

    def __init__(self, folder: Path) -> None:
        self._store = Store(folder / "files.db", "the list of files", [_m001_first_tables])

    def close(self) -> None:
        self._store.close()

    def write_file(self, path: Path, content: bytes, flow: str, *, force: bool = False) -> Path | None:
        """Replace the file. If it holds what no flow wrote, that is kept under another name, which is returned."""
        require_closed(path)
        sha256, kept = hashlib.sha256(content).hexdigest(), None
        if path.is_file() and not force and (held := file_digest(path)) != sha256 and not self._wrote(path, held):
            self.note_written(kept := _name_for_old(path), flow)
            try:
                write_atomically(kept, path.read_bytes())
            except OSError as error:
                raise write_failure(path, error) from error
        # The write is noted first, so that after a kill both the old content and the new are known as ours.
        self.note_written(path, flow, sha256)
        write_atomically(path, content)
        with self._store.inserting() as database:
            database.execute("DELETE FROM written WHERE path = ? AND sha256 NOT IN ('', ?)", [_key(path), sha256])
        return kept

    def is_ours(self, path: Path) -> bool:
        """Return whether the file is as `write_file` left it."""
        return path.is_file() and self._wrote(path, file_digest(path))

    def note_written(self, path: Path, flow: str, sha256: str = "") -> None:
        with self._store.inserting() as database:
            database.execute("INSERT OR IGNORE INTO written VALUES (?,?,?)", [_key(path), well_formed(flow), sha256])

    def written_by(self, flow: str) -> set[str]:
        with self._store.inserting() as database:
            return {
                path for (path,) in database.execute("SELECT path FROM written WHERE flow = ?", [well_formed(flow)])
            }

    def move_flow(self, old: str, new: str) -> None:
        with self._store.inserting() as database:
            database.execute(
                "UPDATE OR IGNORE written SET flow = ? WHERE flow = ?", [well_formed(new), well_formed(old)]
            )

    def result_of(self, key: str) -> Any:
        with self._store.inserting() as database:
            found = database.execute("SELECT result FROM writes WHERE key = ? AND intent IS NULL", [key]).fetchone()
        return found and json.loads(found[0])

    def open_writes(self, path: Path) -> list[Write]:
        query = "SELECT key, result, intent FROM writes WHERE path = ? AND intent IS NOT NULL ORDER BY rowid"
        with self._store.inserting() as database:
            return [Write(key, *map(json.loads, cells)) for key, *cells in database.execute(query, [_key(path)])]

    def begin_writes(self, path: Path, writes: Sequence[Write]) -> None:
        rows = [(each.key, _key(path), json.dumps(each.result), json.dumps(each.intent)) for each in writes]
        with self._store.inserting_durably() as database:
            database.executemany("INSERT OR REPLACE INTO writes VALUES (?,?,?,?)", rows)

    def end_writes(self, keys: Iterable[str], *, happened: bool) -> None:
        change = "UPDATE writes SET intent = NULL, path = NULL" if happened else "DELETE FROM writes"
        with self._store.inserting() as database:
            database.executemany(f"{change} WHERE key = ?", zip(keys))

    def known_contents(self, folder: Path) -> dict[str, tuple[str, str]]:
        """Return, by path, the stamp that each file of the folder had when it was last read, and its digest then."""
        start = os.path.join(_key(folder), "")
        query = "SELECT path, stamp, sha256 FROM contents WHERE path >= ? AND path < ?"
        with self._store.inserting() as database:
            return {
                path: (stamp, sha256) for path, stamp, sha256 in database.execute(query, [start, start + "\U0010ffff"])
            }

    def note_contents(self, read: Iterable[tuple[str, str, str]], gone: Iterable[str]) -> None:
        with self._store.inserting() as database:
            database.executemany("INSERT OR REPLACE INTO contents VALUES (?,?,?)", read)
            database.executemany("DELETE FROM contents WHERE path = ?", zip(gone))

    def _wrote(self, path: Path, sha256: str) -> bool:
        with self._store.inserting() as database:
            query = "SELECT 1 FROM written WHERE path = ? AND sha256 = ?"
            return database.execute(query, [_key(path), sha256]).fetchone() is not None


def file_digest(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def _key(path: Path) -> str:
    return well_formed(os.path.realpath(path))


def _name_for_old(path: Path) -> Path:
    names = (f"{path.stem} (before {datetime.now():%Y-%m-%d}{f', {n}' if n > 1 else ''})" for n in count(1))
    return next(each for name in names if not os.path.lexists(each := path.with_name(name + path.suffix)))
