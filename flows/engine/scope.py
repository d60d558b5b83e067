"""The live state of one flow at one instance path: its blocks' queues, inputs and state."""

import asyncio
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from ..environment import Environment
from ..events import BY_HAND, Outcome
from ..network import Network, Node
from ..values import Values

if TYPE_CHECKING:
    from .step import Step


@dataclass(slots=True, eq=False)
class Delivery:
    """An event on its way to a block, with the inputs as they were when it was fired."""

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

    def give(self, values: Values) -> None:
        self.inputs |= values
        self.writers |= dict.fromkeys(values, BY_HAND)


@dataclass(slots=True, eq=False)
class Wakeup:
    delivery: Delivery
    due: float | None  # on the run's clock; None waits for a person's answer
    timer: asyncio.TimerHandle | None = None


class Instance:
    def __init__(self, scope: "Scope", node: Node) -> None:
        self.scope = scope
        self.node = node
        self.path = scope.prefix + node.name
        self.queue: deque[Delivery] = deque()
        # Turns that came while the block was busy, to be given back one at a time.
        self.owed_turns = 0
        self.step: Step | None = None
        self.state: Values = {}
        self.on_wires = dict(node.starting_inputs)
        self.on_wires_by: dict[str, int] = {}
        self.inputs = dict(node.starting_inputs)
        self.inputs_by: dict[str, int] = {}
        self.outputs: Values = {}
        self.waiting_for: list[str] | None = None
        self.held_environment: Environment | None = None
        self.wakeups: dict[str, Wakeup] = {}
        self.children: dict[str, Scope] = {}

    def sample(self, event: str, environment: Environment) -> Delivery:
        carried = self.node.carried_in.get(event, ())
        if carried is None:
            return Delivery(self, event, self.on_wires.copy(), self.on_wires_by.copy(), environment)
        inputs = {pin: self.on_wires[pin] for pin in carried if pin in self.on_wires}
        writers = {pin: self.on_wires_by[pin] for pin in carried if pin in self.on_wires_by}
        return Delivery(self, event, inputs, writers, environment)

    def complete(self, delivery: Delivery) -> None:
        """Give the delivery the inputs that its event does not carry, which keep their values."""
        if self.node.carried_in.get(delivery.event, ()) is not None:
            delivery.inputs = self.inputs | delivery.inputs
            delivery.writers = self.inputs_by | delivery.writers

    def apply(self, outcome: Outcome, step: int, environment: Environment) -> Iterator[Delivery]:
        """Commit a step's state and outputs, and yield the events it fires, in wire order."""
        node, scope = self.node, self.scope
        if outcome.state is not None:
            self.state = outcome.state
        self.waiting_for = outcome.waiting_for
        self.held_environment = environment if outcome.waiting_for else None
        if node.carried_out:
            self.outputs |= outcome.outputs
        else:
            self._write(outcome.outputs, step)
        for event in outcome.fired:
            if node.carried_out:
                carried = node.carried_out[event]
                self._write({k: v for k, v in self.outputs.items() if carried is None or k in carried}, step)
            route = node.routes[event]
            if not route:
                scope.dead_end = (self.path, event)
            for target, pin in route:
                delivery = scope.instance(target).sample(pin, environment)
                delivery.cause, delivery.via, delivery.sender = step, event, self.path
                yield delivery

    def _write(self, outputs: Values, step: int) -> None:
        for output, value in outputs.items():
            for target, pin in self.node.readers[output]:
                reader = self.scope.instance(target)
                reader.on_wires[pin] = value
                reader.on_wires_by[pin] = step


@dataclass(frozen=True)
class FlowResult:
    output: str
    results: Values


@dataclass(eq=False)
class Scope:
    network: Network
    prefix: str = ""
    parent: "Step | None" = None
    ended: "asyncio.Future[FlowResult] | None" = None
    instances: dict[str, Instance] = field(default_factory=dict)
    # Queued events, running steps and wake-ups. The scope ends when this reaches zero.
    unfinished: int = 0
    said: list[str] = field(default_factory=list)
    results: Values = field(default_factory=dict)
    reached_exit: bool = False
    dead_end: tuple[str, str] | None = None
    last_block: str | None = None

    def instance(self, name: str) -> Instance:
        instance = self.instances.get(name)
        if instance is None:
            instance = self.instances[name] = Instance(self, self.network.nodes[name])
        return instance

    def walk(self) -> Iterator[Instance]:
        for instance in self.instances.values():
            yield instance
            for child in instance.children.values():
                yield from child.walk()

    def result(self) -> FlowResult:
        return FlowResult("\n".join(self.said), self.results)
