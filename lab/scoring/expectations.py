"""Checks a run against what is expected of it. A case lists expectations, and a metric makes one from each row."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.outcome import Outcome
from ...flows.document.flow import Flow
from ...flows.document.paths import without_indexes
from ...flows.engine.pending import open_questions
from ...flows.engine.record import EffectRecord, RunRecord, StepRecord
from ...flows.values.json_values import as_text
from ...nodes.answer_matching import has_text, is_right, is_same, label_in, plain
from ...nodes.data.pick import picked
from ...services.models.structured_replies import read_json
from .verdicts import verdict_of

# These kinds check the reply, or a block's pin.
TEXT_KINDS = ("contains", "not_contains", "exact", "regex", "label", "json", "judge", "python")
EXIT_KINDS = ("fired", "not_fired")
LIMIT_KINDS = ("max_calls", "max_tokens")
# With one of these kinds, a run need not end as done.
ENDING_KINDS = ("status", "error")


@dataclass(frozen=True, slots=True)
class CaseMark:
    # This is None if the mark is unscored.
    right: bool | None
    # This is what was compared with the expected value.
    got: str = ""
    note: str = ""
    # This is the id of the grader's run that decided.
    run: str = ""
    score: float | None = None
    # The check itself went wrong, so it says nothing of the reply.
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Expectation:
    kind: str
    expected: str
    # This is the path for `json`, and the block for `event`.
    argument: str = ""
    # This names a pin, as `block.Pin`, to check in place of the reply.
    of: str = ""
    # This flow decides a `python` or `judge` expectation.
    grader: Flow | None = None
    # These are all the answers that `label` tells apart.
    labels: Sequence[str] = ()
    line: int = 0
    # This says whether `of` names an input or an output.
    side: Literal["in", "out"] = "out"
    # For a block that only a run makes, this gives the names that a step of the enclosing block knew of.
    known_names: Callable[[Outcome], Collection[str]] | None = None

    @property
    def title(self) -> str:
        return " ".join(filter(None, (self.of, self.kind, self.argument)))

    @property
    def block(self) -> str:
        """Return the path of the block that the expectation is about, or "" if there is none."""
        named = self.expected if self.kind in EXIT_KINDS else self.argument if self.kind == "event" else self.of
        return named.partition(".")[0]

    @property
    def reads_reply(self) -> bool:
        return self.kind in TEXT_KINDS and not self.of

    def text_in(self, record: RunRecord) -> str | None:
        """Return the reply, or the last value of the pin that `of` names. Return None if the pin never had a value."""
        if not self.of:
            return reply_of(record)
        pin = self.of.partition(".")[2]
        steps = reversed(self._steps(record))
        pins = (step.start.inputs if self.side == "in" else step.outcome.outputs for step in steps)
        return next((as_text(values[pin]) for values in pins if pin in values), None)

    def mark(self, records: Sequence[RunRecord]) -> CaseMark:
        """Mark the last of a case's runs so far. If a grader has a text to read, `play` asks the grader instead."""
        record = records[-1]
        if self.kind in TEXT_KINDS:
            text = self.text_in(record)
            return CaseMark(False, "(no value)") if text is None else self._mark_text(text, record)
        if self.kind in LIMIT_KINDS:
            steps = [step for each in records for step in each.steps_with_effects()]
            if self.kind == "max_tokens" and any(map(_lacks_count, (call for step in steps for call in step.calls))):
                return CaseMark(False, "(unknown)", "The model did not say how many tokens it used.", is_error=True)
            spent = sum(len(step.calls) if self.kind == "max_calls" else step.tokens for step in steps)
            return CaseMark(spent <= int(self.expected), str(spent))
        if self.kind == "status":
            return CaseMark(record.status == self.expected, record.status)
        if self.kind == "error":
            error = str(record.end.error or "") if record.end else ""
            return CaseMark(bool(error) and is_right("contains", error, self.expected), error or "(no error)")
        if self.kind == "not_fired" and not self._is_known(record):
            note = "The run knew of no such block, so its name may be mistyped."
            return CaseMark(False, f"({self.block} is unknown)", note, is_error=True)
        return self._mark_exits(self._steps(record))

    def _is_known(self, record: RunRecord) -> bool:
        if self.known_names is None:
            return True
        outer, _, name = self.block.rpartition("/")
        around = [step for step in record.steps if without_indexes(step.block) == outer]
        built = (flow for (_, path), flow in record.scopes.items() if without_indexes(path) == outer)
        is_listed = any(name in self.known_names(step.outcome) for step in around)
        return not around or is_listed or any(name in flow.blocks for flow in built)

    def _steps(self, record: RunRecord) -> list[StepRecord]:
        block = self.block
        return [step for step in record.steps if without_indexes(step.block) == block]

    def _mark_exits(self, steps: list[StepRecord]) -> CaseMark:
        fired = list(dict.fromkeys(event for step in steps for event in step.outcome.fired))
        if self.kind == "event":
            return CaseMark(plain(got := ", ".join(fired) or "(none)") == plain(self.expected), got)
        event = self.expected.partition(".")[2]
        happened = event in fired if event else bool(steps)
        got = ", ".join(f"{self.block}.{name}" for name in fired)
        return CaseMark(
            happened == (self.kind == "fired"), got or f"({self.block} {'ran' if steps else 'did not run'})"
        )

    def _mark_text(self, text: str, record: RunRecord) -> CaseMark:
        if self.kind == "json":
            return self._mark_field(text, record.end.results if record.end and not self.of else {})
        if self.kind == "not_contains":
            if not text.strip():
                return CaseMark(False, "(nothing)", "There is no text to look in. To expect none, write `exact: ''`.")
            return CaseMark(not has_text(text, self.expected), text)
        kind: Any = self.kind
        try:
            right = is_right(kind, text, self.expected, self.labels)
        except UserError as error:
            return CaseMark(False, text, str(error), is_error=True)
        return CaseMark(right, label_in(text, self.labels) if kind == "label" else text)

    def _mark_field(self, text: str, results: Any) -> CaseMark:
        try:
            value = field_at(results, self.argument) or field_at(
                read_json(text, {"type": ["object", "array"]}), self.argument
            )
        except UserError:
            return CaseMark(False, text, "The output holds no JSON.")
        if not value:
            return CaseMark(False, text, "It lacks the field.")
        return CaseMark(is_same(value[0], self.expected), as_text(value[0]))


