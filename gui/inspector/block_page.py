"""Shows the settings form of a block."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from ...common.errors import UserError
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.exits import catch_all_of
from ...flows.blocks.forms import EXITS, box_for
from ...flows.blocks.pins import ERROR
from ...flows.blocks.protocols import Teachable
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.titles import title_of
from ...flows.document.flow import Flow, WireKind
from ...flows.document.own_types import BODY, composites, count_uses, resolved
from ...flows.editing import edits
from ...flows.editing.readable_values import Offer, offers_for
from ...flows.editing.settings_edits import Retyping
from ...flows.engine.record import StepRecord
from ...flows.values.json_values import Values, as_text
from ...flows.values.templates import BUILT_IN, fill
from ...nodes.prompting import template_value
from ...services.experts.tasks import TASKS
from ...services.sandbox.failures import line_in
from ..document import Document
from ..run_view import RunView
from ..widgets.basics import button, clear, column, icon_button, label, page, row
from ..widgets.structured import value_view
from .code_editor import CodeEdit
from .form import Form, FormContext, line_box
from .inputs_panel import InputsPanel
from .prompt_box import PromptBox, sent_text
from .prompt_editor import Completion, PromptEdit, PromptHelp
from .settings_pages import SettingsPage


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
        self._view, self._name, self._models, self._on_command = view, name, models, on_command
        self._retyping = Retyping(document.flow, document.registry, name)
        self._strays = column(spacing=3)
        self.prompts: list[PromptBox] = []
        self._codes: list[CodeEdit] = []
        self.inputs = InputsPanel(document, name, self._offers, self._input_typed, lambda text: self.on_fault(text))
        flow, kind = document.flow, document.flow.blocks[name].type
        spec, self._type = resolved(flow, flow.blocks[name]), document.registry.class_of(flow, kind)
        self.body.addLayout(self._strays)
        if document.has_inside(name) and document.chart != name:
            inside = "Open the chart" if document.has_chart(name) else "Open its blocks"
            inside = "Open its plan" if document.runs_plan(name) else inside
            self.body.addLayout(row(button(inside, on_open, "primary", "open-in-app"), None))
        if self._type and issubclass(self._type, Teachable):
            importing = button("Import examples…", partial(on_command, "Import examples"), "", "table-arrow-down")
            importing.setToolTip("From a spreadsheet of messages and their labels")
            self.body.addLayout(row(importing, None))
        if kind in flow.types and (uses := count_uses(document.state.flow, kind)) > 1:
            self.body.addWidget(label(f"{uses} blocks are of the type {kind}, and share all but their inputs.", "hint"))
        if self._type is None:
            self.body.addWidget(label("This block's settings and wires are kept, and saved back as they are.", "hint"))
            self.body.addWidget(value_view(spec.settings))
        else:
            context = self._context()
            context.around_prompt, context.around_code = self._prompt_box, self._code_box
            self.form = Form(
                self._type.Settings, spec.settings, context, self._edited, first=self._type.Settings.shown_first
            )
            self.body.addWidget(self.form)
            # Inputs come and go as the main setting is typed, and must not push it about.
            self.form.after_first.addWidget(self.inputs)
            if self._type.Settings.asks_model():
                commands = ("Generate", "Evaluate", "Optimise")
                self.body.addLayout(row(*(button(text, partial(on_command, text)) for text in commands), None))
        if spec.title:
            self._add_name_box()
        self.body.addStretch(1)
        self.refresh()

    @property
    def block(self) -> AnyBlock | None:
        return self.document.registry.build(self.document.flow, self._name).block

    @property
    def title(self) -> str:
        return title_of(self.document.flow, self.document.registry, self._name)

    @property
    def has_long_texts(self) -> bool:
        return bool(self.prompts or self._codes)

    def fault_in(self, step: StepRecord | None) -> str:
        """Return what is wrong with the block as it stands, or else why this step of it failed."""
        faults = self.document.registry.build(self.document.flow, self._name).faults
        return faults[0] if faults else (step and step.outcome.error) or ""

    def prompts_form(self) -> Form:
        """Return a form of the prompts, code and model for a larger editor. This page must be rebuilt afterwards."""
        assert self._type is not None
        fields = self._type.Settings.model_fields.items()
        shown = [name for name, field in fields if box_for(field) in ("prompt", "code", "model")]
        return Form(self._type.Settings, self._settings, self._context(), self._edited, shown)

    def refresh(self) -> None:
        flow = self.document.flow
        if self._type is None or self.form is None or self._name not in flow.blocks:
            return
        spec, pins = resolved(flow, flow.blocks[self._name]), self.document.registry.build(flow, self._name).pins
        self.inputs.refresh()
        for setting in edits.exit_settings(flow, self.document.registry, self._name):
            self.form.offer(setting, self._options()[EXITS], as_text(spec.settings.get(setting, "")))
        clear(self._strays)
        for part, known in (("settings", self._type.Settings.model_fields), ("inputs", pins.names("data", "in"))):
            for key in getattr(spec, part).keys() - set(known):
                self._add_mend(f"Remove the unknown {part[:-1]} '{key[:24]}'", partial(self._drop, part, key))
        if loose := [p.wire for p in self.document.problems if p.wire and p.block == self._name]:
            self._add_mend("Remove the wires of missing pins", partial(self._unwire, loose))
        self.refresh_prompts()

    def refresh_prompts(self) -> None:
        for box in self.prompts:
            box.refresh(has_run=self._view.last_step_of(self._name) is not None)
        for code in self._codes[:1]:
            code.mark_line(line_in(self.fault_in(self._view.last_step_of(self._name))))

    def filled(self, editor: PromptEdit, step: StepRecord) -> str:
        """Return the prompt as it stands, filled with the values of the shown run."""
        flow, record = self.document.flow, self._view.record
        assert record is not None
        inputs = flow.blocks[self._name].inputs | step.start.inputs
        for offer in self._offers():  # Inputs that were wired after the run take their source's last value.
            for wire in flow.wires("data"):
                if wire[:3] == (offer.block, offer.output, self._name) and offer.sample:
                    inputs.setdefault(wire.input, offer.sample)
        request, environment = record.start.request, step.start.environment.values
        template = self._retyping.stored(flow, editor.text)
        try:
            return fill(template, lambda name: template_value(name, inputs, request, environment))
        except UserError as error:
            return str(error)

    @property
    def _settings(self) -> Values:
        return resolved(self.document.flow, self.document.flow.blocks[self._name]).settings

    def _context(self) -> FormContext:
        retyping, document = self._retyping, self.document
        prompt_help = PromptHelp(
            self._completions,
            lambda text: retyping.shown(document.flow, text),
            lambda text: retyping.stored(document.flow, text),
            retyping.is_chip,
        )

        def settings_of(type_name: str) -> type[BlockSettings] | None:
            kind = document.registry.class_of(document.flow, type_name)
            return kind.Settings if kind else None

        return FormContext(self._models, prompt_help, None, retyping.exit_renamed, self._options(), settings_of)

    def _options(self) -> dict[str, list[str]]:
        block = self.block
        exits = [name for name in block.pins.names("events", "out") if name != catch_all_of(block)] if block else []
        return {
            "tasks": list(TASKS),
            "types": [*self.document.flow.types, *sorted(self.document.registry.types)],
            "composites": ["", *composites(self.document.flow)],
            "body inputs": ["", *(block.body.names("data", "in") if block and block.body else ())],
            EXITS: ["", *(name for name in exits if name != ERROR)],
        }

    def _prompt_box(self, title: str, editor: PromptEdit) -> QWidget:
        self.prompts.append(PromptBox(title, editor, self._as_sent, lambda: self._on_command("Open prompt")))
        return self.prompts[-1]

    def _code_box(self, title: str, editor: CodeEdit) -> QWidget:
        self._codes.append(editor)
        tip = "Open in a large editor, and try it (Ctrl+P)"
        expand = icon_button("arrow-expand", tip, lambda: self._on_command("Open prompt"))
        return page(column(row(label(title, "name", wrap=False), None, expand), editor, spacing=2))

    def _as_sent(self, editor: PromptEdit) -> str | None:
        step = self._view.last_step_of(self._name)
        return step and (sent_text(step) if step.calls else self.filled(editor, step))

    def _offers(self) -> list[Offer]:
        def outputs_of(name: str) -> Values:
            step = self._view.last_step_of(name)
            return step.outcome.outputs if step else {}

        return offers_for(self.document.flow, self.document.registry, self._name, outputs_of)

    def _completions(self) -> list[Completion]:
        flow, block = self.document.flow, self.block
        wired = {wire.input for wire in flow.wires("data") if wire.target == self._name}
        own = [pin for pin in (block.pins.names("data", "in") if block else ()) if pin not in wired]
        upstream = self._offers() if block and block.settings.has_plain_templates else []
        offered = [Completion(offer.label, f"{offer.block}.{offer.output}", offer.sample) for offer in upstream]
        return [*offered, *map(Completion, (*own, *BUILT_IN))]

    def _add_name_box(self) -> None:
        def rename() -> None:
            try:
                if box.isModified() and box.text().strip() != self._name:
                    box.setModified(False)
                    self.document.rename(self._name, box.text().strip())
            except UserError as error:
                self.on_fault(str(error))

        box = line_box(self._name, lambda _: None)
        box.editingFinished.connect(rename)
        self.body.addLayout(
            column(label("Name", "name"), box, label("What files and commands call it.", "hint"), spacing=3)
        )

    def _add_mend(self, text: str, mend: Callable[[], object]) -> None:
        self._strays.addLayout(row(button(text, mend, "link"), None))

    def _unwire(self, wires: list[tuple[WireKind, str]]) -> None:
        self.document.apply("Remove wires", edits.remove(self.document.flow, wires=wires))

    def _input_typed(self, flow: Flow, pin: str) -> None:
        self.document.apply(f"Change {self._name}", flow, merge=(self._name, "input", pin), author=self)

    def _edited(self, values: Values, setting: str) -> None:
        assert self._type is not None
        settings = dict(self._settings)
        if setting in values:
            settings[setting] = values[setting]
        else:
            settings.pop(setting, None)
        if self.validated(self._type.Settings, settings, [setting]):
            flow, author = self._retyping.applied(self.document.flow, settings), None if setting == BODY else self
            try:
                self.document.apply(f"Change {self._name}", flow, merge=(self._name, setting), author=author)
            except UserError as error:
                self.on_fault(f"Not applied. {error}")

    def _drop(self, part: str, key: str) -> None:
        flow, name = self.document.flow, self._name
        kept = {each: value for each, value in getattr(resolved(flow, flow.blocks[name]), part).items() if each != key}
        if part == "inputs":
            self.document.apply(f"Change {name}", edits.set_inputs(flow, name, kept))
        else:
            self.document.apply(f"Change {name}", edits.set_settings(flow, self.document.registry, name, kept))
