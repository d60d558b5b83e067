"""Defines the blocks that split, merge, join and switch events."""

from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import convert


class EventBlock(Block[BlockSettings]):
    family = "Events"


class E_SPLIT(EventBlock):
    """Starts two branches: fires EO1 and then EO2."""

    label = "Split in two"
    keywords = ("fork", "parallel")
    icon = "source-fork"
    chooses = False

    def interface(self) -> Pins:
        return Pins(events("EI"), events("EO1", "EO2"))

    def handle(self, step: Step) -> None:
        step.fire("EO1")
        step.fire("EO2")


class E_MERGE(EventBlock):
    """Fires EO for each event on either input."""

    label = "Either event"
    keywords = ("merge", "or")
    icon = "source-merge"

    def interface(self) -> Pins:
        return Pins(events("EI1", "EI2"), events("EO"))

    def handle(self, step: Step) -> None:
        step.fire("EO")


class E_REND(EventBlock):
    """Joins two branches: fires EO once both EI1 and EI2 have come.

    R forgets an event that is waiting. A second event on the same input is not counted. The branches'
    additions to the environment are merged.
    """

    label = "Both events"
    keywords = ("rendezvous", "join")
    icon = "set-merge"

    def interface(self) -> Pins:
        return Pins(events("EI1", "EI2", "R"), events("EO"))

    def handle(self, step: Step) -> None:
        missing = step.state.pop("missing", None)
        if step.event == missing:
            step.fire("EO")
        elif step.event != "R":
            step.state["missing"] = "EI2" if step.event == "EI1" else "EI1"
            step.wait_for(step.state["missing"])


class E_SWITCH(EventBlock):
    """Fires EO1 if G is true, and EO0 if it is false."""

    label = "True or false"
    icon = "electric-switch"

    def interface(self) -> Pins:
        return Pins(events("EI"), events("EO0", "EO1"), (DataPin("G", "boolean", False),))

    def card(self) -> Card:
        return Card("By {{G}}", events={"EO0": "False", "EO1": "True"})

    def handle(self, step: Step) -> None:
        step.fire("EO1" if convert(step.inputs["G"], "boolean", "G") else "EO0")


class E_PERMIT(EventBlock):
    """Lets an event through if PERMIT is true."""

    label = "Gate"
    keywords = ("permit",)
    icon = "boom-gate-outline"

    def interface(self) -> Pins:
        return Pins(events("EI"), events("EO"), (DataPin("PERMIT", "boolean", False),))

    def card(self) -> Card:
        return Card("Only if {{PERMIT}}")

    def handle(self, step: Step) -> None:
        if convert(step.inputs["PERMIT"], "boolean", "PERMIT"):
            step.fire("EO")


class E_SELECT(EventBlock):
    """Lets EI1 through if G is true, and EI0 if it is false."""

    label = "Select an event"
    icon = "swap-vertical"

    def interface(self) -> Pins:
        return Pins(events("EI0", "EI1"), events("EO"), (DataPin("G", "boolean", False),))

    def handle(self, step: Step) -> None:
        if convert(step.inputs["G"], "boolean", "G") == (step.event == "EI1"):
            step.fire("EO")


class E_DEMUX(EventBlock):
    """Fires the output that K numbers, from 0 to 3, and none for any other K."""

    label = "Exit by number"
    icon = "sitemap-outline"

    def interface(self) -> Pins:
        return Pins(events("EI"), events("EO0", "EO1", "EO2", "EO3"), (DataPin("K", "integer", 0),))

    def handle(self, step: Step) -> None:
        if (number := convert(step.inputs["K"], "integer", "K")) in range(4):
            step.fire(f"EO{number}")
