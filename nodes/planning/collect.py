from collections.abc import Iterator

from pydantic import Field

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.settings import BlockSettings, PinName
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text
from . import FAMILY

RESULTS = "Results"


class AwaitedTask(BlockSettings):
    name: PinName = "task"
    task: str = ""
    after: tuple[str, ...] = Field(default=(), description="Earlier entries that it needs, one a line.")
    reason: str = Field(default="", description="Why its model was chosen.")


class CollectResultsSettings(BlockSettings):
    tasks: tuple[AwaitedTask, ...] = Field(
        default=(AwaitedTask(),), min_length=1, description="Each is an event and an input."
    )


class CollectResults(Block[CollectResultsSettings]):
    """Waits until each expert is done, has failed, or will never run because one that it needs has failed.

    Wire an expert's Output and Error to its event, and its Result and ErrorMessage to its input. Each item of
    Results has a `name`, `task` and `status` (done, failed or skipped), and the expert's result or an `error`.
    """

    Settings = CollectResultsSettings
    label = "Collect results"
    keywords = ("wait",)
    family = FAMILY
    icon = "tray-full"

    def interface(self) -> Pins:
        names = [each.name for each in self.settings.tasks]
        arrivals, values = (EventPin(name, (name,)) for name in names), (DataPin(name, "json") for name in names)
        return Pins(tuple(arrivals), events("Output"), tuple(values), (DataPin(RESULTS, "list"),))

    def card(self) -> Card:
        return Card("Waits for every task")

    def faults(self) -> Iterator[str]:
        earlier = set()
        for each in self.settings.tasks:
            yield from (f"{each.name} needs '{name}', which is no earlier entry." for name in set(each.after) - earlier)
            earlier.add(each.name)

    def handle(self, step: Step) -> None:
        arrived = step.state
        arrived[step.event] = step.inputs.get(step.event)
        results: dict[str, Values] = {}
        for each in self.settings.tasks:
            about, value = each.model_dump(exclude={"after"}), arrived.get(each.name)
            lacking = [name for name in each.after if name in results and results[name]["status"] != "done"]
            if isinstance(value, dict):
                results[each.name] = about | value | {"status": "done"}
            elif each.name in arrived:
                results[each.name] = about | {"status": "failed", "error": as_text(value)}
            elif lacking:
                results[each.name] = about | {"status": "skipped", "error": f"It needs {results[lacking[0]]['task']}."}
        if waiting := [each.name for each in self.settings.tasks if each.name not in results]:
            step.wait_for(*waiting)
            return
        arrived.clear()
        step.set(RESULTS, list(results.values()))
        step.fire("Output")
