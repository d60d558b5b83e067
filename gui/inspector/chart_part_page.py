"""Shows the form for the selected state or transition."""

from collections.abc import Callable

from ...common.errors import UserError
from ...flows.values.json_values import Values
from ...nodes.structure import chart_edits
from ...nodes.structure.chart_edits import Part
from ..chart.editing import apply_chart, open_chart
from ..document import Document
from ..widgets.basics import button, label, row
from .form import Form, FormContext
from .prompt_editor import Completion, PromptHelp
from .settings_pages import SettingsPage


class PartPage(SettingsPage):
    def __init__(self, document: Document, part: Part, models: list[str], select: Callable[[list[Part]], None]) -> None:
        super().__init__(document)
        self._part, self._select = part, select
        chart, (kind, index) = open_chart(document), part
        shown = getattr(chart, kind)[index]
        self._model = type(shown)
        options = {
            "states": [state.name for state in chart.states],
            "events in": ["", *(event.name for event in chart.events_in)],
            "events out": ["", *(event.name for event in chart.events_out)],
            "writable": ["", *(variable.name for variable in chart.writable)],
        }
        offers = [Completion(name) for name in chart.names]
        context = FormContext(models, PromptHelp(lambda: offers), options=options)
        self.form = Form(self._model, shown.model_dump(mode="json", exclude_unset=True), context, self._edited)
        self.body.addLayout(row(button("‹ Pins and variables", lambda: select([]), "link"), None))
        self.body.addWidget(label("STATE" if kind == "states" else "TRANSITION", "heading"))
        self.body.addWidget(self.form)
        if chart_edits.earlier(chart, part)[1] != part:
            text = "Start the chart here" if kind == "states" else "Try this transition earlier"
            self.body.addLayout(row(button(text, self._promote), None))
        self.body.addWidget(label(f"Variables: {', '.join(chart.names) or 'none yet'}.", "hint"))
        self.body.addStretch(1)

    def _edited(self, values: Values, name: str) -> None:
        if self.validated(self._model, values, self._model.model_fields):
            try:
                chart = chart_edits.replace(
                    open_chart(self.document), self._part[1], self._model.model_validate(values)
                )
                apply_chart(self.document, "Change the chart", chart, merge=("chart", *self._part, name), author=self)
            except UserError as error:
                self.on_fault(f"Not applied. {error}")

    def _promote(self) -> None:
        chart, part = chart_edits.earlier(open_chart(self.document), self._part)
        apply_chart(self.document, "Reorder the chart", chart)
        self._select([part])
