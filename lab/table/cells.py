"""Finds the cells that a run gives its row, and the step that made each."""

from collections.abc import Iterator, Sequence
from typing import Any

from ...flows.blocks.outcome import Citation
from ...flows.document.paths import without_indexes
from ...flows.engine.pending import open_questions
from ...flows.engine.record import RunRecord, RunSummary, StepRecord
from ...flows.values.json_paths import opened
from ...flows.values.json_values import Values, as_text

OUTPUT = "output"


def results_of(run: RunSummary) -> Values:
    """Return the flow's named results or, where it has none and replies with a record, that record's fields."""
    reply = opened(run.output) if run.output.startswith("{") and not run.results else None
    return reply if isinstance(reply, dict) else run.results


def draft_of(record: RunRecord) -> Values:
    """Return the record that a waiting run has put up for approval."""
    return next((each.record for each in open_questions(record) if isinstance(each.record, dict)), {})


def outputs_of(record: RunRecord, pins: Sequence[str]) -> Values:
    """Return the last value of each pin, which is named as `block.Output`."""
    return {pin: step.outcome.outputs[pin.rpartition(".")[2]] for pin in pins if (step := _writer_of(record, pin))}


def citations_in(record: RunRecord) -> Iterator[tuple[StepRecord, Citation]]:
    for step in record.steps:
        yield from ((step, Citation(**each)) for each in step.outcome.citations or ())


def doubts_of(record: RunRecord, cells: Values) -> dict[str, str]:
    """Return, by column, why a cell that is still as it was extracted is doubtful."""
    found: dict[str, list[str]] = {}
    for step, citation in citations_in(record):
        name = citation.field.partition(".")[0]
        for column in (name, f"{without_indexes(step.block)}.{name}"):
            if citation.doubt and column in cells and cells[column] == step.outcome.outputs.get(name):
                found.setdefault(column, []).append(citation.doubt)
    return {column: "\n".join(doubts) for column, doubts in found.items()}


def maker_of(record: RunRecord, column: str, value: Any) -> StepRecord | None:
    """Follow a cell back through the steps that only passed it on."""
    saying = (step for step in reversed(record.steps) if column in (step.outcome.results or ()))
    replying = (step for step in reversed(record.steps) if step.outcome.said is not None or step.outcome.wakeups)
    step = _writer_of(record, column) or next(saying, None) or next(replying, None)
    while step and not step.calls:
        start = step.start
        if start.via is None and start.cause:  # This step takes the answer to a question that the step before it asked.
            start = record.step(start.cause).start
        pins = sorted(start.writers, key=lambda pin: pin != column)
        passed = next((pin for pin in pins if _holds(start.inputs.get(pin), column, value)), None)
        if passed is None or start.writers[passed] >= step.number:
            break
        step = record.step(start.writers[passed])
    return step


def _holds(given: Any, column: str, value: Any) -> bool:
    record = opened(given)
    return as_text(given) == as_text(value) or (isinstance(record, dict) and column in record)


def _writer_of(record: RunRecord, pin: str) -> StepRecord | None:
    block, _, name = pin.rpartition(".")
    steps = (step for step in reversed(record.steps) if without_indexes(step.block) == block)
    return next((step for step in steps if name in step.outcome.outputs), None)
