"""Imports the parts of NodeGraphQt that the canvas uses. They are untyped, so Qt's types stand in for them."""

import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

from PySide6.QtWidgets import QGraphicsItem, QGraphicsView

if TYPE_CHECKING:

    class NodeViewer(QGraphicsView):
        _scene_range: Any

    class AbstractNodeItem(QGraphicsItem):
        def __init__(self, name: str) -> None: ...

else:
    os.environ.setdefault("QT_PREFERRED_BINDING", "PySide6")
    # NodeGraphQt imports distutils only to compare Qt's version. Python 3.12 has none, and setuptools' loads slowly.
    _versions = ModuleType("distutils.version")
    _versions.LooseVersion = lambda text: [int(part) for part in text.split(".")]
    _lent = sys.modules.setdefault("distutils.version", _versions) is _versions
    from NodeGraphQt.qgraphics.node_abstract import AbstractNodeItem
    from NodeGraphQt.widgets.viewer import NodeViewer

    if _lent:
        del sys.modules["distutils.version"]

__all__ = ["AbstractNodeItem", "NodeViewer"]
