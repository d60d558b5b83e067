"""Shows what a step answered, and which exit it took."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ...common.text import one_line
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.pins import Pins
from ...flows.blocks.registry import Built
from ...flows.blocks.request import MESSAGE
from ...flows.blocks.titles import event_words
from ...flows.diagram.figures import card_of
from ...flows.engine.record import StepRecord, reply_of
from ...flows.values.json_values import Values, as_text
from ..backend import Backend
from ..canvas.run_highlights import own_outputs
from ..widgets.basics import clear, column, label, replace_page, scrolling, set_role, show_text, tooltip
from ..widgets.media import MediaList
from ..widgets.structured import StructureView, structure_in
from ..widgets.values import TextBlock
from .step_page import media_of

_TALLEST_MEDIA = 300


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
        # This shows the other outputs of a block that has a main one.
        self.others = label(role="hint")
        self.printed = TextBlock(role="quiet", tallest=tallest)
        self._most_rows = 5 if tallest else 14
        self._structures, self._shown = column(spacing=2), dict[str, object]()
        self.setLayout(
            column(
                self.reply,
                self._structures,
                self.others,
                self._media,
                self.printed,
                self.facts,
                self.warning,
                spacing=2,
            )
        )
        self.hide()

    def show_step(self, step: StepRecord | None, block: AnyBlock | None, worded: Callable[[str], str] = str) -> None:
        self.setVisible(step is not None)
        self._show_files(media_of(step, None) if step else [])
        if step is None:
            return
        values = _values_of(step, block.pins if block else Pins())
        self._show_structures({pin: value for pin, value in values.items() if structure_in(value)})
        plain = {pin: value for pin, value in values.items() if pin not in self._shown}
        has_main = MESSAGE in values and len(values) > 1
        others = {pin: plain.pop(pin) for pin in list(plain) if has_main and pin != MESSAGE}
        show_text(self.others, " · ".join(f"{pin}: {one_line(as_text(v), 60)}" for pin, v in others.items() if v != ""))
        text, is_prose = _text_of(step, plain)
        text = worded(text) if step.outcome.error else "" if values and not plain else text
        self.printed.set_text(f"It printed:\n{step.outcome.printed}" if step.outcome.printed else "")
        self.printed.setVisible(bool(step.outcome.printed))
        set_role(self.reply, "error" if step.outcome.error else "value")
        self.reply.setPlaceholderText("Waiting…" if step.end is None else "")
        self.reply.set_text(text, markdown=is_prose and step.end is not None)
        self.reply.setVisible(bool(text) or step.end is None)
        self.facts.setText(" · ".join(_facts(step, block)))
        warnings = list(map(worded, step.outcome.warnings or ()))
        show_text(self.warning, one_line(" ".join(warnings), 130))
        self.warning.setToolTip(tooltip("\n".join(warnings)))

    def _show_structures(self, values: Values) -> None:
        if values.keys() == self._shown.keys() and all(value is self._shown[pin] for pin, value in values.items()):
            return
        self._shown = values
        clear(self._structures)
        for pin, value in values.items():
            view = StructureView(structure_in(value) or [], self._most_rows)
            if pin != MESSAGE:
                view.note.setText(f"{pin}: {view.note.text()}")
            self._structures.addWidget(view)

    def _show_files(self, files: list[Values]) -> None:
        if files != self._files:
            self._files = files
            replace_page(self._media, MediaList(files, self._backend))
            self._media.setVisible(bool(files))


def _values_of(step: StepRecord, pins: Pins) -> Values:
    outcome = step.outcome
    if outcome.error:
        return {}
    if outcome.said is not None:
        return {MESSAGE: outcome.said}
    values = own_outputs(outcome, pins) or outcome.results or (step.start.inputs if step.block.endswith("]") else {})
    # An empty list beside other values, such as that of a loop's failures, is not worth a line.
    return {pin: value for pin, value in values.items() if value != [] or len(values) == 1}


def _text_of(step: StepRecord, values: Values) -> tuple[str, bool]:
    """Return the text to show for a step, and whether it is prose, which may be Markdown."""
    if step.outcome.error:
        return step.outcome.error, False
    if len(values) == 1 and isinstance(value := next(iter(values.values())), str):
        return value, True
    if list(values) == [MESSAGE]:
        return as_text(values[MESSAGE]), False
    if values:
        return "\n".join(f"{pin}: {one_line(as_text(value), 400)}" for pin, value in values.items()), False
    return reply_of(step.calls[-1]) if step.calls else "", False


def _facts(step: StepRecord, block: AnyBlock | None) -> list[str]:
    card, ends = card_of(Built(block)), [call.end for call in step.calls if call.end]
    fired = ", ".join(
        event_words(card, event) for event in step.outcome.fired if event != "Output" or event in card.events
    )
    facts = [f"Step {step.number:,}", f"Fired {fired}" if fired else step.status]
    if ends:
        facts += ["reused"] if all(call.start.reused for call in step.calls) else []
        facts.append(f"{sum(end.tokens_in for end in ends):,} tokens in, {sum(end.tokens_out for end in ends):,} out")
    return facts
