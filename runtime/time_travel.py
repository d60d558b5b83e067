"""Replays, resumes and forks a run, and tries one of its blocks again."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from ..common.errors import UserError, suggest
from ..flows.blocks.outcome import Outcome
from ..flows.blocks.request import new_id
from ..flows.document.behaviour import same_behaviour
from ..flows.document.file import FlowFile
from ..flows.document.flow import Flow
from ..flows.editing import edits
from ..flows.engine.earlier_actions import is_held
from ..flows.engine.events import RunEvent, StepEnded
from ..flows.engine.network import Network
from ..flows.engine.pausing import Gate
from ..flows.engine.pending import action_line, unsure_actions
from ..flows.engine.record import EffectRecord, RunRecord, StepRecord
from ..flows.engine.replay import Script
from ..flows.engine.run import Engine
from ..flows.journal.run_file import import_run
from ..flows.values.json_paths import opened, value_at
from ..flows.values.json_values import Values
from ..services.models.chat import Reply
from .changes import Changes, changed_request, home_of_step, input_names, renamed, step_of
from .reuse import actions_before_fork, reuse_in_fork
from .workspace import Workspace

# This says what a resume does with an action that may or may not have happened.
Unsure = Literal["again", "done"]
# A reply that a fork was given has this as its model.
GIVEN_BY_HAND = "given by hand"


class UnsureActionsError(UserError):
    pass


def load_run(workspace: Workspace, reference: str) -> RunRecord:
    """Load a run from the journal, or from an exported file."""
    is_path = os.path.isfile(reference) or "." in reference or os.sep in reference
    return import_run(Path(reference)) if is_path else workspace.journal.load(reference)


def replay(workspace: Workspace, record: RunRecord, flow: Flow | None = None) -> Engine:
    """Return an engine that reruns every handler on the recorded effects.

    It has no services and no journal, so it changes nothing.
    """
    network = workspace.network(flow or record.start.flow)
    return Engine(network, record.start.request, script=Script(record, "replay"))


async def resume(
    workspace: Workspace,
    run: str | RunRecord,
    *,
    answers: Values | None = None,
    max_steps: int | None = None,
    gate: Gate | None = None,
    unsure: Unsure | None = None,
    journaled: bool = True,
    asked_at: int | None = None,
) -> Engine:
    """Return an engine that goes on with a recorded run.

    `asked_at` is the run's length when its question was shown, so that the answer cannot reach a later one.
    """
    record = workspace.journal.load(run) if isinstance(run, str) else run
    if asked_at not in (None, record.step_count):
        raise UserError(f"That question of run {record.id[:8]} has been answered already, so this answer was not used.")
    if record.status == "running":
        raise UserError(f"Run {record.id[:8]} is still running in another window or process.")
    if record.status == "done":
        raise UserError(f"Run {record.id[:8]} is done, so there is nothing to resume. Fork it instead.")
    origin = record.start.forked_from
    if origin and len(record.steps) < origin[1]:
        raise UserError(f"Run {record.id[:8]} is a fork that stopped before its changes took effect. Fork again.")
    script = Script(record, "resume", answers=answers or {})
    actions = await actions_in_doubt(workspace, record)
    if actions and unsure is None:
        lead = "began to act, and has no record of how that ended. It may have happened"
        if all(map(is_held, actions)):
            lead = "held back an action, as it may repeat what was done before"
        lines = [action_line(record, effect) for effect in actions]
        raise UnsureActionsError("\n  ".join([f"Run {record.id[:8]} {lead}:", *lines]))
    if unsure == "done":
        script.assumed = {(effect.start.step, effect.start.position) for effect in actions}
    else:
        script.allowed = {effect.start.digest for effect in actions}
    engine = await _rehearsed(workspace, record.start.flow, script, max_steps, gate, None, journaled)
    with suppress(UserError):  # The run that it was forked from may have been deleted.
        if origin:
            reuse_in_fork(workspace, engine, workspace.journal.load(origin[0], lazily=True), record, record.step_count)
    if journaled and record.feedback and record.status != "waiting":
        _set_feedback_aside(workspace, record)
    return engine


def changed_source(workspace: Workspace, record: RunRecord) -> Path | None:
    """Return the file that the run's flow came from, if it now holds one that behaves otherwise."""
    if path := workspace.journal.source_of(record.id):
        with suppress(UserError):  # A file that is gone or damaged says nothing of what is wanted.
            return None if same_behaviour(FlowFile.open(path).flow, record.start.flow) else path
    return None


