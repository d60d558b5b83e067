"""A checked flow, laid out as the lookup tables that the engine needs."""

from dataclasses import dataclass, field

from ..common.errors import UserError, suggest
from .block import AnyBlock, InputField
from .check import require_runnable
from .document import Flow
from .events import Outcome
from .registry import Registry
from .request import MESSAGE
from .values import Values, ValueType, from_typed


@dataclass(slots=True)
class Node:
    name: str
    block: AnyBlock
    # Each event and data output, with the (block, input) pairs it leads to, in wire order.
    routes: dict[str, list[tuple[str, str]]]
    readers: dict[str, list[tuple[str, str]]]
    carried_in: dict[str, tuple[str, ...] | None]
    # Empty when every event output carries all the data.
    carried_out: dict[str, tuple[str, ...] | None]
    starting_inputs: Values = field(default_factory=dict)
    streams_to_user: bool = False

    def missing_output(self, outcome: Outcome) -> str | None:
        """A pin that a recorded outcome uses and this block lacks."""
        missing = [event for event in outcome.fired if event not in self.routes]
        return next(iter(missing + [pin for pin in outcome.outputs if pin not in self.readers]), None)


class Network:
    def __init__(self, flow: Flow, registry: Registry) -> None:
        require_runnable(flow, registry)
        self.flow = flow
        self.registry = registry
        self.nodes = {name: _node(flow, name, registry) for name in flow.blocks}
        for wire in flow.wires("events"):
            self.nodes[wire.source].routes[wire.output].append((wire.target, wire.input))
        for wire in flow.wires("data"):
            source, target = self.nodes[wire.source], self.nodes[wire.target]
            source.readers[wire.output].append((wire.target, wire.input))
            for pin in source.block.pins.data_out:
                if pin.name == wire.output and pin.initial is not None:
                    target.starting_inputs[wire.input] = pin.initial
            if wire.output == source.block.streamed_output and target.block.role == "exit":
                is_message = wire.input == target.block.pins.data_in[0].name
                follows = any(name == wire.target for route in source.routes.values() for name, _ in route)
                source.streams_to_user |= is_message and follows
        self.has_exit = any(node.block.role == "exit" for node in self.nodes.values())

    def first_events(self, message: str, inputs: Values, fire: str | None) -> list[tuple[str, str, Values]]:
        """The (block, event, inputs) that start a run. Refuses inputs that do not fit the flow's fields."""
        if fire is None:
            starts = [
                (node.name, node.block.pins.events_in[0].name)
                for node in self.nodes.values()
                if node.block.role == "entry"
            ]
            if not starts:
                raise UserError(f"The flow '{self.flow.name}' has no InputMessage block for a message to start at.")
        else:
            starts = [self._event_named(fire)]
        blocks = [self.nodes[name].block for name, _ in starts]
        known = [entry.name for block in blocks for entry in block.input_fields()]
        for name in inputs:
            if name not in known:
                raise UserError(f"The flow has no input '{name}'.{suggest(name, known)}")
        return [
            (
                name,
                event,
                {MESSAGE: message, **_filled(block.input_fields(), inputs)} if block.role == "entry" else {},
            )
            for (name, event), block in zip(starts, blocks, strict=True)
        ]

    def _event_named(self, text: str) -> tuple[str, str]:
        name, _, event = text.partition(".")
        if name not in self.nodes:
            raise UserError(f"Cannot fire '{text}': there is no block '{name}'.{suggest(name, self.nodes)}")
        known = self.nodes[name].carried_in
        if event not in known:
            raise UserError(f"Cannot fire '{text}': '{name}' has no such event input.{suggest(event, known)}")
        return name, event


def input_fields(flow: Flow, registry: Registry) -> list[InputField]:
    """The flow's form. Works on a flow that still has errors."""
    blocks = (registry.build(flow, name).block for name in flow.blocks)
    return list({entry.name: entry for block in blocks if block for entry in block.input_fields()}.values())


def _filled(fields: tuple[InputField, ...], given: Values) -> Values:
    values = {}
    for entry in fields:
        value = given.get(entry.name, entry.default)
        if entry.required and value in (None, ""):
            raise UserError(f"The input '{entry.name}' is required.")
        if value is not None:
            values[entry.name] = entry.accept(value)
    return values


def _node(flow: Flow, name: str, registry: Registry) -> Node:
    block = registry.build(flow, name).block
    assert block is not None, "the check refuses placeholders"
    pins = block.pins
    defaults = {pin.name: pin.initial for pin in pins.data_in if pin.initial is not None}
    selective = any(pin.carries is not None for pin in pins.events_out)
    return Node(
        name,
        block,
        routes={pin.name: [] for pin in pins.events_out},
        readers={pin.name: [] for pin in pins.data_out},
        carried_in={pin.name: pin.carries for pin in pins.events_in},
        carried_out={pin.name: pin.carries for pin in pins.events_out} if selective else {},
        starting_inputs=defaults | flow.blocks[name].inputs,
    )


def typed_inputs(flow: Flow, registry: Registry, texts: dict[str, str]) -> Values:
    """Field values as they were typed, each read as its field's type."""
    types: dict[str, ValueType] = {entry.name: entry.type for entry in input_fields(flow, registry)}
    return {name: from_typed(text, types.get(name, "text"), f"The input '{name}'") for name, text in texts.items()}
