"""Reads a table's rows from a dataset, the files of a folder, or the times of a schedule."""

import asyncio
import os
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...common.errors import UserError
from ...common.folders import NamedFile, files_in
from ...common.text import Encodings, well_formed
from ...flows.checking.file_kinds import kinds_taken, unread_notices
from ...flows.document.flow import Flow
from ...flows.journal.files import MAX_FILE_BYTES
from ...flows.values.json_values import digest
from ...runtime.workspace import Workspace
from ...services.files.ledger import file_digest
from ..dataset.table import Dataset
from ..running.input_columns import InputColumns, read_for
from ..scoring.case import CaseTurn
from .matching import Match, cells_of

FILE, TIME = "file", "time"
# A file that changed this lately could change again without its stamp showing it.
_FRESH_NANOSECONDS = 2_000_000_000
# Browsers and other programs give a file such a suffix until it is whole.
_UNFINISHED = (".part", ".partial", ".crdownload", ".download", ".tmp", ".filepart")


@dataclass
class RowSource:
    """Takes its rows from a dataset, whose columns give the flow its message and its inputs."""

    dataset: Dataset
    feed: InputColumns

    def title(self, index: int) -> str:
        return f"Row {index + 1}"

    def match(self, index: int) -> Match:
        row, given = self.dataset.rows[index], ""
        with suppress(UserError):  # A row whose inputs cannot be read is not run.
            given = digest([self.feed.message_of(row), self.feed.inputs_of(row)])
        return Match(cells_of(row, self.dataset.columns), given)

    async def turn(self, index: int, workspace: Workspace) -> CaseTurn:
        return self.feed.turn_of(self.dataset.rows[index])

    def file(self, index: int) -> NamedFile | None:
        return None


@dataclass
class FolderSource(RowSource):
    """Makes a row of each file. A file is known by what it holds, whatever it is called."""

    files: Sequence[NamedFile] = ()
    digests: Sequence[str] = ()
    # Each row is sent this, beside its file.
    given: CaseTurn = field(default_factory=CaseTurn)
    kinds: Collection[str] = ()
    encodings: Encodings | None = None
    # These files are not rows yet, as they are still being written.
    unfinished: Sequence[str] = ()

    def title(self, index: int) -> str:
        return self.files[index].name

    def match(self, index: int) -> Match:
        name, content = self.files[index].name, self.digests[index]
        given = digest([content, self.given.message, self.given.inputs])
        return Match(cells_of({FILE: name, "content": content}, (FILE, "content")), given)

    async def turn(self, index: int, workspace: Workspace) -> CaseTurn:
        file = self.files[index]
        for notice in unread_notices([{"name": file.name}], self.kinds):
            raise UserError(notice + (" Add the block Read files." if "document" not in self.kinds else ""))
        attached = await asyncio.to_thread(workspace.journal.files.attach, [file], self.encodings)
        if attached[0]["sha256"] != self.digests[index]:
            raise UserError(f"{file.name} has changed since the folder was read. Run it again.")
        return replace(self.given, files=attached)

    def file(self, index: int) -> NamedFile:
        return self.files[index]


@dataclass
class Times(RowSource):
    """Makes a row of each time at which a schedule came due."""

    given: CaseTurn = field(default_factory=CaseTurn)

    @classmethod
    def of(cls, times: Sequence[str], given: CaseTurn) -> "Times":
        return cls(Dataset([TIME], [{TIME: each} for each in times], "The schedule"), InputColumns(None, {}), given)

    def title(self, index: int) -> str:
        return self.dataset.rows[index][TIME]

    def match(self, index: int) -> Match:
        return Match(cells_of(self.dataset.rows[index], [TIME]), digest(self.title(index)))

    async def turn(self, index: int, workspace: Workspace) -> CaseTurn:
        return self.given


