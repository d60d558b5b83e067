"""Collects the questions on which a block is improved, which are the inputs that it gets inside its flow."""

from collections.abc import Iterator

from ...common.errors import UserError
from ...common.text import counted
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...flows.document.paths import without_indexes
from ...flows.engine.record import RunRecord
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import ENVIRONMENT, HISTORIES, QUERY, placeholders
from ...nodes.lab.split import MAX_QUESTIONS
from ...nodes.lab.values import TrialQuestion
from ...runtime.workspace import Workspace
from ...services.reading.grid.header import EXPECTED_NAMES
from ..dataset.table import Dataset, is_blank
from ..evaluating.applying import block_at
from ..running.input_columns import InputColumns
from ..running.rows import RowRunner
from ..scoring.metrics import Metric

_RUNS_SEARCHED, _MAX_RECORDED = 500, 100


class Questions:
    def __init__(self, workspace: Workspace, flow: Flow, path: str) -> None:
        self._workspace, self._flow, self._path = workspace, flow, path
        self._block = block_at(flow, workspace.registry, path)
        home, name = home_of(flow, path)
        self._typed = home.blocks[name].inputs
        self.notices: list[str] = []
        # These runs are made only to see what reaches the block.
        self.scratch_runs: list[str] = []

    def recorded(self) -> list[TrialQuestion]:
        """Return the questions from the newest runs of a flow with this one's name."""
        journal, found = self._workspace.journal, dict[str, TrialQuestion]()
        for run in journal.runs(search=self._flow.run_name, limit=_RUNS_SEARCHED):
            if run.flow == self._flow.run_name and len(found) < _MAX_RECORDED:
                found |= {question.key: question for question in self._asked_in(journal.load(run.run), "")}
        if not found:
            raise UserError(
                f"No recorded run of '{self._flow.run_name}' has reached '{self._path}'. Run it a few times."
            )
        return list(found.values())[:_MAX_RECORDED]

    async def of_dataset(
        self, dataset: Dataset, rows: RowRunner, message_column: str | None, expected_column: str | None
    ) -> list[TrialQuestion]:
        """Return a question for each row.

        Columns named after the block's pins fill those pins. Otherwise each row runs the flow up to the block.
        """
        registry = self._workspace.registry
        if len(dataset.rows) > MAX_QUESTIONS:
            raise UserError(f"{dataset.name} has more than the {MAX_QUESTIONS:,} rows that the optimiser takes.")
        column = dataset.required_column(expected_column) if expected_column else dataset.column(*EXPECTED_NAMES)
        labels = Metric("event", column or "", self._path)
        if column and self._block.choices():
            labels.fit_to(dataset, self._flow, registry)
        pins = {pin.name: dataset.column(pin.name) for pin in self._block.pins.data_in if pin.needed}
        if any(pins.values()) and all(name or pin in self._typed for pin, name in pins.items()):
            return [self._direct(pins, row, labels.expected(row)) for row in dataset.rows]
        feed = InputColumns.of(dataset, self._flow, registry, message_column, [column or ""])
        found: dict[int, TrialQuestion] = {}

        async def reach(index: int) -> None:
            if feed.gets_nothing_from(row := dataset.rows[index]):
                return
            record = await rows.fed(self._flow, feed, row, [dataset.name, index], until=self._path)
            self.scratch_runs += [record.id] if record.id else []
            if question := next(self._asked_in(record, labels.expected(row)), None):
                found[index] = question
            elif record.end and record.end.error:
                raise UserError(f"{dataset.name}, row {index + 1}: {record.end.error}")

        await rows.each(range(len(dataset.rows)), reach)
        if not rows.stopped and (missed := len(dataset.rows) - len(found)):
            self.notices.append(f"{counted(missed, 'row')} of {dataset.name} did not reach '{self._path}'.")
        return [found[index] for index in sorted(found)]

    def _direct(self, pins: dict[str, str | None], row: Values, expected: str) -> TrialQuestion:
        inputs = {pin: "" if is_blank(row.get(name)) else row[name] for pin, name in pins.items() if name}
        return TrialQuestion(
            inputs=self._typed | inputs, expected=expected, message=as_text(next(iter(inputs.values())))
        )

    def _asked_in(self, record: RunRecord, expected: str) -> Iterator[TrialQuestion]:
        """Yield a question for each of the block's steps in a run.

        Only what the block reads is kept, so that two steps which differ in nothing else are one question.
        """
        settings, request = self._block.settings.model_dump(), record.start.request
        read = placeholders(*(text for text in settings.values() if isinstance(text, str)))
        needed = [pin.name for pin in self._block.pins.data_in if pin.needed]
        for step in record.steps:
            if without_indexes(step.block) == self._path:
                inputs = self._typed | {pin: step.start.inputs[pin] for pin in step.start.writers}
                yield TrialQuestion(
                    inputs={pin: inputs[pin] for pin in needed if pin in inputs},
                    expected=expected,
                    message=request.message if QUERY in read else "",
                    history=request.history if HISTORIES in read or settings.get("history") else [],
                    environment=step.start.environment.values
                    if ENVIRONMENT in read or settings.get("environment")
                    else {},
                )
