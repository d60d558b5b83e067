"""What a step answered, and which exit it took."""

from PySide6.QtWidgets import QWidget

from ...common.text import one_line
from ...flows.diagram.figures import card_of
from ...flows.document.block import AnyBlock
from ...flows.document.pins import Pins
from ...flows.document.registry import Built
from ...flows.document.request import MESSAGE
from ...flows.document.titles import event_words
from ...flows.document.values import Values, as_text
from ...flows.engine.record import StepRecord, reply_of
from ..backend import Backend
from ..canvas.glows import own_outputs
from ..widgets.basics import column, label, replace_page, scrolling, set_role, show_text, tooltip
from ..widgets.media import MediaList
from ..widgets.values import TextBlock
from .step_page import media_of

_TALLEST_MEDIA = 300
_MOST_LISTED = 5


class ReplyPanel(QWidget):
    def __init__(self, backend: Backend, tallest: int | None) -> None:
        super().__init__()
        self._backend = backend
        self._files: list[Values] = []
        self._media = scrolling()
        self._media.setMaximumHeight(tallest or _TALLEST_MEDIA)
        self._media.hide()
        self.reply = TextBlock(tallest=tallest)
        self.facts, self.warning = label(role="hint"), label(role="warning")
        self.setLayout(column(self.reply, self._media, self.facts, self.warning, spacing=2))
        self.hide()

    def show_step(self, step: StepRecord | None, block: AnyBlock | None) -> None:
        self.setVisible(step is not None)
        self._show_files(media_of(step, None) if step else [])
        if step is None:
            return
        text, is_prose = _reply_of(step, block.pins if block else Pins())
        set_role(self.reply, "error" if step.outcome.error else "value")
        self.reply.setPlaceholderText("Waiting…" if step.end is None else "")
        self.reply.set_text(text, markdown=is_prose and step.end is not None)
        self.reply.setVisible(bool(text) or step.end is None)
        self.facts.setText(" · ".join(_facts(step, block)))
        warnings = step.outcome.warnings or []
        show_text(self.warning, one_line(" ".join(warnings), 130))
        self.warning.setToolTip(tooltip("\n".join(warnings)))

    def _show_files(self, files: list[Values]) -> None:
        if files != self._files:
            self._files = files
            replace_page(self._media, MediaList(files, self._backend))
            self._media.setVisible(bool(files))


def _reply_of(step: StepRecord, pins: Pins) -> tuple[str, bool]:
    """And whether it is prose, which may be Markdown."""
    outcome = step.outcome
    if outcome.error:
        return outcome.error, False
    if outcome.said is not None:
        return outcome.said, True
    outputs = own_outputs(outcome, pins)
    if len(outputs) == 1 and isinstance(value := next(iter(outputs.values())), str):
        return value, True
    if list(outputs) == [MESSAGE]:
        return as_text(outputs[MESSAGE]), False
    if outputs:
        return "\n".join(_output_text(pin, value) for pin, value in outputs.items()), False
    if step.calls:
        return reply_of(step.calls[-1]), False
    return as_text(outcome.results) if outcome.results else "", False


def _output_text(pin: str, value: object) -> str:
    if isinstance(value, list) and 0 < len(value) <= _MOST_LISTED and all(isinstance(item, str) for item in value):
        return "\n".join([f"{pin}:", *(f"• {one_line(item, 200)}" for item in value)])
    return f"{pin}: {one_line(as_text(value), 400)}"


def _facts(step: StepRecord, block: AnyBlock | None) -> list[str]:
    card, ends = card_of(Built(block)), [call.end for call in step.calls if call.end]
    fired = ", ".join(
        event_words(card, event) for event in step.outcome.fired if event != "Output" or event in card.events
    )
    facts = [f"Step {step.number:,}", f"Fired {fired}" if fired else step.status]
    if ends:
        facts.append(f"{sum(end.tokens_in for end in ends):,} tokens in, {sum(end.tokens_out for end in ends):,} out")
    return facts
