"""Holds the live state of a run's blocks: the scopes that they lie in, their inputs, and their queued events."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..blocks.exits import exit_for
from ..blocks.outcome import Outcome
from ..blocks.request import Request
from ..blocks.step import FlowResult, Step
from ..document.flow import Wire
from ..document.paths import is_leaving
from ..values.json_paths import opened, value_at
from ..values.json_values import Values, copied
from .environment import Environment
from .events import BY_HAND, Source
from .network import Network, Node


@dataclass(slots=True, eq=False)
class Delivery:
    """Holds an event for a block, with the inputs as they were when the event was fired."""

    instance: "Instance"
    event: str
    inputs: Values
    writers: dict[str, int]
    environment: Environment
    cause: int | None = None
    via: str | None = None
    sender: str | None = None
    order: int = 0
    # These effect results were given by hand, by position, for the step that this event starts.
    forced: dict[int, Any] | None = None
    # For each input, this says why its wire's path led nowhere. The step then fails.
    bad_paths: dict[str, str] | None = None

    @property
    def all_inputs(self) -> Values:
        """Return the inputs, including those that the event does not carry."""
        return self.inputs if is_leaving(self.event) else self.instance.inputs | self.inputs

    def give(self, values: Values) -> None:
        self.inputs |= values
        self.writers |= dict.fromkeys(values, BY_HAND)
        if self.bad_paths:
            self.bad_paths = {pin: why for pin, why in self.bad_paths.items() if pin not in values}


@dataclass(slots=True, eq=False)
class Wakeup:
    delivery: Delivery
    due: float | None  # This is a time on the run's clock. None waits for a person's answer.
    question: Any = None
    timer: asyncio.TimerHandle | None = None


class RunningStep(Step):
    """Holds what a block and its scope know of a step under way."""

    def __init__(self, number: int, delivery: Delivery) -> None:
        self.number = number
        self.instance = instance = delivery.instance
        self.delivery = delivery
        self.event = delivery.event
        self.inputs = copied(delivery.inputs) if delivery.inputs else {}
        held = instance.held_environment
        self.received: Environment = held.merged(delivery.environment) if held else delivery.environment
        self.outcome = Outcome({}, [])
        self._data_outputs, self._event_outputs = instance.node.readers, instance.node.routes
        self.source: Source = "live"
        self.task: asyncio.Task[None] | None = None
        self.scopes: list[Scope] = []
        self.ended = False
        self.effects_in_flight = 0
        self.effect_failed = False
        # These pieces of a model's reply have gone to the user.
        self.streamed: list[str] = []

    @property
    def path(self) -> str:
        return self.instance.path

    @property
    def only_waits_for_children(self) -> bool:
        return bool(self.scopes) and not self.effects_in_flight

    def passed_on(self) -> Environment:
        added = self.outcome.added
        return self.received.adding(added, self.number) if added else self.received


class Instance:
    def __init__(self, scope: "Scope", node: Node) -> None:
        self.scope = scope
        self.home = scope.home
        self.node = node
        self.path = scope.prefix + node.name
        self.queue: deque[Delivery] = deque()
        # This counts the turns that came while the block was busy. They are given back one at a time.
        self.owed_turns = 0
        self.step: RunningStep | None = None
        self.state: Values = {}
        self.on_wires = dict(node.starting_inputs)
        self.on_wires_by: dict[str, int] = {}
        # For each input, this says why the last write brought it no value.
        self.bad_paths: dict[str, str] = {}
        # A value reaches the block only with an event that carries it, be it from a wire or typed in.
        self.inputs = dict(node.defaults)
        self.inputs_by: dict[str, int] = {}
        self.outputs: Values = {}
        self.waiting_for: list[str] | None = None
        self.held_environment: Environment | None = None
        self.wakeups: dict[str, Wakeup] = {}
        self.children: dict[str, Scope] = {}
        self.body: Scope | None = None

    def sample(self, event: str, environment: Environment) -> Delivery:
        carried = self.node.carried_in.get(event, ())
        if carried is None:
            delivery = Delivery(self, event, self.on_wires.copy(), self.on_wires_by.copy(), environment)
        else:
            delivery = Delivery(self, event, {}, {}, environment)
            for pin in carried:
                if pin in self.on_wires:
                    delivery.inputs[pin] = self.on_wires[pin]
                if pin in self.on_wires_by:
                    delivery.writers[pin] = self.on_wires_by[pin]
        if self.bad_paths:
            delivery.bad_paths = {pin: why for pin, why in self.bad_paths.items() if carried is None or pin in carried}
        return delivery

    def take(self, delivery: Delivery) -> None:
        """Take in the event's inputs. Those that it does not carry keep their values."""
        if self.node.carried_in.get(delivery.event, ()) is not None:
            delivery.inputs = self.inputs | delivery.inputs
            delivery.writers = self.inputs_by | delivery.writers
        self.inputs, self.inputs_by = delivery.inputs, delivery.writers

    def opened(self) -> "Scope":
        """Return the scope of a composite's body, which is made on first use."""
        if self.body is None:
            assert self.node.body is not None
            outer = self.scope
            self.body = Scope(
                self.node.body,
                outer.class_for,
                f"{self.path}/",
                outer.directory,
                owner=self,
                entered_by=outer.entered_by,
            )
        return self.body

    def arrival(self, event: str) -> tuple[str, str]:
        """Return the block and the pin at which the editor shows this event arriving."""
        return self.path, event

    def apply(self, step: RunningStep, environment: Environment) -> list[Delivery]:
        """Commit a step's state and outputs, and return the events that it fires, in wire order."""
        outcome, carried_out, fired = step.outcome, self.node.carried_out, []
        if outcome.state is not None:
            self.state = outcome.state
        self.waiting_for = outcome.waiting_for
        self.held_environment = environment if outcome.waiting_for else None
        for index, event in enumerate(outcome.fired):
            outputs = outcome.fired_with[index] if outcome.fired_with else outcome.outputs
            if carried_out:
                self.outputs |= outputs
                carried = carried_out[event]
                outputs = {pin: value for pin, value in self.outputs.items() if carried is None or pin in carried}
            self.write(outputs, step.number)
            fired += self.fire(event, step.number, environment)
        if carried_out:
            self.outputs |= outcome.outputs
        elif outcome.fired_with or not outcome.fired:
            self.write(outcome.outputs, step.number)
        return fired

    def fire(self, event: str, step: int, environment: Environment) -> list[Delivery]:
        if event not in self.node.wired_exits:
            event = exit_for(self.node.block, event, self.node.wired_exits)
        route, fired = self.node.routes.get(event), []
        if not route:
            self.home.dead_end = (self.path, event)
        for target, pin in route or ():
            delivery = self.scope.instance(target).sample(pin, environment)
            delivery.cause, delivery.via, delivery.sender = step, event, self.path
            fired.append(delivery)
        return fired

    def write(self, outputs: Values, step: int | None) -> None:
        for output, value in outputs.items():
            for target, pin in self.node.readers.get(output, ()):
                self.scope.instance(target).receive(pin, value, step)
            if output in self.node.reaching:
                self._write_parts(self.node.reaching[output], opened(value), step)

    def _write_parts(self, wires: list[Wire], whole: Any, step: int | None) -> None:
        """Write each wire's part of a value.

        A path that leads nowhere fails the reader, but only if the reader runs, since its branch may not be taken.
        """
        for wire in wires:
            reader = self.scope.instance(wire.target)
            try:
                reader.receive(wire.input, value_at(whole, wire.path), step)
            except LookupError as error:
                if step is not None:
                    reader.bad_paths[wire.input] = f"The wire '{wire}' leads nowhere: {error.args[0]}"
                    reader.on_wires.pop(wire.input, None)
                    reader.on_wires_by.pop(wire.input, None)

    def receive(self, pin: str, value: Any, step: int | None) -> None:
        """Set an input's value. With no `step` it is a starting value, which never replaces one that a step wrote."""
        if step is not None:
            self.on_wires[pin], self.on_wires_by[pin] = value, step
            if self.bad_paths:
                self.bad_paths.pop(pin, None)
        elif pin not in self.on_wires_by:
            self.on_wires[pin] = value


