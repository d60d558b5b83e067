"""Writes files and rows on one thread. Rows that arrive together share a write, and none is written twice."""

import asyncio
import hashlib
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from ...common.errors import UserError
from ...common.files import require_closed, write_failure
from .cells import Row
from .ledger import Ledger, Write
from .table import TableFile

SEPARATED_SUFFIXES, SQLITE_SUFFIXES = (".csv", ".tsv"), (".db", ".sqlite", ".sqlite3")
TABLE_SUFFIXES = (*SEPARATED_SUFFIXES, ".xlsx", ".jsonl", *SQLITE_SUFFIXES)
_LOCK_SECONDS, _TABLES_KEPT = 120, 4
ResultT = TypeVar("ResultT")


@dataclass
class RowsToWrite:
    # This names one action of one run, and is the same when that run is resumed.
    action: str
    flow: str
    rows: Sequence[Row]
    key: str
    done: Future[dict[str, int]] = field(default_factory=Future)


class FolderWriter:
    def __init__(self, data: Path) -> None:
        self._locks, self._ledger = data / "locks", Ledger(data)
        self._thread = ThreadPoolExecutor(1, "files")
        self._waiting = defaultdict[tuple[Path, str], list[RowsToWrite]](list)
        self._guard = threading.Lock()
        self._tables: dict[tuple[Path, str], tuple[list[int], TableFile]] = {}

    async def write_file(self, path: Path, content: bytes, flow: str, *, force: bool = False) -> Path | None:
        """Write a file, and return where its old content was kept, if that was not a flow's own."""

        def write() -> Path | None:
            with self._locked(path):
                return self._ledger.write_file(path, content, flow, force=force)

        return await self._on_thread(write)

    async def write_rows(self, path: Path, title: str, job: RowsToWrite) -> dict[str, int]:
        """Write rows, and return how many were "added" and "replaced"."""
        with self._guard:
            self._waiting[path, title].append(job)
        await self._on_thread(lambda: self._write_waiting(path, title))
        return job.done.result()

    async def find_rows(self, path: Path, title: str, wanted: Row) -> list[Row]:
        def find() -> list[Row]:
            with self._locked(path), self._opened(path, title, wanted, writing=False) as table:
                return table.find(wanted)

        return await self._on_thread(find)

    async def close(self) -> None:
        # At the interpreter's exit, the thread has already finished its work and takes no more.
        with suppress(RuntimeError):
            await self._on_thread(self._ledger.close)

    async def _on_thread(self, work: Callable[[], ResultT]) -> ResultT:
        return await asyncio.shield(asyncio.wrap_future(self._thread.submit(work)))

    def _write_waiting(self, path: Path, title: str) -> None:
        with self._guard:
            jobs = self._waiting.pop((path, title), [])
        # One job's fault must not fail the others, so after a failure each is tried alone.
        for group in [jobs, *([job] for job in jobs)] if len(jobs) > 1 else [jobs]:
            if group := [job for job in group if not job.done.done()]:
                try:
                    with self._locked(path):
                        self._write(path, title, group)
                except Exception as error:
                    if len(group) == 1:
                        group[0].done.set_exception(error)

    def _write(self, path: Path, title: str, jobs: list[RowsToWrite]) -> None:
        self._settle(path)
        for job in jobs:
            if result := self._ledger.result_of(job.action):
                job.done.set_result(result)
        if not (jobs := [job for job in jobs if not job.done.done()]):
            return
        require_closed(path)
        for flow in {job.flow for job in jobs}:
            self._ledger.note_written(path, flow)
        writes, stamp = [], _stamp(path)
        with self._opened(path, title, {name for job in jobs for name in job.rows[0]}, writing=True) as table:
            for job in jobs:
                table.check(job.rows)
                replaced = table.put(job.rows, job.key)
                intent = {"table": title, "stamp": stamp, "last": job.rows[-1]}
                writes.append(Write(job.action, {"added": len(job.rows) - replaced, "replaced": replaced}, intent))
            self._ledger.begin_writes(path, writes)
            try:
                table.save()
            except UserError:
                self._ledger.end_writes([job.action for job in jobs], happened=False)
                raise
        self._ledger.end_writes([job.action for job in jobs], happened=True)
        for job, write in zip(jobs, writes, strict=True):
            job.done.set_result(write.result)

    def _settle(self, path: Path) -> None:
        """Find out whether a write that a kill cut off has happened: the file has then changed, and holds its rows."""
        if not (writes := self._ledger.open_writes(path)):
            return
        intent, happened = writes[-1].intent, False
        if path.exists() and _stamp(path) != intent["stamp"]:
            is_whole = not _remove_torn_rows(path, intent["stamp"])
            with self._opened(path, intent["table"], intent["last"], writing=False) as table, suppress(UserError):
                happened = is_whole and bool(table.find(intent["last"]))
        self._ledger.end_writes([write.key for write in writes], happened=happened)

    @contextmanager
    def _opened(self, path: Path, title: str, hints: Collection[str], *, writing: bool) -> Iterator[TableFile]:
        """Yield the table, reused if its file is unchanged. It is kept for the next use only if this one goes well."""
        stamp, table = self._tables.pop((path, title), (None, None))
        if table is None or stamp != _stamp(path):
            stamp, table = _stamp(path), _table(path, title, hints)
        try:
            yield table
        finally:
            table.close()
        self._tables[path, title] = (_stamp(path) if writing else stamp or [], table)
        for old in list(self._tables)[:-_TABLES_KEPT]:
            del self._tables[old]

    @contextmanager
    def _locked(self, path: Path) -> Iterator[None]:
        """Lock a file, since another process of promptblocks may write it too."""
        name = hashlib.sha256(os.fsencode(str(path).casefold())).hexdigest()[:2]
        try:
            self._locks.mkdir(parents=True, exist_ok=True)
            with FileLock(self._locks / f"{name}.lock", timeout=_LOCK_SECONDS):
                yield
        except Timeout:
            raise UserError(f"Another process has been writing {path.name} for {_LOCK_SECONDS} s.") from None
        except OSError as error:
            raise write_failure(path, error) from error


def _table(path: Path, title: str, hints: Collection[str]) -> TableFile:
    from .sqlite_table import SqliteTable
    from .text_tables import JsonLinesTable, SeparatedTable
    from .xlsx_table import XlsxTable

    suffix = path.suffix.lower()
    if suffix in SQLITE_SUFFIXES:
        return SqliteTable(path, title)
    if suffix == ".xlsx":
        return XlsxTable(path, title, hints)
    return JsonLinesTable(path) if suffix == ".jsonl" else SeparatedTable(path, hints)


def _stamp(path: Path) -> list[int]:
    """Return the inode, size and time of the file, and of the log beside it in which SQLite may hold a change."""
    found = [each.stat() for each in (path, path.with_name(f"{path.name}-wal")) if each.exists()]
    return [number for status in found for number in (status.st_ino, status.st_size, status.st_mtime_ns)]


def _remove_torn_rows(path: Path, stamp: Any) -> bool:
    """Undo an append that a kill cut short within a line, and return whether there was one."""
    inode, size = stamp[:2] or (None, 0)
    is_appended = path.suffix.lower() in (*SEPARATED_SUFFIXES, ".jsonl") and path.stat().st_ino == inode
    # The system writes whole pages, so a file that a person has edited since is told apart by its size.
    if is_appended and path.stat().st_size > size and path.stat().st_size % 4096 == 0:
        with path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read() not in b"\r\n":
                file.truncate(size)
                return True
    return False
