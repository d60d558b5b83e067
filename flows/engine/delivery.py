"""An event on its way to a block."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ..environment import Environment
from ..events import BY_HAND
from ..paths import is_leaving
from ..values import Values

if TYPE_CHECKING:
    from .instance import Instance


@dataclass(slots=True, eq=False)
class Delivery:
    """It holds the inputs as they were when the event was fired."""

    instance: "Instance"
    event: str
    inputs: Values
    writers: dict[str, int]
    environment: Environment
    cause: int | None = None
    via: str | None = None
    sender: str | None = None
    order: int = 0
    # Effect results given by hand, by position, for the step that this event starts.
    forced: dict[int, Any] | None = None
    # By input: why its wire's path led nowhere. The step then fails.
    bad_paths: dict[str, str] | None = None

    @property
    def all_inputs(self) -> Values:
        """With those that the event does not carry."""
        return self.inputs if is_leaving(self.event) else self.instance.inputs | self.inputs

    def give(self, values: Values) -> None:
        self.inputs |= values
        self.writers |= dict.fromkeys(values, BY_HAND)
        if self.bad_paths:
            self.bad_paths = {pin: why for pin, why in self.bad_paths.items() if pin not in values}


@dataclass(slots=True, eq=False)
class Wakeup:
    delivery: Delivery
    due: float | None  # on the run's clock; None waits for a person's answer
    timer: asyncio.TimerHandle | None = None
