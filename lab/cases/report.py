"""Defines the report on a flow's cases."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Literal

from ...common.text import counted
from ...flows.values.json_values import Values
from ...runtime.prices import cost_text

Verdict = Literal["passed", "failed", "unsteady", "unchecked"]
VERDICTS: tuple[Verdict, ...] = ("passed", "failed", "unsteady", "unchecked")


@dataclass(frozen=True, slots=True)
class Spending:
    """Holds what was spent on model calls. None means unknown."""

    calls: int = 0
    tokens: int = 0
    cost: float | None = 0
    seconds: float | None = 0

    def __add__(self, other: "Spending") -> "Spending":
        cost, seconds = _sum(self.cost, other.cost), _sum(self.seconds, other.seconds)
        return Spending(self.calls + other.calls, self.tokens + other.tokens, cost, seconds)


@dataclass(frozen=True, slots=True)
class UnmetExpectation:
    check: str
    expected: str
    got: str
    note: str
    line: int
    turn: int


@dataclass(frozen=True, slots=True)
class Divergence:
    """Describes a step that differs from when the case last passed."""

    turn: int
    # This is None for a step that only the passing run took.
    step: int | None
    block: str
    # This has a line for each thing that differs.
    change: str


@dataclass(frozen=True, slots=True)
class CaseResult:
    name: str
    line: int
    status: Verdict
    output: str
    used: Spending
    turns: int = 1
    passes: int = 0
    plays: int = 1
    error: str = ""
    failures: tuple[UnmetExpectation, ...] = ()
    differences: tuple[Divergence, ...] = ()
    # These say where to look in the journal. A case that passes is not put there, unless it was run alone.
    run: str = ""
    step: int | None = None
    # The case could not be tried, as a reply was not recorded and could not be fetched.
    is_unrecorded: bool = False

    def reasons(self, words_for: Callable[[str], str] = str) -> list[str]:
        """Return the lines that say why the case did not pass."""
        lines = [f"It passed {self.passes} of {counted(self.plays, 'time')}."] if self.plays > 1 else []
        if self.status == "unchecked":
            lines += ["It expects nothing, so it cannot pass. Give it an `expect`.", f"  got:      {self.output}"]
        if self.error:
            lines.append(self.error)
        for miss in self.failures:
            lines += [f"{self._in_turn(miss.turn)}{miss.check} (line {miss.line})"]
            lines += [
                f"  expected: {miss.expected}",
                f"  got:      {miss.got}",
                *([f"  {miss.note}"] if miss.note else []),
            ]
        for lead, parting in zip(
            ("First difference since it last passed", "First other result"), self.differences, strict=False
        ):
            step = f"step {parting.step}, " if parting.step else ""
            lines += [
                f"{lead}: {self._in_turn(parting.turn)}{step}{words_for(parting.block)}",
                *(f"  - {line}" for line in parting.change.split("\n")),
            ]
        return [line.replace("\n", "\n" + " " * 12) for line in lines]

    def _in_turn(self, turn: int) -> str:
        return f"turn {turn}, " if self.turns > 1 else ""


@dataclass
class ModelReport:
    # This is the model's name as it was asked for, and is empty for the default.
    model: str
    cases: list[CaseResult] = field(default_factory=list)
    # These are the models as the replies name them.
    answered_by: list[str] = field(default_factory=list)
    # This is what the run spent on replies that were not in the recording.
    paid: Spending = field(default_factory=Spending)

    @property
    def title(self) -> str:
        return self.model or ("default" + (f" ({', '.join(self.answered_by)})" if self.answered_by else ""))

    @property
    def used(self) -> Spending:
        return sum((case.used for case in self.cases), Spending())

    @property
    def pass_rate(self) -> float | None:
        plays = sum(case.plays for case in self.cases)
        return sum(case.passes for case in self.cases) / plays if plays else None

    def counts(self) -> dict[str, int]:
        found = Counter(case.status for case in self.cases)
        return {"total": len(self.cases)} | {verdict: found[verdict] for verdict in VERDICTS}

    def headline(self) -> str:
        return headline(self.counts())

    def totals_text(self) -> dict[str, str]:
        used = self.used
        return {
            "Model": self.title,
            "Pass": f"{self.counts()['passed']:,} of {len(self.cases):,}",
            "Rate": f"{self.pass_rate or 0:.0%}",
            "Calls": f"{used.calls:,}",
            "Tokens": f"{used.tokens:,}",
            "Cost": cost_text(used.cost),
            "Time": "unknown" if used.seconds is None else f"{used.seconds:.1f} s",
        }


@dataclass
class Report:
    flow: str
    file: str
    # The first model decides the flow's last result.
    models: list[ModelReport] = field(default_factory=list)
    # A block inside a composite is named after its type, as in `Review/ask`. An exit reads `Review/ask.Yes`.
    unreached_blocks: list[str] = field(default_factory=list)
    unreached_exits: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stopped: bool = False

    @property
    def passed(self) -> bool:
        return not self.stopped and all(case.status == "passed" for model in self.models for case in model.cases)


def headline(counts: dict[str, int]) -> str:
    return f"{counts['passed']:,} of {counts['total']:,} pass"


def counts_of(reports: list[Report]) -> dict[str, int]:
    models = [model.counts() for report in reports for model in report.models]
    return {key: sum(counts[key] for counts in models) for key in ("total", *VERDICTS)}


def paid_for(reports: list[Report]) -> Spending:
    return sum((model.paid for report in reports for model in report.models), Spending())


def reports_json(reports: list[Report]) -> Values:
    """Return the reports as JSON, in one shape for any number of flows and models."""
    columns = [({"flow": report.flow, "model": each.model}, each) for report in reports for each in report.models]
    is_stopped, has_passed = any(each.stopped for each in reports), all(each.passed for each in reports)
    return {
        "status": "stopped" if is_stopped else "passed" if has_passed else "failed",
        **counts_of(reports),
        "paid": asdict(paid_for(reports)),
        "cases": [place | _case_json(case) for place, model in columns for case in model.cases],
        "models": [
            place
            | {"answered_by": model.answered_by, "pass_rate": model.pass_rate}
            | model.counts()
            | asdict(model.used)
            for place, model in columns
        ],
        "unreached": [{"flow": r.flow, "blocks": r.unreached_blocks, "exits": r.unreached_exits} for r in reports],
        "warnings": [warning for report in reports for warning in report.warnings],
    }


def _case_json(case: CaseResult) -> Values:
    fields = asdict(case)
    used = fields.pop("used")
    return fields | used | {"passed": case.status == "passed"}


def _sum(one: float | None, other: float | None) -> float | None:
    return None if one is None or other is None else one + other
