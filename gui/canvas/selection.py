"""Acts on the selected blocks, notes and wires. Each edit is one undo step."""

import asyncio
from typing import Literal

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QGuiApplication

from ...common.errors import UserError
from ...flows.diagram.arrange import arranged, framing
from ...flows.diagram.geometry import Box
from ...flows.diagram.new_block_position import moved_clear
from ...flows.document.file import format_flow, parse_flow
from ...flows.document.flow import Flow, Note, note_key
from ...flows.editing import auto_wiring, edits
from ...flows.sharing.removing_keys import without_secrets
from ..theme import family_colour, icon
from ..widgets.picker import Option, Picker
from .canvas import Canvas

Edge = Literal["left", "right", "top", "bottom"]


def delete(canvas: Canvas) -> None:
    flow = canvas.document.flow
    if canvas.selected or canvas.selected_wires:
        canvas.document.apply(
            "Delete", auto_wiring.remove(flow, canvas.document.registry, canvas.selected, canvas.selected_wires)
        )


def copy(canvas: Canvas) -> None:
    if canvas.selected:
        part, notices = without_secrets(edits.excerpt(canvas.as_drawn(), canvas.selected), canvas.document.registry)
        QGuiApplication.clipboard().setText(format_flow(part, split_texts=False))
        if notices:
            canvas.refused.emit("\n".join(notices))


def cut(canvas: Canvas) -> None:
    copy(canvas)
    delete(canvas)


def paste(canvas: Canvas) -> None:
    try:
        part = parse_flow(QGuiApplication.clipboard().text(), "The clipboard")
    except UserError as error:
        raise UserError(f"Nothing was pasted, as only blocks copied from a flow can be. {error}") from error
    _insert(canvas, "Paste", canvas.document.placed(part), canvas.mapToScene(canvas.cursor_position()))


def duplicate(canvas: Canvas) -> None:
    if canvas.selected:
        part, diagram = edits.excerpt(canvas.as_drawn(), canvas.selected), canvas.drawing.diagram
        blocks = (diagram.boxes[key] for key in (*diagram.figures, *canvas.selected))
        _insert(canvas, "Duplicate", part, QPointF(*moved_clear(_selected_box(canvas), blocks)))


def align(canvas: Canvas, edge: Edge) -> None:
    if len(canvas.selected) < 2:
        raise UserError("Select two or more blocks to align.")
    line, boxes, positions = getattr(_selected_rect(canvas), edge)(), canvas.drawing.boxes, {}
    for key in canvas.selected:
        rect = boxes[key].scene_rect
        getattr(rect, f"move{edge.capitalize()}")(line)
        positions[key] = (rect.x(), rect.y())
    canvas.document.apply(f"Align {edge}", edits.move(canvas.as_drawn(), positions))


async def arrange(canvas: Canvas) -> None:
    document = canvas.document
    before, view = document.flow, document.drawn_as
    flow = await asyncio.to_thread(arranged, canvas.as_drawn(), document.registry, view)
    if document.flow is not before:
        raise UserError("The flow was edited while it was being arranged. Arrange it again.")
    document.apply("Arrange", flow)
    canvas.zoom_to_fit()


def add_note(canvas: Canvas, *, frame: bool) -> None:
    point = canvas.mapToScene(canvas.cursor_position())
    note, position = Note(text="Frame", frame=True, width=420, height=260) if frame else Note(), (point.x(), point.y())
    if frame and canvas.selected:
        note, position = framing(note, _selected_box(canvas))
    flow, key = edits.add_note(canvas.as_drawn(), note, position)
    canvas.document.apply("Add frame" if frame else "Add note", flow)
    canvas.select([note_key(key)])
    canvas.opened.emit()


def toggle_labels(canvas: Canvas) -> None:
    flow = canvas.document.flow
    wires = [text for kind, text in canvas.selected_wires if kind == "data"]
    if not wires:
        raise UserError("Show pins, and select a data wire to show as a label at each end.")
    for text in wires:
        flow = edits.toggle_label(flow, text)
    canvas.document.apply("Wire labels", flow)


def find(canvas: Canvas) -> None:
    specs = canvas.document.flow.blocks
    options = [
        Option(
            item.figure.title,
            f"{item.appearance.kind} {specs[name].settings or ''}",
            icon(item.appearance.icon, family_colour(item.appearance.family)),
            key=name,
            words=(name, item.appearance.type),
        )
        for name, item in canvas.drawing.blocks.items()
    ]

    def go(name: str) -> None:
        canvas.select([name])
        canvas.look_at(_selected_rect(canvas).center(), max(canvas.zoom, 0.7))
        canvas.setFocus()

    Picker(canvas, "Find by name, type or prompt…", options, go, canvas.mapToGlobal(canvas.rect().topLeft()))


def _insert(canvas: Canvas, text: str, part: Flow, corner: QPointF) -> None:
    flow, keys = edits.insert(canvas.as_drawn(), canvas.document.registry, part, (corner.x(), corner.y()))
    if keys:
        canvas.document.apply(text, flow)
        canvas.select(keys, reveal=True)


def _selected_box(canvas: Canvas) -> Box:
    return Box.holding(canvas.drawing.diagram.boxes[key] for key in canvas.selected)


def _selected_rect(canvas: Canvas) -> QRectF:
    rect, boxes = QRectF(), canvas.drawing.boxes
    for key in canvas.selected:
        rect |= boxes[key].scene_rect
    return rect
