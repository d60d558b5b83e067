"""Formats a recorded run as text for a terminal."""

from collections.abc import Iterator
from textwrap import indent

from ..common.text import counted, one_line
from ..flows.engine.record import RunRecord, StepRecord, spoken
from ..flows.values.json_values import as_text


def step_line(step: StepRecord) -> str:
    outcome = step.outcome
    ending = (
        outcome.error
        or ", ".join(outcome.fired)
        or outcome.then
        or ("nothing" if step.status == "done" else step.status)
    )
    notes = [f"{step.seconds:.2f} s"] if step.seconds and step.seconds >= 0.005 else []
    notes += [counted(step.tokens, "token")] if step.tokens else []
    notes += [step.end.source] if step.end and step.end.source != "live" else []
    return f"{step.number:>4}  {step.block}.{step.start.event} -> {one_line(ending)}" + (
        f"  ({', '.join(notes)})" if notes else ""
    )


def step_lines(step: StepRecord) -> Iterator[str]:
    yield step_line(step)
    entries = [(f"in  {pin}", value) for pin, value in step.start.inputs.items()]
    for effect in step.effects.values():
        if effect in step.calls:
            call = effect.call_json()
            entries += [(f"  > {turn['role']}", spoken(turn)) for turn in call["messages"]]
            entries += [("  < reasoning", call["reasoning"])] if call["reasoning"] else []
            entries.append((f"  < {call['model']}", call["error"] or spoken(call | {"content": call["reply"]})))
        elif effect.end:
            entries.append((f"  {effect.start.kind}", effect.end.error or effect.end.result))
    entries += [(f"out {pin}", value) for pin, value in step.outcome.outputs.items()]
    entries += [("printed", step.outcome.printed)] if step.outcome.printed else []
    entries += [("warning", warning) for warning in step.outcome.warnings or ()]
    for label, value in entries:
        yield f"        {label}: {indent(as_text(value), ' ' * 12).lstrip(' ')}"


def run_lines(record: RunRecord) -> Iterator[str]:
    summary = record.summary()
    yield f"Run {record.id} of '{summary.flow}': {summary.status}"
    if summary.forked_from:
        yield f"Forked from {summary.forked_from[0][:8]} at step {summary.forked_from[1]}"
    if summary.feedback:
        yield str(summary.feedback)
    for step in record.steps:
        yield from step_lines(step)
    yield f"Error: {summary.error}" if summary.error else f"Output: {summary.output}"