@dataclass(eq=False)
class Scope:
    network: Network
    # This gives the class of a block's instance, as a composite and its interface blocks have their own.
    class_for: Callable[[Node], type[Instance]]
    prefix: str = ""
    # The directory holds the whole run's live instances, by path.
    directory: dict[str, Instance] = field(default_factory=dict)
    # In a child flow, this is the step that waits for it.
    parent: RunningStep | None = None
    ended: "asyncio.Future[FlowResult] | None" = None
    # In a composite's body, this is the composite.
    owner: Instance | None = None
    # The scope's steps are journaled under this step.
    entered_by: int | None = None
    instances: dict[str, Instance] = field(default_factory=dict)
    # This counts queued events, running steps and wake-ups, with those of its composites. The scope ends at zero.
    unfinished: int = 0
    said: list[str] = field(default_factory=list)
    results: Values = field(default_factory=dict)
    reached_exit: bool = False
    dead_end: tuple[str, str] | None = None
    last_step: RunningStep | None = None
    # This is the last step, not counting those inside the scope's composites.
    last_own_step: RunningStep | None = None
    # This is set for a child flow that is given a message and a history of its own.
    request: Request | None = None

    def __post_init__(self) -> None:
        # A body does not end by itself, so it is counted with the nearest scope that does.
        self.home: Scope = self.owner.home if self.owner else self
        # An exit block's message goes to this scope.
        self.listener: Scope = self.owner.scope.listener if self.owner else self

    def instance(self, name: str) -> Instance:
        instance = self.instances.get(name)
        if instance is None:
            node = self.network.nodes[name]
            instance = self.instances[name] = self.class_for(node)(self, node)
            self.directory[instance.path] = instance
        return instance

    def at(self, path: str) -> Instance:
        name, _, rest = path.partition("/")
        instance = self.instance(name)
        return instance.opened().at(rest) if rest else instance

    def walk(self) -> Iterator[Instance]:
        for instance in self.instances.values():
            yield instance
            for child in (*instance.children.values(), *([instance.body] if instance.body else ())):
                yield from child.walk()

    def result(self) -> FlowResult:
        return FlowResult("\n".join(self.said), self.results)
