"""Groups a run's steps by the item of a list, or the round, that they belong to."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from ..common.text import one_line
from ..flows.blocks.block import AnyBlock
from ..flows.blocks.protocols import CountsRounds
from ..flows.document.paths import depth_of, indexes_in, is_leaving, item_of
from ..flows.engine.pending import asked_in
from ..flows.engine.record import Charge, RunRecord, StepRecord, billed_as, reply_of
from ..flows.values.json_values import Values, as_text
from .prices import cost_of_charges

FAILED, UNFINISHED = "failed", "reached no output"


@dataclass(eq=False)
class Item:
    """Stands for one run of a body or a tool, like a thread in a debugger. The whole run has the empty path."""

    path: str
    outer: "Item | None" = None
    # The owner is the step that runs the item.
    owner: int = 0
    # `own` has the item's own steps, and `steps` also has those of the items inside it.
    own: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    # The inner items are keyed by the step that runs them.
    inner: dict[int, list["Item"]] = field(default_factory=dict)

    @property
    def number(self) -> int:
        """Return the item's number, counting from 1 as people do."""
        return (indexes_in(self.path) or [0])[-1] + 1

    @property
    def chain(self) -> list["Item"]:
        """Return the items from the whole run down to this one."""
        return [*(self.outer.chain if self.outer else ()), self]


class Items:
    """Indexes a run's items as the run grows. To add a step, it needs only its number and its block."""

    def __init__(self, record: RunRecord) -> None:
        self.record, self.whole = record, Item("")
        self.current = {"": self.whole}
        self._of_step: list[Item] = []
        self._newest_step: dict[str, int] = {}
        self._names: dict[Item, str] = {}

    @classmethod
    def of(cls, record: RunRecord) -> "Items":
        items = cls(record)
        for step in record.steps:
            items.add(step.number, step.block)
        return items

    def add(self, number: int, block: str) -> None:
        item = self._item_at(item_of(block))
        self._newest_step[block] = number
        self._of_step.append(item)
        item.own.append(number)
        for each in item.chain:
            each.steps.append(number)

    def item_of(self, number: int) -> Item:
        return self._of_step[number - 1]

    def name_of(self, item: Item) -> str:
        """Return the item's number and its value, such as '3: tidal power'."""
        if item not in self._names:
            self._names[item] = f"{item.number}: {one_line(gist(self.input_of(item)), 200)}".rstrip(": ")
        return self._names[item]

    def input_of(self, item: Item) -> Any:
        """Return the input that tells an item from the others, without what they all get, and without its number."""
        given, shared = self.record.step(item.steps[0]).start.inputs, self.record.step(item.owner or 1).start.inputs
        own = {pin: value for pin, value in given.items() if pin not in shared or shared[pin] != value} or given
        counts = (item.number - 1, item.number)
        values = {pin: value for pin, value in own.items() if type(value) is not int or value not in counts}
        return _bare(values or dict(islice(own.items(), 1)))

    def after(self, number: int, how: str) -> int | None:
        """Return where a step "into", "over" or "out" leads. It is never into the middle of another item."""
        item, limit = self.item_of(number), self._depth(number) - (how == "out")
        for each in reversed(item.chain):
            later = each.steps if how == "into" and each is item else each.own
            for found in islice(later, bisect_right(later, number), None):
                if how == "into" or self._depth(found) <= limit:
                    return found
            siblings = each.outer.inner[each.owner] if each.outer and how == "into" else [each]
            if (place := siblings.index(each) + 1) < len(siblings):
                return siblings[place].steps[0]
        return None

    def before(self, number: int) -> int | None:
        item = self.item_of(number)
        return item.own[place - 1] if (place := bisect_left(item.own, number)) else item.owner or None

    def in_order(self, opened: Item) -> list[int]:
        """Return the steps to list. Each item stands as its first step, but for this one and those around it."""
        numbers, chain = [], opened.chain

        def add(item: Item) -> None:
            taken = 0
            for owner, inner in sorted(item.inner.items()):
                numbers.extend(item.own[taken : (taken := bisect_right(item.own, owner))])
                for each in inner:
                    if each in chain:
                        add(each)
                    else:
                        numbers.append(each.steps[0])
            numbers.extend(item.own[taken:])

        add(self.whole)
        return numbers

    def _depth(self, number: int) -> int:
        step = self.record.step(number)
        return depth_of(step.block, step.start.event)

    def _item_at(self, path: str) -> Item:
        if not path:
            return self.whole
        block = path.rpartition("[")[0]
        item, owner = self.current.get(path), self._newest_step.get(block, 0)
        # A loop around the list may run it again, at the same paths.
        if item is None or item.owner != owner:
            outer = self._item_at(item_of(block))
            item = self.current[path] = Item(path, outer, owner)
            outer.inner.setdefault(owner, []).append(item)
        return item


class ItemRow(NamedTuple):
    number: int
    input: Any
    output: Any
    status: str
    seconds: float | None
    cost: float | None
    # This step is the one worth opening: the one that failed, or else the last that asked a model.
    step: int

    @property
    def has_failed(self) -> bool:
        return self.status in (FAILED, UNFINISHED)


