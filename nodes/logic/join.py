from typing import Any

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ..prompting import OUT_MESSAGE


class JoinSettings(BlockSettings):
    branches: int = Field(default=2, ge=1, le=200, description="How many to wait for.")
    values: bool = Field(default=True, description="Give each branch a data input, and list their values.")
    skippable: bool = Field(default=False, description="Give each branch a Skip event, for when it is not taken.")


class Join(Block[JoinSettings]):
    """Waits for an event on every branch, and then fires once.

    Each event brings its branch's value, and OutMessage lists them in order. A branch that runs ahead waits its
    turn, so in a loop each round's values stay together. Reset forgets what is waiting.

    Where a branch lies behind a choice, wire the choice's other events to its Skip. Its value is then null. If
    every branch is skipped, Skipped fires in place of Output.
    """

    Settings = JoinSettings
    label = "Wait for all"
    keywords = ("join", "merge", "parallel", "gather")
    family = "Logic"
    icon = "call-merge"

    def interface(self) -> Pins:
        settings, numbers = self.settings, range(1, self.settings.branches + 1)
        values = tuple(DataPin(f"Value{number}", "json") for number in numbers if settings.values)
        arrivals = [EventPin(f"In{number}", (f"Value{number}",) if settings.values else ()) for number in numbers]
        arrivals += [EventPin(f"Skip{number}", ()) for number in numbers if settings.skippable]
        outputs = events("Output", "Skipped")[: 1 + settings.skippable]
        return Pins(
            (*arrivals, EventPin("Reset", ())), outputs, values, values and (DataPin(OUT_MESSAGE, "list"), *values)
        )

    def card(self) -> Card:
        return Card()

    def handle(self, step: Step) -> None:
        # The state queues each branch's arrivals. An arrival is a list of its one value, or an empty list for a skip.
        waiting, numbers = step.state, range(1, self.settings.branches + 1)
        if step.event == "Reset":
            waiting.clear()
            return
        branch = step.event.replace("Skip", "In")
        came = [step.inputs.get(branch.replace("In", "Value"))] if branch == step.event else []
        waiting.setdefault(branch, []).append(came)
        if all(waiting.get(f"In{number}") for number in numbers):
            self._release(step, [waiting[f"In{number}"].pop(0) for number in numbers])
        if any(waiting.values()):
            step.wait_for(*(f"In{number}" for number in numbers if not waiting.get(f"In{number}")))

    def _release(self, step: Step, arrivals: list[list[Any]]) -> None:
        if self.settings.values and any(arrivals):
            step.set(OUT_MESSAGE, values := [came[0] if came else None for came in arrivals])
            for number, value in enumerate(values, 1):
                step.set(f"Value{number}", value)
        step.fire("Output" if any(arrivals) else "Skipped")
