"""Checks that this machine can open a window, and says what is missing if it cannot."""

import ctypes
import os
import sys
from pathlib import Path

from ..common.errors import UserError

_WITHOUT_A_WINDOW = "Flows also run with no window: promptblocks chat recall"
LIBRARIES = (
    "On Debian or Ubuntu: sudo apt install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxcb-cursor0 "
    "libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxkbcommon-x11-0"
)


def cannot_open(reason: str, remedy: str) -> str:
    return f"The editor cannot open: {reason}.\n{remedy}\n{_WITHOUT_A_WINDOW}"


def require_window() -> None:
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    needs_x = sys.platform == "linux" and (platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY")))
    if needs_x and not os.environ.get("DISPLAY"):
        raise UserError(cannot_open("there is no display", "Start it in a desktop session, or over `ssh -X`."))
    try:
        from PySide6 import QtCore, QtWidgets  # noqa: F401

        if needs_x:
            # Qt would abort without naming the missing library. The loader names it.
            plugins = Path(QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath))
            ctypes.CDLL(str(plugins / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        raise UserError(cannot_open(str(error), LIBRARIES)) from error
