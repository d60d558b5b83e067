"""Turns a checked flow into the lookup tables that the engine needs."""

from contextlib import suppress
from dataclasses import dataclass, field

from ...common.errors import UserError, suggest
from ..blocks.block import AnyBlock
from ..blocks.composite import Composite
from ..blocks.input_fields import InputField
from ..blocks.outcome import Outcome
from ..blocks.protocols import GivesResults, TakesFields
from ..blocks.registry import Registry
from ..blocks.request import MESSAGE
from ..checking.check import require_runnable
from ..document.flow import BlockSpec, Flow, Wire
from ..document.own_types import body_of, inner_type
from ..document.paths import without_indexes
from ..values.json_paths import opened, value_at
from ..values.json_values import Values, ValueType, from_typed

FirstEvent = tuple[str, str, Values]


@dataclass(slots=True)
class Node:
    name: str
    block: AnyBlock
    # These map each event output and each data output to the (block, input) pairs that it leads to, in wire order.
    routes: dict[str, list[tuple[str, str]]]
    readers: dict[str, list[tuple[str, str]]]
    carried_in: dict[str, tuple[str, ...] | None]
    # This is empty when every event output carries all the data.
    carried_out: dict[str, tuple[str, ...] | None]
    defaults: Values
    starting_inputs: Values
    # No WITH list holds these data inputs back, so they cross a composite boundary as soon as they are written.
    direct: frozenset[str]
    # For each data output, these are the wires that follow a path into its value.
    reaching: dict[str, list[Wire]] = field(default_factory=dict)
    wired_inputs: set[str] = field(default_factory=set)
    wired_exits: set[str] = field(default_factory=set)
    streams_to_user: bool = False
    body: "Network | None" = None

    def missing_output(self, outcome: Outcome) -> str | None:
        """Return a pin that a recorded outcome uses and this block lacks, if any."""
        missing = [event for event in outcome.fired if event not in self.routes]
        return next(iter(missing + [pin for pin in outcome.outputs if pin not in self.readers]), None)


class Network:
    def __init__(self, flow: Flow, registry: Registry, within: "Network | None" = None) -> None:
        """A network `within` another is one of that flow's types, and has been checked with it."""
        if within is None:
            require_runnable(flow, registry)
        self._known: dict[object, Network] = within._known if within else {}
        self.flow = flow
        self.registry = registry
        self.nodes = {name: _node(flow, name, registry) for name in flow.blocks}
        for name, node in self.nodes.items():
            if isinstance(node.block, Composite):
                node.body = self._body(flow.blocks[name].type)
        self.way_in, self.way_out = (
            next((name for name, node in self.nodes.items() if node.block.role == role), None)
            for role in ("inputs", "outputs")
        )
        for wire in flow.wires("events"):
            self.nodes[wire.source].routes[wire.output].append((wire.target, wire.input))
            self.nodes[wire.source].wired_exits.add(wire.output)
        for wire in flow.wires("data"):
            _add_data_wire(wire, self.nodes[wire.source], self.nodes[wire.target])
        self.has_exit: bool = any(n.block.role == "exit" or (n.body and n.body.has_exit) for n in self.nodes.values())

    def calling(self, type_name: str) -> "Network":
        """Return a network of one nameless block of a composite type, for a child flow that must reach its outputs."""
        if ("call", type_name) not in self._known:
            flow = Flow.model_construct(types=self.flow.types, blocks={"": BlockSpec(type=type_name)})
            network = self._known["call", type_name] = Network(flow, self.registry, self)
            body = network.nodes[""].block.body
            network.has_exit = bool(body and body.events_out)
        return self._known["call", type_name]

    def node_at(self, path: str) -> Node | None:
        """Return the node at a path, or None if there is no such block or it lies in a flow built at run time."""
        first, _, rest = path.partition("/")
        name = without_indexes(first)
        if name not in self.nodes or (name == first and not rest):
            return self.nodes.get(name)
        inner = inner_type(self.flow, self.flow.blocks[name])
        if inner is None:
            return None
        return self._body(inner).node_at(rest) if rest else self.calling(inner).nodes[""]

    def _body(self, type_name: str) -> "Network":
        if type_name not in self._known:
            self._known[type_name] = Network(body_of(self.flow, type_name), self.registry, self)
        return self._known[type_name]

    def first_events(self, message: str, inputs: Values, fire: str | None) -> list[FirstEvent]:
        """Return each (block, event, inputs) that starts a run. Refuse inputs that do not fit the flow's fields."""
        if fire is None:
            starts = [
                (node.name, node.block.pins.events_in[0].name)
                for node in self.nodes.values()
                if node.block.role == "entry"
            ]
            if not starts:
                raise UserError(f"The flow '{self.flow.name}' has no InputMessage block for a message to start at.")
            blocks = [self.nodes[name].block for name, _ in starts]
        else:
            starts, blocks = [fire.partition(".")[::2]], [self._fired_block(fire)]
        known = [entry.name for block in blocks for entry in _fields_of(block)]
        for name in inputs:
            if name not in known:
                raise UserError(f"The flow has no input '{name}'.{suggest(name, known)}")
        return [
            (
                name,
                event,
                {MESSAGE: message, **_filled(_fields_of(block), inputs)} if block.role == "entry" else {},
            )
            for (name, event), block in zip(starts, blocks, strict=True)
        ]

    def _fired_block(self, text: str) -> AnyBlock:
        path, _, event = text.partition(".")
        network, node = self, None
        for name in path.split("/"):
            if network is None:
                raise UserError(f"Cannot fire '{text}': a run can start inside a composite, and in no other block.")
            if name not in network.nodes:
                raise UserError(f"Cannot fire '{text}': there is no block '{name}'.{suggest(name, network.nodes)}")
            node = network.nodes[name]
            network = node.body
        assert node is not None
        known = node.routes if node.block.role == "inputs" else node.carried_in
        if event not in known:
            raise UserError(f"Cannot fire '{text}': '{path}' has no such event input.{suggest(event, known)}")
        return node.block


