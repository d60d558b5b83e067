"""Defines the metrics that mark a dataset's rows."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ...common.errors import UserError, suggest
from ...common.files import read_bytes, user_path
from ...common.text import decoded
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.protocols import HasChoiceLabels
from ...flows.blocks.registry import Registry
from ...flows.checking.check import require_runnable
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...flows.values.json_values import Values, as_text
from ...nodes.answer_matching import pattern_of, plain
from ...runtime.flow_files import open_flow, shipped
from ...services.reading.grid.header import EXPECTED_NAMES
from ..dataset.table import Dataset, is_blank
from .expectations import Expectation, field_at

# This maps each kind of metric to what its argument is.
KINDS = {
    **dict.fromkeys(("exact", "contains", "regex", "label"), ""),
    **{"json": "PATH", "event": "BLOCK", "python": "FILE", "judge": "FLOW"},
}
_MAX_CODE_BYTES = 1_000_000


@dataclass
class Metric:
    kind: str
    column: str
    argument: str = ""
    # This flow decides a `python` or `judge` metric.
    grader: Flow | None = None
    labels: list[str] = field(default_factory=list)
    # For `event`, this holds the exit that each label means.
    _exits: dict[str, str] = field(default_factory=dict, init=False)

    @classmethod
    def parse(
        cls,
        text: str,
        dataset: Dataset,
        registry: Registry,
        column: str | None = None,
        locate: Callable[[str], str] = str,
    ) -> "Metric":
        """Read a metric from `[COLUMN=]KIND[:ARGUMENT]`. `locate` finds a file that the argument names."""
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
        metric._read_labels(dataset)
        if kind == "json":
            field_at({}, argument)
        if kind in ("python", "judge"):
            metric.grader = grader_of(kind, argument and locate(argument), registry)
        return metric

    def __str__(self) -> str:
        return f"{self.column}={self.kind}{self.argument and ':'}{self.argument}"

    def expected(self, row: Values) -> str:
        text = "" if is_blank(row.get(self.column)) else as_text(row[self.column]).strip()
        return self._exits.get(plain(text), text) if self._exits else text

    def _read_labels(self, dataset: Dataset) -> None:
        self.labels = list(dict.fromkeys(filter(None, map(self.expected, dataset.rows))))

    def fit_to(self, dataset: Dataset, flow: Flow, registry: Registry) -> None:
        """Learn which exits the labels mean, and refuse a row that cannot be marked before any call is paid for."""
        events = []
        if self.kind == "event":
            built = registry.build(*home_of(flow, self.argument))
            events = built.pins.names("events", "out")
            self._exits |= exits_by_label(built.block) if built.block else {}
            self._read_labels(dataset)
        for number, expected in enumerate(map(self.expected, dataset.rows), 1):
            try:
                if expected and self.kind == "regex":
                    pattern_of(expected)
                if expected and self.kind == "event" and plain(expected) not in map(plain, events):
                    raise UserError(f"'{self.argument}' has no event '{expected}'.{suggest(expected, events)}")
            except UserError as error:
                raise UserError(f"{dataset.name}, row {number}: {error}") from None

    def expectation(self, row: Values, line: int = 0) -> Expectation | None:
        """Return what the row expects, or None if its cell is blank."""
        if not (expected := self.expected(row)):
            return None
        return Expectation(self.kind, expected, self.argument, "", self.grader, self.labels, line)


def exits_by_label(block: AnyBlock) -> dict[str, str]:
    """Return the exit for each normalised label that is not itself the name of a choice."""
    names = set(map(plain, block.choices()))
    labels = block.choice_labels() if isinstance(block, HasChoiceLabels) else {}
    return {plain(label): name for label, name in labels.items() if plain(label) not in names}


def grader_of(kind: str, file: str, registry: Registry) -> Flow:
    flow = _python_flow(file, registry) if kind == "python" else open_flow(file).flow if file else shipped("grade")
    require_runnable(flow, registry)
    return flow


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
