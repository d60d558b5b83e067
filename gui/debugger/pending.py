"""Shows below the canvas why the run is paused, and which inputs the next step would get."""

from PySide6.QtWidgets import QFrame

from ...common.text import one_line
from ...flows.blocks.titles import value_words
from ...flows.engine.events import Failure, Paused
from ...flows.values.json_values import as_text
from ..run_view import RunView
from ..widgets.basics import button, label, row, set_role, tooltip

_MOST_NAMED = 12


class PauseBar(QFrame):
    def __init__(self, view: RunView) -> None:
        super().__init__()
        self._view = view
        self.reason, self.inputs = label(wrap=False), label(role="hint", wrap=False)
        for text in (self.reason, self.inputs):
            text.setMinimumWidth(1)
        self.edit_button = button("Edit next inputs…", lambda: None, "link")
        layout = row(self.reason, self.inputs, self.edit_button, margin=6, spacing=12)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        view.changed.connect(self._refresh)
        self.hide()

    def _refresh(self) -> None:
        view = self._view
        paused = view.record.paused if view.record else None
        # The bar stays visible between two steps, or the canvas would change its size at each.
        self.setVisible(paused is not None or view.followed is not None)
        self.edit_button.setVisible(bool(paused and paused.pending and not paused.failed_step))
        set_role(self, "failure" if paused and paused.failed_step else "notice")
        reason, inputs = self._words(paused) if paused else ("Running…", "")
        self.reason.setText(one_line(reason, 140))
        self.inputs.setText(one_line(inputs, 200))
        later = [view.words_for(event.block) for event in paused.pending[1:_MOST_NAMED]] if paused else []
        self.setToolTip(tooltip("\n".join([reason, inputs[:600], *(f"Also waiting: {words}" for words in later)])))

    def _words(self, paused: Paused) -> tuple[str, str]:
        view = self._view
        if paused.failed_step and view.record:
            block = view.record.step(paused.failed_step).block
            return view.told(Failure(block, paused.reason.removeprefix(f"{block} "))), ""
        if not paused.pending:
            return "Paused", ""
        event = paused.pending[0]
        inputs = (f"{value_words(pin)}: {one_line(as_text(value), 200)}" for pin, value in event.inputs.items())
        return f"Paused before {view.words_for(event.block)}", "   ".join(inputs)
