"""Defines the state that undo restores: a flow, with its breakpoints and pinned outputs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from ..common.errors import UserError
from ..flows.blocks.outcome import Outcome
from ..flows.blocks.protocols import Opens
from ..flows.blocks.registry import Registry
from ..flows.checking.check import Problem, check, looping_at
from ..flows.document.flow import Flow
from ..flows.document.own_types import block_keys, home_of, renamed_path
from ..flows.engine.breakpoints import Breakpoint


@dataclass(frozen=True)
class EditorState:
    flow: Flow
    registry: Registry
    breakpoints: tuple[Breakpoint, ...] = ()
    pinned: Mapping[str, Outcome] = field(default_factory=dict)
    # An identity stays with its block through renames, so that a recorded run still finds the block.
    identities: Mapping[str, object] = field(default_factory=dict)
    is_body: bool = False
    looped: str | None = None

    @cached_property
    def problems(self) -> list[Problem]:
        return check(self.flow, self.registry, is_body=self.is_body, looped=self.looped)

    def renames_since(self, earlier: "EditorState") -> dict[str, str]:
        names = {identity: name for name, identity in self.identities.items()}
        return {old: names[i] for old, i in earlier.identities.items() if names.get(i, old) != old}

    def paths_since(self, earlier: "EditorState") -> Callable[[str], str]:
        """Return a function that maps a block's path in `earlier` to its path in this state."""
        return partial(renamed_path, earlier.flow, self.renames_since(earlier))

    def tidied(self) -> "EditorState":
        """Return the state without the breakpoints and pins of blocks and wires that are gone."""
        return replace(
            self,
            breakpoints=tuple(
                p for p in self.breakpoints if p.lies_in(self.flow) or self.runs_plan(p.block.rpartition("/")[0])
            ),
            pinned={path: outcome for path, outcome in self.pinned.items() if self._has(path)},
            identities={key: self.identities.get(key) or object() for key in block_keys(self.flow)},
        )

    def inside(self, place: str, body: Flow) -> "EditorState":
        """Return the state as seen from within the composite at `place`."""
        prefix, kind = f"{place}/", f"{body.name}/"
        points = (point for point in self.breakpoints if point.block.startswith(prefix))
        return EditorState(
            *(body, self.registry, tuple(point.renamed(lambda path: path.removeprefix(prefix)) for point in points)),
            {path.removeprefix(prefix): outcome for path, outcome in self.pinned.items() if path.startswith(prefix)},
            {key.removeprefix(kind): identity for key, identity in self.identities.items() if key.startswith(kind)},
            is_body=True,
            looped=looping_at(self.flow, self.registry, place),
        )

    def runs_plan(self, path: str) -> bool:
        with suppress(UserError):
            home, name = home_of(self.flow, path)
            kind = self.registry.class_of(home, home.blocks[name].type)
            return kind is not None and issubclass(kind, Opens) and kind.inside == "plan"
        return False

    def _has(self, path: str) -> bool:
        with suppress(UserError):
            return bool(home_of(self.flow, path))
        return False
