"""Reads from its record what a run of the optimiser has found."""

from dataclasses import dataclass

from ...common.errors import UserError
from ...flows.blocks.outcome import Outcome
from ...flows.document.flow import Flow
from ...flows.engine.record import RunRecord, RunSummary
from ...flows.values.json_values import Values
from ...nodes.lab.rounds import Rounds
from ..evaluating.applying import paths_in
from ..evaluating.evaluation import wilson


@dataclass(frozen=True)
class SearchReport:
    run: RunSummary
    records: list[Values]

    @classmethod
    def of(cls, record: RunRecord) -> "SearchReport":
        if not is_optimiser(record.start.flow):
            raise UserError(f"Run {record.id[:8]} is of '{record.start.flow.name}', and is no optimisation.")
        return cls(record.summary(), [found for step in record.steps if (found := cls.round_in(step.outcome))])

    @staticmethod
    def round_in(outcome: Outcome) -> Values | None:
        record = outcome.outputs.get("Record") if "Report" in outcome.fired else None
        return record if isinstance(record, dict) else None

    @property
    def rounds(self) -> list[Values]:
        return [record for record in self.records if record["kind"] != "unseen"]

    @property
    def best(self) -> Values | None:
        return next((record for record in reversed(self.rounds) if record["won"]), None)

    def to_json(self) -> Values:
        best, unseen = self.best or {}, next((r for r in self.records if r["kind"] == "unseen"), None)
        return {
            **{key: value for key, value in self.run.to_json().items() if key in ("run", "status", "error", "tokens")},
            **{key: best.get(key) for key in ("prompt", "examples", "settings")},
            "best_round": best.get("round"),
            "calls": sum(record["calls"] for record in self.records),
            "unseen": unseen
            and {
                "rows": unseen["asked"],
                "before": unseen["best_right"] / unseen["asked"],
                "after": unseen["right"] / unseen["asked"],
                "interval": wilson(unseen["right"], unseen["asked"]),
                "answers": unseen["answers"],
            },
            "rounds": self.rounds,
        }


def as_text_of(record: Values) -> str:
    """Return a round's prompt, with its examples below."""
    examples = (f"Example: {example['question']}\nAnswer: {example['answer']}" for example in record["examples"])
    return "\n\n".join([record["prompt"], *examples])


def is_optimiser(flow: Flow) -> bool:
    return Rounds.__name__ in paths_in(flow).values()
