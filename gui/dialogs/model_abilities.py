"""Shows the part of a model's form in which the user states its profile. What they leave open is detected."""

from typing import Any

from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from ...services.settings.store import ModelSettings
from ..widgets.basics import label, row

_STATES = {"auto": None, "yes": True, "no": False}


class Abilities(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.context = QSpinBox(maximum=100_000_000, suffix=" tokens")
        self.context.setSpecialValueText("auto")
        self.context.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.boxes = {name: QComboBox() for name in ("tools", "images", "reasoning")}
        parts: list[QWidget] = [self.context]
        for name, box in self.boxes.items():
            box.addItems(list(_STATES))
            box.setAccessibleName(name.capitalize())
            parts += [label(name.capitalize(), wrap=False), box]
        self.setLayout(row(*parts))

    def show_settings(self, settings: ModelSettings) -> None:
        self.context.setValue(settings.context or 0)
        for name, box in self.boxes.items():
            box.setCurrentIndex(list(_STATES.values()).index(getattr(settings, name)))

    def values(self) -> dict[str, Any]:
        stated = {name: _STATES[box.currentText()] for name, box in self.boxes.items()}
        return {"context": self.context.value() or None, **stated}
