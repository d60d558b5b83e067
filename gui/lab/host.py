"""Defines what the lab's pages need from the editor around them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from PySide6.QtWidgets import QComboBox, QWidget

from ...flows.blocks.protocols import ANY_NAME
from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...flows.engine.events import Failure
from ...flows.engine.record import RunRecord
from ...lab.cases.file import shared_setting
from ...lab.cases.report import CaseResult
from ...lab.running.rows import RowOptions
from ...lab.saved_state import Notebook
from ...lab.scoring.case import Setting
from ...resources import examples
from ..backend import Backend
from ..cases.cases import Cases
from ..document import Document
from ..widgets.asking import choose

_STUB_ADVICE = "To score them without acting, give the block a stub among the defaults of the flow's cases."


@dataclass(frozen=True)
class Host:
    backend: Backend
    document: Document
    # This returns the open flows by the titles of their tabs.
    open_flows: Callable[[], dict[str, Flow]]
    open_file: Callable[[FlowFile], object]
    # This takes a run's id, and whether to leave the lab for the canvas.
    show_run: Callable[[str, bool], object]
    user: Callable[[], str]
    cases: Cases
    notebook: Notebook
    # This takes a case's result, and whether to leave the lab for the canvas.
    show_case: Callable[[CaseResult, bool], object]
    # This shows a run on the canvas, and selects the step with the given number.
    show_step: Callable[[RunRecord, int | None], object]
    # This returns whether the flow was saved.
    save: Callable[[], Awaitable[bool]]

    async def row_options(self, parent: QWidget, answer: str, message_column: str | None = None) -> RowOptions:
        """Return options with the cases' default stubs and answers. `answer` goes to any other block that asks."""
        backend, flow = self.backend, self.document.flow_to_run

        async def may_act(failure: Failure) -> bool:
            question = f"{failure}\n\nLet every row act on the world? If not, such rows fail. {_STUB_ADVICE}"
            return await choose(parent, question, "Do not act", "Act for every row") == "Act for every row"

        setting = await backend.call(lambda: self.row_setting(flow, answer))
        return RowOptions(
            self.user(), message_column, setting=setting, may_act=lambda failure: backend.in_window(may_act(failure))
        )

    def row_setting(self, flow: Flow, answer: str) -> Setting:
        """Return the cases' defaults, with `answer` for any other block that asks. Call it on the engine's thread."""
        setting = shared_setting(self.backend.workspace, flow, self.cases.files)
        return replace(setting, answers=setting.answers | ({ANY_NAME: [answer]} if answer else {}))


class FlowChoice(QComboBox):
    """Chooses between a shipped flow and the versions of it that are open in tabs."""

    def __init__(self, host: Host, example: str, fits: Callable[[Flow], bool]) -> None:
        super().__init__()
        self._host, self._example, self._fits = host, example, fits
        self.setToolTip("Open the shipped flow, change it, and choose its tab here.")
        self.addItem("the shipped flow")

    @property
    def flow(self) -> Flow | None:
        return self._host.open_flows().get(self.currentText()) if self.currentIndex() else None

    def open_shipped(self) -> None:
        self._host.open_file(FlowFile.open(examples()[self._example]))

    def showPopup(self) -> None:
        offer(self, [self.itemText(0), *(name for name, flow in self._host.open_flows().items() if self._fits(flow))])
        super().showPopup()


def offer(box: QComboBox, options: list[str], chosen: str | None = None) -> None:
    """Replace a box's options, and keep its choice if that is still among them."""
    chosen = box.currentText() if chosen is None else chosen
    box.blockSignals(True)
    box.clear()
    box.addItems(options)
    box.setCurrentIndex(max(0, box.findText(chosen)))
    if box.isEditable() and chosen:
        box.setEditText(chosen)
    box.blockSignals(False)


def choice_box(name: str, *, editable: bool = False, width: int = 10) -> QComboBox:
    box = QComboBox(editable=editable, minimumContentsLength=width)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setAccessibleName(name)
    return box


def answer_box() -> QComboBox:
    box = choice_box("Answer", editable=True, width=6)
    box.addItems(["", "yes", "no"])
    box.setToolTip(
        "What every row answers when a block asks a person, unless the defaults of the cases name that block."
    )
    return box
