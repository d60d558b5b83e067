"""The live state of one flow, or of one composite's body, at one instance path."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..network import Network
from ..request import Request
from ..values import Values
from .instance import Instance
from .walls import Shell, Wall, WayOut

if TYPE_CHECKING:
    from .step import Step

_WALLS: dict[str | None, type[Instance]] = {"inputs": Wall, "outputs": WayOut}


@dataclass(frozen=True)
class FlowResult:
    output: str
    results: Values


@dataclass(eq=False)
class Scope:
    network: Network
    prefix: str = ""
    # The whole run's live instances, by path.
    directory: dict[str, Instance] = field(default_factory=dict)
    # Of a child flow: the step that waits for it.
    parent: "Step | None" = None
    ended: "asyncio.Future[FlowResult] | None" = None
    # Of a composite's body: the composite.
    owner: Instance | None = None
    # The step that this scope's steps are journaled under.
    entered_by: int | None = None
    instances: dict[str, Instance] = field(default_factory=dict)
    # Queued events, running steps and wake-ups, with those of its composites. The scope ends at zero.
    unfinished: int = 0
    said: list[str] = field(default_factory=list)
    results: Values = field(default_factory=dict)
    reached_exit: bool = False
    dead_end: tuple[str, str] | None = None
    last_step: "Step | None" = None
    # Of a child flow that is given a message and a history of its own.
    request: Request | None = None

    def __post_init__(self) -> None:
        # A body does not end by itself, so it is counted with the nearest scope that does.
        self.home: Scope = self.owner.home if self.owner else self
        # Where an exit block's message goes.
        self.listener: Scope = self.owner.scope.listener if self.owner else self

    def instance(self, name: str) -> Instance:
        instance = self.instances.get(name)
        if instance is None:
            node = self.network.nodes[name]
            kind = Shell if node.body else _WALLS.get(node.block.role, Instance)
            instance = self.instances[name] = kind(self, node)
            self.directory[instance.path] = instance
        return instance

    def at(self, path: str) -> Instance:
        name, _, rest = path.partition("/")
        instance = self.instance(name)
        return instance.opened().at(rest) if rest and isinstance(instance, Shell) else instance

    def inside(self, owner: Instance) -> "Scope":
        assert owner.node.body is not None
        return Scope(owner.node.body, f"{owner.path}/", self.directory, owner=owner, entered_by=self.entered_by)

    def walk(self) -> Iterator[Instance]:
        for instance in self.instances.values():
            yield instance
            for child in (*instance.children.values(), *([instance.body] if instance.body else ())):
                yield from child.walk()

    def result(self) -> FlowResult:
        return FlowResult("\n".join(self.said), self.results)
