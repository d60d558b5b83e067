"""The live state of one block: its queue, inputs and state."""

from collections import deque
from typing import TYPE_CHECKING, Any

from ..document import Wire
from ..environment import Environment
from ..json_paths import opened, value_at
from ..network import Node
from ..values import Values
from .delivery import Delivery, Wakeup

if TYPE_CHECKING:
    from .scope import Scope
    from .step import Step


class Instance:
    def __init__(self, scope: "Scope", node: Node) -> None:
        self.scope = scope
        self.home = scope.home
        self.node = node
        self.path = scope.prefix + node.name
        self.queue: deque[Delivery] = deque()
        # Turns that came while the block was busy, to be given back one at a time.
        self.owed_turns = 0
        self.step: Step | None = None
        self.state: Values = {}
        self.on_wires = dict(node.starting_inputs)
        self.on_wires_by: dict[str, int] = {}
        # By input: why the last write brought it no value.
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
        """The inputs that the event does not carry keep their values."""
        if self.node.carried_in.get(delivery.event, ()) is not None:
            delivery.inputs = self.inputs | delivery.inputs
            delivery.writers = self.inputs_by | delivery.writers
        self.inputs, self.inputs_by = delivery.inputs, delivery.writers

    def arrival(self, event: str) -> tuple[str, str]:
        """The block and the pin at which the editor shows this event arriving."""
        return self.path, event

    def apply(self, step: "Step", environment: Environment) -> list[Delivery]:
        """Commit a step's state and outputs, and give the events it fires, in wire order."""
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
        """A path that leads nowhere fails the reader, and only if it runs: its branch may not be taken."""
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
        """With no `step` it is a starting value, which never replaces one that a step wrote."""
        if step is not None:
            self.on_wires[pin], self.on_wires_by[pin] = value, step
            if self.bad_paths:
                self.bad_paths.pop(pin, None)
        elif pin not in self.on_wires_by:
            self.on_wires[pin] = value
