"""What the lab's pages need of the editor around them."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtWidgets import QComboBox

from ...flows.document.file import FlowFile
from ...flows.document.flow import Flow
from ...resources import examples
from ..backend import Backend
from ..document import Document


@dataclass(frozen=True)
class Host:
    backend: Backend
    document: Document
    # By the title of its tab.
    open_flows: Callable[[], dict[str, Flow]]
    open_file: Callable[[FlowFile], object]
    # With a run's id, and whether to leave the lab for the canvas.
    show_run: Callable[[str, bool], object]
    user: Callable[[], str]


class FlowChoice(QComboBox):
    """A shipped flow, or a version of it that is open in a tab."""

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
    """The choice stays, if it is still among the options."""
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
