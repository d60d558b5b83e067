"""Turns what a node reads into wires, typed-in values, and the blocks that fetch a value for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ...flows.document.flow import BlockSpec, Wire
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE
from .fields import Selector
from .parts import Part, Read, Source, pin_name
from .plain_nodes import declaration


class Found(NamedTuple):
    source: Source
    # The keys that lead on, into the source's value.
    path: Selector = ()
    # Its node has run whenever the reader does.
    certain: bool = True


class Reading:
    """Of one node. The blocks that it adds go before the node's own."""

    def __init__(self, part: Part, find: Callable[[Selector], Found | None]) -> None:
        self._part, self._find = part, find
        self._before: dict[str, BlockSpec] = {}
        self.wires: list[Wire] = []
        self._variables = self._fetch_variables()
        for read in part.reads:
            self._connect(read)
        part.blocks = self._before | part.blocks

    def _fetch_variables(self) -> dict[str, Source]:
        """Just before the reader, as another node may have changed them."""
        part, wanted = self._part, (read.selector for read in self._part.reads)
        names = dict.fromkeys(s[1] for s in wanted if s[1:] and s[0] == "conversation" and declaration(part, s[1]).raw)
        if not names:
            return {}
        first, *others = ({"name": name, "default": declaration(part, name).get("value")} for name in names)
        block = part.new_name("get variables" if others else f"get {first['name']}")
        self._before[block] = BlockSpec(type="GetVariable", settings=first | ({"others": others} if others else {}))
        return {name: Source(block, name if others else OUT_MESSAGE) for name in names}

    def _connect(self, read: Read) -> None:
        part, selector = self._part, read.selector
        scope, name = (*selector, "", "")[:2]
        if scope == "env" and (declared := declaration(part, name, "environment_variables")).raw:
            self._constant(read, declared.get("value"))
            return
        found = (
            Found(self._variables[name], selector[2:]) if scope == "conversation" and name in self._variables else None
        )
        if (found := found or self._find(selector)) is None:
            part.notices += [f"Nothing gives '{'.'.join(selector)}', which it reads."] * bool(selector)
            self._stand_in(read, None)
            return
        source = self._picked(found) if found.path else found.source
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

    def _picked(self, found: Found) -> Source:
        block, pin = self._part.new_name(f"pick {found.path[-1]}"), pin_name(found.path[-1])
        output = {"name": pin, "path": ".".join(found.path), "default": None}
        self._before[block] = BlockSpec(type="Pick", settings={"outputs": [output]}, inputs={IN_MESSAGE: {}})
        self.wires.append(Wire(found.source.block, found.source.pin, block, IN_MESSAGE))
        return Source(block, pin)