async def actions_in_doubt(workspace: Workspace, record: RunRecord) -> list[EffectRecord]:
    """Return the actions that a resume would come to again, and that may have happened already."""
    script, network = Script(record, "resume"), workspace.network(record.start.flow)
    if not (actions := unsure_actions(record, script.steps_run_again(network))):
        return []
    cancelled = await _cancelled_steps(network, script)
    return [effect for effect in actions if effect.start.step not in cancelled]


def _set_feedback_aside(workspace: Workspace, record: RunRecord) -> None:
    """Move the run's feedback to a copy of the run as it stands, since it is about what the run had come to."""
    copy = replace(record.start, run=new_id(), forked_from=(record.id, record.step_count + 1))
    steps = [
        StepRecord(step.start, step.end, {at: _as_reused(effect) for at, effect in step.effects.items()})
        for step in record.steps
    ]
    workspace.journal.writer().write_whole(RunRecord(copy, steps, record.scopes, record.end))
    workspace.journal.mark(copy.run, record.feedback)
    workspace.journal.mark(record.id, None)


def _as_reused(effect: EffectRecord) -> EffectRecord:
    return EffectRecord(replace(effect.start, reused=True), effect.end)


async def fork(
    workspace: Workspace,
    record: RunRecord,
    number: int,
    changes: Changes,
    *,
    gate: Gate | None = None,
    pinned: Mapping[str, Outcome] | None = None,
) -> Engine:
    """Return a new run that keeps what had committed before step `number` started, and goes on from there.

    That step is run afresh. Later ones reuse the replies, answers and actions whose requests are unchanged.
    """
    record = renamed(record, changes.new_path)
    step, flow = step_of(record, number), changes.flow or record.start.flow
    known = input_names(workspace, record, step, flow)
    for pin in changes.inputs:
        if pin not in known:
            raise UserError(f"Step {number} ({step.block}) has no input '{pin}'.{suggest(pin, known)}")
    results = {}
    if changes.reply is not None:
        if not step.calls:
            raise UserError(f"Step {number} ({step.block}) asked no model, so it has no reply to change.")
        results[step.calls[0].start.position] = asdict(Reply(changes.reply, model=GIVEN_BY_HAND, provider="local"))
    actions = [] if changes.afresh else actions_before_fork(record, step)
    request = replace(changed_request(record, step, changes), afresh=changes.afresh, earlier_actions=actions)
    record = replace(record, start=replace(record.start, request=request))
    script = Script(record, "fork", number, changes.inputs, results)
    engine = await _rehearsed(workspace, flow, script, changes.max_steps, gate, pinned)
    reuse_in_fork(workspace, engine, record, record, number - 1)
    return engine


def step_for_all_items(record: RunRecord, number: int) -> int:
    """Return the step that began the outermost list which step `number` lies in, or that step if it lies in none."""
    step = step_of(record, number)
    owner = step.block.partition("[")[0]
    return next(each.number for each in reversed(record.steps[:number]) if each.block == owner)


