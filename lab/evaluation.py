"""Scores one or several variants of a flow on a dataset."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field

from ..common.errors import UserError
from ..flows.document.check import require_runnable
from ..flows.document.file import format_flow
from ..flows.document.flow import Flow
from ..flows.document.values import Values
from ..flows.engine.network import input_fields
from ..flows.engine.record import RunRecord, RunSummary
from ..nodes.marking import plain
from ..runtime.prices import cost_of, cost_text
from ..runtime.workspace import Workspace
from .dataset.table import Dataset
from .feed import Feed
from .metrics import Mark, Metric, graded, output_of
from .rows import RowOptions, Rows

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

    @property
    def right(self) -> bool | None:
        scored = [mark.right for mark in self.marks if mark.right is not None]
        return all(scored) if scored else None

    @property
    def note(self) -> str:
        return " ".join(filter(None, [str(self.run.error or ""), *(mark.note for mark in self.marks)]))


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
            taken = [metric.column for metric in metrics]
            feed = Feed.of(dataset, variant.flow, self._registry, options.message_column, taken)
            self.columns.append(Column(variant, feed))
            for metric in metrics:
                metric.require_fitting(dataset, variant.flow, self._registry)
        if not any(metric.labels for metric in metrics):
            raise UserError(f"{dataset.name} has nothing to score: the column '{metrics[0].column}' is blank.")
        self._judge = _instead(judge_model)
        models = [*(variant.model for variant in variants), judge_model]
        work = [
            *("eval", dataset.rows, options.files, options.user),
            [[format_flow(column.variant.flow), column.feed.message] for column in self.columns],
            [[str(metric), metric.grader and format_flow(metric.grader)] for metric in metrics],
        ]
        self._rows = Rows(workspace, work, options, models)
        self._job = self._rows.job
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
        models = _instead(column.variant.model)

        async def score(index: int) -> None:
            row = self.dataset.rows[index]
            record = await self._rows.fed(column.variant.flow, column.feed, row, [number, index], models)
            marks = [await self._mark(m, record, row, [number, index, at]) for at, m in enumerate(self.metrics)]
            if not self._rows.stopped:
                column.cells[index] = Cell(run := record.summary(), marks, cost_of(run))
                on_row()

        await self._rows.each(range(len(self.dataset.rows)), score, models)

    async def _mark(self, metric: Metric, record: RunRecord, row: Values, place: list[int]) -> Mark:
        if not (expected := metric.expected(row)):
            return Mark(None, output_of(record))
        if metric.grader is None or record.status != "done":
            return metric.mark(record, expected)
        offered = {"question": record.start.request.message, "expected": expected, "row": row}
        inputs = {f.name: offered[f.name] for f in input_fields(metric.grader, self._registry) if f.name in offered}
        request = self._rows.request(output_of(record), inputs, self._judge)
        return graded(await self._rows.run(metric.grader, request, place), output_of(record))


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
