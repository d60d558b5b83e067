"""Tracks the run that a tab shows, and the moment of it that the canvas and the inspector are at."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import accumulate

from PySide6.QtCore import QObject, QTimer, Signal

from ..common.errors import UserError
from ..flows.blocks.block import AnyBlock
from ..flows.blocks.protocols import Teachable
from ..flows.blocks.titles import WITHIN, in_canvas_words, path_words
from ..flows.document.own_types import body_of, home_of, type_at
from ..flows.document.paths import is_leaving, item_of, items_around, without_indexes
from ..flows.engine.events import Failure, RunEvent, ScopeOpened, StepStarted
from ..flows.engine.record import RunRecord, StepRecord
from ..runtime.items import Item, Items
from ..runtime.plans import is_plan, plans_in
from .document import Document
from .state import EditorState

_ANNOUNCE_MILLISECONDS = 80


class RunView(QObject):
    changed = Signal()
    # The user went to a step, so the block at this place in the document should be selected.
    visited = Signal(str)
    # The shown run has just built a plan, in the block at this place.
    planned = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.record: RunRecord | None = None
        # This is the recorded run that came with an example.
        self.shipped: RunRecord | None = None
        # The cursor is a step's number, or None to follow the run's newest moment.
        self.cursor: int | None = None
        self.items: Items | None = None
        # This is the path of the item that a paused run is stepped through.
        self.followed: str | None = None
        # Stepping forward has left these steps, and stepping back returns to them.
        self._trail: list[int] = []
        # This holds step numbers by instance path, under the blocks' current names.
        self.lanes: dict[str, list[int]] = {}
        # This holds, by place in the document, the steps of that block and of all blocks within it.
        self._within: dict[str, list[int]] = defaultdict(list)
        # This holds, by recorded path, the lists in `lanes` and `_within` that its steps are added to.
        self._lists: dict[str, list[list[int]]] = {}
        self.new_path: Callable[[str], str] | None = None
        self._renames: dict[str, str] = {}
        self._state: EditorState = document.state
        # The timer fires between two frames of the chat, so that the two updates do not make one long frame.
        self._announcing = QTimer(self, singleShot=True, interval=_ANNOUNCE_MILLISECONDS)
        self._announcing.timeout.connect(self.changed)
        document.changed.connect(self._follow_renames)

    def show(self, record: RunRecord | None, state: EditorState | None = None) -> None:
        """Show a run. `state` is the document's state when the run started, if that is known."""
        self.record, self.cursor, self.followed, self._trail = record, None, None, []
        self._state = state or self._document.state
        self._index_all()

    def extend(self, events: Iterable[RunEvent]) -> None:
        """Index the events that the shown record has just taken."""
        opened = None
        for event in events:
            if isinstance(event, StepStarted):
                self._index(event.step, event.block)
            elif isinstance(event, ScopeOpened) and is_plan(event.path, event.flow):
                opened = event.path
        if opened:
            self._show_plans()
            self.planned.emit(without_indexes(self.name_now(opened)))
        if self.record and self.record.end:
            self.followed = None
        if self.record and (self.record.end or self.record.paused):
            self.changed.emit()
        elif not self._announcing.isActive():
            self._announcing.start()

    def go_to(self, number: int | None) -> None:
        if not self.record or not self.record.steps:
            return
        self.cursor, self._trail = None if number is None else min(max(number, 1), len(self.record.steps)), []
        if self.cursor:
            self.visited.emit(self.place_of(self.record.step(self.cursor)))
        self.changed.emit()

    def follow(self, item: str | None) -> None:
        """Go to the run's newest moment within this item."""
        self.followed, self.cursor = item, None
        self.changed.emit()

    def step_forward(self, how: str = "into") -> bool:
        """Go to the item's next recorded step. Return False if it has no further step yet."""
        if not (self.items and self.record and self.cursor):
            return False
        here, item = self.cursor, self.items.item_of(self.cursor)
        if self.record.end is None and here == item.own[-1] and self.waits_in(item.path):
            return False
        if (number := self.items.after(here, how)) is None:
            return False
        trail = [*self._trail, here]
        self.go_to(number)
        self._trail = trail
        return True

    def step_back(self) -> None:
        if self.items and (step := self.step):
            *trail, number = self._trail or [self.items.before(step.number) or step.number]
            self.go_to(number)
            self._trail = [each for each in trail if each]

    def leave_for_live(self, item: str) -> None:
        """Follow a live step that is about to begin. A step back from it returns to the step that is shown."""
        self._trail = [*self._trail, step.number] if (step := self.step) else []
        self.follow(item)

    def waits_in(self, item: str) -> bool:
        paused = self.record.paused if self.record else None
        return paused is not None and any(item_of(each.block) == item for each in paused.pending)

    @property
    def item(self) -> Item | None:
        """Return the item that the shown moment is in."""
        if self.items is None:
            return None
        if self.cursor:
            return self.items.item_of(self.cursor)
        paths = items_around(f"{self.instance}/" if self.followed is None else self.followed)
        return next(self.items.current[path] for path in paths if path in self.items.current)

    @property
    def position(self) -> int:
        return self.cursor or (len(self.record.steps) if self.record else 0)

    @property
    def step(self) -> StepRecord | None:
        item = self.item if self.cursor is None and self.followed is not None else None
        number = item.own[-1] if item and item.own else self.position
        return self.record.step(number) if self.record and number else None

    @property
    def instance(self) -> str:
        """Return the open composite's instance path. In a list, it is that of the item the shown moment is in."""
        place = self._document.place
        step = self._latest(self._within.get(place, [])) if place else None
        paused = self.record.paused if self.record and self.cursor is None else None
        paths = [each.block for each in (*(paused.pending[:1] if paused else ()), step) if each]
        if self.followed and self.cursor is None:
            paths[:0] = [path for path in (self.step and self.step.block, self.followed) if path]
        starts = ("/".join(self.name_now(path).split("/")[: place.count("/") + 1]) for path in paths)
        return next((start for start in starts if without_indexes(start) == place), place)

    def name_now(self, path: str) -> str:
        return self.new_path(path) if self.new_path else path

    def words_for(self, path: str) -> str:
        """Return the canvas's name for the block at a recorded path, after those of the blocks that it lies in."""
        return path_words(self._document.state.flow, self._document.registry, self.name_now(path))

    def title_of(self, step: StepRecord) -> str:
        """Return a step's title. Within an item, the item's number and value come first."""
        title, item = self.short_title_of(step), self.items.item_of(step.number) if self.items else None
        if self.items and item and item.path and not step.block.endswith("]"):
            return f"{self.items.name_of(item)}{WITHIN}{title}"
        return title if step.block.endswith("]") else self.words_for(step.block)

    def short_title_of(self, step: StepRecord) -> str:
        if self.items and step.block.endswith("]"):
            return self.items.name_of(self.items.item_of(step.number))
        return self.words_for(step.block).rpartition(WITHIN)[2]

    def worded(self, message: str, block: str | None = None) -> str:
        return in_canvas_words(self._document.state.flow, self._document.registry, message, block)

    def told(self, failure: Failure) -> str:
        """Return a failure or a warning as text, with its block named as on the canvas."""
        message = self.worded(failure.message, failure.block)
        return f"{self.words_for(failure.block)}: {message}" if failure.block else message

    def block_at(self, path: str) -> AnyBlock | None:
        with suppress(UserError):
            return self._document.registry.build(*home_of(self._document.state.flow, self.name_now(path))).block
        return None

    def can_teach(self, step: StepRecord) -> bool:
        """Return whether the step's block is still in the flow, and can learn what it should have chosen."""
        return isinstance(self.block_at(step.block), Teachable)

    def shown_block(self, path: str) -> str | None:
        """Return the block on the canvas that a recorded path names or lies in."""
        prefix, path = f"{self._document.place}/".lstrip("/"), without_indexes(self.name_now(path))
        return path.removeprefix(prefix).partition("/")[0] if path.startswith(prefix) else None

    def steps_of(self, name: str) -> list[int]:
        """Return the step numbers of a block on the canvas. Interface blocks show their composite's own steps."""
        document, instance, record = self._document, self.instance, self.record
        role = document.registry.role_of(document.flow, name) if instance and name in document.flow.blocks else None
        if record and role in ("inputs", "outputs") and type_at(document.state.flow, instance):
            steps = (record.step(number) for number in self.lanes.get(instance, []))
            return [step.number for step in steps if is_leaving(step.start.event) == (role == "outputs")]
        return self.lanes.get(f"{instance}/{name}" if instance else name, [])

    def last_step_of(self, name: str) -> StepRecord | None:
        return self._latest(self.steps_of(name))

    def last_step_within(self, name: str) -> StepRecord | None:
        step = self._latest(self._within.get(self._document.path_of(name), []))
        return step if step and self.name_now(step.block).startswith(f"{self.instance}/{name}/".lstrip("/")) else None

    def last_step_at(self, place: str) -> StepRecord | None:
        """Return the latest step of the block at this place in the document, or of any block within it."""
        return self._latest(self._within.get(place, []))

    def turns_of(self, step: StepRecord) -> list[int]:
        return self.lanes[self.name_now(step.block)]

    def turn_before(self, step: StepRecord) -> StepRecord | None:
        index = bisect_left(numbers := self.turns_of(step), step.number)
        return self.record.step(numbers[index - 1]) if self.record and index else None

    def is_running(self, step: StepRecord) -> bool:
        """Return whether a step is running at the shown moment.

        A step that had not committed when the shown step started counts as running, as a fork would find it.
        """
        if step.end is None:
            return True
        here = self.step
        return bool(self.cursor and here and step is not here and step.end.tick > here.start.tick)

    def _latest(self, numbers: list[int]) -> StepRecord | None:
        index = bisect_right(numbers, self.position)
        return self.record.step(numbers[index - 1]) if self.record and index else None

    def place_of(self, step: StepRecord) -> str:
        document, place = self._document, without_indexes(self.name_now(step.block))
        leaving = is_leaving(step.start.event)
        inside = type_at(document.state.flow, place)
        if inside and (step.block.endswith("]") or (leaving and document.place == place)):
            body, wanted = body_of(document.state.flow, inside), "outputs" if leaving else "inputs"
            return next((f"{place}/{n}" for n in body.blocks if document.registry.role_of(body, n) == wanted), place)
        return place

    def _index(self, number: int, block: str) -> None:
        if block not in self._lists:
            path = self.name_now(block)
            places = accumulate(without_indexes(path).split("/"), "{}/{}".format)
            self._lists[block] = [self.lanes.setdefault(path, []), *(self._within[place] for place in places)]
        for numbers in self._lists[block]:
            numbers.append(number)
        if self.items:
            self.items.add(number, block)

    def _index_all(self) -> None:
        self._renames = self._document.state.renames_since(self._state)
        self.new_path = self._document.state.paths_since(self._state) if self._renames else None
        self.lanes, self._within, self._lists = {}, defaultdict(list), {}
        self.items = Items(self.record) if self.record else None
        for step in self.record.steps if self.record else ():
            self._index(step.number, step.block)
        self._show_plans()
        self.changed.emit()

    def _show_plans(self) -> None:
        plans = plans_in(self.record) if self.record else {}
        self._document.show_plans({self.name_now(place): flow for place, flow in plans.items()})

    def _follow_renames(self) -> None:
        if self.record and self._document.state.renames_since(self._state) != self._renames:
            self._index_all()
