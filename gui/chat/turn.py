"""One run in the chat: the message, and the answers as they stream."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ...common.text import counted
from ...flows.engine.step import ANSWER
from ...flows.events import BY_HAND, EffectChunk, RunEnded, RunEvent, Said, StepEnded, StepStarted
from ...flows.pending import Question, asked_in, open_questions
from ...flows.record import RunRecord
from ...flows.values import as_text
from ..backend import Backend
from ..widgets.basics import button, clear, column, label, row
from ..widgets.media import MediaList
from ..widgets.values import TextBlock, value_view

_MAX_BUBBLES = 50
_MAX_WARNINGS = 5
_MAX_CHOICES = 6


class Turn(QWidget):
    def __init__(
        self,
        record: RunRecord,
        backend: Backend,
        on_inspect: Callable[[], object],
        on_answer: Callable[[str], object],
        on_keep: Callable[[], object],
    ) -> None:
        super().__init__()
        self.run, self._backend, self._on_answer = record.id, backend, on_answer
        # What the run is waiting to be told.
        self.question: Question | None = None
        self._choices = row()
        self.answers: list[TextBlock] = []
        # Bubbles that a model is writing, by step, until an OutMessage sends their text.
        self._drafts: dict[int, TextBlock] = {}
        self._warnings: set[str] = set()
        self._replies = column(spacing=4)
        self.status = button("Running…", on_inspect, "link")
        self.status.setToolTip("Show this run on the canvas and the timeline")
        self.keep = button("Add to dataset", on_keep, "link")
        self.keep.hide()
        request, origin = record.start.request, record.start.forked_from
        lines = [request.message or request.fire, *(f"Attached: {file['name']}" for file in request.files)]
        asked = row(TextBlock("\n".join(filter(None, lines)) or "(no message)", "user"))
        asked.setContentsMargins(60, 0, 0, 0)
        self._replies.setContentsMargins(0, 0, 40, 0)
        opening = label(f"Forked from step {origin[1]}:", "hint") if origin else asked
        self.setLayout(column(opening, self._replies, self._choices, row(self.status, None, self.keep), spacing=4))

    def take(self, record: RunRecord, events: list[RunEvent]) -> None:
        streamed: dict[int, str] = {}
        for event in events:
            if isinstance(event, EffectChunk) and event.to_user:
                if event.step not in self._drafts:
                    self._drafts[event.step] = self._bubble()
                streamed[event.step] = streamed.get(event.step, self._drafts[event.step].text) + event.text
            elif isinstance(event, Said):
                writers = set(record.step(event.step).start.writers.values()) & self._drafts.keys()
                bubble = self._drafts.pop(writers.pop()) if writers else self._bubble()
                bubble.set_text(event.text if len(self.answers) < _MAX_BUBBLES else f"{bubble.text}\n{event.text}")
            elif (
                isinstance(event, StepStarted)
                and event.writers.get(ANSWER) == BY_HAND
                and event.cause
                and not event.via
            ):
                if asked := asked_in(event.block, record.step(event.cause).outcome):
                    self._bubble().set_text(asked.text)
                    self._replies.addWidget(TextBlock(as_text(event.inputs[ANSWER]), "user"))
            elif isinstance(event, StepEnded):
                for warning in event.outcome.warnings or ():
                    self._warn(f"{record.step(event.step).block}: {warning}")
            elif isinstance(event, RunEnded):
                self._ask(open_questions(record))
                if event.unsaid_results:
                    self._replies.addWidget(value_view(event.unsaid_results))
                if made := record.made_files:
                    self._replies.addWidget(MediaList(made, self._backend))
                if event.error:
                    self._replies.addWidget(TextBlock(str(event.error), "error"))
        for step in streamed.keys() & self._drafts.keys():
            self._drafts[step].set_text(streamed[step])
        self.status.setText(_status(record))
        self.keep.setVisible(record.end is not None)

    def leave_waiting(self) -> None:
        self.question = None
        clear(self._choices)

    def _ask(self, questions: list[Question]) -> None:
        if questions:
            self.question = questions[0]
            self._replies.addWidget(TextBlock(questions[0].text))
            for choice in questions[0].choices[:_MAX_CHOICES]:
                self._choices.addWidget(button(choice[:30], lambda choice=choice: self._on_answer(choice), "chip"))
            self._choices.addStretch()
            self._choices.addWidget(button("Answer later", self.leave_waiting, "link"))

    def _bubble(self) -> TextBlock:
        if len(self.answers) < _MAX_BUBBLES:
            self.answers.append(TextBlock())
            self._replies.addWidget(self.answers[-1])
        return self.answers[-1]

    def _warn(self, text: str) -> None:
        if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.add(text)
            self._replies.addWidget(label(text, "warning"))


def _status(record: RunRecord) -> str:
    if record.end is None:
        return "Paused" if record.paused else "Running…"
    summary = record.summary()
    parts = [summary.status.capitalize(), counted(summary.step_count, "step"), f"{summary.seconds:.1f} s"]
    return " · ".join([*parts, counted(summary.tokens, "token")])
