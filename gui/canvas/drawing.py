"""Keeps the scene's items in step with the document and the shown run, touching only those that differ."""

from collections import Counter, defaultdict

from PySide6.QtCore import QRectF
from PySide6.QtWidgets import QGraphicsScene

from ...common.text import one_line
from ...flows.document import WIRE_KINDS, Flow, Wire, WireKind, note_key, parse_wire
from ...flows.events import Outcome
from ...flows.paths import top_block
from ...flows.record import StepRecord
from ...flows.values import as_text
from ...nodes.structure.state_machine import state_during
from ..run_view import RunView
from ..state import State
from .block_item import Activity, BlockItem, Face
from .note_item import NoteItem
from .shape import PinKey, pin_keys
from .wire_item import WireItem


class Drawing:
    def __init__(self, scene: QGraphicsScene) -> None:
        self._scene = scene
        self.blocks: dict[str, BlockItem] = {}
        self.notes: dict[str, NoteItem] = {}
        self.wires: dict[tuple[WireKind, Wire], WireItem] = {}
        self._glowing: set[str] = set()
        self._lit: set[WireItem] = set()

    @property
    def boxes(self) -> dict[str, BlockItem | NoteItem]:
        return {**self.notes, **self.blocks}

    def bounds(self) -> QRectF:
        rect = QRectF()
        for item in (*self.boxes.values(), *self.wires.values()):
            rect |= item.sceneBoundingRect()
        return rect

    def show_document(self, state: State) -> None:
        flow = state.flow
        wanted: dict[tuple[WireKind, Wire], None] = {
            (kind, wire): None
            for kind in WIRE_KINDS
            for wire in flow.wires(kind)
            if wire.source in flow.blocks and wire.target in flow.blocks
        }
        for key in self.wires.keys() - wanted.keys():
            self.wires[key].detach()
            self._scene.removeItem(self.wires.pop(key))
        self._show_blocks(state, list(wanted))
        notes = {note_key(key): note for key, note in flow.notes.items()}
        for key in self.notes.keys() - notes.keys():
            self._scene.removeItem(self.notes.pop(key))
        for key, note in notes.items():
            if key not in self.notes:
                self._scene.addItem(self.notes.setdefault(key, NoteItem(key, note)))
            self.notes[key].set_note(note)
        for key, item in self.boxes.items():
            item.setPos(*flow.layout.get(key, (0, 0)))
        labels, breakpoints = _label_texts(flow), {point.place for point in state.breakpoints}
        for kind, wire in wanted:
            item = self.wires.get((kind, wire))
            if item is None:
                item = self.wires[kind, wire] = WireItem(kind, wire, self.blocks[wire.source], self.blocks[wire.target])
                self._scene.addItem(item)
            item.set_marks(labels.get(wire) if kind == "data" else None, kind == "events" and str(wire) in breakpoints)

    def show_run(self, view: RunView, state: State) -> None:
        record, glowing, lit = view.record, set(), set()
        following = record.paused if record and view.cursor is None else None
        upcoming = view.shown_block(following.pending[0].block) if following and following.pending else None
        failing = following and following.failed_step
        for name, item in self.blocks.items() if record or state.pinned else ():
            step = view.last_step_of(name)
            activity, line, fired = _appearance(view, step) if step else ("idle", "", ())
            if step and state.is_body and state.registry.role_of(state.flow, name) in ("inputs", "outputs"):
                fired = (step.start.event,)
                line = _line(Outcome(step.start.inputs))
            elif step and (inner := view.last_step_within(name)) and inner.number > step.number:
                step, (activity, line, _) = inner, _appearance(view, inner)
            if step and step.number == failing:
                activity, line = "failed", "failed"
            elif name == upcoming and not failing:
                activity = "next"
            item.set_glow(
                activity=activity, line=_line(state.pinned[name]) if name in state.pinned else line, fired=fired
            )
            glowing.add(name)
            # Each block's newest firing stays lit, which shows the path that the run took.
            lit |= {w for w in item.wires if w.source is item and w.kind == "events" and w.wire.output in fired}
        for name in (self._glowing - glowing) & self.blocks.keys():
            self.blocks[name].set_glow()
        for wire in lit ^ self._lit:
            wire.set_lit(wire in lit)
        self._glowing, self._lit = glowing, lit

    def _show_blocks(self, state: State, wires: list[tuple[WireKind, Wire]]) -> None:
        flow, registry = state.flow, state.registry
        wired: dict[str, dict[PinKey, None]] = defaultdict(dict)
        for kind, wire in wires:
            wired[wire.source][kind, "out", wire.output] = wired[wire.target][kind, "in", wire.input] = None
        worst = {top_block(problem.block or ""): problem.severity for problem in reversed(state.problems)}
        breakpoints = {point.place for point in state.breakpoints}
        for name in self.blocks.keys() - flow.blocks.keys():
            self._scene.removeItem(self.blocks.pop(name))
        for name, spec in flow.blocks.items():
            built, marks = registry.build(flow, name), (worst.get(name), name in breakpoints, name in state.pinned)
            basis = (spec.type, built, list(wired[name]), marks)
            if name in self.blocks and self.blocks[name].basis == basis:
                continue
            block, pins = built.block, pin_keys(flow, registry, name)
            ghosts = tuple(key for key in wired[name] if key not in pins)
            face = Face(
                *(spec.type, block.family if block else "", block.icon if block else "help-circle-outline"),
                *(pins + ghosts, frozenset(ghosts), frozenset(wired[name]), *marks),
            )
            if name in self.blocks:
                self.blocks[name].set_face(face)
            else:
                self._scene.addItem(self.blocks.setdefault(name, BlockItem(name, face)))
            self.blocks[name].basis = basis