def input_fields(flow: Flow, registry: Registry) -> list[InputField]:
    """Return the fields of the flow's form. This works on a flow that still has errors."""
    blocks = (entry.block for entry in registry.build_all(flow).values())
    return list({entry.name: entry for block in blocks for entry in _fields_of(block)}.values())


def _fields_of(block: AnyBlock | None) -> tuple[InputField, ...]:
    return block.input_fields() if isinstance(block, TakesFields) else ()


def _filled(fields: tuple[InputField, ...], given: Values) -> Values:
    values = {}
    for entry in fields:
        value = entry.default if given.get(entry.name) is None else given[entry.name]
        if entry.required and value in (None, ""):
            raise UserError(f"The input '{entry.name}' is required.")
        if value is not None:
            values[entry.name] = entry.accept(value)
    return values


def _add_data_wire(wire: Wire, source: Node, target: Node) -> None:
    target.wired_inputs.add(wire.input)
    if wire.path:
        source.reaching.setdefault(wire.pin, []).append(wire)
    else:
        source.readers[wire.output].append((wire.target, wire.input))
    output = source.block.pins.data(wire.pin, "out")
    if output and output.initial is not None:
        with suppress(LookupError):
            initial = value_at(opened(output.initial), wire.path) if wire.path else output.initial
            target.starting_inputs[wire.input] = initial
    if wire.output == source.block.streamed_output and isinstance(target.block, GivesResults):
        is_message = wire.input == target.block.streamed_input
        follows = any(name == wire.target for route in source.routes.values() for name, _ in route)
        source.streams_to_user |= is_message and follows


def _node(flow: Flow, name: str, registry: Registry) -> Node:
    block = registry.build(flow, name).block
    assert block is not None, "the check refuses placeholders"
    pins = block.pins
    defaults = {pin.name: pin.initial for pin in pins.data_in if pin.initial is not None}
    selective = any(pin.carries is not None for pin in pins.events_out)
    carried_in: dict[str, tuple[str, ...] | None] = {pin.name: pin.carries for pin in pins.events_in}
    direct: tuple[str, ...] = ()
    lists = [names for names in carried_in.values() if names is not None]
    if (isinstance(block, Composite) or block.role == "outputs") and len(lists) in (0, len(carried_in)):
        direct = tuple(pin.name for pin in pins.data_in if not any(pin.name in names for names in lists))
        carried_in = {event: None if names is None else (*names, *direct) for event, names in carried_in.items()}
    return Node(
        name,
        block,
        routes={pin.name: [] for pin in pins.events_out},
        readers={pin.name: [] for pin in pins.data_out},
        carried_in=carried_in,
        carried_out={pin.name: pin.carries for pin in pins.events_out} if selective else {},
        defaults=defaults,
        starting_inputs=defaults | flow.blocks[name].inputs,
        direct=frozenset(direct),
    )


def typed_inputs(flow: Flow, registry: Registry, texts: dict[str, str]) -> Values:
    """Read typed field values, each as its field's type. A blank one is left out, unless its field is text."""
    types: dict[str, ValueType] = {entry.name: entry.type for entry in input_fields(flow, registry)}
    given = {name: text for name, text in texts.items() if text.strip() or types.get(name, "text") == "text"}
    return {name: from_typed(text, types.get(name, "text"), f"The input '{name}'") for name, text in given.items()}
