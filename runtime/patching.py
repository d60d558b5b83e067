"""Applies a list of edits, places the new blocks, and computes what came of it."""

from dataclasses import dataclass
from typing import Any

from ..flows.blocks.pins import Pins
from ..flows.blocks.registry import Registry
from ..flows.checking.check import Problem, check
from ..flows.diagram.arrange import arranged
from ..flows.diagram.new_block_position import with_new_placed
from ..flows.document.file import format_flow, parse_flow
from ..flows.document.flow import Flow
from ..flows.document.own_types import body_of, composites, used_types, with_body
from ..flows.editing.patch import patched
from ..flows.review.changes import Change, flow_changes
from ..flows.review.matching import block_renames
from ..flows.sharing.removing_keys import without_secrets
from ..flows.values.json_values import Values
from .block_reference import pins_json, pins_line
from .change_text import described


@dataclass(frozen=True)
class Patched:
    flow: Flow
    changes: list[Change]
    # These are the pins of each block that is new, or whose pins have changed, by its path.
    pins: dict[str, Pins]
    problems: list[Problem]

    def to_json(self) -> Values:
        return {
            "changes": [change.to_json() for change in self.changes],
            "pins": {path: pins_json(pins) for path, pins in self.pins.items()},
            "problems": [problem.to_json() for problem in self.problems],
        }

    def __str__(self) -> str:
        changes = "".join(text for text, _ in described(self.changes)).strip() or "Nothing has changed."
        pins = [f"  {path}: {pins_line(pins)}" for path, pins in self.pins.items()]
        problems = [f"{problem.severity}: {problem}" for problem in self.problems] or ["No problems."]
        return "\n".join([changes, *(["Pins:"] if pins else []), *pins, *problems])


def patch_flow(flow: Flow, registry: Registry, edits: Any) -> Patched:
    after = _placed(flow, patched(flow, registry, edits), registry)
    parse_flow(format_flow(after))  # A flow that is past a limit could not be opened again.
    left, right = (without_secrets(each, registry)[0] for each in (flow, after))
    before, now = (_pins_by_path(each, registry) for each in (flow, after))
    pins = {path: each for path, each in now.items() if before.get(path) != each}
    return Patched(after, flow_changes(left, right, registry), pins, check(after, registry))


def _placed(before: Flow, after: Flow, registry: Registry) -> Flow:
    def place(old: Flow, new: Flow) -> Flow:
        kept = {*old.blocks, *block_renames(old, new).values(), *new.layout}
        return with_new_placed(new, registry, [name for name in new.blocks if name not in kept], after.view)

    for name in (name for name in composites(after) if after.types[name] is not before.types.get(name)):
        body = body_of(after, name)
        is_new = name not in before.types
        body = arranged(body, registry, after.view) if is_new else place(body_of(before, name), body)
        after = with_body(after, name, body)
    return place(before, after)


def _pins_by_path(flow: Flow, registry: Registry) -> dict[str, Pins]:
    inside = {f"{path}/": body_of(flow, name) for name, path in used_types(flow).items()}
    diagrams = {"": flow} | inside
    return {at + name: registry.build(each, name).pins for at, each in diagrams.items() for name in each.blocks}
