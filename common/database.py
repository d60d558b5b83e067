"""A SQLite file that several processes share, with numbered migrations."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlite_utils import Database

from .errors import UserError

Migration = Callable[[Database], None]
LOCK_WAIT_SECONDS = 10.0

_ADVICE = {
    "SQLITE_BUSY": "Another program is holding it; close that program and try again.",
    "SQLITE_FULL": "Free some disk space and try again.",
    "SQLITE_IOERR": "Check that the disk has free space.",
    "SQLITE_CORRUPT": "The file is damaged and was left as it is. Move it aside to start a new one.",
    "SQLITE_NOTADB": "The file is damaged and was left as it is. Move it aside to start a new one.",
    "SQLITE_READONLY": "Set PROMPTBLOCKS_HOME to a folder that you can write to.",
    "SQLITE_CANTOPEN": "Set PROMPTBLOCKS_HOME to a folder that you can write to.",
}


class StorageError(UserError):
    pass


class Store:
    """Opens on first use, and belongs to the thread that used it first."""

    def __init__(self, path: Path, title: str, migrations: Sequence[Migration]) -> None:
        self.path = path
        self._title = title
        self._migrations = migrations
        self._database: Database | None = None

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._transaction("BEGIN") as database:
            yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        # IMMEDIATE waits for the lock. A read that later turns into a write would fail at once instead.
        with self._transaction("BEGIN IMMEDIATE") as database:
            yield database

    def close(self) -> None:
        if self._database is not None:
            self._database.close()
            self._database = None

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Database]:
        try:
            database = self._database = self._database or self._open()
            database.conn.execute(begin)
            with database.conn:
                yield database
        except (sqlite3.Error, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "SQLITE_CANTOPEN").split("_")[:2])
            reason = getattr(error, "strerror", None) or error
            message = f"Cannot use {self._title} at {self.path}: {reason}. {_ADVICE.get(code, '')}"
            raise StorageError(message.strip()) from error

    def _open(self) -> Database:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        try:
            database = Database(connection, execute_plugins=False)
            if _version(database) != len(self._migrations):
                # Switching to WAL does not wait for other connections, so first starts take turns.
                with FileLock(self.path.with_suffix(".lock"), timeout=LOCK_WAIT_SECONDS):
                    self._migrate(database)
            # SQLite's own lower() knows only ASCII.
            connection.create_function("casefold", 1, str.casefold, deterministic=True)
            connection.execute("PRAGMA synchronous=NORMAL")
            connection.execute("PRAGMA secure_delete=ON")
        except BaseException:
            connection.close()
            raise
        return database

    def _migrate(self, database: Database) -> None:
        applied = _version(database)
        if applied > len(self._migrations):
            raise StorageError(
                f"{self.path} was written by a newer promptblocks (version {applied} of {self._title}; "
                f"this one reads up to {len(self._migrations)}). Upgrade promptblocks."
            )
        database.enable_wal()
        for number, migration in enumerate(self._migrations[applied:], applied + 1):
            with database.atomic():
                migration(database)
                database.execute(f"PRAGMA user_version={number}")


def _version(database: Database) -> int:
    return database.execute("PRAGMA user_version").fetchone()[0]
