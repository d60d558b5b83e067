"""The block types that are installed, and blocks made from a flow's entries."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import entry_points

from pydantic import ValidationError

from ..common.errors import describe, faults_of, suggest
from .block import AnyBlock, Block
from .document import WIRE_KINDS, BlockSpec, Flow
from .pins import Pins

ENTRY_POINT_GROUP = "promptblocks.blocks"
_CACHE_SIZE = 50_000


@dataclass(frozen=True)
class Built:
    """A block, or None for a placeholder. With faults, it is made from the settings that were valid."""

    block: AnyBlock | None
    faults: tuple[str, ...] = ()

    @property
    def pins(self) -> Pins:
        return self.block.pins if self.block else Pins()


class Registry:
    def __init__(self, types: Iterable[type[AnyBlock]] = ()) -> None:
        self.types = {block_type.__name__: block_type for block_type in types}
        self.load_failures: list[str] = []
        # By identity, as an edit keeps the entries it did not touch. Holding the entry keeps its id unique.
        self._built: dict[int, tuple[BlockSpec, Built]] = {}

    @classmethod
    def installed(cls) -> "Registry":
        registry = cls()
        for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda p: p.name != "builtin"):
            try:
                for block_type in point.load():
                    if not issubclass(block_type, Block):
                        raise TypeError(f"{block_type.__name__} is not a Block")
                    if registry.types.setdefault(block_type.__name__, block_type) is not block_type:
                        raise ValueError(f"the type name {block_type.__name__} is taken")
            except Exception as error:
                registry.load_failures.append(f"The plugin '{point.name}' did not load: {describe(error)}")
        return registry

    def by_family(self) -> list[type[AnyBlock]]:
        families = list(dict.fromkeys(block_type.family for block_type in self.types.values()))
        return sorted(self.types.values(), key=lambda block_type: families.index(block_type.family))

    def build(self, flow: Flow, name: str) -> Built:
        spec = flow.blocks[name]
        if spec.type in flow.types:
            return Built(None, (f"'{spec.type}' is one of the flow's own types, which this version cannot run.",))
        cached = self._built.get(id(spec))
        if cached is None:
            if len(self._built) > _CACHE_SIZE:
                self._built.clear()
            cached = self._built[id(spec)] = (spec, self._build(spec))
        return cached[1]

    def _build(self, spec: BlockSpec) -> Built:
        block_type = self.types.get(spec.type)
        if block_type is None:
            hint = suggest(spec.type, self.types)
            return Built(None, (f"Unknown block type '{spec.type}'; a plugin may be missing.{hint}",))
        known = block_type.Settings.model_fields
        faults = [f"Unknown setting '{key}'.{suggest(key, known)}" for key in spec.settings if key not in known]
        usable = {key: value for key, value in spec.settings.items() if key in known}
        while True:
            try:
                block = block_type(block_type.Settings.model_validate(usable))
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
