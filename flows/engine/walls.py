"""How events and values cross the wall of a composite. Its body lives for as long as the scope around it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..environment import Environment
from ..events import BY_HAND
from ..network import Node
from ..paths import FAILED_INSIDE, LEAVING, is_leaving
from ..values import Values
from .delivery import Delivery
from .instance import Instance

if TYPE_CHECKING:
    from .scope import Scope
    from .step import Step


class Wall(Instance):
    """One face of the wall: the composite from outside, or one of the two blocks that stand for it inside."""

    def __init__(self, scope: "Scope", node: Node) -> None:
        super().__init__(scope, node)
        self._crossed: dict[str, tuple[int | None, Any]] = {}
        self._passing: set[str] = set()

    def other_face(self) -> Instance | None:
        return self.scope.owner

    def receive(self, pin: str, value: Any, step: int | None) -> None:
        super().receive(pin, value, step)
        # A ring of wires through the wall would otherwise pass the value round for ever.
        if pin in self.node.uncarried and pin not in self._passing and (other := self.other_face()):
            self._passing.add(pin)
            other.write({pin: value}, step)
            self._passing.remove(pin)

    def give_out(self, values: Values, writers: dict[str, int], step: int) -> None:
        """Only what is new crosses, oldest first, so an input with several wires still takes the latest."""
        dated = {pin: step if writer == BY_HAND else writer for pin, writer in writers.items()}
        for pin in sorted(values, key=lambda pin: dated.get(pin, 0)):
            crossing = (dated.get(pin), values[pin])
            if self._crossed.get(pin) != crossing:
                self._crossed[pin] = crossing
                self.write({pin: values[pin]}, dated.get(pin))


class WayOut(Wall):
    def sample(self, event: str, environment: Environment) -> Delivery:
        delivery = super().sample(event, environment)
        if self.scope.owner:
            delivery.instance, delivery.event = self.scope.owner, LEAVING + event
        return delivery


class Shell(Wall):
    def opened(self) -> "Scope":
        if self.body is None:
            self.body = self.scope.inside(self)
            if way_in := self.other_face():
                for pin in self.node.uncarried & self.on_wires.keys():
                    way_in.write({pin: self.on_wires[pin]}, self.on_wires_by.get(pin))
        return self.body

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

    def apply(self, step: "Step", environment: Environment) -> Iterator[Delivery]:
        delivery, outcome = step.delivery, step.outcome
        if outcome.error is not None or step.source == "pinned":
            yield from super().apply(step, environment)
        elif is_leaving(delivery.event):
            self.give_out(_carried(outcome.outputs, self._inner_uncarried(), delivery), delivery.writers, step.number)
            if not self.node.name:  # a child flow's only block, whose outputs are the child's results
                self.home.results, self.home.reached_exit = self.home.results | outcome.outputs, True
            for event in outcome.fired:
                yield from self.fire(event, step.number, environment)
        elif isinstance(way_in := self.other_face(), Wall):
            way_in.scope.entered_by = step.number
            way_in.give_out(_carried(delivery.inputs, self.node.uncarried, delivery), delivery.writers, step.number)
            yield from way_in.fire(delivery.event, step.number, environment)

    def _inner_uncarried(self) -> frozenset[str]:
        body = self.node.body
        return body.nodes[body.way_out].uncarried if body and body.way_out else frozenset()


def _carried(values: Values, uncarried: frozenset[str], delivery: Delivery) -> Values:
    """The others have crossed already, unless a person has changed them since."""
    return {pin: value for pin, value in values.items() if pin not in uncarried or delivery.writers.get(pin) == BY_HAND}
