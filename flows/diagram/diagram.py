"""Holds all that the canvas draws of a flow. It is kept between edits, so that each costs only what it changes."""

from collections.abc import Collection, Mapping

from ..blocks.registry import Registry
from ..document.flow import Flow, View, Wire, note_key, parse_wire
from ..values.json_values import Values
from .figure_set import Figures, WireKey, output_of
from .figures import Figure
from .geometry import Box, Point, Points
from .routing import DRAG_EFFORT, FULL_EFFORT, Router, WireEnds
from .spacing import has_room, spaced

# A larger note is a backdrop, which nothing makes way for.
_MAX_SOLID_NOTE = 4000
_FEW = 10


class Diagram:
    def __init__(self, view: View) -> None:
        self.view: View = view
        self.figures: dict[str, Figure] = {}
        # Blocks and notes have boxes, by layout key. A box is where the layout says, unless it would cover another.
        self.boxes: dict[str, Box] = {}
        self.wires: list[WireKey] = []
        self.courses: dict[WireKey, Points] = {}
        self._figures = Figures(view)
        self._router: Router[WireKey] = Router()
        self._solid: dict[str, Box] = {}
        # These hold the ends of the wires that are always drawn, and the wires that are drawn only for a selection.
        self._ends: dict[WireKey, WireEnds] = {}
        self._on_selection: list[Wire] = []

    @property
    def plain_wires(self) -> list[WireKey]:
        """Return the wires that could not be routed with the effort allowed."""
        return self._router.plain

    def show(self, flow: Flow, registry: Registry, selected: Collection[str] = ()) -> None:
        figures_before, boxes_before = self.figures, self._solid
        self.figures, self.wires = self._figures.of(flow, registry), self._figures.wires
        solid = {
            name: Box.at(flow.layout.get(name, (0, 0)), figure.width, figure.height)
            for name, figure in self.figures.items()
        }
        backdrops = {}
        for key, note in flow.notes.items():
            is_solid = not note.frame and max(note.width, note.height) <= _MAX_SOLID_NOTE
            box = Box.at(flow.layout.get(note_key(key), (0, 0)), note.width, note.height)
            (solid if is_solid else backdrops)[note_key(key)] = box
        self._solid = solid if self._still_have_room(solid) else spaced(solid)
        self.boxes = backdrops | self._solid
        labelled = set(map(parse_wire, flow.labels))
        always = [key for key in self.wires if key[0] == "events" or (self.view == "pins" and key[1] not in labelled)]
        changed = {name for name, figure in self.figures.items() if figures_before.get(name) is not figure}
        changed.update(name for name, box in self._solid.items() if boxes_before.get(name) != box)
        kept = {key: ends for key, ends in self._ends.items() if changed.isdisjoint((ends.source, ends.target))}
        self._ends = {key: kept.get(key) or self._ends_of(key, self._solid) for key in always}
        self._on_selection = [wire for kind, wire in self.wires if kind == "data"] if self.view == "cards" else []
        self.route(selected)

    def route(self, selected: Collection[str] = (), dragged: Mapping[str, Point] | None = None) -> None:
        """Route the wires. Between cards, a data wire is drawn only while one of its ends is selected."""
        boxes, wanted, selected = self._solid, dict(self._ends), set(selected)
        if dragged:
            held = dragged.keys() & boxes.keys()
            boxes = boxes | {key: Box.at(dragged[key], boxes[key].width, boxes[key].height) for key in held}
            for key, ends in self._ends.items():
                if ends.source in held or ends.target in held:
                    wanted[key] = self._ends_of(key, boxes)
        for wire in self._on_selection if selected else ():
            if wire.source in selected or wire.target in selected:
                wanted["data", wire] = self._ends_of(("data", wire), boxes)
        self.courses = self._router.route(boxes, wanted, DRAG_EFFORT if dragged else FULL_EFFORT)

    def to_json(self) -> Values:
        def place(box: Box) -> list[float]:
            return [box.left, box.top, box.width, box.height]

        plain, wires = set(self.plain_wires), []
        for key in filter(self.courses.__contains__, self.wires):
            kind, wire = key
            ends = {"from": f"{wire.source}.{wire.output}", "to": f"{wire.target}.{wire.input}"}
            wires.append(
                ends | {"kind": kind, "routed": key not in plain, "points": list(map(list, self.courses[key]))}
            )
        return {
            "cards": {name: place(self.boxes[name]) for name in self.figures},
            "notes": {key: place(box) for key, box in self.boxes.items() if key not in self.figures},
            "wires": wires,
        }

    def _still_have_room(self, boxes: dict[str, Box]) -> bool:
        """Return whether the boxes that changed have room, as the others still do. Return False if many changed."""
        changed = [name for name, box in boxes.items() if self._solid.get(name) != box]
        return len(changed) <= _FEW and all(has_room(name, boxes) for name in changed)

    def _ends_of(self, key: WireKey, boxes: dict[str, Box]) -> WireEnds:
        kind, wire = key
        source, target = boxes[wire.source], boxes[wire.target]
        x1, y1 = self.figures[wire.source].ports[kind, "out", output_of(kind, wire)]
        x2, y2 = self.figures[wire.target].ports[kind, "in", wire.input]
        start, end = (source.left + x1, source.top + y1), (target.left + x2, target.top + y2)
        return WireEnds(start, end, wire.source, wire.target, kind == "data")
