"""Lets the same piece of work, started again, find the runs that it has made."""

import json
from contextlib import suppress
from typing import Any, Self

from filelock import FileLock, Timeout

from ...common.errors import UserError
from ...common.files import write_atomically
from ...flows.blocks.request import new_id
from ...flows.engine.record import RunRecord
from ...flows.journal.store import NoSuchRunError
from ...flows.values.json_values import Values, digest
from ...runtime.workspace import Workspace


class Job:
    """Keeps the id from which the ids of a piece of work's runs are made. The journal holds the progress."""

    def __init__(self, workspace: Workspace, work: Any, *, restart: bool = False) -> None:
        """`work` is all that decides the results."""
        self._journal = workspace.journal
        self._path = workspace.home / "jobs" / f"{digest(work)}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"), blocking=False, thread_local=False)
        self._kept: Values = {}
        with suppress(OSError, ValueError):
            self._kept = json.loads(self._path.read_bytes())
        self.resumed = "id" in self._kept and not restart
        if not self.resumed:
            self._kept["id"] = new_id()

    def __enter__(self) -> Self:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise UserError("The same work is under way in another window or process.") from None
        except OSError as error:
            raise UserError(f"Cannot write {self._path}: {error.strerror}.") from error
        self._save()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def run_id(self, *place: Any) -> str:
        return digest([self._kept["id"], *place])

    def recorded(self, run: str) -> RunRecord | None:
        with suppress(NoSuchRunError):
            return self._journal.load(run) if self.resumed else None
        return None

    def finish(self) -> None:
        """Forget the job, so that the next start of the same work begins afresh."""
        for path in (self._path, self._path.with_suffix(".lock")):
            with suppress(OSError):
                path.unlink()

    def _save(self) -> None:
        write_atomically(self._path, json.dumps(self._kept).encode())
