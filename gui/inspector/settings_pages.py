"""The forms for a block, a note and the flow. A valid edit reaches the document at once, so none is lost."""

import re
from collections.abc import Callable, Collection
from functools import partial

from pydantic import BaseModel, ValidationError
from PySide6.QtWidgets import QWidget

from ...common.errors import UserError, faults_of
from ...experts.tasks import TASKS
from ...flows import edits
from ...flows.document import Flow, Note, Wire, WireKind, free_name
from ...flows.own_types import BODY, composites, count_uses, resolved
from ...flows.pins import DataPin
from ...flows.templates import BUILT_IN, fill, placeholders
from ...flows.values import Values, as_text, from_typed
from ...flows.wiring import upstream_outputs
from ...nodes.lab.subject import prompt_settings
from ...nodes.prompting import IN_MESSAGE, OUT_MESSAGE, template_value
from ..document import Document
from ..run_view import RunView
from ..widgets.basics import button, clear, column, label, row
from ..widgets.values import TextBlock, value_view
from .code_editor import CodeEdit
from .form import Form, FormContext, line_box
from .prompt_editor import Offer, PromptEdit, PromptHelp

_FLOW_FIELDS = ("name", "description", "opening_statement", "suggestions", "budgets")


class SettingsPage(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setObjectName("page")
        self.document = document
        self.form: Form | None = None
        # Shown by the inspector above the scrolling form, so that it is never out of sight.
        self.on_fault: Callable[[str], None] = lambda _: None
        self.body = column(margin=10, spacing=4)
        self.setLayout(self.body)

    def refresh(self) -> None:
        """The document or the shown run has changed in a way that keeps this form."""

    def validated(self, model: type[BaseModel], values: Values, only: Collection[str]) -> bool:
        """Whether the named values are valid. If not, it says why, and the document keeps the last valid ones."""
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


class BlockPage(SettingsPage):
    def __init__(
        self,
        document: Document,
        view: RunView,
        name: str,
        models: list[str],
        on_open: Callable[[], object],
        on_command: Callable[[str], object],
    ) -> None:
        super().__init__(document)
        self._view, self._name = view, name
        self._wanted_wire: Wire | None = None
        self._previews: list[tuple[PromptEdit, QWidget, TextBlock]] = []
        self._unwired: list[DataPin] | None = None
        self._inputs, self._strays = column(spacing=3), column(spacing=3)
        self.input_boxes: dict[str, QWidget] = {}
        flow, kind = document.flow, document.flow.blocks[name].type
        spec, self._type = resolved(flow, flow.blocks[name]), document.registry.class_of(flow, kind)
        self.body.addLayout(self._strays)
        if document.has_inside(name) and document.chart != name:
            inside = "Open the chart" if document.has_chart(name) else "Open its blocks"
            inside = "Open its plan" if document.runs_plan(name) else inside
            self.body.addLayout(row(button(inside, on_open, "primary", "open-in-app"), None))
        if self._type and prompt_settings(self._type):
            commands = ("Generate", "Evaluate", "Optimise")
            self.body.addLayout(row(*(button(text, partial(on_command, text)) for text in commands), None))
        if kind in flow.types and (uses := count_uses(document.state.flow, kind)) > 1:
            self.body.addWidget(label(f"{uses} blocks are of the type {kind}, and share all but their inputs.", "hint"))
        if self._type is None:
            self.body.addWidget(label("This block's settings and wires are kept, and saved back as they are.", "hint"))
            self.body.addWidget(value_view(spec.settings))
        else:
            context = FormContext(models, PromptHelp(self._offers, self._want_wire), self._preview_for)
            block = document.registry.build(flow, name).block
            context.options = {
                "tasks": list(TASKS),
                "composites": ["", *composites(flow)],
                "body inputs": ["", *(block.body.names("data", "in") if block and block.body else ())],
            }
            self.form = Form(self._type.Settings, spec.settings, context, self._edited)
            self.body.addLayout(self._inputs)
            self.body.addWidget(self.form)
            # Inputs come and go as the prompt is typed, and must not push the prompt about.
            if self._previews or self.form.findChild(CodeEdit):
                self.body.removeItem(self._inputs)
                self.body.addLayout(self._inputs)
        self.body.addStretch(1)
        self.refresh()

    def refresh(self) -> None:
        flow = self.document.flow
        if self._type is None or self._name not in flow.blocks:
            return
        spec, pins = resolved(flow, flow.blocks[self._name]), self.document.registry.build(flow, self._name).pins
        fed = {wire.input for wire in flow.wires("data") if wire.target == self._name}
        unwired = [pin for pin in pins.data_in if pin.name not in fed or pin.name in spec.inputs]
        if unwired != self._unwired:
            self._unwired = unwired
            self._show_inputs(unwired, spec.inputs)
        clear(self._strays)
        for part, known in (("settings", self._type.Settings.model_fields), ("inputs", pins.names("data", "in"))):
            for key in getattr(spec, part).keys() - set(known):
                remove = button(
                    f"Remove the unknown {part[:-1]} '{key[:24]}'", lambda p=part, k=key: self._drop(p, k), "link"
                )
                self._strays.addLayout(row(remove, None))
        loose = [p.wire for p in self.document.shown.problems if p.wire and p.block == self._name]
        if loose:
            self._strays.addLayout(
                row(button("Remove the wires of missing pins", lambda: self._unwire(loose), "link"), None)
            )
        self.refresh_previews()

    def _unwire(self, wires: list[tuple[WireKind, str]]) -> None:
        self.document.apply("Remove wires", edits.remove(self.document.flow, wires=wires))

    def refresh_previews(self) -> None:
        step, record = self._view.last_step_of(self._name), self._view.record
        for editor, holder, preview in self._previews:
            holder.setVisible(step is not None and bool(placeholders(editor.text)) and not self._is_jinja())
            if step and record and self._name in self.document.flow.blocks:
                inputs = self._latest_values() | step.start.inputs
                request, environment = record.start.request, step.start.environment.values
                preview.set_text(fill(editor.text, lambda n: template_value(n, inputs, request, environment)))  # noqa: B023

    def _is_jinja(self) -> bool:
        return bool(self.form and self.form.values.get("jinja"))

    def _latest_values(self) -> Values:
        """For inputs that were wired or typed after the run."""
        flow = self.document.flow
        values = dict(flow.blocks[self._name].inputs)
        for wire in flow.wires("data"):
            source = self._view.last_step_of(wire.source) if wire.target == self._name else None
            if source and wire.output in source.outcome.outputs:
                values[wire.input] = source.outcome.outputs[wire.output]
        return values

    def _preview_for(self, editor: PromptEdit) -> QWidget:
        holder, preview = QWidget(self), TextBlock(role="quiet")
        holder.setLayout(column(label("With the last run's values:", "hint"), preview, spacing=2))
        self._previews.append((editor, holder, preview))
        return holder

    def _show_inputs(self, pins: list[DataPin], given: Values) -> None:
        clear(self._inputs)
        self.input_boxes = {}
        if pins:
            self._inputs.addWidget(label("Inputs", "name"))
        for pin in pins:
            hint = pin.type if pin.initial is None else as_text(pin.initial)
            box = self.input_boxes[pin.name] = line_box(
                given.get(pin.name), lambda t, p=pin: self._input_edited(p, t), hint
            )
            self._inputs.addLayout(row(label(pin.name, wrap=False), box))
        if pins:
            self._inputs.addWidget(label("Used where no wire has fed the pin.", "hint"))

    def _input_edited(self, pin: DataPin, text: str) -> None:
        flow = self.document.flow
        inputs = dict(flow.blocks[self._name].inputs)
        try:
            if text:
                inputs[pin.name] = from_typed(text, pin.type, pin.name)
            else:
                inputs.pop(pin.name, None)
        except UserError as error:
            self.on_fault(f"Not applied. {error}")
            return
        self.on_fault("")
        flow = edits.set_inputs(flow, self._name, inputs)
        self.document.apply(f"Change {self._name}", flow, merge=(self._name, "input", pin.name), author=self)

    def _edited(self, values: Values, setting: str) -> None:
        assert self._type is not None
        flow, wire, self._wanted_wire = self.document.flow, self._wanted_wire, None
        settings = dict(resolved(flow, flow.blocks[self._name]).settings)
        if setting in values:
            settings[setting] = values[setting]
        else:
            settings.pop(setting, None)
        if self.validated(self._type.Settings, settings, [setting]):
            flow = edits.set_settings(flow, self.document.registry, self._name, settings)
            flow = edits.connect(flow, "data", wire) if wire else flow
            try:
                self.document.apply(
                    f"Change {self._name}", flow, merge=(self._name, setting), author=None if setting == BODY else self
                )
            except UserError as error:
                self.on_fault(f"Not applied. {error}")

    def _drop(self, part: str, key: str) -> None:
        flow, registry = self.document.flow, self.document.registry
        kept = {
            name: value for name, value in getattr(resolved(flow, flow.blocks[self._name]), part).items() if name != key
        }
        if part == "inputs":
            self.document.apply(f"Change {self._name}", edits.set_inputs(flow, self._name, kept))
        else:
            self.document.apply(f"Change {self._name}", edits.set_settings(flow, registry, self._name, kept))

    def _want_wire(self, wire: Wire) -> None:
        self._wanted_wire = wire

    def _offers(self) -> dict[str, Offer]:
        flow, registry = self.document.flow, self.document.registry
        own = registry.build(flow, self._name).pins.names("data", "in")
        wired = {wire[:2]: wire.input for wire in flow.wires("data") if wire.target == self._name}
        offers = {pin: Offer(pin, None) for pin in own}
        for end in upstream_outputs(flow, registry, self._name):
            variable = wired.get(end[:2])
            if variable is None:
                wanted = re.sub(r"\W|^(?=\d)", "_", end.block if end.pin == OUT_MESSAGE else end.pin)[:26]
                variable = free_name(wanted, {*own, IN_MESSAGE})
            offers[f"{end.block}.{end.pin}"] = Offer(variable, Wire(end.block, end.pin, self._name, variable))
        return offers | {name: Offer(name, None) for name in BUILT_IN}
