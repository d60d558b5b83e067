"""Builds a run's answer as one text that only grows, for a reader who cannot take anything back."""

from ..flows.engine.events import EffectChunk, RunEnded, Said, StepEnded
from ..flows.engine.record import RunRecord


class AnswerText:
    """One model streams at a time. What other blocks say meanwhile follows it, a line apart."""

    def __init__(self, record: RunRecord) -> None:
        self._record = record
        self._pieces: list[str] = []
        self._messages = 0
        # These are the streaming step, where its text begins, and white space that is held back in case it is the end.
        self._step: int | None = None
        self._begun = 0
        self._held = ""
        self._passed_over: set[int] = set()
        self._queued: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    @property
    def is_streaming(self) -> bool:
        return self._step is not None

    def take(self, event: EffectChunk | StepEnded | Said | RunEnded) -> str:
        """Take in an event, and return the text that it adds."""
        before = len(self._pieces)
        match event:
            case EffectChunk(to_user=True):
                self._stream(event)
            case Said() if self._step is None:
                self._say(event.text)
            case Said() if self._step in self._record.step(event.step).start.writers.values():
                sent = "".join(self._pieces[self._begun :])
                self._pieces.append(event.text[len(sent) :] if event.text.startswith(sent) else f"\n{event.text}")
                self._let_go()
            case Said():
                self._queued.append(event.text)
            case StepEnded() if event.step == self._step and event.status != "done":
                self._let_go()
            case RunEnded():
                self._let_go()
        return "".join(self._pieces[before:])

    def _stream(self, chunk: EffectChunk) -> None:
        text = chunk.text
        if self._step is None and chunk.step not in self._passed_over and (text := text.lstrip()):
            self._say("")
            self._step, self._begun, self._held = chunk.step, len(self._pieces), ""
        if chunk.step == self._step:
            text = self._held + text
            self._pieces.append(shown := text.rstrip())
            self._held = text[len(shown) :]
        elif text.strip():
            self._passed_over.add(chunk.step)

    def _say(self, text: str) -> None:
        self._pieces.append(("\n" if self._messages else "") + text)
        self._messages += 1

    def _let_go(self) -> None:
        self._step = None
        for text in self._queued:
            self._say(text)
        self._queued.clear()
