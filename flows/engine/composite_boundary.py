"""Carries events and values across a composite boundary. The body lives as long as the scope around it."""

from typing import Any

from ..document.paths import FAILED_INSIDE, LEAVING, is_leaving
from .environment import Environment
from .events import BY_HAND
from .instances import Delivery, Instance, RunningStep, Scope
from .network import Node


class BoundaryInstance(Instance):
    """Represents one face of a composite boundary: the composite outside, or one of its two interface blocks inside."""

    def __init__(self, scope: Scope, node: Node) -> None:
        super().__init__(scope, node)
        self._crossed: dict[str, tuple[int | None, Any]] = {}
        self._passing: set[str] = set()

    def other_face(self) -> Instance | None:
        return self.scope.owner

    def receive(self, pin: str, value: Any, step: int | None) -> None:
        super().receive(pin, value, step)
        # A ring of wires through the boundary would otherwise pass the value round for ever.
        if pin in self.node.direct and pin not in self._passing and (other := self.other_face()):
            self._passing.add(pin)
            other.write({pin: value}, step)
            self._passing.remove(pin)

    def give_out(
        self, taker: Instance | None, step: RunningStep, event: str, environment: Environment
    ) -> list[Delivery]:
        """Fire the event that the face `taker` took, with the values that it had then.

        Only what is new is written, oldest first, so that an input with several wires still takes the latest.
        """
        values, writers = step.delivery.inputs, step.delivery.writers
        dated = {pin: step.number if writer == BY_HAND else writer for pin, writer in writers.items()}
        overtaken = []
        for pin in sorted(values, key=lambda pin: dated.get(pin, 0)):
            crossing = (dated.get(pin), values[pin])
            if taker and pin in taker.node.direct and writers.get(pin) and pin in taker.on_wires_by:
                if crossing == (taker.on_wires_by[pin], taker.on_wires[pin]):
                    continue
                overtaken.append(({pin: taker.on_wires[pin]}, taker.on_wires_by[pin]))
            elif self._crossed.get(pin) == crossing:
                continue
            self._crossed[pin] = crossing
            self.write({pin: values[pin]}, dated.get(pin))
        deliveries = self.fire(event, step.number, environment)
        for newer, writer in overtaken:
            self.write(newer, writer)
        return deliveries


class OutputsInstance(BoundaryInstance):
    def sample(self, event: str, environment: Environment) -> Delivery:
        delivery = super().sample(event, environment)
        if self.scope.owner:
            delivery.instance, delivery.event = self.scope.owner, LEAVING + event
        return delivery


class Shell(BoundaryInstance):
    def opened(self) -> Scope:
        is_new, body = self.body is None, super().opened()
        if is_new and (way_in := self.other_face()):
            waiting = self.node.direct & self.on_wires.keys()
            for pin in sorted(waiting, key=lambda pin: (self.on_wires_by.get(pin, 0), pin)):
                way_in.write({pin: self.on_wires[pin]}, self.on_wires_by.get(pin))
        return body

    def other_face(self) -> Instance | None:
        body = self.opened()
        return body.instance(body.network.way_in) if body.network.way_in else None

    def take(self, delivery: Delivery) -> None:
        if not is_leaving(delivery.event):
            super().take(delivery)

    def arrival(self, event: str) -> tuple[str, str]:
        assert self.node.body is not None
        if is_leaving(event) and event != FAILED_INSIDE:
            return f"{self.path}/{self.node.body.way_out}", event.removeprefix(LEAVING)
        return (self.path if self.node.name else f"{self.path}/{self.node.body.way_in}"), event

    def apply(self, step: RunningStep, environment: Environment) -> list[Delivery]:
        if step.outcome.error is not None or step.source == "pinned":
            return super().apply(step, environment)
        if is_leaving(step.event):
            if not self.node.name:  # This is a child flow's only block, so its outputs are the child's results.
                self.home.results, self.home.reached_exit = self.home.results | step.outcome.outputs, True
            way_out = self.body.instances.get(self.body.network.way_out or "") if self.body else None
            return self.give_out(way_out, step, step.event.removeprefix(LEAVING), environment)
        if isinstance(way_in := self.other_face(), BoundaryInstance):
            way_in.scope.entered_by = step.number
            return way_in.give_out(self, step, step.event, environment)
        return []


def class_for(node: Node) -> type[Instance]:
    if node.body:
        return Shell
    return {"inputs": BoundaryInstance, "outputs": OutputsInstance}.get(node.block.role or "", Instance)
