"""Defines the base settings page, and those for a note and the flow. A valid edit reaches the document at once."""

from collections.abc import Callable, Collection

from pydantic import BaseModel, ValidationError
from PySide6.QtWidgets import QWidget

from ...common.errors import faults_of
from ...flows.document.flow import Flow, Note
from ...flows.values.json_values import Values
from ..document import Document
from ..widgets.basics import column, label
from .form import Form, FormContext

_FLOW_FIELDS = ("name", "description", "opening_statement", "suggestions", "budgets")


class SettingsPage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("page")
        self.document = document
        self.form: Form | None = None
        # The inspector shows the fault above the scrolling form, so that it is never out of sight.
        self.on_fault: Callable[[str], None] = lambda _: None
        self.body = column(margin=10, spacing=4)
        self.setLayout(self.body)

    def refresh(self) -> None:
        """Update the page after a change of the document or the shown run that keeps this form."""

    def validated(self, model: type[BaseModel], values: Values, only: Collection[str]) -> bool:
        """Return whether the named values are valid. If not, show why; the document keeps the last valid ones."""
        try:
            model.model_validate(values)
            faults = []
        except ValidationError as error:
            faults = [
                line
                for line, f in zip(faults_of(error), error.errors(), strict=True)
                if not f["loc"] or f["loc"][0] in only
            ]
        self.on_fault(f"Not applied. {faults[0]}." if faults else "")
        return not faults


class FlowPage(SettingsPage):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        fields = ("description",) if document.place else _FLOW_FIELDS
        values = document.flow.model_dump(mode="json", include=set(fields))
        self.form = Form(Flow, values, FormContext(), self._edited, fields)
        self.body.addWidget(self.form)
        if document.place and not document.in_plan:
            self.body.addWidget(label("This type's pins are the settings of its Inputs and Outputs blocks.", "hint"))
        self.body.addStretch(1)

    def _edited(self, values: Values, name: str) -> None:
        given = {name: values[name]} if name in values else {}
        if self.validated(Flow, given, [name]):
            flow = self.document.flow.changed(**{name: getattr(Flow.model_validate(given), name)})
            self.document.apply("Change the flow's settings", flow, merge=("flow", name), author=self)


class NotePage(SettingsPage):
    def __init__(self, document: Document, key: str) -> None:
        super().__init__(document)
        self._key = key
        self.form = Form(Note, document.flow.notes[key].model_dump(), FormContext(), self._edited, ("text", "frame"))
        self.body.addWidget(self.form)
        self.body.addStretch(1)

    def _edited(self, values: Values, name: str) -> None:
        flow = self.document.flow
        notes = flow.notes | {self._key: Note.model_validate(values)}
        self.document.apply("Change note", flow.changed(notes=notes), merge=("note", self._key, name), author=self)
