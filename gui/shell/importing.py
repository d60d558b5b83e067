"""Importing from the editor, which asks for what the command line takes as flags."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...flows.registry import Registry
from ...importers.reading import import_file
from ...importers.result import Imported, MissingTypesError, WhichNetworkError
from ..widgets.asking import choose, pick_folder, pick_from


async def imported(parent: QWidget, path: Path, registry: Registry) -> Imported | None:
    network, folders = None, []
    while True:
        try:
            return await asyncio.to_thread(import_file, path, registry, network, folders)
        except WhichNetworkError as error:
            if (network := await pick_from(parent, f"Import {path.name}", "Which network?", error.networks)) is None:
                return None
        except MissingTypesError as error:
            wanted = await choose(parent, str(error), "Look in another folder…")
            if not wanted or (folder := await pick_folder(parent, "A folder of block types")) is None:
                return None
            folders.append(folder)
