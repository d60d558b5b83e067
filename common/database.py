"""Opens a SQLite file that several processes share, and applies its numbered migrations."""

from __future__ import annotations

import errno
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from .errors import UserError

if TYPE_CHECKING:
    from sqlite_utils import Database


Migration = Callable[["Database"], None]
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
        self._connection: sqlite3.Connection | None = None
        self._database: Database | None = None

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._transaction("BEGIN") as connection:
            yield self._wrapped(connection)

    @contextmanager
    def writing(self) -> Iterator[Database]:
        with self.inserting() as connection:
            yield self._wrapped(connection)

    def inserting(self) -> AbstractContextManager[sqlite3.Connection]:
        """Begin a write on the bare connection, for a run's own rows.

        This avoids sqlite-utils, which loads numpy and so would delay a short command.
        """
        # IMMEDIATE waits for the lock. A read that later turns into a write would fail at once instead.
        return self._transaction("BEGIN IMMEDIATE")

    @contextmanager
    def inserting_durably(self) -> Iterator[sqlite3.Connection]:
        """Write as `inserting` does, but sync the commit to disk, so that it survives a power cut."""
        with self._transaction("PRAGMA synchronous=FULL") as connection:
            try:
                with self.inserting():
                    yield connection
            finally:
                connection.execute("PRAGMA synchronous=NORMAL")

    def empty_log(self) -> None:
        """Empty the write-ahead log, which otherwise holds deleted text while any program has the file open."""
        if self._connection is not None:
            with suppress(sqlite3.Error):  # The last program to close the file empties the log too.
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = self._database = None

    def _wrapped(self, connection: sqlite3.Connection) -> Database:
        if self._database is None or self._database.conn is not connection:
            import sqlite_utils

            self._database = sqlite_utils.Database(connection, execute_plugins=False)
        return self._database

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._connection = self._connection or self._open()
            connection.execute(begin)
            with connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            code = "_".join(getattr(error, "sqlite_errorname", "SQLITE_CANTOPEN").split("_")[:2])
            code = "SQLITE_FULL" if getattr(error, "errno", None) == errno.ENOSPC else code
            reason = getattr(error, "strerror", None) or error
            message = f"Cannot use {self._title} at {self.path}: {reason}. {_ADVICE.get(code, '')}"
            raise StorageError(message.strip()) from error

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        connection = sqlite3.connect(self.path, timeout=LOCK_WAIT_SECONDS, isolation_level=None)
        try:
            if _version(connection) != len(self._migrations):
                # Switching to WAL does not wait for other connections, so first starts take turns.
                with FileLock(self.path.with_suffix(".lock"), timeout=LOCK_WAIT_SECONDS):
                    self._migrate(self._wrapped(connection))
            # SQLite's own lower() knows only ASCII.
            connection.create_function("casefold", 1, str.casefold, deterministic=True)
            connection.execute("PRAGMA synchronous=NORMAL")
            connection.execute("PRAGMA fullfsync=ON")  # On macOS, a plain sync stops at the disk's cache.
            connection.execute("PRAGMA secure_delete=ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, database: Database) -> None:
        applied = _version(database.conn)
        if applied > len(self._migrations):
            raise StorageError(
                f"{self.path} was written by a newer promptblocks (version {applied} of {self._title}; "
                f"this one reads up to {len(self._migrations)}). Upgrade promptblocks."
            )
        database.enable_wal()
        with database.atomic():
            for migration in self._migrations[applied:]:
                migration(database)
            database.execute(f"PRAGMA user_version={len(self._migrations)}")


def _version(connection: sqlite3.Connection) -> int:
    return connection.execute("PRAGMA user_version").fetchone()[0]
