"""What can be done to the selected blocks, notes and wires. Each is one undo step."""

from typing import Literal

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QGuiApplication

from ...common.errors import UserError
from ...flows import edits
from ...flows.arrange import arranged
from ...flows.document import MAX_NOTE_SIDE, Flow, Note, Position, note_key
from ...flows.file import format_flow, parse_flow
from ...flows.sharing import without_secrets
from ..theme import family_colour, icon
from ..widgets.picker import Option, Picker
from .canvas import Canvas
from .shape import block_sizes

Edge = Literal["left", "right", "top", "bottom"]


def delete(canvas: Canvas) -> None:
    if canvas.selected or canvas.selected_wires:
        canvas.document.apply("Delete", edits.remove(canvas.document.flow, canvas.selected, canvas.selected_wires))


def copy(canvas: Canvas) -> None:
    if canvas.selected:
        part, notices = without_secrets(edits.excerpt(canvas.document.flow, canvas.selected), canvas.document.registry)
        QGuiApplication.clipboard().setText(format_flow(part))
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
        part = edits.excerpt(canvas.document.flow, canvas.selected)
        _insert(canvas, "Duplicate", part, _selected_rect(canvas).topLeft() + QPointF(40, 40))


def align(canvas: Canvas, edge: Edge) -> None:
    if len(canvas.selected) < 2:
        raise UserError("Select two or more blocks to align.")
    line, boxes, positions = getattr(_selected_rect(canvas), edge)(), canvas.drawing.boxes, {}
    for key in canvas.selected:
        rect = boxes[key].scene_rect
        getattr(rect, f"move{edge.capitalize()}")(line)
        positions[key] = (rect.x(), rect.y())
    canvas.document.apply(f"Align {edge}", edits.move(canvas.document.flow, positions))


def arrange(canvas: Canvas) -> None:
    document = canvas.document
    positions = arranged(document.flow, block_sizes(document.flow, document.registry))
    notes, blocks = dict(document.flow.notes), canvas.drawing.blocks
    for key, note in notes.items():
        frame, around = canvas.drawing.notes[note_key(key)].scene_rect, QRectF()
        for name in (name for name, block in blocks.items() if note.frame and frame.contains(block.scene_rect)):
            around |= blocks[name].figure.rect.translated(*positions[name])
        if not around.isEmpty():
            notes[key], positions[note_key(key)] = _framing(note, around)
    document.apply("Arrange", edits.move(document.flow.changed(notes=notes), positions))
    canvas.zoom_to_fit()


def add_note(canvas: Canvas, *, frame: bool) -> None:
    point = canvas.mapToScene(canvas.cursor_position())
    note, position = Note(text="Frame", frame=True, width=420, height=260) if frame else Note(), (point.x(), point.y())
    if frame and canvas.selected:
        note, position = _framing(note, _selected_rect(canvas))
    flow, key = edits.add_note(canvas.document.flow, note, position)
    canvas.document.apply("Add frame" if frame else "Add note", flow)
    canvas.select([note_key(key)])
    canvas.opened.emit()


def toggle_labels(canvas: Canvas) -> None:
    flow = canvas.document.flow
    wires = [text for kind, text in canvas.selected_wires if kind == "data"]
    if not wires:
        raise UserError("Select a data wire to show as a label at each end.")
    for text in wires:
        flow = edits.toggle_label(flow, text)
    canvas.document.apply("Wire labels", flow)


def find(canvas: Canvas) -> None:
    specs = canvas.document.flow.blocks
    options = [
        Option(
            name,
            f"{item.face.type} {specs[name].settings or ''}",
            icon(item.face.icon, family_colour(item.face.family)),
        )
        for name, item in canvas.drawing.blocks.items()
    ]

    def go(name: str) -> None:
        canvas.select([name])
        canvas.look_at(_selected_rect(canvas).center(), max(canvas.zoom, 0.7))
        canvas.setFocus()

    Picker(canvas, "Find by name, type or prompt…", options, go, canvas.mapToGlobal(canvas.rect().topLeft()))


def _framing(frame: Note, content: QRectF) -> tuple[Note, Position]:
    rect = content.adjusted(-24, -44, 24, 24)
    size = {"width": min(int(rect.width()), MAX_NOTE_SIDE), "height": min(int(rect.height()), MAX_NOTE_SIDE)}
    return frame.model_copy(update=size), (rect.x(), rect.y())


def _insert(canvas: Canvas, text: str, part: Flow, corner: QPointF) -> None:
    taken = set(canvas.document.flow.layout.values())
    while True:
        flow, keys = edits.insert(canvas.document.flow, canvas.document.registry, part, (corner.x(), corner.y()))
        if taken.isdisjoint(flow.layout[key] for key in keys):
            break
        corner += QPointF(30, 30)  # a second paste must not hide exactly under the first
    if keys:
        canvas.document.apply(text, flow)
        canvas.select(keys, reveal=True)


def _selected_rect(canvas: Canvas) -> QRectF:
    rect, boxes = QRectF(), canvas.drawing.boxes
    for key in canvas.selected:
        rect |= boxes[key].scene_rect
    return rect
