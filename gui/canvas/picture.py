"""Exports the canvas as a PNG or an SVG file."""

from pathlib import Path

from PySide6.QtCore import QBuffer, QObject, QRectF, QSize
from PySide6.QtGui import QColor, QImage, QPaintDevice, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsScene

from ...common.errors import UserError
from ...common.files import write_atomically
from ...flows.document.flow import View
from ..state import EditorState
from ..theme import theme
from .drawing import Drawing

_MAX_PIXELS_A_SIDE = 8000


def drawing_of(state: EditorState, view: View, owner: QObject) -> Drawing:
    """Return a drawing of a flow that is on no canvas."""
    drawing = Drawing(QGraphicsScene(owner), view)
    drawing.show_document(state, state.problems)
    return drawing


def export_picture(drawing: Drawing, path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg"):
        raise UserError(f"Cannot write {path.name}: a picture's name ends in .png or .svg.")
    content = QBuffer()
    if path.suffix.lower() == ".svg":
        bounds, generator = _bounds(drawing), QSvgGenerator()
        generator.setOutputDevice(content)
        generator.setSize(bounds.size().toSize())
        generator.setViewBox(QRectF(0, 0, bounds.width(), bounds.height()))
        _paint(drawing, generator, bounds, 1)
    else:
        as_image(drawing).save(content, "PNG")  # pyright: ignore[reportCallIssue, reportArgumentType]
    write_atomically(path, bytes(content.data().data()))


def as_image(drawing: Drawing) -> QImage:
    bounds = _bounds(drawing)
    scale = min(2, _MAX_PIXELS_A_SIDE / max(bounds.width(), bounds.height()))
    image = QImage((bounds.size() * scale).toSize().expandedTo(QSize(1, 1)), QImage.Format.Format_RGB32)
    _paint(drawing, image, bounds, scale)
    return image


def _bounds(drawing: Drawing) -> QRectF:
    return drawing.bounds().adjusted(-20, -20, 20, 20)


def _paint(drawing: Drawing, device: QPaintDevice, bounds: QRectF, scale: float) -> None:
    """Paint the items one by one, since the scene would give an SVG its cached bitmaps."""
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        painter.translate(-bounds.topLeft())
        painter.fillRect(bounds, QColor(theme.colours.canvas))
        for item in sorted((*drawing.boxes.values(), *drawing.wires.values()), key=lambda item: item.zValue()):
            painter.save()
            painter.translate(item.pos())
            item.draw(painter, 1)
            painter.restore()
