"""The form for a flow's input fields."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QWidget

from ...flows.block import InputField
from ...flows.values import as_text
from ..widgets.basics import clear, label

_COLUMNS = 2


class FieldsForm(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._fields: list[InputField] = []
        self.boxes: dict[str, QLineEdit | QComboBox | QCheckBox] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)

    def show_fields(self, fields: list[InputField]) -> None:
        if fields != self._fields:
            typed = {
                name: text
                for name, text in self.texts().items()
                if any(f.name == name and f in fields for f in self._fields)
            }
            self._fields, self.boxes = fields, {}
            clear(self._grid)
            for index, field in enumerate(fields):
                default = "" if field.default is None else as_text(field.accept(field.default))
                box = self.boxes[field.name] = _box(field, typed.get(field.name, default))
                box.setAccessibleName(field.name)
                line, place = divmod(index, _COLUMNS)
                self._grid.addWidget(label(field.name + " *" * field.required, "hint", wrap=False), line, 2 * place)
                self._grid.addWidget(box, line, 2 * place + 1)
                self._grid.setColumnStretch(2 * place + 1, 1)
        self.setVisible(bool(fields))

    def texts(self) -> dict[str, str]:
        """What has been typed or chosen. An empty box gives no value."""
        return {name: text for name, box in self.boxes.items() if (text := _text(box))}


def _box(field: InputField, text: str) -> QLineEdit | QComboBox | QCheckBox:
    if field.choices:
        choices = QComboBox()
        choices.addItems([""] * (field.default is None) + [as_text(field.accept(choice)) for choice in field.choices])
        choices.setCurrentText(text)
        return choices
    if field.type == "boolean":
        flag = QCheckBox()
        flag.setChecked(text == "true")
        return flag
    return QLineEdit(text, placeholderText=field.type, maxLength=5_000_000)


def _text(box: QLineEdit | QComboBox | QCheckBox) -> str:
    if isinstance(box, QCheckBox):
        return as_text(box.isChecked())
    return box.currentText() if isinstance(box, QComboBox) else box.text()
