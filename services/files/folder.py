"""Confines a flow's blocks to the one folder whose files they may read and write."""

import asyncio
import os
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path
from typing import Any

from ...common.errors import UserError
from ...common.files import write_failure
from ...common.text import one_line, well_formed
from ..settings.tools import FlowFolder
from ..tools.access import Access
from .cells import Row
from .writer import FolderWriter, RowsToWrite

# The rules are Windows', on every system, so that a flow works the same everywhere.
_FORBIDDEN = re.compile(r'[<>:"|?*\x00-\x1f]')
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³]) *(\..*)?", re.I)
_MAX_NAME_BYTES, _MAX_DEPTH = 200, 20


class Folders:
    """Knows which folder each flow has. A flow is known by the path of its file."""

    def __init__(self, access: Access, home: Path, data: Path) -> None:
        self._access, self.home = access, home
        self.writer = FolderWriter(data)
        # If set, this folder serves every flow of this process.
        self.given: Path | None = None
        # A front end that can ask the user sets this. It is called with the flow's name.
        self.ask: Callable[[str], Awaitable[Path | None]] | None = None
        self.how_to_give = "Give it one with --folder DIR."
        # On a cluster, this lock keeps the other machines off a file.
        self.shared_lock: Callable[[str], AbstractAsyncContextManager[Any]] = lambda _: nullcontext()
        self._asking = asyncio.Lock()
        self._times_asked = 0

    def give(self, folder: Path | None) -> None:
        if folder is not None and not folder.is_dir():
            raise UserError(f"There is no folder {folder}.")
        self.given = folder and folder.resolve()

    def known(self, flow: str) -> Path | None:
        remembered = (Path(each.folder) for each in self._access.settings.folders if each.flow == flow)
        return self.given or next(remembered, None)

    def remember(self, flow: str, folder: Path, *, in_place_of: str = "") -> None:
        entry, gone = FlowFolder(flow=flow, folder=str(folder.resolve())), (flow, in_place_of)
        self._access.change(
            lambda tools: {"folders": (*(each for each in tools.folders if each.flow not in gone), entry)}
        )

    def move_flow(self, old: str, new: str) -> None:
        for entry in [each for each in self._access.settings.folders if each.flow == old]:
            self.remember(new, Path(entry.folder), in_place_of=old)

    async def folder_of(self, flow: str, name: str) -> Path:
        if self.ask and flow and not self.known(flow):
            times_asked = self._times_asked
            async with self._asking:  # Runs that wait here share the first one's answer.
                if times_asked == self._times_asked:
                    chosen = await self.ask(name)
                    self._times_asked += 1
                    if chosen:
                        self.remember(flow, chosen)
        if (folder := self.known(flow)) is None:
            how = "You chose none." if self.ask else self.how_to_give
            raise UserError(f"The flow has no folder for its files. {how}")
        if not folder.is_dir():
            raise UserError(f"The flow's folder {folder} is not there any more.")
        return folder.resolve()


class Folder:
    """Gives one flow's steps their files. Each path is relative to the flow's folder."""

    def __init__(self, folders: Folders, flow: str, name: str) -> None:
        self._folders, self._flow, self._name = folders, flow, name

    async def write_file(self, path: str, content: bytes) -> str | None:
        """Write a file. If no flow wrote its old content, keep that, and return the name under which it is kept."""
        place = await self._place(path, writing=True)
        async with self._folders.shared_lock(path):
            kept = await self._folders.writer.write_file(place, content, self._flow)
        return kept and kept.name

    async def write_rows(self, path: str, table: str, rows: Sequence[Row], key: str, action: str) -> dict[str, int]:
        place = await self._place(path, writing=True)
        async with self._folders.shared_lock(path):
            return await self._folders.writer.write_rows(place, table, RowsToWrite(action, self._flow, rows, key))

    async def find_rows(self, path: str, table: str, wanted: Row) -> list[Row] | None:
        """Return the matching rows, or None if there is no such file."""
        place = await self._place(path, writing=False)
        return await self._folders.writer.find_rows(place, table, wanted) if place.exists() else None

    async def _place(self, path: str, *, writing: bool) -> Path:
        folder = await self._folders.folder_of(self._flow, self._name)
        place = Path(os.path.realpath(folder / checked_path(path)))
        if not place.is_relative_to(folder):
            raise UserError(f"'{path}' is a link that leads out of the flow's folder.")
        if place.is_relative_to(self._folders.home.resolve()) or str(place) == self._flow:
            raise UserError(f"'{path}' is one of promptblocks' own files, which no flow may reach.")
        if place.exists() and not place.is_file():
            raise UserError(f"'{path}' is not an ordinary file.")
        if writing:
            try:
                place.parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise write_failure(Path(path), error) from error
        return place


def checked_path(path: str) -> str:
    """Return the path with / between its parts, or say why it cannot name a file within a folder."""
    parts = [part.strip() for part in well_formed(path).strip().replace("\\", "/").removeprefix("./").split("/")]

    def refuse(reason: str) -> UserError:
        return UserError(f"The path '{one_line(path, 80)}' {reason}.")

    if not parts[-1]:
        raise refuse("names no file")
    if not parts[0] or ".." in parts or re.match("[A-Za-z]:$|~$", parts[0]):
        raise refuse("would lead out of the flow's folder. Write it as seen from that folder")
    for part in parts:
        if not part or part.startswith((".", "~$")):
            raise refuse("has a part that is empty or hidden")
        if _FORBIDDEN.search(part) or _RESERVED.fullmatch(part) or part.endswith("."):
            raise refuse('is not a name that every system takes. Leave out line breaks and < > : " | ? *')
        if len(part.encode()) > _MAX_NAME_BYTES or len(parts) > _MAX_DEPTH:
            raise refuse(f"is too long: it may have {_MAX_DEPTH} parts of {_MAX_NAME_BYTES} bytes")
    return "/".join(parts)
