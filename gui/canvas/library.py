"""The parts of NodeGraphQt that the canvas builds on. They are untyped, so Qt's types stand in for them."""

import os
import warnings
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

if TYPE_CHECKING:

    class NodeViewer(QGraphicsView):
        _scene_range: Any

        def _update_scene(self) -> None: ...
        def _set_viewer_pan(self, x: float, y: float) -> None: ...

    class AbstractNodeItem(QGraphicsItem):
        def __init__(self, name: str) -> None: ...

else:
    os.environ.setdefault("QT_PREFERRED_BINDING", "PySide6")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # it imports distutils
        from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem
        from NodeGraphQt.widgets.viewer import NodeViewer

__all__ = ["AbstractNodeItem", "NodeViewer"]
