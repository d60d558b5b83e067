"""Defines the blocks that remember one bit."""

from typing import ClassVar

from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.step import Step
from ...flows.values.json_values import convert
from .routing import EventBlock


class E_SR(EventBlock):
    """A latch: S sets Q and R clears it. EO fires when Q changes."""

    label = "Latch"
    keywords = ("flag",)
    icon = "toggle-switch-outline"
    inputs: ClassVar[tuple[str, ...]] = ("S", "R")

    def interface(self) -> Pins:
        return Pins(events(*self.inputs), events("EO"), (), (DataPin("Q", "boolean"),))

    def card(self) -> Card:
        return Card(events={"S": "Set", "R": "Clear"})

    def handle(self, step: Step) -> None:
        if (wanted := step.event == "S") != step.state.get("Q", False):
            step.state["Q"] = wanted
            step.set("Q", wanted)
            step.fire("EO")


class E_RS(E_SR):
    """The same latch as E_SR. Events come one at a time, so neither input dominates."""

    label = "Latch, reset first"
    icon = "toggle-switch-off-outline"
    inputs = ("R", "S")

    def card(self) -> Card:
        return Card(events={"S": "Set", "R": "Clear"})


class E_R_TRIG(EventBlock):
    """Fires EO when QI has gone from false to true since the event before. It starts as false."""

    label = "Rising edge"
    icon = "arrow-top-right"
    fires_on: ClassVar[bool] = True

    def interface(self) -> Pins:
        return Pins(events("EI"), events("EO"), (DataPin("QI", "boolean", False),))

    def handle(self, step: Step) -> None:
        before, step.state["QI"] = step.state.get("QI", False), convert(step.inputs["QI"], "boolean", "QI")
        if before != step.state["QI"] == self.fires_on:
            step.fire("EO")


class E_F_TRIG(E_R_TRIG):
    """Fires EO when QI has gone from true to false since the event before. It starts as false."""

    label = "Falling edge"
    icon = "arrow-bottom-right"
    fires_on = False