@dataclass
class _Round:
    steps: list[int]
    input: Any
    output: Any


class ItemRows:
    """Lists the items or the rounds of one step of a block. A row is worked out when it is asked for."""

    def __init__(self, items: Items, step: StepRecord, block: AnyBlock) -> None:
        self._items, self._record, self._step, self._block = items, items.record, step, block
        self.items = items.item_of(step.number).inner.get(step.number, []) if block.body else []
        self._rounds = [] if block.body else list(self._own_rounds())

    def __len__(self) -> int:
        return len(self.items or self._rounds)

    def __getitem__(self, index: int) -> ItemRow:
        numbers = self.steps_of(index)
        steps = list(map(self._record.step, numbers))
        given, made = self._values_of(index)
        status = self.status_of(index)
        failed = next((step for step in reversed(steps) if step.status == FAILED), None) if status == FAILED else None
        ends = [step.end.time for step in steps if step.end]
        seconds = max(ends) - steps[0].start.time if ends and status != "running" else None
        calls = [(step, call) for step in steps for call in step.calls]
        paid = (call for _, call in calls if not call.start.reused and call.end and call.end.error is None)
        charges = [Charge(billed_as(c.result), c.end.tokens_in, c.end.tokens_out, c.end.cost) for c in paid if c.end]
        notable = failed or (calls[-1][0] if calls and status == "done" else steps[-1])
        cost = cost_of_charges(charges, self._record.start.started_at)
        return ItemRow(
            index + 1, given, failed.outcome.error if failed else made, status, seconds, cost, notable.number
        )

    def steps_of(self, index: int) -> list[int]:
        return self.items[index].steps if self.items else self._rounds[index].steps

    def status_of(self, index: int) -> str:
        numbers, record = self.steps_of(index), self._record
        last = record.step(self.items[index].own[-1] if self.items else numbers[-1])
        is_over = self._step.end is not None if self.items else record.end is not None or index + 1 < len(self)
        if last.status == "done" and last.block.endswith("]") and is_leaving(last.start.event):
            return "done"
        if record.status == "waiting" and any(asked_in("", record.step(n).outcome) for n in numbers[-2:]):
            return "waiting"
        if last.status != "done":
            return last.status
        if not is_over:
            return "running"
        has_outputs = self._block.body and self._block.body.events_out
        return "done" if not has_outputs else "stopped" if self._step.status == "stopped" else UNFINISHED

    def _values_of(self, index: int) -> tuple[Any, Any]:
        if not self.items:
            return self._rounds[index].input, self._rounds[index].output
        item = self.items[index]
        last = self._record.step(item.own[-1])
        has_left = last.block == item.path and is_leaving(last.start.event)
        return self._items.input_of(item), _bare(last.start.inputs) if has_left else None

    def _own_rounds(self) -> Iterator[_Round]:
        record, first = self._record, self._step
        while (cause := first.start.cause) and (earlier := self._began_before(first, cause)):
            first = earlier
        current: _Round | None = None
        within, scope = set[int | None](), self._items.item_of(first.number).steps
        for step in map(record.step, islice(scope, bisect_left(scope, first.number), None)):
            if step is not first and within.isdisjoint((step.start.cause, step.start.parent)):
                continue
            if step.block == first.block and isinstance(self._block, CountsRounds):
                begins, result = self._block.round_step(step.start.event, step.start.inputs, step.outcome)
                if current and result is not None:
                    current.output = result
                if begins:
                    given = current.output if current else _bare(step.start.inputs)
                    current = _Round([], given, reply_of(step.calls[-1]) if step.calls else None)
                    yield current
                elif step.outcome.fired:
                    return
            if current:
                current.steps.append(step.number)
            # A round that asks a model itself and fires has given the answer, and what follows is no part of it.
            if not (step.block == first.block and step.calls and step.outcome.fired):
                within.add(step.number)

    def _began_before(self, step: StepRecord, cause: int) -> StepRecord | None:
        """Return the block's step that led to this one, unless this is the one that was invoked."""
        if step.start.event == self._block.pins.events_in[0].name:
            return None
        earlier: StepRecord = self._record.step(cause)
        while earlier.block != step.block and earlier.start.cause:
            earlier = self._record.step(earlier.start.cause)
        return earlier if earlier.block == step.block else None


def gist(value: Any) -> str:
    """Summarise a value in few words: a record by its plain fields, and a list of records by their number."""
    if isinstance(value, dict):
        return " · ".join(gist(each) for each in islice(value.values(), 8) if each not in (None, "", [], {}))
    if isinstance(value, list) and any(isinstance(each, dict | list) for each in value[:8]):
        return f"{len(value):,} {'item' if len(value) == 1 else 'items'}"
    return ", ".join(as_text(each)[:200] for each in value[:20]) if isinstance(value, list) else as_text(value)[:400]


def _bare(values: Values) -> Any:
    return next(iter(values.values())) if len(values) == 1 else values
