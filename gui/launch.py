"""Starts the editor, or says what this machine lacks for a window. Imports Qt only after checking."""

import ctypes
import gc
import os
import sys
from pathlib import Path

from ..common.errors import UserError
from ..flows.journal.run_file import import_run, is_run_file
from ..runtime.library import open_flow
from ..runtime.workspace import Workspace

_WITHOUT_A_WINDOW = "Flows also run with no window: promptblocks chat recall"
LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)


def launch(flow: str | None, user: str | None, model: str | None) -> int:
    gc.disable()  # the editor collects for itself, once it has started
    opening = None
    if flow:
        opening = import_run(Path(flow)) if is_run_file(Path(flow)) else open_flow(flow)
    _require_window()
    from .application import run_editor

    return run_editor(lambda on_progress: Workspace(model=model, on_progress=on_progress), opening, user)


def cannot_open(reason: str, remedy: str) -> str:
    return f"The editor cannot open: {reason}.\n{remedy}\n{_WITHOUT_A_WINDOW}"


def _require_window() -> None:
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    needs_x = sys.platform == "linux" and (platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY")))
    if needs_x and not os.environ.get("DISPLAY"):
        raise UserError(cannot_open("there is no display", "Start it in a desktop session, or over `ssh -X`."))
    try:
        from PySide6 import QtCore, QtWidgets  # noqa: F401

        if needs_x:
            # Qt would abort with no word of which library it misses. The loader names it.
            plugins = Path(QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath))
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        raise UserError(cannot_open(str(error), LIBRARIES)) from error
