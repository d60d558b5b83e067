"""Holds the installed block types, and builds blocks from a flow's entries."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import entry_points
from inspect import isabstract
from typing import Any

from pydantic import ValidationError

from ...common.errors import UserError, describe, faults_of, suggest
from ..document.flow import WIRE_KINDS, BlockSpec, Flow
from ..document.own_types import body_of, inner_type, resolved, tools_of, used_types
from ..values.templates import BRACED
from .block import AnyBlock, Block, Role
from .composite import Composite, Inputs, InterfaceBlock, Outputs, outside_of
from .pins import Pins
from .protocols import ChecksAsTool, HoldsTools
from .settings import BlockSettings

ENTRY_POINT_GROUP = "promptblocks.blocks"
_CACHE_SIZE = 50_000


@dataclass(frozen=True)
class Built:
    """Holds a block, or None for a placeholder. A block with faults is built from the settings that were valid."""

    block: AnyBlock | None
    faults: tuple[str, ...] = ()

    @cached_property
    def pins(self) -> Pins:
        return self.block.pins if self.block else Pins()

    @cached_property
    def dotted_names(self) -> list[str]:
        """Return the texts in double braces in the block's prompts that look like another block's output."""
        block = self.block
        prompts = (
            [getattr(block.settings, n) for n in block.Settings.prompt_names()]
            if block and block.settings.has_plain_templates
            else []
        )
        return [text for prompt in prompts for text in BRACED.findall(str(prompt)) if "." in text]


class Registry:
    def __init__(self, types: Iterable[type[AnyBlock]] = ()) -> None:
        self.types = {block_type.__name__: block_type for block_type in types}
        self.load_failures: list[str] = []
        self._defined: set[str] = set()
        # The key is the entry's id, as an edit keeps the entries it did not touch. Holding one keeps its id unique.
        self._built: dict[tuple[int, ...], tuple[object, Built]] = {}
        self._all: tuple[object, object, dict[str, Built]] = (None, None, {})

    @classmethod
    def installed(cls) -> "Registry":
        registry = cls()
        for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda p: p.name != "builtin"):
            try:
                registry.types |= registry._offered_by(point.load())
            except (Exception, SystemExit) as error:
                registry.load_failures.append(f"The plugin '{point.name}' did not load: {describe(error)}")
        return registry

    def _offered_by(self, loaded: Any) -> dict[str, type[AnyBlock]]:
        """Return all of a plugin's types, or raise, so that a plugin is never half loaded."""
        offered = {}
        for block_type in [loaded] if isinstance(loaded, type) else loaded:
            if not isinstance(block_type, type) or not issubclass(block_type, Block):
                raise UserError(f"{block_type!r} is not a subclass of Block.")
            if isabstract(block_type):
                raise UserError(f"{block_type.__name__} lacks {' and '.join(sorted(block_type.__abstractmethods__))}.")
            if block_type.__name__ in self.types:
                raise UserError(f"The type name {block_type.__name__} is taken.")
            offered[block_type.__name__] = block_type
        return offered

    def define(self, block_type: type[AnyBlock]) -> None:
        """Add a program's own type. It replaces an earlier one of its name, as when a notebook's cell is rerun."""
        name = getattr(block_type, "__name__", "")
        if self.types.get(name) is not block_type:
            if name in self._defined:
                self.types.pop(name, None)
            self.types |= self._offered_by([block_type])
            self._defined.add(name)
            self._built.clear()
            self._all = (None, None, {})

    def by_family(self) -> list[type[AnyBlock]]:
        families = list(dict.fromkeys(block_type.family for block_type in self.types.values()))
        return sorted(self.types.values(), key=lambda block_type: families.index(block_type.family))

    def build(self, flow: Flow, name: str) -> Built:
        spec = flow.blocks[name]
        types = flow.types
        own, inner = (types.get(spec.type), types.get(inner_type(flow, spec) or "")) if types else (None, None)
        key = (id(spec), id(own), id(inner))
        cached = self._built.get(key)
        if cached is None:
            if len(self._built) > _CACHE_SIZE:
                self._built.clear()
            cached = self._built[key] = ((spec, own, inner), self.build_apart(flow, spec))
        return cached[1]

    def build_all(self, flow: Flow) -> dict[str, Built]:
        """Return every block of the flow. It is cached, as the check, the canvas and the chat ask after each edit."""
        blocks, types, built = self._all
        if blocks is not flow.blocks or types is not flow.types:
            built = {name: self.build(flow, name) for name in flow.blocks}
            self._all = (flow.blocks, flow.types, built)
        return built

    def blocks_within(self, flow: Flow) -> Iterator[tuple[AnyBlock, Container[str]]]:
        """Yield the flow's blocks, those in its composites and the tools of either, each with its outputs in use."""
        bodies = (body_of(flow, name) for name in used_types(flow) if flow.types[name].base is None)
        for diagram in (flow, *bodies):
            wired = defaultdict[str, set[str]](set)
            for wire in diagram.wires("data"):
                wired[wire.source].add(wire.pin)
            for name, spec in diagram.blocks.items():
                if block := self.build(diagram, name).block:
                    yield block, wired[name]
                    for _, entry in tools_of(diagram, spec) if isinstance(block, HoldsTools) else ():
                        if tool := self.build_apart(diagram, entry).block:
                            yield tool, tool.pins.names("data", "out")

    def faults_as_tool(self, flow: Flow, spec: BlockSpec) -> list[str]:
        built = self.build_apart(flow, spec)
        if built.block is None:
            return list(built.faults)
        faults = list(built.faults)
        if isinstance(built.block, ChecksAsTool):
            excused = set(built.block.faults()).difference(built.block.faults_as_tool())
            faults = [fault for fault in faults if fault not in excused]
        if built.block.role in ("entry", "inputs", "outputs") or not built.pins.events_in:
            faults.append(f"A block of the type {spec.type} cannot be a tool.")
        known = built.pins.names("data", "in")
        return faults + [f"It has no input '{pin}'.{suggest(pin, known)}" for pin in spec.inputs if pin not in known]

    def class_of(self, flow: Flow, type_name: str) -> type[AnyBlock] | None:
        own = flow.types.get(type_name)
        return Composite if own and own.base is None else self.types.get(own.base or "" if own else type_name)

    def role_of(self, flow: Flow, name: str) -> Role | None:
        kind = self.class_of(flow, flow.blocks[name].type)
        return kind.role if kind else None

    def build_apart(self, flow: Flow, spec: BlockSpec) -> Built:
        """Build a block without the cache. It need not be in the flow, but may be of one of the flow's types."""
        inner, pins = inner_type(flow, spec), None
        if inner:
            body = body_of(flow, inner)
            names = [name for name in body.blocks if self.class_of(body, body.blocks[name].type) in (Inputs, Outputs)]
            interfaces = (self._build(resolved(body, body.blocks[name]), None).block for name in names)
            pins = outside_of(
                [interface_block for interface_block in interfaces if isinstance(interface_block, InterfaceBlock)]
            )
        if inner != spec.type:
            return self._build(resolved(flow, spec), pins)
        block = Composite(BlockSettings())
        block.body = pins
        return Built(block, tuple(f"Unknown setting '{key}'. A composite has inputs instead." for key in spec.settings))

    def _build(self, spec: BlockSpec, body: Pins | None) -> Built:
        block_type = self.types.get(spec.type)
        if block_type is None:
            hint = suggest(spec.type, self.types)
            return Built(None, (f"Unknown block type '{spec.type}'; a plugin may be missing.{hint}",))
        known, given = block_type.Settings.model_fields, block_type.Settings.migrated(spec.settings)
        faults = [f"Unknown setting '{key}'.{suggest(key, known)}" for key in given if key not in known]
        usable = {key: value for key, value in given.items() if key in known}
        while True:
            try:
                block = block_type(block_type.Settings.model_validate(usable))
                block.body = body
                return Built(block, (*faults, *block.faults(), *_twin_pins(block.pins)))
            except ValidationError as error:
                faults += [f"Setting {line}." for line in faults_of(error)]
                bad = {fault["loc"][0] for fault in error.errors() if fault["loc"]}
                if not bad & usable.keys():
                    return Built(None, tuple(faults))
                usable = {key: value for key, value in usable.items() if key not in bad}
            except Exception as error:
                return Built(None, (*faults, f"The block could not be made: {describe(error)}"))


def _twin_pins(pins: Pins) -> list[str]:
    return [
        f"Two pins are named '{name}'; rename one."
        for kind in WIRE_KINDS
        for side in ("in", "out")
        for name, count in Counter(pins.names(kind, side)).items()
        if count > 1
    ]
