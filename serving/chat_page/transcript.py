"""Presents a run as its visitor sees it: what was said and asked, and none of its prompts or steps."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from itertools import islice

from ...flows.blocks.step import ANSWER
from ...flows.checking.file_kinds import unread_notices
from ...flows.engine.earlier_actions import actions_of
from ...flows.engine.events import BY_HAND, EffectChunk, RunEnded, RunEvent, ScopeOpened, StepEnded
from ...flows.engine.pending import Question, asked_in, edited_draft, question_for_user
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.values.json_values import Values, as_text
from ...runtime.verbatim_texts import OwnWords
from .markup import as_html, as_plain_html
from .sources import Source, sources_in
from .try_again import SecondTry, reasons_for_user, second_try

_MAX_WARNINGS, _MAX_SOURCES = 5, 30
_FAILED = "Something went wrong, and this message was not answered."
_STOPPED = "This reply was stopped before it was finished."
_EMPTY = "There was no reply to this message."
_OUTDATED = "This chat has changed since it asked you a question here, so that can no longer be answered."
_ACTED = "A part of what you asked for had been carried out by then."
_MAY_HAVE_ACTED = "What you asked for may have been carried out all the same. Please check before you ask again."


@dataclass(frozen=True)
class PageOptions:
    """Holds the options that decide how a run is shown."""

    # On an open page, strangers see only what the flow chose to show. Otherwise the visitor has the owner's key.
    is_open: bool
    file_kinds: Collection[str]
    # This returns whether a run was made by an earlier version of the flow.
    is_outdated: Callable[[RunRecord], bool]


class Transcript:
    """Builds a turn from a live run's events or from a recorded run, with the same result for both."""

    def __init__(self, record: RunRecord, page: PageOptions) -> None:
        self.record, self._page = record, page
        self._parts: list[Values] = []
        # This holds the text that models are writing, by step, until the flow says it.
        self._streaming: dict[int, list[str]] = defaultdict(list)
        self._asked: dict[int, Question] = {}
        self._child_flows: set[str] = set()
        self._sources: list[Source] = []
        self._warnings: dict[str, None] = {}
        self._notices = dict.fromkeys(unread_notices(record.start.request.files, page.file_kinds, "this chat"))
        self._shown = set() if page.is_open else {"sources", "files"}
        self._own_words = OwnWords(record)

    @classmethod
    def of(cls, record: RunRecord, page: PageOptions) -> "Transcript":
        transcript = cls(record, page)
        transcript._child_flows = {path for _, path in record.scopes}
        for end in sorted((step.end for step in record.steps if step.end), key=lambda end: end.tick):
            transcript.take(end)
        return transcript

    @property
    def made_files(self) -> list[Values]:
        return self.record.made_files if "files" in self._shown else []

    @property
    def second_try(self) -> SecondTry | None:
        return second_try(self.record, is_outdated=self._page.is_outdated(self.record), is_empty=self._is_empty)

    @property
    def _is_empty(self) -> bool:
        has_reply = any(part["kind"] == "reply" for part in self._parts)
        return not (has_reply or self.made_files or (self.record.end and self.record.end.results))

    def take(self, event: RunEvent) -> None:
        """Take an event that the record has already taken."""
        match event:
            case EffectChunk(to_user=True):
                self._streaming[event.step].append(event.text)
            case ScopeOpened():
                self._child_flows.add(event.path)
            case StepEnded():
                self._add(self.record.step(event.step))

    def to_json(self, *, is_running: bool = False) -> Values:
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
            "parts": [*self._parts, *(self._reply(text) for text in streaming if text.strip())],
        }
        return shown | self._ending(end) if end else shown

    def _ending(self, end: RunEnded) -> Values:
        record, question = self.record, question_for_user(self.record)
        is_outdated = bool(question) and self._page.is_outdated(record)
        reasons, second = reasons_for_user(record), self.second_try
        details = [] if self._page.is_open else [*list(self._warnings)[:_MAX_WARNINGS], end.error]
        fault = {"failed": " ".join(reasons) or _FAILED, "stopped": _STOPPED}.get(end.status)
        if is_outdated or (end.status == "done" and second):
            fault = _OUTDATED if is_outdated else _EMPTY
        if fault and (actions := actions_of(record)):
            fault += f" {_MAY_HAVE_ACTED if any(action.in_doubt for action in actions) else _ACTED}"
        return {
            "question": question.to_json() | {"html": self._html_of(question)}
            if question and not is_outdated
            else None,
            "waits_for_owner": end.status == "waiting" and not question,
            "results": [[name, as_text(value)] for name, value in end.unsaid_results.items()],
            "made": self.made_files,
            "sources": [source._asdict() for source in self._sources[:_MAX_SOURCES] if "sources" in self._shown],
            "notices": [notice for notice in self._notices if notice not in reasons][:_MAX_WARNINGS],
            "details": [str(detail) for detail in details if detail],
            "error": fault,
            "can_retry": second is not None,
            "feedback": record.feedback and asdict(record.feedback),
        }

    def _add(self, step: StepRecord) -> None:
        start, outcome = step.start, step.outcome
        self._own_words.take(step)
        if start.writers.get(ANSWER) == BY_HAND and not start.via and (asked := self._asked.get(start.cause or 0)):
            self._parts += _answered(asked, self._html_of(asked), as_text(start.inputs[ANSWER]))
        if (question := asked_in(step.block, outcome)) and question.asks == "user":
            self._asked[step.number] = question
        if outcome.partial_reply:
            self._streaming.pop(step.number, None)
            self._parts.append(self._reply(outcome.partial_reply))
        if outcome.said is not None and not self._in_child_flow(step.block):
            for writer in start.writers.values():
                self._streaming.pop(writer, None)
            if outcome.said.strip():
                self._parts.append(self._reply(outcome.said))
        self._shown.update(outcome.shows or ())
        self._warnings |= dict.fromkeys(f"{step.block}: {warning}" for warning in outcome.warnings or ())
        self._notices |= dict.fromkeys(outcome.notices or ())
        if len(self._sources) < _MAX_SOURCES:
            found = (source for effect in step.effects.values() for source in sources_in(effect))
            self._sources += [source for source in islice(found, _MAX_SOURCES) if source not in self._sources]

    def _in_child_flow(self, path: str) -> bool:
        """Return whether a path lies in a child flow, whose messages go to the block that started it."""
        return any(path[:index] in self._child_flows for index, letter in enumerate(path) if letter == "/")

    def _reply(self, text: str) -> Values:
        return {"kind": "reply", "html": as_html(text, self._own_words.literals)}

    def _html_of(self, question: Question) -> str:
        return (
            as_plain_html(question.text) if question.is_approval else as_html(question.text, self._own_words.literals)
        )


def _answered(question: Question, html: str, answer: str) -> list[Values]:
    asked = {"kind": "asked", "html": html}
    if question.draft is None:
        return [asked, {"kind": "answer", "text": answer}]
    edited = edited_draft(answer)
    verdict = "Approved, with changes" if edited else {"yes": "Approved", "no": "Rejected"}.get(answer, answer)
    return [asked | {"draft": edited or question.draft}, {"kind": "answer", "text": verdict}]
