"""Turns a run into the JSON that the command line, the server and the Python API all give."""

from ..flows.engine.pending import open_questions
from ..flows.engine.record import RunRecord, RunSummary
from ..flows.values.json_values import Values
from .prices import cost_of


def summary_json(summary: RunSummary) -> Values:
    return summary.to_json() | {"cost": cost_of(summary)}


def run_json(record: RunRecord, *, steps: bool = True) -> Values:
    questions = [question.to_json() for question in open_questions(record)]
    head = summary_json(record.summary()) | ({"questions": questions} if questions else {})
    return head | {"steps": [step.to_json() for step in record.steps]} if steps else head
