"""Lets a person answer a row's question, correct a cell, and have the flow learn from the correction."""

from dataclasses import dataclass
from typing import Any

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.protocols import Example, TakesExamples, Teachable
from ...flows.document.flow import Flow
from ...flows.document.paths import without_indexes
from ...flows.engine.pending import EDIT, Question, open_questions
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values, as_text, from_typed
from ...flows.values.templates import fill
from ...nodes.extraction.amounts import read_amount
from ...nodes.prompting import IN_MESSAGE
from ...nodes.tools.ask_user import yes_or_no
from ..cases.sidecar_files import SidecarFiles
from ..evaluating.applying import block_at, with_settings
from ..optimising import teaching
from ..running.rows import RowOptions
from ..scoring.case import Case
from .batch import answer_row
from .cells import OUTPUT, maker_of
from .results import Results


@dataclass(frozen=True)
class Review:
    index: int
    record: RunRecord
    question: Question
    # This is the question's record, with the row's corrections in it.
    draft: Any


def review_of(results: Results, index: int) -> Review:
    record = results.record(index)
    if results.rows[index].status != "waiting" or not (questions := open_questions(record)):
        raise UserError(f"{results.source.title(index)} is not waiting for an answer.")
    draft = questions[0].record
    if isinstance(draft, dict):
        draft = draft | {name: value for name, value in results.corrections.get(index, {}).items() if name in draft}
    return Review(index, record, questions[0], draft)


async def answer(results: Results, review: Review, text: str, options: RowOptions, draft: Any = None) -> None:
    """Answer a row's question. A yes approves `draft`, and the fields that were edited in it become corrections."""
    question = review.question
    asked = question.draft if question.record is None else question.record
    if not (question.is_approval and yes_or_no(text) == "yes"):
        draft = None
    given = text if draft in (None, asked) else f"{EDIT} {as_text(draft)}"
    await answer_row(results, review.index, review.record, {question.block: given}, options)
    if isinstance(asked, dict) and isinstance(draft, dict):
        cells = {name: value for name, value in draft.items() if name in results.columns}
        mended = {name: value for name, value in cells.items() if value != asked.get(name)}
        # The flow may have worked on a field after the approval, and the cell is then the flow's to fill.
        row = results.rows[review.index]
        mended = {name: value for name, value in mended.items() if row.cells.get(name, value) == value}
        results.correct(review.index, mended, undone=cells.keys() - mended.keys())


def with_blanks_typed(results: Results, review: Review, draft: Any) -> Any:
    """Return the draft with what was typed into each empty field in its column's type, as the field has none."""
    if not isinstance(draft, dict) or not isinstance(review.draft, dict):
        return draft
    filled = [name for name, value in draft.items() if isinstance(value, str) and review.draft.get(name, "") is None]
    return draft | {name: typed_cell(results, review.index, name, draft[name]) for name in filled}


def typed_cell(results: Results, index: int, column: str, text: str) -> Any:
    """Return what was typed into a cell, as a value of the kind that its column holds."""
    values = (row.cells.get(column) for row in (results.rows[index], *results.rows[:1000]))
    like = next((value for value in values if value is not None), "")
    if isinstance(like, str):
        return text
    if not text.strip():
        return None
    if type(like) in (int, float) and len(readings := read_amount(text, "unknown")) == 1:
        return readings[0]
    kind = "boolean" if isinstance(like, bool) else "number" if isinstance(like, int | float) else "json"
    return from_typed(text, kind, f"'{column}'")


def keep_as_case(results: Results, index: int, flow: Flow, files: SidecarFiles) -> Case:
    """Add the row to the flow's cases, as a case that expects the row's cells with their corrections."""
    from ..cases.from_run import CaseFromRun

    record, corrected = results.record(index), results.corrections.get(index, {})
    names = [name for name in results.columns if name in corrected or name in results.rows[index].cells]
    expect: Values = {
        "json": {name: results.value(index, name) for name in names if name not in (*results.pins, OUTPUT)},
        "outputs": {name: corrected[name] for name in results.pins if name in corrected},
        "exact": corrected.get(OUTPUT),
    }
    keeping, file = CaseFromRun(results.workspace, record, flow, files), results.source.file(index)
    wanted = [(kind, value) for kind, value in expect.items() if value]
    return keeping.keep(keeping.draft(file.name if file else "", wanted, for_row=True))


def as_example(results: Results, flow: Flow, index: int, column: str) -> teaching.Lesson:
    """Give the block that made a corrected cell that row as an example."""
    corrected, workspace = results.corrections.get(index, {}), results.workspace
    if column not in corrected:
        raise UserError("Correct the cell first. The block then learns what it should have given.")
    record, row = results.record(index), results.rows[index]
    step = maker_of(record, column, row.cells.get(column, row.output))
    if step is None:
        raise UserError("No step made this cell.")
    block = block_at(flow, workspace.registry, path := without_indexes(step.block))
    if isinstance(block, Teachable):
        return teaching.correct(workspace, flow, path, step, as_text(corrected[column]))
    right: Any = corrected[column]
    name = column.rpartition(".")[2]
    if whole := next((each for each in step.outcome.outputs.values() if isinstance(each, dict) and name in each), None):
        right = whole | {short: value for key, value in corrected.items() if (short := key.rpartition(".")[2]) in whole}
    given = {pin: as_text(value) for pin, value in step.start.inputs.items()}
    example = Example(given.get(IN_MESSAGE, ""), as_text(right), lambda template: fill(template, given.get))
    if not isinstance(block, TakesExamples) or not (settings := block.with_examples([example])):
        raise UserError(f"'{path}' made this cell, and takes no examples.")
    note = f"'{path}' has {one_line(results.source.title(index), 60)} as an example."
    return with_settings(workspace, flow, path, settings), [note]
