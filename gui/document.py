"""One open flow. Every change goes through `apply`, as one undoable step from one immutable state to the next."""

import time
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from ..flows import edits
from ..flows.arrange import fully_placed
from ..flows.breakpoints import Breakpoint
from ..flows.check import Problem, check
from ..flows.document import Flow
from ..flows.events import Outcome
from ..flows.file import FlowFile
from ..flows.registry import Registry
from .canvas.shape import block_sizes

# Typing in one box is one undo step, until the typist stops for this long. Such edits merge by a tuple; the
# parts of one gesture merge by an object of their own, however long it takes.
_MERGE_SECONDS = 3.0


@dataclass(frozen=True)
class State:
    flow: Flow
    registry: Registry
    breakpoints: tuple[Breakpoint, ...] = ()
    pinned: Mapping[str, Outcome] = field(default_factory=dict)
    # Stays with a block through renames, so that a recorded run still finds it.
    identities: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def problems(self) -> list[Problem]:
        return check(self.flow, self.registry)

    def renames_since(self, earlier: "State") -> dict[str, str]:
        names = {identity: name for name, identity in self.identities.items()}
        return {old: names[i] for old, i in earlier.identities.items() if names.get(i, old) != old}

    def tidied(self) -> "State":
        """Without the marks of blocks and wires that are gone."""
        blocks = self.flow.blocks
        return replace(
            self,
            breakpoints=tuple(p for p in self.breakpoints if p.place in blocks or p.place in self.flow.events),
            pinned={name: outcome for name, outcome in self.pinned.items() if name in blocks},
            identities={name: self.identities.get(name) or object() for name in blocks},
        )


class Document(QObject):
    # With the object that made the change, if it asked not to be refreshed by it.
    changed = Signal(object)

    def __init__(self, parent: QObject, flow: Flow, registry: Registry, file: FlowFile | None = None) -> None:
        super().__init__(parent)
        self.registry = registry
        self.file = file
        self.undo_stack = QUndoStack(self)
        self.state = State(self.placed(flow), registry).tidied()
        self._saved: Flow | None = self.flow
        self._as_opened = (self.flow, flow)
        self._author: object = None

    @property
    def flow(self) -> Flow:
        return self.state.flow

    @property
    def flow_to_save(self) -> Flow:
        """Positions that the editor made up are not saved until something is edited."""
        shown, original = self._as_opened
        return original if self.flow is shown else self.flow

    @property
    def modified(self) -> bool:
        return self.flow is not self._saved

    @property
    def title(self) -> str:
        return self.file.path.name if self.file else self.flow.name

    def placed(self, flow: Flow) -> Flow:
        return fully_placed(flow, block_sizes(flow, self.registry))

    def apply(
        self, text: str, flow: Flow | None = None, *, merge: Hashable = None, author: object = None, **marks: Any
    ) -> None:
        after = replace(self.state, flow=flow or self.flow, **marks).tidied()
        self._author = author
        self.undo_stack.push(_Change(self, text, self.state, after, merge))

    def rename(self, old: str, new: str) -> None:
        flow, names, state = edits.rename(self.flow, old, new), {old: new}, self.state
        self.apply(
            f"Rename {old}",
            flow,
            breakpoints=tuple(point.renamed(names) for point in state.breakpoints),
            pinned={names.get(name, name): outcome for name, outcome in state.pinned.items()},
            identities={names.get(name, name): identity for name, identity in state.identities.items()},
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

    def reload(self, file: FlowFile) -> None:
        self.apply("Reload from disk", self.placed(file.flow))
        self._as_opened = (self.flow, file.flow)
        self.mark_saved(file)

    def mark_saved(self, file: FlowFile) -> None:
        self.file, self._saved = file, self.flow
        self.undo_stack.setClean()  # the next keystroke must not merge into the saved step
        self.changed.emit(self)

    def mark_unsaved(self) -> None:
        self._saved = None
        self.changed.emit(self)

    def show(self, state: State) -> None:
        author, self._author = self._author, None
        self.state = state
        self.changed.emit(author)


class _Change(QUndoCommand):
    def __init__(self, document: Document, text: str, before: State, after: State, merge: Hashable) -> None:
        super().__init__(text)
        self._document, self._before = document, before
        self.after, self.merge, self.at = after, merge, time.monotonic()

    def redo(self) -> None:
        self._document.show(self.after)

    def undo(self) -> None:
        self._document.show(self._before)

    def id(self) -> int:
        return -1 if self.merge is None else 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _Change) or other.merge != self.merge:
            return False
        if isinstance(self.merge, tuple) and other.at - self.at > _MERGE_SECONDS:
            return False
        self.after, self.at = other.after, other.at
        return True