def _label_texts(flow: Flow) -> dict[Wire, tuple[str, str]]:
    """Several wires at one pin share a label, which the first of them draws."""
    wires = [wire for text in flow.labels if (wire := parse_wire(text))]
    leaving, arriving = Counter(wire[:2] for wire in wires), Counter(wire[2:] for wire in wires)

    def text(count: int, other: tuple[str, ...], noun: str) -> str:
        return "" if not count else ".".join(other) if count == 1 else f"{count} {noun}"

    return {
        wire: (
            text(leaving.pop(wire[:2], 0), wire[2:], "readers"),
            text(arriving.pop(wire[2:], 0), wire[:2], "writers"),
        )
        for wire in wires
    }


def _appearance(view: RunView, step: StepRecord) -> tuple[Activity, str, tuple[str, ...]]:
    if view.is_running(step):
        chunks = step.calls[-1].chunks[-60:] if step.calls and step.end is None else []
        text = " ".join("".join(chunk.text for chunk in chunks)[-60:].split())
        return (
            "running",
            f"…{text[-20:]}" if len(text) > 20 else text or f"{state_during(step, running=True) or 'working'}…",
            (),
        )
    if step.status == "stopped":
        return "idle", "stopped", ()
    here = view.cursor == step.number
    return (
        "failed" if step.status == "failed" else "here" if here else "done",
        ": ".join(filter(None, (state_during(step, running=False), _line(step.outcome)))),
        tuple(step.outcome.fired),
    )


def _line(outcome: Outcome) -> str:
    if outcome.error or outcome.said is not None:
        return one_line(outcome.error or outcome.said or "")
    if outcome.waiting_for:
        return f"waits for {', '.join(outcome.waiting_for)}"
    texts = {pin: as_text(value) for pin, value in outcome.outputs.items()}
    if all(isinstance(value, str) for value in list(outcome.outputs.values())[:1]):
        return one_line(next(iter(texts.values()), ""))
    return one_line(", ".join(f"{pin} {text[:80]}" for pin, text in texts.items()))
