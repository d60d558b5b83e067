"""Describes what is different in a fork, and where in the recorded run it applies."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ..common.errors import UserError, suggest
from ..flows.blocks.request import MESSAGE, Request
from ..flows.document.flow import BlockSpec, Flow
from ..flows.document.own_types import body_of, edited_at, home_of, resolved, type_at
from ..flows.document.paths import is_leaving, without_indexes
from ..flows.editing import edits
from ..flows.editing.settings_edits import Retyping
from ..flows.engine.record import RunRecord, StepRecord
from ..flows.values.json_values import Values, from_typed, like
from ..flows.values.templates import BRACED, PLACEHOLDER
from .workspace import Workspace


@dataclass(frozen=True)
class Changes:
    flow: Flow | None = None
    # This maps a recorded block's path to its path in `flow`.
    new_path: Callable[[str], str] | None = None
    inputs: Values = field(default_factory=dict)
    reply: str | None = None
    max_steps: int | None = None
    # If this is set, nothing is reused but the steps that are kept.
    afresh: bool = False


def step_of(record: RunRecord, number: int) -> StepRecord:
    if not 1 <= number <= len(record.steps):
        raise UserError(f"Run {record.id[:8]} has steps 1 to {len(record.steps)}, and no step {number}.")
    return record.step(number)


def input_names(workspace: Workspace, record: RunRecord, step: StepRecord, flow: Flow) -> list[str]:
    flow, name = home_of_step(record, step, flow)
    has_pins = name in flow.blocks and not is_leaving(step.start.event)
    pins = workspace.registry.build(flow, name).pins.names("data", "in") if has_pins else []
    return list(dict.fromkeys([*step.start.inputs, *pins]))


def with_setting(workspace: Workspace, flow: Flow, path: str, setting: str, value: object) -> Flow:
    def edit(home: Flow, name: str) -> Flow:
        settings = resolved(home, home.blocks[name]).settings | {setting: value}
        return edits.set_settings(home, workspace.registry, name, settings)

    return edits.following_types(flow, edited_at(flow, path, edit), workspace.registry)


def with_typed_setting(workspace: Workspace, flow: Flow, path: str, setting: str, text: str) -> Flow:
    """Change a setting to what a person typed. A prompt may name a value by its source, as the canvas shows it."""
    registry = workspace.registry
    block = registry.build(*home_of(flow, path)).block
    before = block.settings.model_dump()[setting] if block else None
    if block is None or setting not in block.Settings.prompt_names() or not block.settings.has_plain_templates:
        return with_setting(workspace, flow, path, setting, like(before, text, f"{path}.{setting}"))

    def edit(home: Flow, name: str) -> Flow:
        stored = (retyping := Retyping(home, registry, name)).stored(home, text)
        for match in BRACED.finditer(stored):
            is_reference = re.fullmatch(r"\w[\w .-]*", match[1]) and not PLACEHOLDER.fullmatch(match[0])
            if is_reference and match[0] not in str(before):
                raise UserError(f"Nothing fills {match[0]} in {path}.{setting}: no block before it has such a value.")
        return retyping.applied(home, resolved(home, home.blocks[name]).settings | {setting: stored})

    return edits.following_types(flow, edited_at(flow, path, edit), registry)


def assigning(
    workspace: Workspace, record: RunRecord, number: int, changes: Changes, target: str, text: str
) -> Changes:
    """Add `BLOCK.NAME=text` to a fork's changes: an input of the fork's step, or any block's setting or input."""
    path, _, name = target.partition(".")
    step, flow = step_of(record, number), changes.flow or record.start.flow
    if path in (step.block, without_indexes(step.block)) and name in input_names(workspace, record, step, flow):
        value = like(step.start.inputs.get(name, ""), text, target)
        return replace(changes, inputs=changes.inputs | {name: value})
    try:
        built = workspace.registry.build(*home_of(flow, path))
    except UserError as error:
        raise UserError(f"Cannot set {target}. {error}") from error
    settings = built.block.settings.model_dump() if built.block else {}
    if name in settings:
        return replace(changes, flow=with_typed_setting(workspace, flow, path, name, text))
    pins = {pin.name: pin for pin in built.pins.data_in}
    if name in pins:
        value = from_typed(text, pins[name].type, target)
        return replace(changes, flow=edited_at(flow, path, lambda home, block: _holding(home, block, name, value)))
    hint = (
        " To change what it put out, set the input that reads it."
        if name in built.pins.names("data", "out")
        else suggest(name, [*pins, *settings])
    )
    raise UserError(f"Cannot set {target}: '{path}' has no input or setting '{name}'.{hint}")


def _holding(flow: Flow, block: str, pin: str, value: object) -> Flow:
    """Give an input a fixed value and remove its wires, so that nothing overwrites it in the fork."""
    unwired = edits.remove(flow, wires=[("data", str(w)) for w in flow.wires("data") if w[2:] == (block, pin)])
    return edits.set_inputs(unwired, block, flow.blocks[block].inputs | {pin: value})


def changed_request(record: RunRecord, step: StepRecord, changes: Changes) -> Request:
    """Return the fork's request. A new message for the first step is the run's too, which {{#query#}} reads."""
    request, message = record.start.request, changes.inputs.get(MESSAGE)
    return replace(request, message=message) if step.start.cause is None and isinstance(message, str) else request


def home_of_step(record: RunRecord, step: StepRecord, top: Flow) -> tuple[Flow, str]:
    """Return the flow that a step's block is in, and its name there."""
    path = step.block
    for (_, scope), flow in reversed(record.scopes.items()):  # These flows were built at run time.
        if path.startswith(f"{scope}/"):
            top, path = flow, path.removeprefix(f"{scope}/")
            break
    outer, _, name = without_indexes(path).rpartition("/")
    if path.endswith("]") and (called := type_at(top, path)):
        return Flow(name=top.name, types=top.types, blocks={name: BlockSpec(type=called)}), name
    inside = type_at(top, outer) if outer else None
    return (body_of(top, inside) if inside else Flow() if outer else top), name


def renamed(record: RunRecord, new_path: Callable[[str], str] | None) -> RunRecord:
    if new_path is None:
        return record
    steps = [StepRecord(replace(s.start, block=new_path(s.block)), s.end, s.effects) for s in record.steps]
    scopes = {(step, new_path(path)): flow for (step, path), flow in record.scopes.items()}
    return replace(record, steps=steps, scopes=scopes)
