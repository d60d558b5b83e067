"""Scores one or several variants of a flow on a dataset."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime

from ...common.errors import UserError
from ...flows.blocks.request import NO_NAME, Request
from ...flows.checking.check import require_runnable
from ...flows.document.file import format_flow
from ...flows.document.flow import Flow, free_name
from ...flows.engine.record import RunRecord, RunSummary
from ...flows.values.json_values import Values
from ...nodes.answer_matching import plain
from ...runtime.prices import cost_of, cost_text
from ...runtime.reuse import EarlierReplies, RepliesOfRows
from ...runtime.workspace import Workspace
from ..dataset.table import Dataset
from ..running.input_columns import InputColumns
from ..running.rows import RowOptions, RowRunner, unstarted
from ..scoring.case import Case, CaseTurn, Setting
from ..scoring.expectations import CaseMark, reply_of
from ..scoring.metrics import Metric
from ..scoring.playing import play
from .applying import unfilled_variables

_Z = 1.96
_MAX_CONFUSED = 40
OTHER = "(other)"


@dataclass(frozen=True)
class Variant:
    title: str
    flow: Flow
    # This model is asked in place of the default.
    model: str = ""


@dataclass(frozen=True)
class Cell:
    # The summary includes the reused calls and the time that they took, so that variants compare fairly.
    run: RunSummary
    marks: list[CaseMark]
    cost: float | None
    right: bool | None
    fault: str = ""
    reused: int = 0

    @property
    def got(self) -> str:
        return ", ".join(mark.got for mark in self.marks)

    @property
    def note(self) -> str:
        return " ".join(filter(None, [self.fault, *(mark.note for mark in self.marks)]))


@dataclass
class Column:
    """Holds one variant's results, by the index of the row."""

    variant: Variant
    feed: InputColumns
    cells: dict[int, Cell] = field(default_factory=dict)

    def totals(self) -> Values:
        cells = list(self.cells.values())
        marks, costs = Counter(cell.right for cell in cells), [cell.cost for cell in cells]
        right, scored = marks[True], marks[True] + marks[False]
        return {
            "score": right / scored if scored else None,
            "interval": wilson(right, scored) if scored else None,
            "right": right,
            "scored": scored,
            "unscored": marks[None],
            "failed": sum(cell.run.status != "done" for cell in cells),
            "errors": sum(any(mark.is_error for mark in cell.marks) for cell in cells),
            "reused": sum(cell.reused for cell in cells),
            "tokens": sum(cell.run.tokens for cell in cells),
            "cost": None if None in costs else sum(filter(None, costs)),
            "seconds_a_row": sum(cell.run.seconds for cell in cells) / len(cells) if cells else 0,
        }


