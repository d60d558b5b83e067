"""Scores one or several variants of a flow on a dataset."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace

from ..common.errors import UserError
from ..flows.document.check import require_runnable
from ..flows.document.file import format_flow
from ..flows.document.flow import Flow
from ..flows.document.request import NO_NAME, Request
from ..flows.document.values import Values
from ..flows.engine.record import RunRecord, RunSummary
from ..nodes.marking import plain
from ..runtime.prices import cost_of, cost_text
from ..runtime.workspace import Workspace
from .applying import unfilled_variables
from .case import Case, Setting, Turn
from .dataset.table import Dataset
from .expectations import Mark, reply_of
from .feed import Feed
from .metrics import Metric
from .playing import play
from .rows import RowOptions, Rows, unstarted

_Z = 1.96
_MAX_CONFUSED = 40
OTHER = "(other)"


@dataclass(frozen=True)
class Variant:
    title: str
    flow: Flow
    # In place of the default model.
    model: str = ""


@dataclass(frozen=True)
class Cell:
    run: RunSummary
    marks: list[Mark]
    cost: float | None
    right: bool | None
    fault: str = ""

    @property
    def note(self) -> str:
        return " ".join(filter(None, [self.fault, *(mark.note for mark in self.marks)]))


@dataclass
class Column:
    """One variant's results, by the index of the row."""

    variant: Variant
    feed: Feed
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
            feed = Feed.of(dataset, variant.flow, self._registry, options.message_column, taken)
            self.columns.append(Column(variant, feed))
            for metric in metrics:
                metric.fit_to(dataset, variant.flow, self._registry)
        if not any(metric.labels for metric in metrics):
            raise UserError(f"{dataset.name} has nothing to score: the column '{metrics[0].column}' is blank.")
        self._judge, self._files = _instead(judge_model), options.files
        user = NO_NAME if workspace.is_unnamed(options.user) else workspace.user(options.user)
        self.setting = Setting(user, stubs=options.setting.stubs, answers=options.setting.answers)
        models = [*(variant.model for variant in variants), judge_model]
        work = [
            *("eval", dataset.rows, options.files, options.user),
            [[format_flow(column.variant.flow), column.feed.message] for column in self.columns],
            [[str(metric), metric.grader and format_flow(metric.grader)] for metric in metrics],
        ]
        self._rows = Rows(workspace, work, options, models)
        self._job, self.models = self._rows.job, self._rows.models
        self.total, self.resumed = len(variants) * len(dataset.rows), self._job.resumed

    @property
    def done(self) -> int:
        return sum(len(column.cells) for column in self.columns)

    def stop(self) -> None:
        self._rows.stop()

    async def run(self, on_row: Callable[[], object] = lambda: None) -> None:
        """One variant after the other, so that they do not slow each other, and a model can reuse its prompt."""
        with self._job:
            for number, column in enumerate(self.columns):
                await self._fill(number, column, on_row)
            if self.done == self.total:
                self._job.finish()

    def confusion(self, column: Column) -> dict[str, dict[str, int]] | None:
        """How often each expected class got each answer, by the first metric that has classes."""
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
        variant = column.variant

        async def score(index: int) -> None:
            stage = _RowStage(self._rows, variant, self._judge, [number, index])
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
            turn = Turn(column.feed.message_of(row), expect=list(filter(None, wanted)))
            stage.refusal = error
        played = await play(Case("", [turn], self.setting, row=row), stage, self._registry)
        record, made = played.records[0], (each.mark for each in played.marks)
        marks = [next(made) if expectation else Mark(None, reply_of(record)) for expectation in wanted]
        return Cell(run := record.summary(), marks, cost_of(run), played.right, played.fault)


@dataclass
class _RowStage:
    rows: Rows
    variant: Variant
    judge: dict[str, str]
    place: list[int]
    # Why the row cannot be run.
    refusal: UserError | None = None

    async def turn(self, request: Request, number: int) -> RunRecord:
        if self.refusal:
            return unstarted(self.variant.flow, request, self.refusal)
        return await self.rows.run(self.variant.flow, replace(request, models=_instead(self.variant.model)), self.place)

    async def grading(self, grader: Flow, request: Request, number: int) -> RunRecord:
        return await self.rows.run(grader, replace(request, models=self.judge), [*self.place, number])


def wilson(right: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share. Unlike the usual one, it holds for few rows and near 0 or 1."""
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
    }


def _instead(model: str) -> dict[str, str]:
    return {"": model} if model else {}