def try_block(workspace: Workspace, record: RunRecord, number: int, changes: Changes) -> Engine:
    """Return a run of one block alone, with fresh state, on the inputs and environment that a recorded step had."""
    if changes.reply is not None:
        raise UserError("Trying a block alone asks its model, so it takes no reply.")
    record = renamed(record, changes.new_path)
    step, top = step_of(record, number), changes.flow or record.start.flow
    # A step that leaves a composite, or goes on from another, is tried from the event that began it.
    while "." in step.start.event and step.start.cause:
        begun = (s for s in reversed(record.steps[: step.number]) if s.block == step.block and "." not in s.start.event)
        if (first := next(begun, None)) is None:
            raise UserError(f"No event from outside began step {number}, so it cannot be tried alone.")
        step = first
    flow, name = home_of_step(record, step, top)
    if name not in flow.blocks:
        raise UserError(f"The flow has no block '{name}' any more.")
    built = workspace.registry.build(flow, name)
    pins, given = built.pins.names("data", "in"), flow.blocks[name].inputs
    # What came by wire is as recorded. What is typed into the block is as it stands now.
    recorded = {pin: value for pin, value in step.start.inputs.items() if pin in step.start.writers or pin not in given}
    # Alone it has no wires, so a wired text that nothing wrote must be given as the empty one that it was.
    wired = {wire.input for wire in flow.wires("data") if wire.target == name}
    unwritten = {pin.name: "" for pin in built.pins.data_in if pin.name in wired and pin.type == "text" and pin.needed}
    inputs = unwritten | given | _on_wires(record, step, flow, name) | recorded | changes.inputs
    inputs = {pin: value for pin, value in inputs.items() if pin in pins}
    alone = edits.set_inputs(edits.excerpt(flow, [name]), name, inputs)
    alone = alone.changed(name=f"{flow.run_name}: {name} alone", events=(), data=(), labels=(), budgets=top.budgets)
    original = changed_request(record, step, changes)
    request = replace(
        original,
        fire=f"{name}.{step.start.event}",
        environment=step.start.environment.values,
        variables=record.variables(before=step.start.tick),
        inputs=original.inputs if built.block and built.block.role == "entry" else {},
    )
    return workspace.prepare(alone, request)


def _on_wires(record: RunRecord, step: StepRecord, flow: Flow, name: str) -> Values:
    """Return what the block's wires would have brought it, including wires that were drawn after the run."""
    place, values = step.block.removesuffix(name), {}
    wires = [wire for wire in flow.wires("data") if wire.target == name]
    for earlier in record.steps[: step.number - 1]:
        outputs = earlier.outcome.outputs if earlier.end and earlier.end.tick < step.start.tick else {}
        for wire in wires:
            if earlier.block == place + wire.source and wire.pin in outputs:
                with suppress(LookupError):
                    whole = outputs[wire.pin]
                    values[wire.input] = value_at(opened(whole), wire.path) if wire.path else whole
    return values


async def _cancelled_steps(network: Network, script: Script) -> set[int]:
    """Return the steps that the run cancelled before it ended. A resume cancels them again, so they will not act."""
    engine = Engine(network, script.record.start.request, script=replace(script, rehearsal=True))
    cancelled: set[int] = set()

    def note(event: RunEvent) -> None:
        if isinstance(event, StepEnded) and event.status == "stopped" and not engine.ending:
            cancelled.add(event.step)

    engine.listeners.append(note)
    await engine.run()
    return cancelled


async def _rehearsed(
    workspace: Workspace,
    flow: Flow,
    script: Script,
    max_steps: int | None,
    gate: Gate | None,
    pinned: Mapping[str, Outcome] | None,
    journaled: bool = True,
) -> Engine:
    """Return an engine for the script, after a dry pass that refuses a misfitting flow before anything is written."""
    network, request = workspace.network(flow), script.record.start.request
    with suppress(UserError):  # The run may have come in a file.
        if journaled and not workspace.source_of(flow) and (source := workspace.journal.source_of(script.record.id)):
            workspace.note_source(flow, source)
    request = replace(request, max_steps=max_steps or request.max_steps)
    rehearsal = await Engine(network, request, script=replace(script, rehearsal=True)).run()
    if rehearsal.error and script.mode == "resume":
        raise UserError(f"The run cannot be resumed: {rehearsal.error}")
    writers = (
        [workspace.journal.writer(resuming=script.record if script.mode == "resume" else None)] if journaled else []
    )
    return workspace.engine(network, request, writers, gate, pinned, script)