def _lacks_count(call: EffectRecord) -> bool:
    return call.end is not None and call.end.error is None and not call.tokens


def field_at(whole: Any, path: str) -> list[Any]:
    """Return a list that holds the value at the path, or an empty list if there is none."""
    try:
        return [picked(whole, path)]
    except LookupError:
        return []
    except ValueError as error:
        raise UserError(f"Cannot use '{path}': {error}.") from None


def reply_of(record: RunRecord) -> str:
    """Return what the user has been told, with any question that the run waits on."""
    said = (record.end.output or as_text(record.end.results or "")) if record.end else ""
    return "\n".join(filter(None, [said, *map(str, open_questions(record))]))


def graded(grading: RunRecord, output: str) -> CaseMark:
    """Return the mark that a grader's run gives. A grader that fails, or gives no verdict, passes nothing."""
    if grading.end is None or grading.status != "done":
        reason = (grading.end and grading.end.error) or f"Its run is {grading.status}."
        return CaseMark(False, output, f"The grader failed: {reason}", grading.id, is_error=True)
    try:
        verdict = verdict_of(grading.end)
    except UserError as error:
        return CaseMark(False, output, str(error), grading.id, is_error=True)
    score = "" if verdict.score is None else f"Score: {verdict.score:g}."
    note = " ".join(filter(None, [one_line(verdict.reason, 1000), score]))
    return CaseMark(verdict.passed, output, note, grading.id, verdict.score)
