"""All that the canvas draws of a flow. It is kept between edits, so that each costs only what it changes."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from ...common.text import one_line
from ..document import WIRE_KINDS, Flow, View, Wire, WireKind, note_key
from ..registry import Built, Registry
from ..titles import Sources, title_of
from ..values import Values, as_text
from .figures import Figure, PinKey, card_figure, pins_figure
from .geometry import Box, Point, Points
from .routing import DRAG_EFFORT, FULL_EFFORT, Ends, Router
from .spacing import spaced

WireKey = tuple[WireKind, Wire]
# A larger note is a backdrop, which nothing makes way for.
_MAX_SOLID_NOTE = 4000


class Figures:
    """Each block's figure, which is the same object for as long as nothing that it shows has changed."""

    def __init__(self, view: View) -> None:
        self.view: View = view
        self._known: dict[str, tuple[Built, object, Figure]] = {}

    def of(self, flow: Flow, registry: Registry) -> dict[str, Figure]:
        wired: dict[str, dict[PinKey, None]] = defaultdict(dict)
        for kind, wire in wires_of(flow):
            wired[wire.source][kind, "out", _output_of(kind, wire)] = None
            wired[wire.target][kind, "in", wire.input] = None
        sources = Sources(flow, registry) if self.view == "cards" else None
        known, self._known = self._known, {}
        for name, spec in flow.blocks.items():
            built, pins, chips = registry.build(flow, name), tuple(wired[name]), sources and sources.labels(name)
            entry = known.get(name)
            if entry is None or entry[0] is not built or entry[1] != (pins, chips):
                if chips is None:
                    figure = pins_figure(name, spec.type, built.pins, pins)
                else:
                    own = flow.types.get(spec.type)
                    typed = {pin: one_line(as_text(value), 20) for pin, value in spec.inputs.items()}
                    about = own.description if own else ""
                    figure = card_figure(title_of(flow, registry, name), about, built, pins, typed | chips)
                entry = (built, (pins, chips), figure)
            self._known[name] = entry
        return {name: figure for name, (_, _, figure) in self._known.items()}


class Diagram:
    def __init__(self, view: View) -> None:
        self.view: View = view
        self.figures: dict[str, Figure] = {}
        # Of blocks and notes, by layout key. A box is where its layout says, unless that would cover another.
        self.boxes: dict[str, Box] = {}
        self.wires: list[WireKey] = []
        self.courses: dict[WireKey, Points] = {}
        self._figures = Figures(view)
        self._router: Router[WireKey] = Router()
        self._solid: dict[str, Box] = {}
        self._as_laid_out: dict[str, Box] = {}
        self._labelled: set[str] = set()

    @property
    def plain_wires(self) -> list[WireKey]:
        """Those that could not be routed with the effort allowed."""
        return self._router.plain

    def show(self, flow: Flow, registry: Registry, selected: Collection[str] = ()) -> None:
        self.figures, self.wires = self._figures.of(flow, registry), wires_of(flow)
        self._labelled = set(flow.labels) if self.view == "pins" else set()
        solid = {
            name: Box.at(flow.layout.get(name, (0, 0)), figure.width, figure.height)
            for name, figure in self.figures.items()
        }
        backdrops = {}
        for key, note in flow.notes.items():
            is_solid = not note.frame and max(note.width, note.height) <= _MAX_SOLID_NOTE
            box = Box.at(flow.layout.get(note_key(key), (0, 0)), note.width, note.height)
            (solid if is_solid else backdrops)[note_key(key)] = box
        if list(solid.items()) != list(self._as_laid_out.items()):
            self._as_laid_out, self._solid = solid, spaced(solid)
        self.boxes = backdrops | self._solid
        self.route(selected)

    def route(self, selected: Collection[str] = (), dragged: Mapping[str, Point] | None = None) -> None:
        """Between cards, a data wire is drawn only while one of its ends is selected."""
        boxes, selected = dict(self._solid), set(selected)
        for key, corner in (dragged or {}).items():
            if key in boxes:
                boxes[key] = Box.at(corner, boxes[key].width, boxes[key].height)
        wanted = {}
        for key in self.wires:
            kind, wire = key
            if kind == "data" and not self._shows_data(wire, selected):
                continue
            source, target = boxes[wire.source], boxes[wire.target]
            x1, y1 = self.figures[wire.source].ports[kind, "out", _output_of(kind, wire)]
            x2, y2 = self.figures[wire.target].ports[kind, "in", wire.input]
            start, end = (source.left + x1, source.top + y1), (target.left + x2, target.top + y2)
            wanted[key] = Ends(start, end, wire.source, wire.target, kind == "data")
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

    def _shows_data(self, wire: Wire, selected: set[str]) -> bool:
        if self.view == "cards":
            return wire.source in selected or wire.target in selected
        return not self._labelled or str(wire) not in self._labelled


def wires_of(flow: Flow) -> list[WireKey]:
    """Those that have a block at each end, and each of them once."""
    blocks = flow.blocks
    return [
        (kind, wire)
        for kind in WIRE_KINDS
        for wire in dict.fromkeys(flow.wires(kind))
        if wire.source in blocks and wire.target in blocks
    ]


def _output_of(kind: WireKind, wire: Wire) -> str:
    return wire.pin if kind == "data" else wire.output
