"""Writes a flow's picture with no window."""

import os
import sys
from pathlib import Path

from ..common.errors import UserError
from ..flows.blocks.registry import Registry
from ..flows.document.flow import Flow, View
from .display import LIBRARIES


def write_picture(flow: Flow, registry: Registry, view: View, theme_name: str, path: Path, *, is_body: bool) -> None:
    if sys.platform == "linux":  # Elsewhere the offscreen platform has no fonts, and the usual one needs no display.
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    try:
        from PySide6.QtWidgets import QApplication

        from .canvas.picture import drawing_of, export_picture
        from .state import EditorState
        from .theme import theme
    except ImportError as error:
        raise UserError(f"A picture cannot be drawn: {error}.\n{LIBRARIES}") from error
    application = QApplication.instance() or QApplication(["promptblocks"])
    theme.apply(theme_name)
    export_picture(drawing_of(EditorState(flow, registry, is_body=is_body), view, application), path)
