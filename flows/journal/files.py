"""Files that the user has attached, or that a run has made. Each is kept once, by its hash, while a run has it."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeGuard

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.text import well_formed
from ..values import Values

MAX_FILE_BYTES, MAX_FILES = 100_000_000, 100
_SUFFIXES = {
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic"),
    "audio": (".wav", ".mp3", ".flac", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".amr", ".wma"),
    "video": (".mp4", ".mov", ".webm", ".mkv", ".avi"),
}


class Files:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def attach(self, paths: Iterable[Path]) -> list[Values]:
        """A reference to each, which holds its name and not its folder."""
        if len(paths := list(dict.fromkeys(paths))) > MAX_FILES:
            raise UserError(f"A message has at most {MAX_FILES} files.")
        for path in paths:
            if not path.is_file():
                raise UserError(
                    f"{path} is a folder. Attach its files." if path.is_dir() else f"There is no file {path}."
                )
        return [self.keep(path.name, read_bytes(path, MAX_FILE_BYTES)) for path in paths]

    def content(self, file: Values) -> bytes:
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
        if len(content) > MAX_FILE_BYTES:
            raise UserError(f"{name} is too large: the limit is {MAX_FILE_BYTES // 1_000_000} MB.")
        key = hashlib.sha256(content).hexdigest()
        with suppress(OSError):  # writing the file then says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        if not (self._folder / key).exists():
            write_atomically(self._folder / key, content)
        return {"name": well_formed(name), "sha256": key, "size": len(content)}


def is_file(value: object) -> TypeGuard[Values]:
    return isinstance(value, dict) and all(isinstance(value.get(key), str) for key in ("name", "sha256"))


def made_file(result: object) -> Values | None:
    """The file in an effect's result."""
    return result["file"] if isinstance(result, dict) and is_file(result.get("file")) else None


def medium_of(name: object) -> str | None:
    """Image, audio or video, by the ending of a file's name."""
    return next((medium for medium, endings in _SUFFIXES.items() if str(name).lower().endswith(endings)), None)


def is_image(file: Values) -> bool:
    return medium_of(file.get("name")) == "image"
