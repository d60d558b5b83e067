"""Gives labelled examples to a block that chooses: a dataset's rows, or a step that chose wrongly."""

from collections.abc import Sequence
from pathlib import Path

from ...common.errors import UserError, suggest
from ...common.text import Encodings, counted, encoding_for, one_line, well_formed
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.exits import catch_all_of
from ...flows.blocks.pins import ERROR
from ...flows.blocks.protocols import Example, Teachable
from ...flows.blocks.registry import Registry
from ...flows.document.file import MAX_FILE_BYTES, format_flow
from ...flows.document.flow import Flow
from ...flows.document.own_types import edited_at, home_of
from ...flows.document.paths import without_indexes
from ...flows.editing.edits import rewired
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.values.json_values import as_text
from ...nodes.answer_matching import plain
from ...runtime.changes import step_of
from ...runtime.workspace import Workspace
from ...services.reading.grid.header import EXPECTED_NAMES, MESSAGE_NAMES
from ..dataset.files import read_dataset
from ..dataset.table import Dataset, is_blank
from ..evaluating.applying import paths_in, with_settings
from ..scoring.metrics import exits_by_label

_LABEL_NAMES = (*EXPECTED_NAMES, "class", "category", "intent")
# A lesson is the changed flow, and the notes for the user.
Lesson = tuple[Flow, list[str]]


def teachable_blocks(flow: Flow, registry: Registry) -> list[str]:
    kinds = {path: registry.class_of(flow, name) for path, name in paths_in(flow).items()}
    return [path for path, kind in kinds.items() if kind and issubclass(kind, Teachable)]


def only_teachable_block(flow: Flow, registry: Registry) -> str:
    if len(paths := teachable_blocks(flow, registry)) != 1:
        none = "The flow has no block that learns from labelled examples."
        raise UserError(f"Choose a block with --block: {', '.join(paths)}." if paths else none)
    return paths[0]


def read_examples(path: Path, *columns: str | None, encodings: Encodings | None = None) -> Dataset:
    dataset = read_dataset(path, [*_LABEL_NAMES, *filter(None, columns)], encoding_for(path.name, encodings))
    if len(dataset.columns) < 2:
        raise UserError(f"{dataset.name} needs two columns: the messages, and their labels.")
    return dataset


def columns_of(dataset: Dataset, message: str | None = None, label: str | None = None) -> tuple[str | None, str | None]:
    """Return the columns of the messages and of the labels, or None for one that cannot be told.

    If one is known and only one other column is left, that is taken for the other.
    """
    message, label = (dataset.required_column(name) if name else None for name in (message, label))
    free = Dataset([name for name in dataset.columns if name not in (message, label)])
    message, label = message or free.column(*MESSAGE_NAMES), label or free.column(*_LABEL_NAMES)
    others = [name for name in dataset.columns if name not in (message, label)]
    other = others[0] if len(others) == 1 else None
    return message or other, label or other


def teach_rows(
    workspace: Workspace, flow: Flow, path: str, dataset: Dataset, message: str, label: str, *, afresh: bool = False
) -> Lesson:
    if message == label:
        raise UserError(f"The column '{message}' cannot hold both the messages and their labels.")
    rows = [row for row in dataset.rows if not is_blank(row.get(message)) and not is_blank(row.get(label))]
    if not rows:
        raise UserError(f"No row of {dataset.name} has both '{message}' and '{label}'.")
    flow, notes = _taught(workspace, flow, path, [_example(row[message], row[label]) for row in rows], afresh)
    if blank := len(dataset.rows) - len(rows):
        notes.append(f"Left out {counted(blank, 'row')} with no message or no label.")
    return flow, [*notes, *dataset.notices]


def step_to_correct(flow: Flow, registry: Registry, record: RunRecord, number: int | None) -> StepRecord:
    if number is not None:
        return step_of(record, number)
    paths = teachable_blocks(flow, registry)
    steps = [step for step in record.steps if without_indexes(step.block) in paths]
    if not steps:
        raise UserError(f"Run {record.id[:8]} has no step of a block of this flow that learns from examples.")
    if len(steps) > 1:
        raise UserError(f"Choose a step with --step: {', '.join(f'{s.number} ({s.block})' for s in steps[:20])}.")
    return steps[0]


def correct(workspace: Workspace, flow: Flow, path: str, step: StepRecord, choice: str) -> Lesson:
    """Make what the block was given in a step an example of one of its choices."""
    block = teachable_at(flow, workspace.registry, path)
    assert isinstance(block, Teachable)
    message, choices = step.start.inputs.get(block.taught_input), block.choices()
    if is_blank(message):
        raise UserError(f"Step {step.number} was given no message, so there is nothing to learn from it.")
    exits = {plain(name): name for name in choices} | exits_by_label(block)
    if (known := exits.get(plain(choice))) is None:
        raise UserError(f"'{path}' has no choice '{choice}'.{suggest(choice, choices)}")
    return _taught(workspace, flow, path, [_example(message, known)], afresh=False)


def _example(message: object, label: object) -> Example:
    return Example(well_formed(as_text(message)), well_formed(as_text(label)), lambda template: template)


def teachable_at(flow: Flow, registry: Registry, path: str) -> AnyBlock:
    built = registry.build(*home_of(flow, path))
    # A setting that could not be read would be overwritten. Settings that only disagree may be fixed by teaching.
    if faults := [fault for fault in built.faults if not built.block or fault not in built.block.faults()]:
        raise UserError(f"{path}: {faults[0]}")
    if not isinstance(built.block, Teachable):
        raise UserError(f"'{path}' does not learn from labelled examples.")
    return built.block


def _taught(workspace: Workspace, flow: Flow, path: str, examples: Sequence[Example], afresh: bool) -> Lesson:
    before = teachable_at(flow, workspace.registry, path)
    assert isinstance(before, Teachable)
    taught = before.taught(examples, afresh=afresh)
    flow = with_settings(workspace, flow, path, taught.settings)
    after, notes = teachable_at(flow, workspace.registry, path), list(taught.notes)
    if gone := [name for name in before.choices() if not after.pins.has("events", "out", name)]:
        notes.append(f"Removed {one_line(', '.join(gone), 60)}.")
        flow = edited_at(flow, path, lambda home, name: _with_wire_kept(home, name, gone, catch_all_of(after)))
    if len(format_flow(flow, split_texts=False).encode()) > MAX_FILE_BYTES:
        raise UserError(f"With these examples the flow would pass its limit of {MAX_FILE_BYTES // 1_000_000} MB.")
    return flow, notes


def _with_wire_kept(flow: Flow, name: str, gone: list[str], catch_all: str | None) -> Flow:
    """Move the wires of a block's only wired exit to its catch-all, if that exit has gone.

    A block that was inserted into a wire is wired by its first choice alone.
    """
    wired = {wire.output for wire in flow.wires("events") if wire.source == name and wire.output != ERROR}
    if catch_all is None or len(wired) != 1 or wired.isdisjoint(gone):
        return flow
    return rewired(flow, "events", lambda w: w.leaving(name, catch_all) if w.source == name and w.output in gone else w)
