"""Holds one open flow. Every change goes through `apply`, as one undoable step from one immutable state to the next."""

import time
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ..common.errors import UserError
from ..flows.blocks.forms import takes_body
from ..flows.blocks.outcome import Outcome
from ..flows.blocks.protocols import BodyIsOptional, Opens
from ..flows.blocks.registry import Registry
from ..flows.blocks.request import new_id
from ..flows.diagram.arrange import fully_placed
from ..flows.document.file import FlowFile
from ..flows.document.flow import Flow, View, parse_wire
from ..flows.document.own_types import body_of, inner_type, nesting_fault, renamed_path, type_at, with_body
from ..flows.editing import edits
from ..flows.engine.breakpoints import Breakpoint
from ..runtime.workspace import Workspace
from .state import EditorState

# Typing in one box is one undo step, until the user stops for this long. Such edits have a tuple as their merge key.
# The parts of one gesture have an object of their own as the key, and merge however long it takes.
_MERGE_SECONDS = 3.0
# A larger flow is checked only once the edits pause, as the check would hold up each of them.
_CHECKED_AT_ONCE, _REST_MILLISECONDS = 200, 150


class Document(QObject):
    # This signal carries the object that made the change, if that object asked not to be refreshed by it.
    changed = Signal(object)
    # Another composite or chart has been opened. This signal follows `changed`.
    moved = Signal()
    refused = Signal(str)

    def __init__(self, parent: QObject, flow: Flow, registry: Registry, file: FlowFile | None = None) -> None:
        super().__init__(parent)
        self.registry = registry
        self.file = file
        # Until the flow has a file, this path identifies its rows and its folder. No file exists there.
        self.draft = Path(new_id())
        self.undo_stack = QUndoStack(self)
        self.drawn_as: View = flow.view
        self.state = EditorState(self.placed(flow), registry).tidied()
        # These are the path of the open composite, and the block in it whose chart is open.
        self.place = ""
        self.chart: str | None = None
        # These are the flows that the shown run has built, by their block's place. They open as read-only composites.
        self.plans: dict[str, Flow] = {}
        # This is the state that the canvas shows. If a composite is open, it is that of its body.
        self.shown = self._chart_seen_in = self.state
        self._saved: Flow | None = self.flow
        self._as_opened = (self.flow, flow)
        self._author: object = None
        # These are the problems of the shown flow or body.
        self.problems = self.shown.problems
        self._checking = QTimer(self, singleShot=True, interval=_REST_MILLISECONDS)
        self._checking.timeout.connect(self._check)

    @property
    def flow(self) -> Flow:
        """Return the flow being edited: the whole flow, or the open composite's body."""
        return self.shown.flow

    @property
    def flow_to_save(self) -> Flow:
        """Return the whole flow. Positions that the editor made up are not saved until something is edited."""
        placed, original = self._as_opened
        return original if self.state.flow is placed else self.state.flow

    @property
    def flow_to_run(self) -> Flow:
        return self.file.named(self.flow_to_save) if self.file else self.flow_to_save

    def flow_for(self, workspace: Workspace) -> Flow:
        """Return the flow to run, and have its runs remember its file."""
        workspace.note_source(flow := self.flow_to_run, self.source)
        return flow

    @property
    def source(self) -> Path:
        return self.file.path if self.file else self.draft

    @property
    def modified(self) -> bool:
        return self.state.flow is not self._saved

    @property
    def title(self) -> str:
        return self.file.path.name if self.file else self.state.flow.name

    @property
    def in_plan(self) -> bool:
        return self.place in self.plans

    def show_plans(self, plans: dict[str, Flow]) -> None:
        was_in_plan, self.plans = self.in_plan, {place: self.placed(flow) for place, flow in plans.items()}
        if was_in_plan:
            self._author = self
            self.show(self.state)

    def placed(self, flow: Flow) -> Flow:
        return fully_placed(flow, self.registry, self.drawn_as)

    def draw_as(self, view: View) -> None:
        self.drawn_as, self._author = view, self
        self.show(self.state)

    def path_of(self, shown: str) -> str:
        """Return the name that the whole flow has for a block or a wire on the canvas."""
        if wire := parse_wire(shown):
            return str(wire._replace(source=self.path_of(wire.source), target=self.path_of(wire.target)))
        return f"{self.place}/{shown}" if self.place else shown

    def has_chart(self, name: str) -> bool:
        kind = self.registry.class_of(self.flow, self.flow.blocks[name].type) if name in self.flow.blocks else None
        return kind is not None and issubclass(kind, Opens) and kind.inside == "chart"

    def runs_plan(self, name: str) -> bool:
        return self.shown.runs_plan(name)

    def has_inside(self, name: str) -> bool:
        kind = self.registry.class_of(self.flow, self.flow.blocks[name].type)
        if kind is not None and issubclass(kind, BodyIsOptional):
            return inner_type(self.flow, self.flow.blocks[name]) is not None
        return kind is not None and (issubclass(kind, Opens) or takes_body(kind.Settings))

    def go_to(self, place: str, chart: str | None = None) -> None:
        if (place, chart) != (self.place, self.chart):
            self._author = self
            self.show(self.state, (place, chart))

    def apply(self, text: str, flow: Flow | None = None, **options: Any) -> None:
        """Apply a change as one undo step. `flow` is an edited copy of `self.flow`."""
        if flow and self.in_plan:
            self.show(self.state)  # This puts back whatever was dragged.
            self.refused.emit("The run built this plan, so it cannot be edited. Save it as a flow, and edit that.")
            return
        self.apply_to_whole(text, self._whole_with(flow) if flow else self.state.flow, **options)

    def apply_to_whole(
        self, text: str, flow: Flow, *, merge: Hashable = None, author: object = None, **marks: Any
    ) -> None:
        flow = edits.following_types(self.state.flow, flow, self.registry)
        after = replace(self.state, flow=flow, **marks).tidied()
        self._author = author
        self.undo_stack.push(_Change(self, text, self.state, after, merge))

    def rename(self, old: str, new: str) -> None:
        flow, state, kind = edits.rename(self.flow, old, new), self.state, f"{self.flow.name}/" if self.place else ""
        keys = {kind + old: kind + new}
        new_path = partial(renamed_path, state.flow, keys)
        self.apply(
            f"Rename {old}",
            flow,
            breakpoints=tuple(point.renamed(new_path) for point in state.breakpoints),
            pinned={new_path(path): outcome for path, outcome in state.pinned.items()},
            identities={keys.get(key, key): identity for key, identity in state.identities.items()},
        )

    def breakpoint_at(self, place: str) -> Breakpoint | None:
        return next((point for point in self.state.breakpoints if point.place == place), None)

    def set_breakpoint(self, place: str, point: Breakpoint | None) -> None:
        others = tuple(other for other in self.state.breakpoints if other.place != place)
        self.apply(
            "Set breakpoint" if point else "Remove breakpoint", breakpoints=(*others, point) if point else others
        )

    def set_pinned(self, block: str, outcome: Outcome | None) -> None:
        others = {name: other for name, other in self.state.pinned.items() if name != block}
        self.apply("Pin output" if outcome else "Unpin output", pinned=others | {block: outcome} if outcome else others)

    def take_from_disk(self, text: str, file: FlowFile, flow: Flow, undone: Flow | None = None) -> None:
        """Show `flow`, which was chosen after `file` changed on disk. Undo gives `undone`, or else the current flow."""
        before = replace(self.state, flow=undone).tidied() if undone else self.state
        if flow != before.flow:
            self.undo_stack.push(_Change(self, text, before, replace(self.state, flow=flow).tidied(), None))
        if self.state.flow == self.placed(file.flow):
            self._as_opened = (self.state.flow, file.flow)
            self.mark_saved(file)
        else:
            self.file = file
            self.mark_unsaved()

    def mark_saved(self, file: FlowFile) -> None:
        self.file, self._saved = file, self.state.flow
        self.undo_stack.setClean()  # The next keystroke must not merge into the saved step.
        self.changed.emit(self)

    def mark_unsaved(self) -> None:
        self._saved = None
        self.changed.emit(self)

    def show(self, state: EditorState, opened: tuple[str, str | None] | None = None) -> None:
        author, self._author, before = self._author, None, (self.place, self.chart)
        place, chart = opened or before
        while place and not type_at(state.flow, place) and not (place in self.plans and state.runs_plan(place)):
            place, chart = place.rpartition("/")[0], None
        inside = type_at(state.flow, place) if place else None
        self.state, self.place = state, place
        self.shown = state.inside(place, self.placed(body_of(state.flow, inside))) if inside else state
        if self.in_plan and not inside:
            self.shown = replace(state.inside(place, self.plans[place]), is_body=False, looped=None)
        if chart and before == (place, chart) and chart not in self.flow.blocks:
            chart = self.shown.renames_since(self._chart_seen_in).get(chart)
        self.chart, self._chart_seen_in = chart if chart and self.has_chart(chart) else None, self.shown
        if len(self.flow.blocks) > _CHECKED_AT_ONCE and place == before[0]:
            self._checking.start()
        else:
            self.problems = self.shown.problems
        self.changed.emit(author)
        if (self.place, bool(self.chart)) != (before[0], bool(before[1])) or (opened and opened != before):
            self.moved.emit()

    def _check(self) -> None:
        if self.shown.problems != self.problems:
            self.problems = self.shown.problems
            self.changed.emit(self)

    def _whole_with(self, flow: Flow) -> Flow:
        if not self.place:
            return flow
        name = self.flow.name
        whole = with_body(self.state.flow, name, flow)
        if (fault := nesting_fault(whole, name)) and not nesting_fault(self.state.flow, name):
            raise UserError(fault)
        return whole


class _Change(QUndoCommand):
    def __init__(self, document: Document, text: str, before: EditorState, after: EditorState, merge: Hashable) -> None:
        super().__init__(text)
        self._document, self._before = document, before
        # Undo and redo go to where the change was made, so that it is seen.
        self.opened = (document.place, document.chart)
        self.after, self.merge, self.at = after, merge, time.monotonic()

    def redo(self) -> None:
        self._document.show(self.after, self.opened)

    def undo(self) -> None:
        self._document.show(self._before, self.opened)

    def id(self) -> int:
        return -1 if self.merge is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Change) or (other.merge, other.opened) != (self.merge, self.opened):
            return False
        if isinstance(self.merge, tuple) and other.at - self.at > _MERGE_SECONDS:
            return False
        self.after, self.at = other.after, other.at
        return True
