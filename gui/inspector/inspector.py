"""Shows whatever is selected: its settings, and its steps in the shown run."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QTabWidget, QWidget

from ...common.errors import UserError
from ...flows.blocks.titles import Sources, title_of, type_label
from ...flows.checking.check import problem_line
from ...flows.document.flow import MAX_TITLE_LENGTH, note_key
from ...flows.document.own_types import renamed_types, require_free_type_name, resolved
from ...flows.document.paths import top_block, without_indexes
from ...flows.editing import edits
from ...nodes.structure.chart_edits import Part
from ..backend import Backend
from ..canvas.canvas import Canvas
from ..chart.view import ChartView
from ..run_view import RunView
from ..widgets.basics import column, label, page, replace_page, row, scrolling, show_text, tooltip
from .block_page import BlockPage
from .chart_part_page import PartPage
from .reply_panel import ReplyPanel
from .settings_pages import FlowPage, NotePage, SettingsPage
from .steps_tab import StepsTab
from .typing_place import Typing

_MAX_PROBLEMS_SHOWN = 3
_TALLEST_REPLY = 130


class Inspector(QWidget):
    open_wanted = Signal()
    room_wanted = Signal()
    # This signal carries the name of one of the editor's commands.
    command_wanted = Signal(str)

    def __init__(self, backend: Backend, canvas: Canvas, chart: ChartView, view: RunView) -> None:
        super().__init__()
        self._backend, self._canvas, self._chart, self._view = backend, canvas, chart, view
        self._part: Part | None = None
        self._document = document = canvas.document
        self.key: str | None = None
        self._subject: object = None
        self.name = QLineEdit()
        self.name.setProperty("role", "title")
        self.name.setAccessibleName("Block name")
        self.name.editingFinished.connect(self.commit_name)
        self._about, self.problems, self.fault = (
            label(role="hint", wrap=False),
            label(role="warning"),
            label(role="error"),
        )
        self._about.setMinimumWidth(1)
        # The window shows this in the dock's title bar.
        self.header = page(row(self.name))
        self.reply = ReplyPanel(backend, _TALLEST_REPLY)
        self._wants_details = False
        self.steps = StepsTab(view, backend)
        self.steps.correction_wanted.connect(lambda: self.command_wanted.emit("This was"))
        self.steps.mend_wanted.connect(lambda: self.command_wanted.emit("Mend this"))
        # The reply scrolls with the settings, so that neither can be squeezed over the other.
        self._head = page(column(self._about, self.reply, self.problems, spacing=3))
        self._head.setContentsMargins(10, 6, 10, 0)
        self._area = scrolling()
        self._area.setMinimumHeight(24)
        self.tabs = QTabWidget()
        self.tabs.addTab(self._area, "Settings")
        self.tabs.addTab(self.steps, "Step details")
        self.tabs.tabBarClicked.connect(lambda index: setattr(self, "_wants_details", index == 1))
        self.tabs.tabBarClicked.connect(self.room_wanted)
        # The tab fills this with the buttons that act on the shown step.
        self.footer = page(row(margin=4, spacing=4))
        self.fault.setContentsMargins(10, 0, 10, 0)
        layout = column(self.fault, self.tabs, self.footer, spacing=0)
        layout.setStretchFactor(self.tabs, 1)
        self.setLayout(layout)
        self.settings: SettingsPage = self._show_settings()
        canvas.selection_changed.connect(self._selection_changed)
        chart.selection_changed.connect(self._selection_changed)
        document.moved.connect(lambda: self._selection_changed(moved=True))
        document.changed.connect(self._document_changed)
        view.changed.connect(self._run_changed)
        self.tabs.currentChanged.connect(self._run_changed)
        backend.settings_changed.connect(self.rebuild)
        self._show_header()
        self._run_changed()

    @property
    def block(self) -> str | None:
        return self.key if self.key in self._document.flow.blocks else None

    def edit_selected(self) -> None:
        self.tabs.setCurrentIndex(0)
        form = self.settings.form
        if form and form.boxes:
            form.focus_first(select=isinstance(self.settings, NotePage | PartPage))
        else:
            self.start_rename()

    def show_details(self) -> None:
        """Turn to the step's details, unless a block is selected: that shows its reply above its settings."""
        if self.block is None:
            self.tabs.setCurrentWidget(self.steps)

    def rebuild(self) -> None:
        position = self._area.verticalScrollBar().value()
        self._show_settings()
        self._area.verticalScrollBar().setValue(position)

    def start_rename(self) -> None:
        self.name.setFocus()
        self.name.selectAll()

    def commit_name(self) -> None:
        document, new = self._document, self.name.text().strip()
        old = self.block or (document.flow.name if self._names_type else None)
        if old is None or not self.name.isModified() or new == self._title:
            return
        self.name.setModified(False)
        try:
            if self.block and document.flow.blocks[old].title:  # The name stays, as programs may rely on it.
                document.apply(f"Retitle {old}", edits.set_title(document.flow, old, new[:MAX_TITLE_LENGTH]))
            elif self.block:
                document.rename(old, new)
            else:
                require_free_type_name(document.flow, new, document.registry.types)
                document.apply_to_whole(f"Rename {old}", renamed_types(document.state.flow, {old: new}))
        except UserError as error:
            self.name.setText(self._title)
            show_text(self.fault, str(error))

    @property
    def _title(self) -> str:
        document = self._document
        if self.block:
            return title_of(document.flow, document.registry, self.block)
        return "Note" if isinstance(self.settings, NotePage) else document.flow.name

    @property
    def _names_type(self) -> bool:
        return self.key is None and bool(self._document.place) and not self._document.in_plan

    def _selection_changed(self, moved: bool = False) -> None:
        chart = self._document.chart
        selected, parts = [chart] if chart else self._canvas.selected, self._chart.selected if chart else []
        key, part = selected[0] if len(selected) == 1 else None, parts[0] if len(parts) == 1 else None
        if moved or (key, part) != (self.key, self._part):
            self.key, self._part = key, part
            follows_a_link = self.steps.isAncestorOf(QApplication.focusWidget() or self)
            self._wants_details |= follows_a_link
            self.tabs.setCurrentIndex(int(self._wants_details and not part))
            self._show_settings()
            self._area.verticalScrollBar().setValue(0)
            self._show_header()
            self._run_changed()

    def _document_changed(self, author: object) -> None:
        if author is self.settings or self._same_subject():
            self._subject = self._current_subject()
            self.settings.refresh()
        else:
            position, typing = self._area.verticalScrollBar().value(), Typing.within(self.settings)
            self._show_settings()
            if typing:
                typing.resume_in(self.settings)
            self._area.verticalScrollBar().setValue(position)
        self._show_header()

    def _run_changed(self) -> None:
        self.steps.show_block(self.block)
        step = self.steps.step
        is_on_show = self.block is not None or self.tabs.currentWidget() is self.steps
        self.footer.setVisible(is_on_show and step is not None)
        if isinstance(self.settings, BlockPage) and self.block:
            self.settings.refresh_prompts()
            is_its_own = step is not None and without_indexes(
                self._view.name_now(step.block)
            ) == self._document.path_of(self.block)
            self.reply.show_step(
                step,
                self.settings.block if is_its_own else None,
                lambda text: self._view.worded(text, step and step.block),
            )
        else:
            self.reply.show_step(None, None)
        self._show_about()

    def _current_subject(self) -> object:
        flow = self._document.flow
        notes = {note_key(key): note for key, note in flow.notes.items()}
        whole = (flow.name, flow.description, flow.opening_statement, flow.suggestions, flow.budgets)
        spec = flow.blocks.get(self.key or "")
        if spec and self.block:
            sources = Sources(flow, self._document.registry)
            return spec.type, resolved(flow, spec), sources.into.get(self.block), sources.labels(self.block)
        return notes.get(self.key or "") or whole

    def _same_subject(self) -> bool:
        return self._current_subject() == self._subject

    def _show_settings(self) -> SettingsPage:
        document, note = self._document, (self.key or "").removeprefix(note_key(""))
        models = self._backend.settings.model_names
        if document.chart and self._part in self._chart.selected and self._part:
            self.settings = PartPage(document, self._part, models, self._chart.select)
        elif self.block:
            self.settings = BlockPage(
                document, self._view, self.block, models, self.open_wanted.emit, self.command_wanted.emit
            )
        else:
            is_note = self.key == note_key(note) and note in document.flow.notes
            self.settings = NotePage(document, note) if is_note else FlowPage(document)
        self.settings.setEnabled(not document.in_plan)
        self.settings.on_fault = lambda text: show_text(self.fault, text)
        self._subject = self._current_subject()
        show_text(self.fault, "")
        replace_page(self._area, page(column(self._head, self.settings, None, spacing=0)))
        return self.settings

    def _show_header(self) -> None:
        state, block = self._document.shown, self.block
        self.name.setReadOnly(self._document.in_plan or (block is None and not self._names_type))
        self.name.setText(self._title)
        self.name.setCursorPosition(0)
        self._show_about()
        problems = [
            problem for problem in self._document.problems if block and top_block(problem.block or "") == block
        ][:_MAX_PROBLEMS_SHOWN]
        lines = [problem_line(state.flow, state.registry, problem, block) for problem in problems]
        show_text(self.problems, "\n".join(lines), problems[0].severity if problems else None)

    def _show_about(self) -> None:
        flow, registry, step = self._document.flow, self._document.registry, self.steps.step
        about, tip = "" if self.key else "Select a block to see its reply and its settings.", ""
        if self.block:
            name = flow.blocks[self.block].type
            kind, own = registry.class_of(flow, name), flow.types.get(name)
            model = step.calls[-1].result.get("model") if step and step.calls else None
            about = " · ".join(filter(None, (type_label(flow, registry, name), model)))
            tip = f"{self.block} ({name})\n{(own and own.description) or (kind.manual() if kind else '')}"
        self._about.setText(about)
        self._about.setToolTip(tooltip(tip))
