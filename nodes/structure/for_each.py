import asyncio
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import Field

from ...common.errors import UserError, suggest
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.composite import FAMILY
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import Loops
from ...flows.blocks.settings import BlockSettings, offering
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, convert
from ..data.text import ITEMS
from ..prompting import required

_ITEM, _INDEX, _FAILURES = "Item", "Index", "Failures"


class ForEachSettings(BlockSettings):
    body: Annotated[str, offering("composites")] = Field(default="", description="The composite to run for each item.")
    item: Annotated[str, offering("body inputs")] = Field(
        default="", description="The body's input that gets the item. Empty means Item, or else its first."
    )
    concurrency: int = Field(default=4, ge=1, le=500, description="How many items may be under way at once.")
    on_error: Literal["stop", "null", "skip"] = Field(
        default="stop", description="A failed item stops the rest and fails the block, gives null, or is left out."
    )
    flatten: bool = Field(default=False, description="Where every item gives a list, join those into one.")


class ForEach(Block[ForEachSettings], Loops):
    """Runs a composite for each item of a list, and gives the results in the list's order.

    Each item gets a fresh body and its first input event. A body input named Index gets the item's place, from 0.
    The body's other inputs are pins of this block, and each of its data outputs is a pin here that gives a list.
    An item is done when nothing is pending in it, and fails if it never fired an output. Failures lists the
    `index` and `message` of the items that failed.
    """

    Settings = ForEachSettings
    label = "For each item"
    keywords = ("loop", "iterate", "iteration", "map", "list", "batch")
    family = FAMILY
    icon = "repeat"
    can_fail = True
    works_in = "item"

    @property
    def _item(self) -> str | None:
        names = [name for name in (self.body or Pins()).names("data", "in") if name != _INDEX]
        return self.settings.item or (_ITEM if _ITEM in names else next(iter(names), None))

    def interface(self) -> Pins:
        body = self.body or Pins()
        outside = (pin for pin in body.data_in if pin.name not in (self._item, _INDEX))
        results = (DataPin(pin.name, "list") for pin in body.data_out)
        inputs = (DataPin(ITEMS, "list", needed=True), *outside)
        return Pins(events("Invoke"), events("Output"), inputs, (*results, DataPin(_FAILURES, "list")))

    def card(self) -> Card:
        return Card(
            "For each of {{Items}}" if self.settings.body else "Open it, and add what is done for each of {{Items}}"
        )

    def faults(self) -> Iterator[str]:
        name, item = self.settings.body, self.settings.item
        if self.body is None:
            yield f"The body '{name}' is not a composite of this flow." if name else "Choose a composite as the body."
        elif not self.body.events_in:
            yield f"The body '{name}' has no input event to start it."
        elif item and item not in (inputs := self.body.names("data", "in")):
            yield f"The body '{name}' has no input '{item}'.{suggest(item, inputs)}"

    async def handle(self, step: Step) -> None:
        assert self.body is not None
        settings, items = self.settings, convert(required(step, ITEMS), "list", ITEMS)
        known = self.body.names("data", "in")
        results: dict[int, Values] = {}
        failures: dict[int, str] = {}
        pending = iter(enumerate(items))

        async def work() -> None:
            for index, item in pending:
                given = step.inputs | {_INDEX: index, self._item or "": item}
                try:
                    results[index] = await step.run_composite(
                        settings.body, index, {p: given[p] for p in known if p in given}
                    )
                except UserError as error:
                    failures[index] = str(error)
                    if settings.on_error == "stop":
                        raise

        workers = [asyncio.ensure_future(work()) for _ in range(min(settings.concurrency, len(items)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        if failures:
            step.warn(f"{len(failures):,} of {counted(len(items), 'item')} failed. {failures[min(failures)]}")
        kept = sorted(results) if settings.on_error == "skip" else range(len(items))
        for pin in self.body.data_out:
            values: list[Any] = [results.get(index, {}).get(pin.name) for index in kept]
            joins = settings.flatten and all(isinstance(value, list) for value in values)
            step.set(pin.name, [item for value in values for item in value] if joins else values)
        step.set(_FAILURES, [{"index": index, "message": failures[index]} for index in sorted(failures)])
        step.fire("Output")
