"""Defines the composite block, and the two interface blocks that stand for its pins in its body."""

from collections.abc import Iterator

from pydantic import Field

from ...common.errors import UserError
from ..document.paths import FAILED_INSIDE, LEAVING, is_leaving
from .block import Block
from .card import Card
from .declared_pins import DeclaredData, DeclaredEvent, carrying_faults
from .pins import ERROR_MESSAGE, DataPin, EventPin, Pins, events
from .protocols import DeclaresPins, Opens
from .settings import BlockSettings
from .step import Step

FAMILY = "Structure"


class InterfaceSettings(BlockSettings):
    events: tuple[DeclaredEvent, ...] = Field(default=(), description="The composite's event pins on this side.")
    data: tuple[DeclaredData, ...] = Field(default=(), description="Its data pins on this side.")


class InterfaceBlock(Block[InterfaceSettings]):
    Settings = InterfaceSettings
    family = FAMILY

    @property
    def event_pins(self) -> tuple[EventPin, ...]:
        return tuple(event.pin for event in self.settings.events)

    @property
    def data_pins(self) -> tuple[DataPin, ...]:
        return tuple(entry.pin for entry in self.settings.data)

    def card(self) -> Card:
        return Card(", ".join(pin.name for pin in self.data_pins) if self.role == "inputs" else "")

    def faults(self) -> Iterator[str]:
        return carrying_faults(self.settings.events, self.settings.data)


class Inputs(InterfaceBlock):
    """Inside a composite, gives out what arrives at the composite's inputs.

    Outside one, `run --fire` can start a run at any of its events.
    """

    label = "Input"
    icon = "import"
    role = "inputs"

    def interface(self) -> Pins:
        return Pins(events_out=events(*(pin.name for pin in self.event_pins)), data_out=self.data_pins)

    def handle(self, step: Step) -> None:
        step.fire(step.event)


class Outputs(InterfaceBlock):
    """Inside a composite, passes what it is given to the composite's outputs."""

    label = "Output"
    icon = "export"
    role = "outputs"

    def interface(self) -> Pins:
        return Pins(events_in=self.event_pins, data_in=self.data_pins)

    def handle(self, step: Step) -> None:
        step.say(None, step.inputs)


class Composite(Block[BlockSettings], DeclaresPins, Opens):
    """A block made of other blocks."""

    family = FAMILY
    icon = "package-variant-closed"
    can_fail = True
    inside = "blocks"
    chooses = False

    def interface(self) -> Pins:
        return self.body or Pins()

    def handle(self, step: Step) -> None:
        # An event from outside needs no work here: the engine passes it in as the step commits.
        if step.event == FAILED_INSIDE:
            raise UserError(step.inputs[ERROR_MESSAGE])
        if is_leaving(step.event):
            for pin, value in step.inputs.items():
                step.set(pin, value)
            step.fire(step.event.removeprefix(LEAVING))


def outside_of(interfaces: list[InterfaceBlock]) -> Pins:
    way_in, way_out = (
        next((interface_block for interface_block in interfaces if interface_block.role == role), None)
        for role in ("inputs", "outputs")
    )
    return Pins(
        way_in.event_pins if way_in else (),
        way_out.event_pins if way_out else (),
        way_in.data_pins if way_in else (),
        way_out.data_pins if way_out else (),
    )
