from pydantic import Field

from ...flows.block import Block, BlockSettings
from ...flows.engine.step import Step
from ...flows.pins import DataPin, EventPin, Pins, events
from ..prompting import OUT_MESSAGE


class JoinSettings(BlockSettings):
    branches: int = Field(default=2, ge=1, le=200, description="How many to wait for.")


class Join(Block[JoinSettings]):
    """Waits for an event on every branch, and then fires once.

    Each event brings its branch's value, and OutMessage lists them in order. A branch that runs ahead waits its
    turn, so in a loop each round's values stay together. Reset forgets what is waiting.
    """

    Settings = JoinSettings
    family = "Logic"
    icon = "call-merge"

    def interface(self) -> Pins:
        numbers = range(1, self.settings.branches + 1)
        values = tuple(DataPin(f"Value{number}", "json") for number in numbers)
        arrivals = (EventPin(f"In{number}", (f"Value{number}",)) for number in numbers)
        return Pins(
            (*arrivals, EventPin("Reset", ())), events("Output"), values, (DataPin(OUT_MESSAGE, "list"), *values)
        )

    def handle(self, step: Step) -> None:
        waiting, numbers = step.state, range(1, self.settings.branches + 1)
        if step.event == "Reset":
            waiting.clear()
            return
        waiting.setdefault(step.event, []).append(step.inputs.get(step.event.replace("In", "Value")))
        if all(waiting.get(f"In{number}") for number in numbers):
            values = [waiting[f"In{number}"].pop(0) for number in numbers]
            step.set(OUT_MESSAGE, values)
            for number, value in zip(numbers, values, strict=True):
                step.set(f"Value{number}", value)
            step.fire("Output")
        if any(waiting.values()):
            step.wait_for(*(f"In{number}" for number in numbers if not waiting.get(f"In{number}")))
