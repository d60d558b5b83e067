"""Stores the files that the user has attached or a run has made. Each is kept once, by its hash, while a run has it."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.folders import NamedFile, named_files
from ...common.text import Encodings, encoding_for, well_formed
from ..values.json_values import Values

MAX_FILE_BYTES, MAX_FILES = 100_000_000, 10_000


class Upload(NamedTuple):
    name: str
    content: bytes
    encoding: str = ""


Attachable = Path | NamedFile | Upload


class FileStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def attach(self, given: Iterable[Attachable], encodings: Encodings | None = None) -> list[Values]:
        """Store the files, and those in each folder, and return references that hold a name and no path.

        A file that is too large, or cannot be opened, has the reason under "refused", so that the others still go.
        """
        attached = [self._attached(file, encodings) for file in attachable(given)]
        if attached and all("refused" in file for file in attached):
            raise UserError(" ".join(file["refused"] for file in attached))
        return attached

    def _attached(self, file: NamedFile | Upload, encodings: Encodings | None) -> Values:
        try:
            content = file.content if isinstance(file, Upload) else read_bytes(file.path, MAX_FILE_BYTES)
            _require_small(file.name, content)
        except UserError as error:
            name = well_formed(file.name)
            reason = well_formed(
                str(error) if isinstance(file, Upload) else str(error).replace(str(file.path), name, 1)
            )
            return {"name": name, "sha256": hashlib.sha256(reason.encode()).hexdigest(), "size": 0, "refused": reason}
        encoding = file.encoding if isinstance(file, Upload) else encoding_for(file.name, encodings)
        return self.keep(file.name, content) | ({"encoding": encoding} if encoding else {})

    def content(self, file: Values) -> bytes:
        if "refused" in file:
            raise UserError(str(file["refused"]))
        key = str(file.get("sha256"))
        if not re.fullmatch("[0-9a-f]{64}", key) or not (self._folder / key).is_file():
            raise UserError(f"The file '{file.get('name')}' is not on this machine. Attach it again.")
        return read_bytes(self._folder / key, MAX_FILE_BYTES)

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            if re.fullmatch("[0-9a-f]{64}", key):
                (self._folder / key).unlink(missing_ok=True)

    def keep(self, name: str, content: bytes) -> Values:
        """Store a file and return its reference. It lasts as long as its run if an effect returns it under "file"."""
        _require_small(name, content)
        key = hashlib.sha256(content).hexdigest()
        with suppress(OSError):  # Writing the file then says what is wrong.
            self._folder.mkdir(parents=True, exist_ok=True)
        if not (self._folder / key).exists():
            write_atomically(self._folder / key, content)
        return {"name": well_formed(name), "sha256": key, "size": len(content)}


def _require_small(name: str, content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name} is too large: the limit is {MAX_FILE_BYTES // 1_000_000} MB.")


def attachable(given: Iterable[Attachable]) -> list[NamedFile | Upload]:
    """Return the files, each under a name of its own. An upload has no folder, so a namesake gets a number."""
    unique = list(dict.fromkeys(given))
    files = [
        *named_files(each for each in unique if isinstance(each, Path)),
        *(each for each in unique if not isinstance(each, Path)),
    ]
    if len(files) > MAX_FILES:
        raise UserError(f"A message has at most {MAX_FILES:,} files.")
    named: dict[str, NamedFile | Upload] = {}
    for file in files:
        name, suffix, number = file.name, PurePath(file.name).suffix, 1
        while name in named:
            name = f"{file.name.removesuffix(suffix)} ({(number := number + 1)}){suffix}"
        named[name] = file._replace(name=name)
    return list(named.values())
