"""Shows the variants that the flow is compared with as chips. A click edits one, and its cross removes it."""

from PySide6.QtWidgets import QCheckBox, QWidget

from ...common.text import one_line
from ...flows.document.flow import Flow
from ...lab.evaluating.evaluation import Variant
from ...lab.evaluating.variants import on_each_model
from ...lab.saved_state import THIS_FLOW
from ..widgets.basics import button, clear, icon_button, row
from .host import Host
from .variant_dialog import VariantChoice


class VariantChips(QWidget):
    def __init__(self, host: Host) -> None:
        super().__init__()
        self._host = host
        self._others: list[tuple[VariantChoice, Variant]] = []
        self._row, self.crossed = row(spacing=2), QCheckBox("Each prompt on each model")
        self.crossed.setChecked(True)
        self.setLayout(row(self._row, self.crossed, None))
        self.crossed.hide()
        self.hide()

    def add(self, other: VariantChoice, place: int | None = None) -> None:
        place = len(self._others) if place is None else place
        self._others[place : place + 1] = [(other, other.make(self._host.document.flow_to_run))]
        self._show()

    def variants(self, flow: Flow) -> list[Variant]:
        variants = [Variant(THIS_FLOW, flow), *(other.make(flow) for other, _ in self._others)]
        if self.crossed.isHidden() or not self.crossed.isChecked():
            return variants
        models = [variant.model for variant in variants if variant.model]
        return on_each_model([variant for variant in variants if not variant.model], ["", *models])

    def _show(self) -> None:
        clear(self._row)
        for place, (_, variant) in enumerate(self._others):
            chip = button(
                one_line(variant.title, 30), lambda at=place: self._host.backend.spawn(self._edit(at)), "chip"
            )
            chip.setToolTip("Click to change it")
            self._row.addWidget(chip)
            self._row.addWidget(icon_button("close", "Remove this variant", lambda at=place: self._remove(at)))
        self.crossed.setVisible(len({bool(variant.model) for _, variant in self._others}) == 2)
        self.setVisible(bool(self._others))

    async def _edit(self, place: int) -> None:
        if other := await self._others[place][0].edit():
            self.add(other, place)

    def _remove(self, place: int) -> None:
        del self._others[place]
        self._show()
