"""Imports other tools' files, and asks for what the command line takes as flags."""

import asyncio
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ...common.text import counted
from ...flows.blocks.registry import Registry
from ...importers.reading import FORDIAC_SUFFIXES, import_file, placeholders_in
from ...importers.result import Imported, MissingTypesError, WhichNetworkError
from ..shell.tab import FlowTab
from ..widgets.asking import choose, pick_folder, pick_from, show_text

_MAX_LINES = 4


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


def report(tab: FlowTab, path: Path, result: Imported) -> None:
    left, advice = placeholders_in(result.flow), "Send a message to run it."
    if path.suffix.lower() in FORDIAC_SUFFIXES:
        advice = "To run it, right-click a block and choose Start a run here."
    elif left:
        advice = f"To run it, replace {counted(len(left), 'placeholder')}: right-click one and choose Replace with."
    lines = [f"Imported {path.name}. {advice}", *left, *result.notices]

    def show_all() -> None:
        tab.backend.spawn(show_text(tab, f"Import of {path.name}", "\n\n".join(lines)))

    more = {f"All {len(lines) - 1} notes": show_all} if lines[_MAX_LINES:] else {}
    tab.banner.tell("\n".join(lines[:_MAX_LINES]), more)
