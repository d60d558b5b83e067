"""Shows one run in the chat: the message, and the answers as they stream."""

import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from ...common.text import counted, listed, one_line
from ...flows.blocks.step import ANSWER
from ...flows.checking.file_kinds import kinds_taken, unread_notices
from ...flows.engine.events import BY_HAND, EffectChunk, Failure, RunEnded, RunEvent, Said, StepEnded, StepStarted
from ...flows.engine.pending import EDIT, Question, asked_in, edited_draft, open_questions
from ...flows.engine.record import RunRecord
from ...flows.engine.recorded import REUSED
from ...flows.values.json_values import as_text
from ...runtime.items import gist
from ...runtime.verbatim_texts import OwnWords
from ..backend import Backend
from ..inspector.prompt_editor import GrowingEdit
from ..widgets.basics import button, clear, column, icon_button, label, page, row
from ..widgets.media import MediaList
from ..widgets.structured import StructureView, structure_in, value_view
from ..widgets.values import TextBlock
from .record_form import RecordForm

_MAX_BUBBLES = 50
_MAX_WARNINGS = 5
_MAX_CHOICES = 6
_SECONDS_A_FRAME = 0.004


class TurnWidget(QWidget):
    def __init__(
        self,
        record: RunRecord,
        backend: Backend,
        told: Callable[[Failure], str],
        on_inspect: Callable[[], object],
        on_answer: Callable[[str], object],
        on_keep: Callable[[], object],
        on_row: Callable[[], object],
    ) -> None:
        super().__init__()
        self.record, self._own_words = record, OwnWords(record)
        self.run, self._backend, self._on_answer = record.id, backend, on_answer
        # This is the question that the run is waiting on.
        self.question: Question | None = None
        self.draft: GrowingEdit | None = None
        self.form: RecordForm | None = None
        self._told = told
        self._choices = row()
        self.answers: list[TextBlock] = []
        # These are the bubbles that a model is writing, by step, until an OutMessage sends their text.
        self._drafts: dict[int, TextBlock] = {}
        self._streamed: dict[int, list[str]] = defaultdict(list)
        # Once there are too many replies for a bubble each, the last bubble shows these together.
        self._overflow: list[str] = []
        # These jobs show what is still pending, in order. A draft has one job, keyed by its step.
        self._jobs: dict[object, Callable[[], None]] = {}
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._work)
        self._warnings: set[str] = set()
        self._replies = column(spacing=4)
        self.status = button("Running…", on_inspect, "link")
        self.status.setToolTip("Show this run on the canvas")
        self.status.setMinimumWidth(40)
        as_row = icon_button("table-row-plus-after", "Add to dataset", on_row)
        as_row.setText("Add to dataset")
        as_row.setProperty("role", "switch")
        self.keep = page(row(button("Keep as a case", on_keep, "link"), as_row, spacing=0))
        self.keep.hide()
        request, origin = record.start.request, record.start.forked_from
        attached = listed([file["name"] for file in request.files])
        lines = [request.message or request.fire, attached and f"Attached: {attached}"]
        asked = row(TextBlock("\n".join(filter(None, lines)) or "(no message)", "user"))
        asked.setContentsMargins(36, 0, 0, 0)
        self._replies.setContentsMargins(0, 0, 12, 0)
        opening = label(f"Forked from step {origin[1]}:", "hint") if origin else asked
        self.setLayout(column(opening, self._replies, self._choices, row(self.status, None, self.keep), spacing=4))
        if request.files:
            for notice in unread_notices(request.files, kinds_taken(record.start.flow, backend.registry)):
                self._warn(notice)

    def take(self, record: RunRecord, events: list[RunEvent]) -> None:
        for event in events:
            if isinstance(event, StepEnded):
                self._own_words.take(record.step(event.step))
            if isinstance(event, EffectChunk):
                if event.to_user:
                    self._streamed[event.step].append(event.text)
                    self._jobs.setdefault(event.step, partial(self._show_draft, event.step))
            elif _is_shown(event):
                self._jobs[object()] = partial(self._show, record, event)
        if not self._timer.isActive():
            self._work()
        self.status.setText(_status(record))
        self.keep.setVisible(record.end is not None)

    def leave_waiting(self) -> None:
        self.question = None
        clear(self._choices)
        if self.draft:
            self.draft.setReadOnly(True)
        if self.form:
            self.form.setEnabled(False)

    def _work(self) -> None:
        """Do pending jobs for part of a frame. The rest wait, so that many replies do not hold up the window."""
        until = time.perf_counter() + _SECONDS_A_FRAME
        while self._jobs and time.perf_counter() < until:
            self._jobs.pop(next(iter(self._jobs)))()
        if self._jobs:
            self._timer.start()

    def _show_draft(self, step: int) -> None:
        if step not in self._drafts:
            self._drafts[step] = self._bubble()
        self._drafts[step].set_text("".join(self._streamed[step]))

    def _show(self, record: RunRecord, event: RunEvent) -> None:
        if isinstance(event, Said):
            writers = set(record.step(event.step).start.writers.values()) & self._drafts.keys()
            bubble = self._drafts.pop(writers.pop()) if writers else self._bubble()
            shared = bubble is self.answers[-1] and len(self.answers) == _MAX_BUBBLES
            if shared:
                self._overflow += [event.text]
            bubble.set_text(
                "\n".join(self._overflow) if shared else event.text, markdown=True, literals=self._own_words.literals
            )
            if not shared and len(self.answers) < _MAX_BUBBLES and (structure := structure_in(event.text)):
                self._replies.insertWidget(self._replies.indexOf(bubble), StructureView(structure))
                bubble.hide()
        elif isinstance(event, StepStarted):
            if event.cause and (asked := asked_in(event.block, record.step(event.cause).outcome)):
                draft = asked.draft if asked.record is None else one_line(gist(asked.record), 200)
                self._bubble().set_text("\n\n".join(filter(None, (draft, asked.text))))
                answer = as_text(event.inputs[ANSWER])
                edited = edited_draft(answer) if asked.draft is not None else None
                edited = one_line(gist(structure_in(edited) or edited), 200) if edited and asked.record else edited
                reused = " (reused from the earlier run)" if event.inputs.get(REUSED) else ""
                self._replies.addWidget(TextBlock((f"Approved as: {edited}" if edited else answer) + reused, "user"))
        elif isinstance(event, StepEnded):
            for warning in event.outcome.warnings or ():
                self._warn(self._told(Failure(record.step(event.step).block, warning)))
        elif isinstance(event, RunEnded):
            self._ask(open_questions(record))
            if event.unsaid_results:
                self._replies.addWidget(value_view(event.unsaid_results))
            if made := record.made_files:
                self._replies.addWidget(MediaList(made, self._backend))
            if event.error:
                self._replies.addWidget(TextBlock(self._told(event.error), "error"))

    def _ask(self, questions: list[Question]) -> None:
        if not questions:
            return
        question = self.question = questions[0]
        if question.asks == "owner":
            self._replies.addWidget(label("This asks you, as the flow's owner.", "hint"))
        self._replies.addWidget(asked := TextBlock())
        asked.set_text(question.text, markdown=not question.is_approval, literals=self._own_words.literals)
        answers = {choice[:30]: partial(self._on_answer, choice) for choice in question.choices[:_MAX_CHOICES]}
        if question.record is not None:
            self.form = RecordForm(question.record)
            self._replies.addWidget(self.form)
        elif question.draft is not None:
            self.draft = GrowingEdit(2, 8)
            self.draft.setAccessibleName("Draft")
            self.draft.setPlainText(question.draft)
            self._replies.addWidget(self.draft)
        if question.draft is not None:
            self._replies.addWidget(label("You can edit it before you approve.", "hint"))
            answers = {"Approve": self._approve, "Reject": partial(self._on_answer, "no")}
        for text, answer in answers.items():
            self._choices.addWidget(chip := button(text, answer, "chip"))
            chip.setMinimumWidth(30)
        self._choices.addStretch()
        self._choices.addWidget(button("Answer later", self.leave_waiting, "link"))

    def _approve(self) -> None:
        if self.question and self.form and (record := self.form.value()) is not None:
            self._on_answer("yes" if record == self.question.record else f"{EDIT} {as_text(record)}")
        elif self.question and self.draft:
            self._on_answer("yes" if self.draft.text == self.question.draft else f"{EDIT} {self.draft.text}")

    def _bubble(self) -> TextBlock:
        if len(self.answers) < _MAX_BUBBLES:
            self.answers.append(TextBlock())
            self._replies.addWidget(self.answers[-1])
        return self.answers[-1]

    def _warn(self, text: str) -> None:
        if text not in self._warnings and len(self._warnings) < _MAX_WARNINGS:
            self._warnings.add(text)
            self._replies.addWidget(label(text, "warning"))


def _is_shown(event: RunEvent) -> bool:
    if isinstance(event, StepStarted):
        return event.writers.get(ANSWER) == BY_HAND and not event.via
    return bool(event.outcome.warnings) if isinstance(event, StepEnded) else isinstance(event, Said | RunEnded)


def _status(record: RunRecord) -> str:
    if record.end is None:
        return "Paused" if record.paused else "Running…"
    summary = record.summary()
    reused = len(record.summary(with_reused=True).charges) - len(summary.charges)
    last = f"{counted(reused, 'call')} reused" if reused else f"{summary.seconds:.1f} s"
    return f"{summary.status.capitalize()} · {counted(summary.step_count, 'step')} · {last}"
