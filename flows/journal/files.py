"""Files that the user has attached to a message. Each is kept once, by its hash, for as long as a run has it."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ...common.text import well_formed
from ..values import Values

MAX_FILE_BYTES, MAX_FILES = 100_000_000, 100
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".tif", ".tiff", ".avif", ".heic")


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
        return [self._kept(path) for path in paths]

    def content(self, file: Values) -> bytes:
        key = str(file.get("sha256"))
        if not re.fullmatch("[0-9a-f]{64}", key) or not (self._folder / key).is_file():
            raise UserError(f"The attached file '{file.get('name')}' is not on this machine. Attach it again.")
        return read_bytes(self._folder / key, MAX_FILE_BYTES)

    def discard(self, keys: Iterable[str]) -> None:
        for key in keys:
            if re.fullmatch("[0-9a-f]{64}", key):
                (self._folder / key).unlink(missing_ok=True)

    def _kept(self, path: Path) -> Values:
        content = read_bytes(path, MAX_FILE_BYTES)
        key = hashlib.sha256(content).hexdigest()
        with suppress(OSError):  # writing the file then says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        if not (self._folder / key).exists():
            write_atomically(self._folder / key, content)
        return {"name": well_formed(path.name), "sha256": key, "size": len(content)}


def is_image(file: Values) -> bool:
    return Path(str(file.get("name"))).suffix.lower() in _IMAGES
