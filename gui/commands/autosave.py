"""Keeps a copy of each unsaved flow, which the next start brings back if this one ends badly."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ...common.errors import UserError
from ...common.files import parse_json, read_bytes, write_atomically
from ...flows.document.file import MAX_FILE_BYTES, FlowFile, format_flow, parse_flow
from ...flows.document.flow import Flow


class Recovered(NamedTuple):
    id: str
    flow: Flow
    file: FlowFile | None


class Autosave:
    """Locks each draft for as long as its editor lives, so that another window leaves it alone."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._locks: dict[str, FileLock] = {}
        self._kept: dict[str, Flow] = {}
        self.unreadable: list[str] = []

    def keep(self, draft: str, flow: Flow, file: FlowFile | None) -> None:
        if self._kept.get(draft) is flow:
            return
        self._kept[draft] = flow
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._claim(draft)
        except OSError as error:
            raise UserError(f"Cannot write {self._folder}: {error.strerror}.") from error
        # The file's bytes are kept as they were opened, so that a later change to the file is still noticed.
        origin = file and {"path": str(file.path), "content": file.content.decode("latin-1")}
        write_atomically(
            self._folder / f"{draft}.json",
            json.dumps({"flow": format_flow(flow, split_texts=False), "file": origin}).encode(),
        )

    def discard(self, draft: str) -> None:
        self._kept.pop(draft, None)
        if lock := self._locks.pop(draft, None):
            with suppress(OSError):
                (self._folder / f"{draft}.json").unlink(missing_ok=True)
                lock.release()
                Path(lock.lock_file).unlink(missing_ok=True)

    def abandoned(self) -> Iterator[Recovered]:
        for path in sorted(self._folder.glob("*.json")):
            try:
                self._claim(path.stem)
                draft = parse_json(read_bytes(path, 10 * MAX_FILE_BYTES), str(path))
                origin = draft["file"]
                file = origin and FlowFile(Path(origin["path"]), origin["content"].encode("latin-1"))
                yield Recovered(path.stem, parse_flow(draft["flow"], str(path)), file)
            except Timeout:
                continue
            except (UserError, OSError, LookupError, TypeError) as error:
                self.unreadable.append(f"The unsaved work in {path} could not be read, and was left there: {error}")

    def close(self) -> None:
        for lock in self._locks.values():
            lock.release()

    def _claim(self, draft: str) -> None:
        if draft not in self._locks:
            lock = FileLock(self._folder / f"{draft}.lock", blocking=False)
            lock.acquire()
            self._locks[draft] = lock
