"""Turns what a node reads into wires, typed-in values, and the blocks that fetch a value for it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from ...flows.document.flow import BlockSpec, Wire
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from .fields import Selector
from .parts import ConvertedNode, Read, ValueSource, pin_name
from .variables import changeable, declaration


class ResolvedValue(NamedTuple):
    source: ValueSource
    # These keys lead into the source's value.
    path: Selector = ()
    # This is true if the source's node has run whenever the reader does.
    certain: bool = True


class NodeInputs:
    """Connects the inputs of one node. The blocks that it adds go just before the one that reads."""

    def __init__(self, part: ConvertedNode, find: Callable[[Selector], ResolvedValue | None]) -> None:
        self._part, self._find = part, find
        self._before: dict[str, dict[str, BlockSpec]] = defaultdict(dict)
        self.wires: list[Wire] = list(part.feeds)
        self._variables: dict[tuple[str, Selector], ValueSource] = {}
        for block, scope in dict.fromkeys((read.block, read.selector[0]) for read in part.reads if read.selector):
            self._fetch_variables(block, scope)
        for read in part.reads:
            self._connect(read)
        part.blocks = {
            name: spec
            for own, given in part.blocks.items()
            for name, spec in (self._before[own] | {own: given}).items()
        }

    def _fetch_variables(self, reader: str, scope: str) -> None:
        """Get the variables just before the reader, since another node or an earlier block may have changed them."""
        part = self._part
        selectors = (read.selector[:2] for read in part.reads if (read.block, *read.selector[:1]) == (reader, scope))
        wanted = {s: variable.settings for s in selectors if (variable := changeable(part.app, part.node, s))}
        if not wanted:
            return
        first, *others = wanted.values()
        block = part.new_name("get variables" if others else f"get {first['name']}")
        settings = first | ({"others": others} if others else {})
        self._before[reader][block] = BlockSpec(type="GetVariable", settings=settings)
        for selector, entry in wanted.items():
            self._variables[reader, selector] = ValueSource(block, entry["name"] if others else OUT_MESSAGE)

    def _connect(self, read: Read) -> None:
        part, selector = self._part, read.selector
        scope, name = (*selector, "", "")[:2]
        if scope == "env" and (declared := declaration(part.app, name, "environment_variables")).raw:
            self._constant(read, declared.get("value"))
            return
        variable = self._variables.get((read.block, selector[:2]))
        found = ResolvedValue(variable, selector[2:]) if variable else None
        if (found := found or self._find(selector)) is None:
            if selector:
                part.notices.append(f"Nothing gives '{'.'.join(selector)}', which it reads.")
            self._stand_in(read, None)
            return
        if not found.source.pin:
            self._give(read, found.source.fallback)
            return
        source = self._picked(found, read.block) if found.path else found.source
        self.wires.append(Wire(source.block, source.pin, read.block, read.pin))
        if found.source.optional and found.source.fallback is not None and not found.path:
            self._give(read, found.source.fallback)
        elif (found.source.optional or not found.certain) and not found.path:
            self._stand_in(read, "" if found.certain else None)

    def _constant(self, read: Read, value: Any) -> None:
        if isinstance(value, str) and "{{#secret." in value:
            self._part.notices.append(f"Its input {read.pin} was a key. Only an HTTP block can use a secret.")
        else:
            self._give(read, value)

    def _stand_in(self, read: Read, text: str | None) -> None:
        if read.missing == "name":
            self._give(read, ".".join(read.selector) if text is None else text)
        elif read.missing == "null":
            self._give(read, "" if read.pin == "context" else None)

    def _give(self, read: Read, value: Any) -> None:
        spec = self._part.blocks[read.block]
        self._part.blocks[read.block] = spec.model_copy(update={"inputs": spec.inputs | {read.pin: value}})

    def _picked(self, found: ResolvedValue, reader: str) -> ValueSource:
        block, pin = self._part.new_name(f"pick {found.path[-1]}"), pin_name(found.path[-1])
        output = {"name": pin, "path": ".".join(found.path), "default": None}
        self._before[reader][block] = BlockSpec(type="Pick", settings={"outputs": [output]}, inputs={IN_MESSAGE: {}})
        self.wires.append(Wire(found.source.block, found.source.pin, block, IN_MESSAGE))
        return ValueSource(block, pin)
