"""Tells a file that is whole from one that is still being copied."""

import os
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

QUIET_SECONDS = 2.0


class Settling:
    def __init__(self) -> None:
        # This holds each file's stamp, and when the file was first seen with it.
        self._seen: dict[Path, tuple[str, float]] = {}

    def unfinished(self, stamps: dict[Path, str]) -> set[Path]:
        """Return the files that have changed lately, or that a program has open for writing."""
        changing = self.changing(stamps)
        return changing | _being_written(stamps.keys() - changing)

    def changing(self, stamps: dict[Path, str]) -> set[Path]:
        now, before = time.monotonic(), self._seen
        self._seen = {
            path: before[path] if before.get(path, ("",))[0] == stamp else (stamp, now)
            for path, stamp in stamps.items()
        }
        return {path for path, (_, since) in self._seen.items() if now - since < QUIET_SECONDS}


def _being_written(paths: Collection[Path]) -> set[Path]:
    """Return the files that a program has open for writing, since a copy over a network can stall for long.

    macOS does not say how a file is opened, so none is found there.
    """
    if sys.platform == "win32":
        return set(filter(_is_locked, paths))
    if sys.platform != "linux" or not paths:
        return set()
    import psutil

    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            found |= {Path(file.path) for file in process.open_files() if getattr(file, "mode", "r") != "r"}
    return found.intersection(paths)


def _is_locked(path: Path) -> bool:
    """Return whether the file is open on Windows, which refuses to rename an open file even to its own name."""
    try:
        os.rename(path, path)
    except OSError as error:
        return getattr(error, "winerror", 0) == 32
    return False
