"""Files that the user has attached, or that a run has made. Each is kept once, by its hash, while a run has it."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.text import Encodings, encoding_for, well_formed
from ..document.values import Values

MAX_FILE_BYTES, MAX_FILES = 100_000_000, 100


class Upload(NamedTuple):
    name: str
    content: bytes
    encoding: str = ""


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def attach(self, given: Iterable[Path | Upload], encodings: Encodings | None = None) -> list[Values]:
        """A reference to each, which holds its name and not its folder.

        One that is too large, or cannot be opened, holds the reason under "refused", so that the others still go.
        """
        files = list(dict.fromkeys(given))
        require_attachable(files)
        attached = [self._attached(file, encodings) for file in files]
        if attached and all("refused" in file for file in attached):
            raise UserError(" ".join(file["refused"] for file in attached))
        return attached

    def _attached(self, file: Path | Upload, encodings: Encodings | None) -> Values:
        try:
            content = read_bytes(file, MAX_FILE_BYTES) if isinstance(file, Path) else file.content
            _require_small(file.name, content)
        except UserError as error:
            name = well_formed(file.name)
            reason = well_formed(str(error).replace(str(file), name, 1) if isinstance(file, Path) else str(error))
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
        """A file that an effect makes lasts as long as its run, if the effect's result has it under "file"."""
        _require_small(name, content)
        key = hashlib.sha256(content).hexdigest()
        with suppress(OSError):  # writing the file then says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        if not (self._folder / key).exists():
            write_atomically(self._folder / key, content)
        return {"name": well_formed(name), "sha256": key, "size": len(content)}


def _require_small(name: str, content: bytes) -> None:
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{name} is too large: the limit is {MAX_FILE_BYTES // 1_000_000} MB.")


def require_attachable(files: Sequence[Path | Upload]) -> None:
    if len(files) > MAX_FILES:
        raise UserError(f"A message has at most {MAX_FILES} files.")
    for path in files:
        if isinstance(path, Path) and not path.is_file():
            raise UserError(f"{path} is a folder. Attach its files." if path.is_dir() else f"There is no file {path}.")