class Evaluation:
    def __init__(
        self,
        workspace: Workspace,
        variants: Sequence[Variant],
        dataset: Dataset,
        metrics: Sequence[Metric],
        options: RowOptions,
        judge_model: str = "",
    ) -> None:
        self.dataset, self.metrics, self._registry = dataset, list(metrics), workspace.registry
        self.columns: list[Column] = []
        for variant in variants:
            require_runnable(variant.flow, self._registry)
            if unfilled := next(unfilled_variables(variant.flow, self._registry), None):
                raise UserError(f"{variant.title} was not scored. {unfilled}")
            taken = [metric.column for metric in metrics]
            feed = InputColumns.of(dataset, variant.flow, self._registry, options.message_column, taken)
            self.columns.append(Column(variant, feed))
            for metric in metrics:
                metric.fit_to(dataset, variant.flow, self._registry)
        if not any(metric.labels for metric in metrics):
            raise UserError(f"{dataset.name} has nothing to score: the column '{metrics[0].column}' is blank.")
        self._judge, self._files = _instead(judge_model), options.files
        user = NO_NAME if workspace.is_unnamed(options.user) else workspace.user(options.user)
        # Prompts hold the time of day. Were it the real one, no request would be the same a minute later.
        noon = datetime.now().astimezone().replace(hour=12, minute=0, second=0, microsecond=0)
        self.setting = Setting(user, now=noon, stubs=options.setting.stubs, answers=options.setting.answers)
        self._workspace, self._reuses = workspace, not options.restart
        models = [*(variant.model for variant in variants), judge_model]
        work = [
            *("eval", dataset.rows, options.files, options.user),
            [[format_flow(column.variant.flow), column.feed.message] for column in self.columns],
            [[str(metric), metric.grader and format_flow(metric.grader)] for metric in metrics],
        ]
        self._rows = RowRunner(workspace, work, options, models)
        self._job, self.models = self._rows.job, self._rows.models
        self.total, self.resumed = len(variants) * len(dataset.rows), self._job.resumed

    @property
    def done(self) -> int:
        return sum(len(column.cells) for column in self.columns)

    def stop(self) -> None:
        self._rows.stop()

    async def run(self, on_row: Callable[[], object] = lambda: None) -> None:
        """Run the variants in turn, so that they do not slow each other, and a model can reuse its prompt."""
        with self._job:
            for number, column in enumerate(self.columns):
                await self._fill(number, column, on_row)
            if self.done == self.total:
                self._job.finish()

    def confusion(self, column: Column) -> dict[str, dict[str, int]] | None:
        """Return how often each expected class got each answer, by the first metric that has classes."""
        for at, metric in enumerate(self.metrics):
            names = {plain(label): label for label in sorted(metric.labels, key=plain)}
            repeat = metric.kind in ("exact", "label", "json") and 2 * len(names) <= len(self.dataset.rows)
            if metric.kind == "event" or (repeat and 1 < len(names) <= _MAX_CONFUSED):
                counts = {label: Counter[str]() for label in names.values()}
                for index, cell in list(column.cells.items()):
                    if expected := names.get(plain(metric.expected(self.dataset.rows[index]))):
                        mark = cell.marks[at]
                        unlisted = mark.got if metric.kind == "event" else OTHER
                        counts[expected][expected if mark.right else names.get(plain(mark.got), unlisted)] += 1
                answers = dict.fromkeys([*counts, *sorted(got for found in counts.values() for got in found)])
                return {label: {got: found[got] for got in answers} for label, found in counts.items()}
        return None

    @property
    def best(self) -> Column:
        """Return the column with the highest score, or the first of several that tie."""
        return max(self.columns, key=lambda column: column.totals()["score"] or 0)

    def differs(self, index: int) -> bool:
        """Return whether the variants gave this row different answers."""
        return len({cell.got for column in self.columns if (cell := column.cells.get(index))}) > 1

    def as_table(self, *, only_differing: bool = False) -> Dataset:
        """Return the dataset, with each variant's answer and verdict beside it."""
        columns, names = list(self.dataset.columns), []
        for column in self.columns:
            columns.append(answer := free_name(column.variant.title, columns))
            columns.append(verdict := free_name(f"{answer}: right", columns))
            names.append((answer, verdict))
        rows = []
        for index, row in enumerate(self.dataset.rows):
            cells = ((pair, column.cells.get(index)) for pair, column in zip(names, self.columns, strict=True))
            results = {
                name: value
                for pair, cell in cells
                if cell
                for name, value in zip(pair, (cell.got, cell.right), strict=True)
            }
            rows += [row | results] if not only_differing or self.differs(index) else []
        return Dataset(columns, rows)

    def to_json(self) -> Values:
        variants = [
            {
                "title": column.variant.title,
                **column.totals(),
                "confusion": self.confusion(column),
                "rows": [self._row_json(index, column.cells[index]) for index in sorted(column.cells)],
            }
            for column in self.columns
        ]
        status = "done" if self.done == self.total else "stopped"
        metrics = list(map(str, self.metrics))
        return {"status": status, "score": variants[0]["score"], "metrics": metrics, "variants": variants}

    def _row_json(self, index: int, cell: Cell) -> Values:
        row, run = self.dataset.rows[index], cell.run
        marks = [asdict(mark) | {"expected": m.expected(row)} for m, mark in zip(self.metrics, cell.marks, strict=True)]
        shown = {key: value for key, value in run.to_json().items() if key in ("run", "status", "output", "error")}
        return {"row": index + 1, "message": run.message, "right": cell.right, **shown, "marks": marks}

    async def _fill(self, number: int, column: Column, on_row: Callable[[], object]) -> None:
        variant, up_to = column.variant, self._workspace.journal.newest_number() if self._reuses else 0

        def replies(models: dict[str, str]) -> EarlierReplies:
            return RepliesOfRows(self._workspace, models, up_to)

        async def score(index: int) -> None:
            stage = _RowStage(self._rows, variant, self._judge, [number, index], replies)
            cell = await self._cell(self.dataset.rows[index], column, stage)
            if not self._rows.stopped:
                column.cells[index] = cell
                on_row()

        await self._rows.each(range(len(self.dataset.rows)), score, _instead(variant.model))

    async def _cell(self, row: Values, column: Column, stage: "_RowStage") -> Cell:
        wanted = [metric.expectation(row) for metric in self.metrics]
        try:
            turn = column.feed.turn_of(row, self._files, list(filter(None, wanted)))
        except UserError as error:
            turn = CaseTurn(column.feed.message_of(row), expect=list(filter(None, wanted)))
            stage.refusal = error
        played = await play(Case("", [turn], self.setting, row=row), stage, self._registry)
        record, made = played.records[0], (each.mark for each in played.marks)
        marks = [next(made) if expectation else CaseMark(None, reply_of(record)) for expectation in wanted]
        own, run = record.summary(), record.summary(with_reused=True)
        run = replace(run, seconds=run.seconds + stage.seconds_reused)
        return Cell(run, marks, cost_of(run), played.right, played.fault, len(run.charges) - len(own.charges))