@dataclass(frozen=True)
class SourceOptions:
    """Says how a source is read."""

    message_column: str | None = None
    encodings: Encodings | None = None
    # This is sent with each of a folder's files, and at each of a schedule's times.
    given: CaseTurn = field(default_factory=CaseTurn)
    # These files are not rows, though they may lie in the folder.
    left_out: Sequence[Path] = ()
    may_be_empty: bool = False


def of_dataset(workspace: Workspace, flow: Flow, dataset: Dataset, message_column: str | None = None) -> RowSource:
    return RowSource(dataset, InputColumns.of(dataset, flow, workspace.registry, message_column))


async def read_source(
    workspace: Workspace,
    flow: Flow,
    path: Path,
    reading: SourceOptions,
    unfinished: Callable[[dict[Path, str]], Collection[Path]] = lambda _: (),
) -> RowSource:
    """Read a dataset or a folder as a source of rows.

    `unfinished` is given the stamps of a folder's new and changed files, and returns the files that must wait.
    """
    if not path.is_dir():
        given = (path, flow, workspace.registry, reading.message_column)
        dataset = await asyncio.to_thread(read_for, *given, encodings=reading.encodings)
        if reading.may_be_empty and not dataset.rows:
            return RowSource(dataset, InputColumns(None, {}))
        return of_dataset(workspace, flow, dataset, reading.message_column)
    folder, own = path.resolve(), workspace.source_of(flow)
    left_out = workspace.ledger.written_by(own) | {os.path.realpath(each) for each in (*reading.left_out, own)}
    scan = _Scan(workspace.ledger.known_contents(folder))
    home = os.path.join(workspace.home.resolve(), "")

    def is_row(file: NamedFile) -> bool:
        name = str(file.path)
        return not (name in left_out or name.startswith(home) or name.lower().endswith(_UNFINISHED))

    await asyncio.to_thread(lambda: scan.read(list(filter(is_row, files_in(folder))), unfinished))
    workspace.ledger.note_contents(scan.newly_read, scan.gone)
    if not scan.files and not reading.may_be_empty:
        raise UserError(f"The folder {path} has no files.")
    dataset = Dataset([FILE], [{FILE: file.name} for file in scan.files], str(folder))
    kinds = kinds_taken(flow, workspace.registry)
    return FolderSource(
        dataset, InputColumns(None, {}), scan.files, scan.digests, reading.given, kinds, reading.encodings, scan.waiting
    )


class _Scan:
    """Reads only the files whose stamps have changed."""

    def __init__(self, known: dict[str, tuple[str, str]]) -> None:
        self._known = known
        self.files: list[NamedFile] = []
        self.digests: list[str] = []
        self.waiting: list[str] = []
        self.newly_read: list[tuple[str, str, str]] = []
        self.gone: set[str] = set()

    def read(self, files: list[NamedFile], unfinished: Callable[[dict[Path, str]], Collection[Path]]) -> None:
        found: dict[NamedFile, os.stat_result] = {}
        for file in files:
            with suppress(OSError):  # The file may have gone since the folder was listed.
                found[file] = file.path.stat()
        keys = {file: well_formed(str(file.path)) for file in found}
        stamps = {file: stamp_of(status) for file, status in found.items()}
        changed = {file.path: stamp for file, stamp in stamps.items() if self._known.get(keys[file], [""])[0] != stamp}
        self.gone, waiting = self._known.keys() - keys.values(), set(unfinished(changed))
        for file, status in found.items():
            if file.path in waiting:
                self.waiting.append(file.name)
                continue
            self.files.append(file)
            self.digests.append(self._read(file, status) if file.path in changed else self._known[keys[file]][1])

    def _read(self, file: NamedFile, status: os.stat_result) -> str:
        """Return the file's digest. A file that cannot be read is known by its name, and its row then says why."""
        with suppress(UserError):
            if status.st_size <= MAX_FILE_BYTES:
                sha256 = file_digest(file.path)
                if abs(time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns)) > _FRESH_NANOSECONDS:
                    self.newly_read.append((well_formed(str(file.path)), stamp_of(status), sha256))
                return sha256
        return digest(file.name)


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
