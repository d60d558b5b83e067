"""A run as its visitor sees it: what was said and asked, and none of its prompts or steps."""

from collections import defaultdict
from dataclasses import asdict
from itertools import islice

from ...flows.document.step import ANSWER
from ...flows.document.values import Values, as_text
from ...flows.engine.events import BY_HAND, EffectChunk, Failure, RunEvent, ScopeOpened, StepEnded
from ...flows.engine.pending import Question, asked_in, edited_draft, open_questions
from ...flows.engine.record import RunRecord, StepRecord
from .markup import as_html
from .sources import Source, sources_in

_MAX_WARNINGS, _MAX_SOURCES = 5, 30
_FAILED = "Something went wrong, and this message was not answered."


class Transcript:
    """It is told a live run's events, or made from a recorded run, and gives the same for both."""

    def __init__(self, record: RunRecord) -> None:
        self.record = record
        self._parts: list[Values] = []
        # What models are writing, by step, until it is said.
        self._streaming: dict[int, list[str]] = defaultdict(list)
        self._asked: dict[int, Question] = {}
        self._child_flows: set[str] = set()
        self._sources: list[Source] = []
        self._warnings: dict[str, None] = {}

    @classmethod
    def of(cls, record: RunRecord) -> "Transcript":
        transcript = cls(record)
        transcript._child_flows = {path for _, path in record.scopes}
        for end in sorted((step.end for step in record.steps if step.end), key=lambda end: end.tick):
            transcript.take(end)
        return transcript

    def take(self, event: RunEvent) -> None:
        """After the record has taken it."""
        match event:
            case EffectChunk(to_user=True):
                self._streaming[event.step].append(event.text)
            case ScopeOpened():
                self._child_flows.add(event.path)
            case StepEnded(status="done" | "failed"):
                self._add(self.record.step(event.step))

    def to_json(self, *, tells_causes: bool, is_running: bool = False) -> Values:
        """A failure's cause may name the operator's hosts and files."""
        record, request = self.record, self.record.start.request
        end = None if is_running else record.end
        streaming = ("".join(pieces) for pieces in self._streaming.values())
        shown = {
            "run": record.id,
            "status": end.status if end else "running",
            "at": record.step_count,
            "message": request.message,
            "inputs": {name: as_text(value) for name, value in request.inputs.items()},
            "files": request.files,
            "parts": [*self._parts, *(_reply(text) for text in streaming if text.strip())],
        }
        if end is None:
            return shown
        questions = open_questions(record)
        return shown | {
            "question": questions[0].to_json() | {"html": as_html(questions[0].text)} if questions else None,
            "results": [[name, as_text(value)] for name, value in end.unsaid_results.items()],
            "made": record.made_files,
            "sources": [source._asdict() for source in self._sources[:_MAX_SOURCES]],
            "warnings": list(self._warnings)[:_MAX_WARNINGS],
            "error": end.error and (str(end.error) if tells_causes else self._for_strangers(end.error)),
            "feedback": record.feedback and asdict(record.feedback),
        }

    def _add(self, step: StepRecord) -> None:
        start, outcome = step.start, step.outcome
        if start.writers.get(ANSWER) == BY_HAND and not start.via and (asked := self._asked.get(start.cause or 0)):
            self._parts += _answered(asked, as_text(start.inputs[ANSWER]))
        if question := asked_in(step.block, outcome):
            self._asked[step.number] = question
        if outcome.said is not None and not self._in_child_flow(step.block):
            for writer in start.writers.values():
                self._streaming.pop(writer, None)
            if outcome.said.strip():
                self._parts.append(_reply(outcome.said))
        self._warnings |= dict.fromkeys(outcome.warnings or ())
        if len(self._sources) < _MAX_SOURCES:
            found = (source for effect in step.effects.values() for source in sources_in(effect))
            self._sources += [source for source in islice(found, _MAX_SOURCES) if source not in self._sources]

    def _in_child_flow(self, path: str) -> bool:
        """What is said there goes to the block that started it."""
        return any(path[:index] in self._child_flows for index, letter in enumerate(path) if letter == "/")

    def _for_strangers(self, failure: Failure) -> str:
        """Only why their own attachments were refused, which they can mend."""
        attached = {file["sha256"] for file in self.record.start.request.files}
        refusals = [
            effect.end.result["refused"]
            for step in self.record.steps_with_effects()
            if step.block == failure.block
            for effect in step.effects.values()
            if effect.end and as_text(effect.start.request.get("sha256")) in attached
            if isinstance(effect.end.result, dict) and "refused" in effect.end.result
        ]
        return " ".join(refusals) or _FAILED


def _reply(text: str) -> Values:
    return {"kind": "reply", "html": as_html(text)}


def _answered(question: Question, answer: str) -> list[Values]:
    asked = {"kind": "asked", "html": as_html(question.text)}
    if question.draft is None:
        return [asked, {"kind": "answer", "text": answer}]
    edited = edited_draft(answer)
    verdict = "Approved, with changes" if edited else {"yes": "Approved", "no": "Rejected"}.get(answer, answer)
    return [asked | {"draft": edited or question.draft}, {"kind": "answer", "text": verdict}]
