"""The ways to mark a row's run."""

import re
from dataclasses import dataclass, field
from typing import Any

from ..common.errors import UserError, suggest
from ..common.files import read_bytes, user_path
from ..common.text import decoded, one_line
from ..flows.document.check import require_runnable
from ..flows.document.flow import Flow
from ..flows.document.own_types import home_of
from ..flows.document.paths import without_indexes
from ..flows.document.registry import Registry
from ..flows.document.values import Values, as_text
from ..flows.engine.record import RunRecord
from ..nodes.data.pick import picked
from ..nodes.marking import is_right, is_same, label_in, pattern_of, plain
from ..runtime.flow_files import open_flow, shipped
from ..services.models.reader import read_json
from .dataset.table import EXPECTED_NAMES, Dataset, is_blank

# Each kind, with what its argument is.
KINDS = {
    **dict.fromkeys(("exact", "contains", "regex", "label"), ""),
    **{"json": "PATH", "event": "BLOCK", "python": "FILE", "judge": "FLOW"},
}
_MAX_CODE_BYTES = 1_000_000
_VERDICTS = {
    **dict.fromkeys(("right", "correct", "yes", "true", "pass"), True),
    **dict.fromkeys(("wrong", "incorrect", "not right", "not correct", "no", "false", "fail"), False),
}


@dataclass(frozen=True)
class Mark:
    # None if it is unscored.
    right: bool | None
    # What was compared with the expected value.
    got: str = ""
    note: str = ""
    # The run of the Python or the judge that decided.
    run: str = ""


@dataclass
class Metric:
    kind: str
    column: str
    argument: str = ""
    # The flow that decides, for `python` and `judge`.
    grader: Flow | None = None
    labels: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str, dataset: Dataset, registry: Registry, column: str | None = None) -> "Metric":
        """From `[COLUMN=]KIND[:ARGUMENT]`."""
        head, _, argument = text.partition(":")
        named, _, kind = head.rpartition("=")
        if (kind := kind.strip().lower()) not in KINDS:
            raise UserError(f"There is no metric '{kind}'.{suggest(kind, KINDS)}")
        if bool(argument := argument.strip()) != bool(KINDS[kind]) and kind != "judge":
            raise UserError(f"Write that metric as {kind}{KINDS[kind] and ':'}{KINDS[kind]}.")
        found = dataset.required_column(name) if (name := named or column) else dataset.column(*EXPECTED_NAMES)
        if found is None:
            raise UserError(
                f"Cannot tell which column of {dataset.name} is expected. Name it `expected`, or choose it with "
                f"--expected-column: {', '.join(dataset.columns[:20])}."
            )
        metric = cls(kind, found, argument)
        metric.labels = list(dict.fromkeys(filter(None, map(metric.expected, dataset.rows))))
        if kind == "json":
            metric._field({})
        if kind in ("python", "judge"):
            judge = open_flow(argument).flow if argument and kind == "judge" else shipped("grade")
            metric.grader = _python_flow(argument, registry) if kind == "python" else judge
            require_runnable(metric.grader, registry)
        return metric

    def __str__(self) -> str:
        return f"{self.column}={self.kind}{self.argument and ':'}{self.argument}"

    def expected(self, row: Values) -> str:
        return "" if is_blank(row.get(self.column)) else as_text(row[self.column]).strip()

    def require_fitting(self, dataset: Dataset, flow: Flow, registry: Registry) -> None:
        """Before any call is paid for."""
        events = []
        if self.kind == "event":
            events = registry.build(*home_of(flow, self.argument)).pins.names("events", "out")
        for number, expected in enumerate(map(self.expected, dataset.rows), 1):
            try:
                if expected and self.kind == "regex":
                    pattern_of(expected)
                if expected and self.kind == "event" and plain(expected) not in map(plain, events):
                    raise UserError(f"'{self.argument}' has no event '{expected}'.{suggest(expected, events)}")
            except UserError as error:
                raise UserError(f"{dataset.name}, row {number}: {error}") from None

    def mark(self, record: RunRecord, expected: str) -> Mark:
        """For the kinds that have no grader. An event counts even if the run failed later."""
        if self.kind == "event":
            steps = (step for step in record.steps if without_indexes(step.block) == self.argument)
            fired = dict.fromkeys(event for step in steps for event in step.outcome.fired)
            got = ", ".join(fired) or "(none)"
            return Mark(plain(got) == plain(expected), got)
        if record.end is None or record.status != "done":
            return Mark(False, f"({record.status})")
        output = output_of(record)
        if self.kind == "json":
            try:
                value = self._field(record.end.results) or self._field(read_json(output, {"type": ["object", "array"]}))
            except UserError:
                return Mark(False, output, "The output holds no JSON.")
            if not value:
                return Mark(False, output, "It lacks the field.")
            return Mark(is_same(value[0], expected), as_text(value[0]))
        try:
            right = is_right(self.kind, output, expected, self.labels)  # pyright: ignore[reportArgumentType]
        except UserError as error:
            return Mark(False, output, str(error))
        return Mark(right, label_in(output, self.labels) if self.kind == "label" else output)

    def _field(self, whole: Any) -> list[Any]:
        """With the value, if there is one."""
        try:
            return [picked(whole, self.argument)]
        except LookupError:
            return []
        except ValueError as error:
            raise UserError(f"Cannot use '{self.argument}': {error}.") from None


def output_of(record: RunRecord) -> str:
    return (record.end.output or as_text(record.end.results or "")) if record.end else ""


def graded(grading: RunRecord, output: str) -> Mark:
    """A grader that fails, or gives no verdict, passes nothing."""
    if grading.end is None or grading.status != "done":
        return Mark(False, output, f"The grader failed: {grading.end and grading.end.error}", grading.id)
    reply = grading.end.output
    for word in (reply, *re.findall(r"\w+", reply)[:1], label_in(reply, _VERDICTS)):
        if plain(word) in _VERDICTS:
            return Mark(_VERDICTS[plain(word)], output, run=grading.id)
    return Mark(False, output, f"The grader said neither right nor wrong: '{one_line(reply)}'", grading.id)


def _python_flow(path: str, registry: Registry) -> Flow:
    sources = {"output": "OutMessage", "expected": "expected", "message": "question", "row": "row"}
    code = decoded(read_bytes(user_path(path), _MAX_CODE_BYTES)) or ""
    fields = [{"name": "question"}, {"name": "expected"}, {"name": "row", "type": "json"}]
    flow = Flow.model_validate(
        {
            "name": f"Grade with {user_path(path).name}",
            "blocks": {
                "in": {"type": "InputMessage", "settings": {"fields": fields}},
                "code": {"type": "Python", "settings": {"code": code}},
                "out": {"type": "OutMessage"},
            },
            "events": ["in.Output -> code.Invoke", "code.Output -> out.Invoke"],
        }
    )
    built = registry.build(flow, "code")
    unknown = [pin.name for pin in built.pins.data_in if pin.name not in sources and pin.needed]
    if faults := [*built.faults, *(f"`main` may take {', '.join(sources)}, and not '{name}'." for name in unknown)]:
        raise UserError(f"{path}: {faults[0]}")
    wires = (f"in.{sources[name]} -> code.{name}" for name in built.pins.names("data", "in") if name in sources)
    return flow.changed(data=(*wires, "code.OutMessage -> out.InMessage"))
