"""Turns one level of a Dify graph (the top, or the body of an iteration or a loop) into blocks and wires."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from graphlib import CycleError
from itertools import pairwise

from ...common.errors import UserError
from ...flows.blocks.pins import ERROR, ERROR_MESSAGE
from ...flows.blocks.registry import Registry
from ...flows.document.flow import DIAGRAM_KEYS, BlockSpec, Flow, OwnType, Position, Wire
from ...flows.document.own_types import MAX_DEPTH
from ...flows.values.json_values import from_typed
from ...nodes.prompting import OUT_MESSAGE
from . import agent_node, conditions, http_node, loop_node, model_nodes, plain_nodes, tool_nodes
from .app import App, DifyNode, Edge
from .fields import Fields, Selector
from .joins import Exit, Joins, plan_joins
from .layout import laid_out
from .parts import FAILED, TAKEN, ConvertedNode, ValueSource, block_name
from .placeholders import placeholder, reason_for, selectors_in
from .values import NodeInputs, ResolvedValue

_CONVERTERS: dict[str, Callable[[ConvertedNode], None]] = {
    "start": plain_nodes.start,
    "answer": plain_nodes.answer,
    "end": plain_nodes.end,
    "code": plain_nodes.code,
    "template-transform": plain_nodes.template_transform,
    "variable-aggregator": plain_nodes.variable_aggregator,
    "variable-assigner": plain_nodes.variable_aggregator,  # This is its name in the oldest files.
    "assigner": plain_nodes.assigner,
    "document-extractor": plain_nodes.document_extractor,
    "llm": model_nodes.llm,
    "question-classifier": model_nodes.question_classifier,
    "parameter-extractor": model_nodes.parameter_extractor,
    "if-else": conditions.if_else,
    "list-operator": conditions.list_operator,
    "http-request": http_node.http_request,
    "tool": tool_nodes.tool,
    "knowledge-retrieval": tool_nodes.knowledge_retrieval,
    "agent": agent_node.agent,
    "loop-end": loop_node.loop_end,
}
_SYSTEM_VARIABLES = {"files": "Files", "user_id": "User", "conversation_id": "Conversation", "workflow_run_id": "Id"}
_MARKS = ("iteration-start", "loop-start")
# These nodes put what they read into a text for a model or a person.
_READ_AS_TEXT = ("llm", "agent", "answer", "question-classifier", "parameter-extractor")
_ON_ERROR = {"continue-on-error": "null", "remove-abnormal-output": "skip"}


@dataclass
class Conversion:
    """Holds what the diagrams of one file share."""

    app: App
    registry: Registry
    types: dict[str, OwnType] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # This maps each node to its variables that are read, and each to whether a reader needs its exact shape.
        self.read: dict[str, dict[str, bool]] = defaultdict(dict)
        for node in self.app.nodes.values():
            in_jinja = set(selectors_in(node.data.get("prompt_config"), self.app))
            for selector in selectors_in(node.data.raw, self.app):
                exact = node.kind not in _READ_AS_TEXT or selector in in_jinja or bool(selector[2:])
                self.read[selector[0]][selector[1]] = exact or self.read[selector[0]].get(selector[1], False)


class DiagramBuilder:
    def __init__(self, conversion: Conversion, owner: ConvertedNode | None = None, depth: int = 0) -> None:
        """`owner` is the iteration or loop whose body this is. What the body reads from outside, the owner reads."""
        self._conversion, self._app, self._owner, self._depth = conversion, conversion.app, owner, depth
        inside = [node for node in self._app.nodes.values() if node.parent == (owner.node.id if owner else "")]
        self._notes = [node for node in inside if node.kind == "note"]
        self._taken: set[str] = set()
        self._parts: dict[str, ConvertedNode] = {}
        for node in inside:
            if node.kind not in ("note", *_MARKS):
                self._add_part(node)
        for part in list(self._parts.values()):
            self._convert(part)
        self._root, edges = self._open_body(owner, inside) if owner else (self._start(), [])
        self._joins = self._planned([*self._app.edges, *edges])
        self._events: list[Wire] = []
        self._data: list[Wire] = []
        self._way_out = self._add_interface_block("\0", "outputs", max) if owner else None

    def built(self) -> Flow:
        for part in self._parts.values():
            self._data += NodeInputs(part, lambda selector, part=part: self._find(selector, part)).wires
        if self._way_out:
            self._lead_out(self._way_out)
        for node in self._joins.incoming:
            self._wire_events(self._parts[node])
        for part in self._parts.values():
            for a, b in pairwise(part.blocks):
                self._events += [Wire(a, e, b, part.entries.get(b, "Invoke")) for e in part.onward.get(a, ["Output"])]
            if part.node.id not in self._joins.incoming and part.node.kind != "outputs":
                part.notices.append("No edge from the start leads here, so it never runs.")
            place = f"{self._owner.name}/" if self._owner else ""
            self._conversion.notices += [f"{place}{part.name}: {notice}" for notice in dict.fromkeys(part.notices)]
        flow = Flow.model_construct(
            types=self._conversion.types,
            blocks={name: spec for part in self._parts.values() for name, spec in (part.joins | part.blocks).items()},
            events=tuple(dict.fromkeys(map(str, self._events))),
            data=tuple(dict.fromkeys(map(str, self._data))),
        )
        return laid_out(flow, self._conversion.registry, list(self._parts.values()), self._notes)

    def _add_part(self, node: DifyNode) -> ConvertedNode:
        self._taken.add(name := block_name(node.title, self._taken))
        part = self._parts[node.id] = ConvertedNode(
            node, self._app, name, self._taken, wanted=self._conversion.read[node.id]
        )
        return part

    def _convert(self, part: ConvertedNode) -> None:
        node = part.node
        try:
            converters = _CONVERTERS | {"iteration": self._iteration, "loop": self._loop}
            if (converter := converters.get(node.kind)) is None:
                raise UserError(reason_for(node))
            converter(part)
            if not part.blocks:
                part.add("Template", {"text": ""})
            alone = Flow.model_construct(types=self._conversion.types, blocks=part.blocks)
            if faults := [
                fault for name in part.blocks for fault in self._conversion.registry.build(alone, name).faults
            ]:
                raise UserError(" ".join(faults))
            _handle_failure(part, self._conversion.registry.build(alone, part.name).pins.has("events", "out", ERROR))
        except UserError as error:
            if node.kind == "start":
                raise UserError(f"The start node: {error}") from None
            part = self._parts[node.id] = ConvertedNode(node, self._app, part.name, self._taken)
            placeholder(part, str(error), list(self._conversion.read[node.id]))

    def _body_of(self, part: ConvertedNode) -> tuple["DiagramBuilder", ConvertedNode]:
        """Return a node's body builder and its Outputs interface block, which has yet to be told what to read."""
        if self._depth >= MAX_DEPTH - 2:
            raise UserError(f"Iterations and loops nest more than {MAX_DEPTH - 2} levels deep.")
        body = DiagramBuilder(self._conversion, part, self._depth + 1)
        assert body._way_out is not None
        return body, body._way_out

    def _composite(self, part: ConvertedNode, body: "DiagramBuilder") -> str:
        types, flow = self._conversion.types, body.built()
        name = block_name(f"{part.name} body", {*types, *self._conversion.registry.types})
        types[name] = OwnType.model_construct(**{key: getattr(flow, key) for key in DIAGRAM_KEYS})
        return name

    def _loop(self, part: ConvertedNode) -> None:
        loop_node.start_values(part)
        body, way_out = self._body_of(part)
        loop_node.open_round(part, body._root)
        until = loop_node.close_round(part, way_out)
        way_out.add("Outputs", {"events": ["Output"], "data": [read.pin for read in way_out.reads]})
        settings = {"body": self._composite(part, body), "times": int(part.node.data.number("loop_count", 10))}
        part.add("Repeat", settings | ({"until": until, "check_first": True} if until else {}))
        part.exits = {TAKEN: ["Done"]}

    def _iteration(self, part: ConvertedNode) -> None:
        data = part.node.data
        part.read("Items", data.selector("iterator_selector"), "nothing")
        body, way_out = self._body_of(part)
        way_out.add("Outputs", {"events": ["Output"], "data": ["output"]})
        way_out.read("output", data.selector("output_selector"), "nothing")
        settings = {
            "body": self._composite(part, body),
            "concurrency": max(1, int(data.number("parallel_nums", 10))) if data.flag("is_parallel") else 1,
            "on_error": _ON_ERROR.get(data.text("error_handle_mode"), "stop"),
            "flatten": data.flag("flatten_output", True),
        }
        part.add("ForEach", settings)
        part.offer("output", "output")

    def _start(self) -> ConvertedNode:
        starts = [part for part in self._parts.values() if part.node.kind == "start"]
        if len(starts) != 1:
            raise UserError(
                f"It has {len(starts)} start nodes, and needs one. A workflow that a trigger starts has none."
            )
        return starts[0]

    def _open_body(self, owner: ConvertedNode, inside: list[DifyNode]) -> tuple[ConvertedNode, list[Edge]]:
        """Add the body's Inputs interface block, and return it with its edges.

        In older files the body starts at an ordinary node, with no start mark.
        """
        first = owner.node.data.text("start_node_id")
        mark = next((node for node in inside if node.kind in _MARKS), None)
        root = self._add_interface_block(mark.id if mark else "", "inputs", min)
        root.add("Inputs")
        root.exits = {TAKEN: ["Invoke"]}
        firsts = (
            [first] if first in self._parts else [n.id for n in inside if n.data.flag("isIterationStart") and not mark]
        )
        return root, [Edge(root.node.id, TAKEN, node) for node in firsts if node != root.node.id]

    def _add_interface_block(self, node: str, kind: str, outermost: Callable[..., Position]) -> ConvertedNode:
        x, y = outermost((part.node.position for part in self._parts.values()), default=(0, 0))
        place, parent = (x - 200 if kind == "inputs" else x + 200, y), self._owner.node.id if self._owner else ""
        return self._add_part(DifyNode(node, kind, kind, Fields({}, ""), parent, place, (0, 0)))

    def _lead_out(self, way_out: ConvertedNode) -> None:
        """Wire every unused exit to Outputs. The last to fire comes after all the nodes whose values go out."""
        assert self._owner is not None
        given = [
            *_given_to_body(self._owner).values(),
            *(read.pin for read in self._owner.reads if read.pin != "Items"),
        ]
        self._root.add("Inputs", {"events": ["Invoke"], "data": list(dict.fromkeys(given))})
        way_out.entries[way_out.name], first = "Output", next(iter(way_out.blocks))
        used = {way for ways in self._joins.incoming.values() for way in ways}
        for node in self._joins.incoming:
            for handle in self._parts[node].exits:
                if Exit(node, handle) not in used:
                    self._wire(Exit(node, handle), first, way_out.entries.get(first, "Invoke"))

    def _planned(self, edges: list[Edge]) -> Joins:
        kept = []
        for edge in edges:
            if edge.source in self._parts and edge.target in self._parts and edge.target != self._root.node.id:
                exits = self._parts[edge.source].exits
                handle = TAKEN if edge.handle not in (*exits, FAILED) else edge.handle
                if handle in exits:
                    kept += [edge._replace(handle=handle)]  # An edge with no such exit belongs to a deleted case.
        try:
            return plan_joins(self._root.node.id, kept, {node: list(part.exits) for node, part in self._parts.items()})
        except CycleError as error:
            ring = ", ".join(self._parts[node].name for node in error.args[1][1:12])
            raise UserError(f"Its edges form a ring, which Dify cannot run either: {ring}.") from None

    def _wire_events(self, part: ConvertedNode) -> None:
        first, waits = next(iter(part.blocks)), self._joins.waits[part.node.id]
        for way in self._joins.incoming[part.node.id]:
            if not any(way in wait for wait in waits):
                self._wire(way, first, "Invoke")
        for wait in waits:
            settings = {"branches": len(wait), "values": False} | ({"skippable": True} if any(wait.values()) else {})
            part.joins[name := part.new_name("join")] = BlockSpec(type="Join", settings=settings)
            self._events.append(Wire(name, "Output", first, "Invoke"))
            for number, (way, skips) in enumerate(wait.items(), 1):
                self._wire(way, name, f"In{number}")
                for skip in sorted(skips, key=str):
                    self._wire(skip, name, f"Skip{number}")

    def _wire(self, way: Exit, block: str, pin: str) -> None:
        part = self._parts[way.node]
        if way.handle is None:
            self._events.append(Wire(next(iter(part.joins)), "Skipped", block, pin))
        else:
            last = next(reversed(part.blocks))
            self._events += [Wire(part.name if e == ERROR else last, e, block, pin) for e in part.exits[way.handle]]

    def _find(self, selector: Selector, reader: ConvertedNode) -> ResolvedValue | None:
        if len(selector) < 2:
            return None
        node, variable = selector[:2]
        if self._owner and node == self._owner.node.id:
            pin = _given_to_body(self._owner).get(variable)
            return ResolvedValue(ValueSource(self._root.name, pin), selector[2:]) if pin else None
        if self._owner and node not in self._parts:
            return ResolvedValue(
                ValueSource(self._root.name, self._owner.pin_for(selector, "nothing"), optional=True), certain=False
            )
        if not self._owner and (source := self._of_message(node, variable)):
            return ResolvedValue(source, selector[2:])
        outputs = self._parts[node].outputs if node in self._parts else {}
        ran = {reader.node.id, *(way.node for way in self._joins.certain.get(reader.node.id, ()))}
        for length in (3, 2):
            if selector[1:length] in outputs:
                return ResolvedValue(outputs[selector[1:length]], selector[length:], node in ran)
        return None

    def _of_message(self, node: str, variable: str) -> ValueSource | None:
        root = self._root
        if (node, variable) == ("sys", "query"):
            return ValueSource(root.name, OUT_MESSAGE)
        if source := root.outputs.get((f"{node}.{variable}",)):
            return source
        pin = None
        if (node, variable) == ("sys", "dialogue_count"):
            # Dify counted from 0 in its releases 0.13 to 1.8, which wrote these versions.
            version = tuple(map(int, re.findall(r"\d{1,9}", self._app.version)))
            pin = "EarlierTurns" if (0, 1, 4) <= version < (0, 4) else "Turn"
            root.notices.append(f"sys.dialogue_count is {pin}, which is {int(pin == 'Turn')} at the first message.")
        if (pin := pin or (_SYSTEM_VARIABLES.get(variable) if node == "sys" else None)) is None:
            return None
        if len(root.blocks) == 1:
            root.add("MessageInfo", name=root.new_name("message"))
        return ValueSource(next(reversed(root.blocks)), pin)


def _given_to_body(owner: ConvertedNode) -> dict[str, str]:
    """Return the pin of each of the iteration's or loop's own variables."""
    return loop_node.variable_pins(owner) if owner.node.kind == "loop" else {"item": "Item", "index": "Index"}


def _handle_failure(part: ConvertedNode, can_fail: bool) -> None:
    data, strategy = part.node.data, part.node.data.text("error_strategy")
    if data.part("retry_config").flag("retry_enabled") and part.node.kind != "http-request":
        part.notices.append("Its retries are left out. A model's retries are among the model's settings.")
    if strategy not in (FAILED, "default-value") or not can_fail:
        return
    if strategy == FAILED:
        part.exits[FAILED] = [ERROR]
    else:
        part.exits[TAKEN].append(ERROR)
    defaults = {entry.text("key"): _default(entry) for entry in data.parts("default_value")}
    part.offer("error_message", ERROR_MESSAGE)
    part.outputs = {
        key: source._replace(optional=True, fallback=defaults.get(key[0])) for key, source in part.outputs.items()
    }


def _default(entry: Fields) -> object:
    value = entry.get("value")
    return (
        from_typed(value, "json", "A default value")
        if isinstance(value, str) and entry.text("type") != "string"
        else value
    )