@dataclass
class _RowStage:
    rows: RowRunner
    variant: Variant
    judge: dict[str, str]
    place: list[int]
    replies: Callable[[dict[str, str]], EarlierReplies]
    seconds_reused: float = 0
    # This says why the row cannot be run.
    refusal: UserError | None = None

    async def turn(self, request: Request, number: int) -> RunRecord:
        if self.refusal:
            return unstarted(self.variant.flow, request, self.refusal)
        replies = self.replies(models := _instead(self.variant.model))
        record = await self.rows.run(self.variant.flow, replace(request, models=models), self.place, recorded=replies)
        self.seconds_reused = replies.seconds
        return record

    async def grading(self, grader: Flow, request: Request, number: int) -> RunRecord:
        return await self.rows.run(
            grader, replace(request, models=self.judge), [*self.place, number], recorded=self.replies(self.judge)
        )


def wilson(right: int, total: int) -> tuple[float, float]:
    """Return the 95% Wilson interval of a share. Unlike the normal one, it holds for few rows and near 0 or 1."""
    centre, spread = right + _Z**2 / 2, _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4)
    return max(0.0, (centre - spread) / (total + _Z**2)), min(1.0, (centre + spread) / (total + _Z**2))


def score_text(totals: Values) -> str:
    if totals["score"] is None:
        return "unscored"
    low, high = totals["interval"]
    return f"{totals['score']:.0%} ({low:.0%} to {high:.0%})"


def totals_text(totals: Values) -> dict[str, str]:
    return {
        "Score (95%)": score_text(totals),
        "Right": f"{totals['right']:,} of {totals['scored']:,}",
        **{key.capitalize(): f"{totals[key]:,}" for key in ("unscored", "failed", "tokens")},
        "Cost": cost_text(totals["cost"]),
        "A row": f"{totals['seconds_a_row']:.2f} s",
        "Calls reused": f"{totals.get('reused', 0):,}",
    }


def _instead(model: str) -> dict[str, str]:
    return {"": model} if model else {}
