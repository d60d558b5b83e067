"""Expands a user's list of files and folders into files, and gives each a name."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .errors import UserError
from .text import well_formed

MAX_LISTED = 100_000
# These match hidden files, Office's lock files, and what Windows and macOS leave in a folder.
_UNWANTED_STARTS, _UNWANTED_NAMES = (".", "~$"), ("thumbs.db", "desktop.ini", "__macosx")


class NamedFile(NamedTuple):
    # The name is the path within the folder that was given, with / on every system.
    name: str
    path: Path

    def lengthened(self) -> "NamedFile":
        """Return the file with one more of its parent folders in its name."""
        parts = Path(os.path.abspath(self.path)).parts[1:]
        return self._replace(name=well_formed("/".join(parts[-self.name.count("/") - 2 :])))


def files_in(folder: Path) -> list[NamedFile]:
    """Return the files in the folder and its subfolders, sorted by name."""
    found = []
    for file in _walk(folder, ""):
        found.append(file)
        if len(found) > MAX_LISTED:
            raise UserError(f"{folder} holds more than the limit of {MAX_LISTED:,} files.")
    return sorted(found, key=lambda file: (file.name.casefold(), file.name))


def _walk(folder: Path, above: str) -> Iterator[NamedFile]:
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        if not above:
            raise UserError(f"Cannot read {folder}: {error.strerror}.") from error
        yield NamedFile(above.rstrip("/"), folder)  # It is then reported as unread, and the other files are still read.
        return
    for entry in filter(_is_wanted, entries):
        name = above + well_formed(entry.name)
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry.path), f"{name}/")
        elif os.path.isfile(entry.path):
            yield NamedFile(name, Path(entry.path))


def _is_wanted(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(_UNWANTED_STARTS) or entry.name.lower() in _UNWANTED_NAMES:
        return False
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0) if os.name == "nt" else 0
    return not attributes & stat.FILE_ATTRIBUTE_HIDDEN


def named_files(paths: Iterable[Path]) -> list[NamedFile]:
    """Return the files that the paths name or hold. Equal names gain parent folders until they differ."""
    found: dict[str, NamedFile] = {}
    for path in paths:
        if not path.is_dir() and not path.is_file():
            raise UserError(f"There is no file {path}.")
        files = files_in(path) if path.is_dir() else [NamedFile(well_formed(path.name), path)]
        if not files:
            raise UserError(f"The folder {path} has no files.")
        for file in files:
            found.setdefault(os.path.abspath(file.path), file)
    files = list(found.values())
    while True:
        counts = Counter(file.name for file in files)
        longer = [file.lengthened() if counts[file.name] > 1 else file for file in files]
        if longer == files:
            return files
        files = longer


def names_within(paths: Iterable[Path]) -> list[str]:
    """Return the bare names of the files, and of those in the folders."""
    return [
        each.name for path in paths for each in ([file.path for file in files_in(path)] if path.is_dir() else [path])
    ]
