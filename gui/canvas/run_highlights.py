"""Works out each block's highlight from the shown run."""

from dataclasses import replace

from ...common.text import one_line
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.exits import catch_all_of, exit_for
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.pins import Pins
from ...flows.blocks.protocols import ReportsStage
from ...flows.blocks.registry import Built
from ...flows.blocks.request import MESSAGE
from ...flows.blocks.titles import event_words
from ...flows.diagram.figures import card_of
from ...flows.engine.record import StepRecord
from ...flows.values.json_values import Values, as_text
from ...runtime.items import gist
from ..run_view import RunView
from ..state import EditorState
from ..widgets.structured import structure_in
from .block_appearance import RunHighlight


def highlights(view: RunView, state: EditorState) -> dict[str, RunHighlight]:
    record, found = view.record, {}
    paused = record.paused if record and view.cursor is None else None
    upcoming = view.shown_block(paused.pending[0].block) if paused and paused.pending else None
    failing = paused and paused.failed_step
    for name in state.flow.blocks if record or state.pinned else ():
        step, highlight = view.last_step_of(name), RunHighlight()
        if step is None and name != upcoming and name not in state.pinned:
            continue
        block = state.registry.build(state.flow, name).block
        if step:
            highlight = _highlight_of(view, step, block)
            if state.is_body and block and block.role in ("inputs", "outputs"):
                highlight = RunHighlight(
                    highlight.activity, _line(Outcome(step.start.inputs), None), (step.start.event,)
                )
            elif (inner := view.last_step_within(name)) and inner.number > step.number:
                step, within = inner, _highlight_of(view, inner, None)
                highlight = RunHighlight(within.activity, within.line, highlight.fired)
        if step and step.number == failing:
            highlight = RunHighlight("failed", "failed", highlight.fired)
        elif name == upcoming and not failing:
            highlight = RunHighlight("next", highlight.line, highlight.fired)
        if name in state.pinned:
            highlight = RunHighlight(highlight.activity, _line(state.pinned[name], block), highlight.fired)
        if block and catch_all_of(block):
            wired = {wire.output for wire in state.flow.wires("events") if wire.source == name}
            highlight = replace(highlight, fired=tuple(exit_for(block, event, wired) for event in highlight.fired))
        found[name] = highlight
    return found


def own_outputs(outcome: Outcome, pins: Pins) -> Values:
    """Return the outputs, except those that only pass an input on."""
    passing = {pin.name for pin in pins.data_out if pin.passes}
    return {pin: value for pin, value in outcome.outputs.items() if pin not in passing}


def stage_of(block: AnyBlock | None, step: StepRecord, *, running: bool) -> str | None:
    return block.stage_of(step.start.event, step.outcome, running=running) if isinstance(block, ReportsStage) else None


def _highlight_of(view: RunView, step: StepRecord, block: AnyBlock | None) -> RunHighlight:
    if view.is_running(step):
        chunks = step.calls[-1].chunks[-60:] if step.calls and step.end is None else []
        text = " ".join("".join(chunk.text for chunk in chunks)[-60:].split())
        stage = stage_of(block, step, running=True)
        return RunHighlight("running", f"…{text[-18:]}" if len(text) > 18 else text or f"{stage or 'working'}…")
    if step.status == "stopped":
        return RunHighlight(line="waiting" if view.record and view.record.status == "waiting" else "stopped")
    activity = "failed" if step.status == "failed" else "here" if view.cursor == step.number else "done"
    parts = (stage_of(block, step, running=False), _line(step.outcome, block))
    return RunHighlight(activity, ": ".join(filter(None, parts)), tuple(step.outcome.fired))


def _line(outcome: Outcome, block: AnyBlock | None) -> str:
    if outcome.error or outcome.said is not None:
        return one_line(outcome.error or gist(structure_in(outcome.said) or outcome.said))
    if outcome.waiting_for:
        return f"waits for {', '.join(outcome.waiting_for)}"
    if any(wakeup and "question" in wakeup for wakeup in (outcome.wakeups or {}).values()):
        return "waits for an answer"
    outputs = own_outputs(outcome, block.pins) if block else outcome.outputs
    if not outputs:
        return ", ".join(event_words(card_of(Built(block)), event) for event in outcome.fired)
    outputs = {pin: value for pin, value in outputs.items() if value != []} or outputs
    pin, first = next(iter(outputs.items()))
    if isinstance(first, str | list | dict) or pin == MESSAGE:
        return one_line(gist(first) or as_text(first))
    return one_line(", ".join(f"{pin} {gist(value)[:80]}" for pin, value in outputs.items()))
