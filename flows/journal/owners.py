"""Tells a run that is still going from one whose process was killed.

The owner holds a file lock, which the operating system drops however the process ends.
"""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from ..blocks.request import new_id


class Owners:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._name = new_id()
        self._lock: FileLock | None = None
        self.active: set[str] = set()

    def claim(self, run: str) -> str:
        if self._lock is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self._folder / self._name, thread_local=False)
            lock.acquire()
            self._lock = lock
        self.active.add(run)
        return self._name

    def owns(self, owner: str | None, run: str) -> bool:
        if owner == self._name:
            return run in self.active
        if owner is None or not (self._folder / owner).exists():
            return False
        try:
            with FileLock(self._folder / owner, blocking=False):
                pass
        except Timeout:
            return True
        self._remove(owner)
        return False

    def close(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None
            self._remove(self._name)

    def _remove(self, owner: str) -> None:
        with suppress(OSError):
            (self._folder / owner).unlink()
