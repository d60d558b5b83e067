"""Keeps the scene's items in step with the document and the shown run, touching only those that differ."""

from collections import Counter
from collections.abc import Collection, Mapping

from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QGraphicsScene

from ...flows.blocks.titles import type_label
from ...flows.checking.check import Problem
from ...flows.diagram.diagram import Diagram
from ...flows.diagram.figure_set import WireKey
from ...flows.diagram.geometry import Box, Point
from ...flows.document.flow import Flow, View, Wire, note_key
from ...flows.document.paths import top_block
from ..state import EditorState
from .block_appearance import BlockAppearance, RunHighlight, Unreached
from .block_item import BlockItem
from .note_item import NoteItem
from .wire_item import WireItem


class Drawing:
    def __init__(self, scene: QGraphicsScene, view: View) -> None:
        self._scene = scene
        self.diagram = Diagram(view)
        self.blocks: dict[str, BlockItem] = {}
        self.notes: dict[str, NoteItem] = {}
        self.wires: dict[WireKey, WireItem] = {}
        self._placed: dict[str, Box] = {}
        self._labels: dict[WireKey, tuple[str, str]] = {}
        self._glowing: Mapping[str, RunHighlight] = {}
        self._breakpoints: set[str] = set()

    @property
    def boxes(self) -> dict[str, BlockItem | NoteItem]:
        return {**self.notes, **self.blocks}

    def bounds(self) -> QRectF:
        return self._scene.itemsBoundingRect()

    def clear(self) -> None:
        for item in (*self.wires.values(), *self.boxes.values()):
            self._scene.removeItem(item)

    def show_document(
        self, state: EditorState, problems: list[Problem], selected: Collection[str] = (), moved: Collection[str] = ()
    ) -> None:
        """Update the items from the state. `moved` names those that the mouse may have dragged from their places."""
        flow = state.flow
        self.diagram.show(flow, state.registry, selected)
        self._breakpoints = {point.place for point in state.breakpoints}
        self._show_blocks(state, problems)
        self._show_notes(flow)
        items = self.boxes
        for key, box in self.diagram.boxes.items():
            if self._placed.get(key) != box or key in moved:
                items[key].setPos(box.left, box.top)
        self._placed = self.diagram.boxes
        self._labels = _label_texts(flow, self.diagram) if self.diagram.view == "pins" else {}
        self._show_wires()
        for (kind, wire), item in self.wires.items():
            if self._breakpoints or item.breakpoint:
                item.set_marks(breakpoint=kind == "events" and str(wire) in self._breakpoints)

    def reroute(self, selected: Collection[str], dragged: Mapping[str, Point] | None = None) -> None:
        self.diagram.route(selected, dragged)
        self._show_wires()

    def show_run(self, highlights: Mapping[str, RunHighlight]) -> None:
        """Highlight the blocks, and the wires of each block's newest firing, which shows the path that the run took."""
        if not highlights and not self._glowing:
            return
        for name in self.blocks.keys() & {*highlights, *self._glowing}:
            self.blocks[name].set_glow(highlights.get(name, RunHighlight()))
        self._glowing = highlights
        for (kind, wire), item in self.wires.items():
            lit = kind == "events" and wire.source in highlights and wire.output in highlights[wire.source].fired
            if lit != item.lit:
                item.set_marks(lit=lit)

    def show_unreached(self, marks: Mapping[str, Unreached]) -> None:
        for name, item in self.blocks.items():
            item.set_unreached(marks.get(name, Unreached()))

    def _show_blocks(self, state: EditorState, problems: list[Problem]) -> None:
        flow, registry = state.flow, state.registry
        worst = {top_block(problem.block or ""): problem.severity for problem in reversed(problems)}
        for name in self.blocks.keys() - flow.blocks.keys():
            self._scene.removeItem(self.blocks.pop(name))
        for name, figure in self.diagram.figures.items():
            item, marks = self.blocks.get(name), (worst.get(name), name in self._breakpoints, name in state.pinned)
            if item and item.figure is figure and item.appearance[-len(marks) :] == marks:
                continue
            type_name, block = flow.blocks[name].type, registry.build(flow, name).block
            family, picture = (block.family, block.icon) if block else ("", "help-circle-outline")
            appearance = BlockAppearance(type_name, type_label(flow, registry, type_name), family, picture, *marks)
            if item:
                item.set_look(figure, appearance)
            else:
                self._scene.addItem(self.blocks.setdefault(name, BlockItem(name, figure, appearance)))

    def _show_notes(self, flow: Flow) -> None:
        notes = {note_key(key): note for key, note in flow.notes.items()}
        for key in self.notes.keys() - notes.keys():
            self._scene.removeItem(self.notes.pop(key))
        for key, note in notes.items():
            if key not in self.notes:
                self._scene.addItem(self.notes.setdefault(key, NoteItem(key, note)))
            self.notes[key].set_note(note)

    def _show_wires(self) -> None:
        courses = self.diagram.courses
        for key in self.wires.keys() - courses.keys() - self._labels.keys():
            self._scene.removeItem(self.wires.pop(key))
        for key, points in courses.items():
            if key not in self.wires or self.wires[key].points is not points:
                self._wire_item(key).set_course(points)
        for (kind, wire), texts in self._labels.items():
            start = self.blocks[wire.source].pin_position((kind, "out", wire.pin))
            end = self.blocks[wire.target].pin_position((kind, "in", wire.input))
            self._wire_item((kind, wire)).set_labels(start, end, *texts)

    def _wire_item(self, key: WireKey) -> WireItem:
        if key not in self.wires:
            self._scene.addItem(self.wires.setdefault(key, WireItem(*key, self.diagram.view)))
        return self.wires[key]


def _label_texts(flow: Flow, diagram: Diagram) -> dict[WireKey, tuple[str, str]]:
    """Return the two labels of each labelled wire. Wires at one pin share a label, which the first of them draws."""
    labelled = set(flow.labels)
    wires: list[Wire] = [wire for kind, wire in diagram.wires if labelled and kind == "data" and str(wire) in labelled]
    leaving, arriving = Counter((wire.source, wire.pin) for wire in wires), Counter(wire[2:] for wire in wires)

    def text(count: int, other: tuple[str, ...], noun: str) -> str:
        return "" if not count else ".".join(other) if count == 1 else f"{count} {noun}"

    return {
        ("data", wire): (
            text(leaving.pop((wire.source, wire.pin), 0), wire[2:], "readers"),
            text(arriving.pop(wire[2:], 0), wire[:2], "writers"),
        )
        for wire in wires
    }
