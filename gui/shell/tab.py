"""Holds one open flow with everything that belongs to it. The window shows its panels in the docks."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QTimer, Signal
from PySide6.QtGui import QUndoStack
from PySide6.QtWidgets import QStackedLayout, QWidget

from ...flows.blocks.request import new_id
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...flows.document.paths import item_of, without_indexes
from ...flows.engine.record import RunRecord
from ...flows.journal.store import NoSuchRunError
from ...lab.cases.report import CaseResult, Report
from ...lab.cases.sidecar_files import SidecarFiles
from ...lab.saved_state import Notebook
from ..backend import Backend
from ..canvas.canvas import Canvas
from ..canvas.catalogue import BlockCatalogue
from ..cases.cases import Cases
from ..cases.coverage_line import CoverageLine
from ..cases.failure_bar import FailureBar
from ..chart.view import ChartView
from ..chat.chat import ChatPanel
from ..debugger.items_panel import ItemsPanel
from ..debugger.pending import PauseBar
from ..debugger.strip import Strip
from ..debugger.timeline import Timeline
from ..document import Document
from ..inspector.inspector import Inspector
from ..panels.problems import Problems
from ..proposals.assistant_bar import AssistantBar
from ..proposals.proposals import Proposals
from ..run_view import RunView
from ..runner import RunController
from ..widgets.banner import Banner
from ..widgets.basics import button, column, icon_button, page
from .breadcrumbs import Breadcrumbs
from .needs import Needs

if TYPE_CHECKING:
    from ..lab.lab import Lab

# The flow is warmed up and its needs are checked once the edits pause for this long.
_WARM_UP_MILLISECONDS = 300


class FlowTab(QWidget):
    # The lab has come or gone, or shows another page.
    lab_moved = Signal()
    command_wanted = Signal(str)
    steps_wanted = Signal()
    # This signal carries the name of the panel that the user has turned to.
    room_wanted = Signal(str)

    def __init__(self, backend: Backend, flow: Flow, file: FlowFile | None, user: str | None) -> None:
        super().__init__()
        # This is the file or example that the flow came from. Its breakpoints and pins are kept under this path.
        self.origin: Path | None = None
        self.backend = backend
        self.lab: Lab | None = None
        self.document = Document(self, flow, backend.registry, file)
        self.take_id(new_id())
        self.view = RunView(self.document)
        self.runner = RunController(backend, self.document, self.view, user)
        self.canvas = Canvas(
            BlockCatalogue(self.document, backend.workspace.library, backend.workspace.tool_listing), self.view
        )
        self.chart = ChartView(self.document, self.view)
        self.chart.hide()
        self.breadcrumbs = Breadcrumbs(self.document, self.view)
        self.banner = Banner()
        self.pending = PauseBar(self.view)
        self.inspector = Inspector(backend, self.canvas, self.chart, self.view)
        self.items = ItemsPanel(
            self.document, self.view, lambda: self.inspector.steps.step, self._commanding("Run again for all items")
        )
        self.chat = ChatPanel(backend, self.document, self.view, self.runner)
        self.strip = Strip(self.view)
        self.timeline = Timeline(self.view)
        self.needs = Needs(self, backend, self.document, self.runner)
        self.problems = Problems(self.canvas, lambda need: backend.spawn(self.needs.supply(need)))
        # The last pause is remembered, so that other items' steps that end meanwhile do not move the selection.
        self._pause: object = None
        self.cases, self.notebook = Cases(backend, self.document), Notebook()
        self.coverage, self.failure = CoverageLine(self.cases, self.canvas), FailureBar(self.cases, self.view)
        layout = column(
            self.breadcrumbs, self.coverage, self.canvas, self.chart, self.pending, self.items, self.failure, spacing=0
        )
        layout.setStretchFactor(self.canvas, 1)
        layout.setStretchFactor(self.chart, 1)
        self._drawing = page(layout)
        self._layout, pages = column(self._drawing, spacing=0), QStackedLayout()
        pages.addWidget(page(self._layout))
        self.proposals = Proposals(backend, self.document, self.cases, self.banner, pages)
        self.assistant = AssistantBar(backend, self.document, self.cases, self.proposals)
        whole = column(pages, self.assistant, self.banner, spacing=0)
        whole.setStretch(0, 1)
        self.setLayout(whole)
        self.proposals.moved.connect(self.lab_moved)
        self.proposals.save_wanted.connect(self._commanding("Save"))
        self.failure.mend_wanted.connect(self._commanding("Mend this"))
        self._add_step_buttons()
        self.canvas.refused.connect(self.banner.fail)
        self.document.refused.connect(self.banner.fail)
        self.view.planned.connect(self._open_plan)
        self.canvas.opened.connect(self._open_selected)
        self.chart.opened.connect(self.inspector.edit_selected)
        self.inspector.open_wanted.connect(self._open_selected)
        self.document.moved.connect(self._show_surface)
        self.runner.state_changed.connect(self._follow_pause)
        self.document.changed.connect(self._edited)
        warming = QTimer(self, singleShot=True, interval=_WARM_UP_MILLISECONDS)
        warming.timeout.connect(lambda: backend.workspace.warm_up(self.document.state.flow))
        warming.timeout.connect(self.needs.look_again)
        self.document.changed.connect(lambda _: warming.start())
        warming.start()
        self.runner.advanced.connect(lambda record, _: record.end and self.banner.dismiss_failure())
        self.runner.started.connect(self._run_started)
        self.view.visited.connect(self._visit)
        self.needs.changed.connect(lambda: self.problems.show_unmet_needs(self.needs.unmet))
        self.items.follow_wanted.connect(self.runner.follow)
        self.canvas.selection_changed.connect(self._selection_changed)
        self.chat.room_wanted.connect(lambda: self.room_wanted.emit("Chat"))
        self.inspector.room_wanted.connect(lambda: self.room_wanted.emit("Inspector"))
        for watched in (self.canvas.viewport(), self.items):
            watched.installEventFilter(self)
        self.inspector.command_wanted.connect(self.command_wanted)
        self.breadcrumbs.save_wanted.connect(self._commanding("Save plan as a flow"))
        self.cases.ran.connect(self._cases_ran)
        self.cases.work.refused.connect(self._cases_refused)
        self.failure.open_wanted.connect(lambda result: backend.spawn(self.open_case(result)))
        self.failure.list_wanted.connect(self._commanding("Cases"))

    @property
    def panels(self) -> dict[str, QWidget]:
        beside = {"Inspector": self.inspector, "Chat": self.chat}
        return beside | {"Steps": self.strip, "Timeline": self.timeline, "Problems": self.problems}

    @property
    def headers(self) -> dict[str, QWidget]:
        return {"Inspector": self.inspector.header, "Chat": self.chat.header, "Steps": self.strip.header}

    @property
    def surface(self) -> Canvas | ChartView:
        return self.chart if self.document.chart else self.canvas

    @property
    def can_open(self) -> bool:
        """Return whether the selected block has blocks or states inside it."""
        return self.inspector.block is not None and self.document.has_inside(self.inspector.block)

    @property
    def in_lab(self) -> bool:
        return self._drawing.isHidden()

    @property
    def edits_dataset(self) -> bool:
        return self.lab is not None and self.in_lab and self.lab.currentWidget() is self.lab.dataset

    @property
    def saves_dataset(self) -> bool:
        return self.lab is not None and self.edits_dataset and not self.lab.dataset.model.is_folder

    @property
    def undo_stack(self) -> QUndoStack:
        return self.lab.dataset.model.undo_stack if self.lab and self.edits_dataset else self.document.undo_stack

    @property
    def lists_cases(self) -> bool:
        return self.lab is not None and self.in_lab and self.lab.currentWidget() is self.lab.cases

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if watched is self.items:
            if event.type() == QEvent.Type.ShowToParent:
                QTimer.singleShot(0, self.canvas, self.canvas.uncover)
        # A click on the block that is already selected also enlarges the inspector.
        elif event.type() == QEvent.Type.MouseButtonRelease and self.inspector.key:
            self.room_wanted.emit("Inspector")
        return False

    def take_id(self, name: str) -> None:
        self.id, self.document.draft = name, self.backend.workspace.home / "drafts" / name

    def set_origin(self, path: Path) -> None:
        if self.document.file is None:
            self.document.draft = self.document.draft.with_name(path.stem)
        files = SidecarFiles(path, shipped=self.document.file is None)
        folder = files.in_home(self.backend.workspace.home)
        self.origin = path
        self.notebook.move_to(folder)
        self.cases.belong_to(files)
        self.proposals.note_cases()
        if self.lab:
            self.lab.remember()

    def show_recorded(self, record: RunRecord) -> None:
        """Show an example's recorded run, which was made elsewhere."""
        self.view.shipped = record
        self.view.show(record)
        self.chat.show_recorded(record)

    async def open_case(self, result: CaseResult, *, on_canvas: bool = True) -> None:
        """Open a case's run at the step that differs."""
        try:
            record = await self.backend.call(lambda: self.backend.workspace.journal.load(result.run))
        except NoSuchRunError:
            again = {"Run cases": self._commanding("Run cases")}
            self.banner.tell(f"The run of '{result.name}' has been deleted. Run the cases to see it again.", again)
            return
        self.show_lab(not on_canvas)
        if report := self.cases.report_of(result):
            self.failure.tell(report, result)
        self.view.show(record)
        self.view.go_to(result.step)
        self.steps_wanted.emit()

    def take_lab(self, lab: "Lab") -> None:
        self.lab = lab
        lab.hide()
        self._layout.insertWidget(0, lab, 1)
        lab.currentChanged.connect(self.lab_moved)

    def show_lab(self, shown: bool) -> None:
        if self.lab and shown != self.in_lab:
            leaving, coming = (self._drawing, self.lab) if shown else (self.lab, self._drawing)
            leaving.hide()
            coming.show()
            (self.lab if shown else self.surface).setFocus()
            self.lab_moved.emit()

    async def stopped(self) -> None:
        await self.runner.stopped()
        await self.cases.work.stopped()
        await self.assistant.work.stopped()
        if self.lab:
            await self.lab.stopped()

    def silence(self) -> None:
        """Block the signals that closing would send: a scene's change of selection, and the end of interrupted work."""
        for surface in (self.canvas, self.chart):
            surface.scene().blockSignals(True)
        self.cases.work.blockSignals(True)
        self.assistant.work.blockSignals(True)
        self.cases.blockSignals(True)

    def could_show(self, record: RunRecord) -> bool:
        flow, recorded = self.document.state.flow, record.start.flow
        return (
            recorded.name in (flow.name, self.document.flow_to_run.name)
            and flow.blocks.keys() >= recorded.blocks.keys()
        )

    def _commanding(self, name: str) -> Callable[[], None]:
        return lambda: self.command_wanted.emit(name)

    def _cases_ran(self, report: Report) -> None:
        self.banner.hide()
        if not self.lists_cases:
            self.failure.tell(report)

    def _cases_refused(self, reason: str) -> None:
        if not self.lists_cases:
            self.banner.tell(reason, {"See the cases": self._commanding("Cases")}, failure=True)

    def _add_step_buttons(self) -> None:
        self.fork_button = button("Run again from here", self._commanding("Run again from here"), "primary")
        self.fork_button.setToolTip(
            "Run again from this step, with the flow as it now stands. Earlier steps are reused. (F6)"
        )
        self.pin_button = icon_button(
            "pin-outline", "Pin or unpin this output (P)", self._commanding("Pin or unpin output")
        )
        footer = self.inspector.footer.layout()
        assert footer is not None
        for widget in (
            self.fork_button,
            button("Change…", self._commanding("Fork with changes")),
            icon_button("flask-outline", "Try this block alone (Ctrl+T)", self._commanding("Try block alone")),
            self.pin_button,
        ):
            footer.addWidget(widget)

    def _open_selected(self) -> None:
        if self.can_open:
            self.command_wanted.emit("Open block")
        else:
            self.inspector.edit_selected()

    def _open_plan(self, place: str) -> None:
        """Open a plan that the run has built, unless the user is busy with a block or a chart, or is pausing."""
        is_watching = not self.canvas.selected and not self.document.chart and not self.runner.pausing
        if is_watching and self.document.place == place.rpartition("/")[0]:
            self.document.go_to(place)

    def _show_surface(self) -> None:
        had_focus = self.canvas.hasFocus() or self.chart.hasFocus()
        (self.canvas if self.document.chart else self.chart).hide()
        self.surface.show()
        if had_focus:
            self.surface.setFocus()

    def _visit(self, place: str) -> None:
        self._go_to_block(place)
        self.canvas.select([place.removeprefix(self.document.path_of("")).partition("/")[0]], reveal=True)
        self.inspector.show_details()
        self.room_wanted.emit("Inspector")

    def _selection_changed(self) -> None:
        self.items.refresh()
        self.room_wanted.emit("Inspector" if self.canvas.selected else "Chat")

    def _follow_pause(self) -> None:
        view, record = self.view, self.view.record
        paused = record.paused if record and self.runner.paused else None
        if not (record and paused and (paused.failed_step or paused.pending)):
            return
        path = record.step(paused.failed_step).block if paused.failed_step else paused.pending[0].block
        if (pause := (record.id, record.step_count, path)) == self._pause:
            return
        self._pause = pause
        view.follow(item_of(path))
        place, ran = without_indexes(view.name_now(path)), view.step if self.runner.is_stepping else None
        self._go_to_block(
            view.place_of(ran) if ran and path.endswith("]") and ran.block != path.rpartition("[")[0] else place
        )
        shown = view.place_of(ran) if ran and view.place_of(ran).rpartition("/")[0] == self.document.place else place
        if not self.document.chart and shown.rpartition("/")[0] == self.document.place:
            self.canvas.select([shown.rpartition("/")[2]], reveal=True)
        self.room_wanted.emit("Inspector")

    def _go_to_block(self, place: str) -> None:
        """Open the flow or body that holds a block. An open chart stays open while the steps are its own."""
        document = self.document
        if not document.chart or document.path_of(document.chart) != place:
            document.go_to(place.rpartition("/")[0])

    def _edited(self, author: object) -> None:
        if author is not self.document:
            self.banner.dismiss_failure()

    def _run_started(self) -> None:
        self.banner.dismiss_failure()
        self.inspector.show_details()
        if pinned := self.document.state.pinned:
            unpin = {"Unpin all": lambda: self.document.apply("Unpin outputs", pinned={})}
            self.banner.tell(f"Pinned, and so not run: {', '.join(map(self.view.words_for, pinned))}.", unpin)
