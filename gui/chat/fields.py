"""Shows the form for a flow's input fields."""

from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QLineEdit, QScrollArea

from ...common.text import one_line
from ...flows.blocks.input_fields import InputField
from ...flows.values.json_values import as_text
from ..widgets.basics import clear, label, page, tooltip

_ROW_HEIGHT, _MOST_ROWS = 32, 3.5


class FieldsForm(QScrollArea):
    def __init__(self) -> None:
        super().__init__()
        self._fields: list[InputField] = []
        self.boxes: dict[str, QLineEdit | QComboBox | QCheckBox] = {}
        self._grid = QGridLayout()
        self._grid.setColumnStretch(1, 1)
        self._grid.setSpacing(4)
        self.setWidgetResizable(True)
        self.setWidget(page(self._grid))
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
                box.setToolTip(tooltip(field.hint) if field.hint else "")
                self._grid.addWidget(
                    label(one_line(field.name, 16) + (" *" if field.required else ""), "hint", wrap=False), index, 0
                )
                self._grid.addWidget(box, index, 1)
            self.setFixedHeight(int(_ROW_HEIGHT * min(len(fields), _MOST_ROWS)))
        self.setVisible(bool(fields))

    def texts(self) -> dict[str, str]:
        """Return what has been typed or chosen, by field. An empty box is left out."""
        return {name: text for name, box in self.boxes.items() if (text := _text(box))}


def _box(field: InputField, text: str) -> QLineEdit | QComboBox | QCheckBox:
    if field.choices:
        choices = QComboBox()
        choices.addItems(
            ([""] if field.default is None else []) + [as_text(field.accept(choice)) for choice in field.choices]
        )
        choices.setCurrentText(text)
        return choices
    if field.type == "boolean":
        flag = QCheckBox()
        flag.setChecked(text == "true")
        return flag
    return QLineEdit(text, placeholderText=field.hint or field.type, maxLength=5_000_000)


def _text(box: QLineEdit | QComboBox | QCheckBox) -> str:
    if isinstance(box, QCheckBox):
        return as_text(box.isChecked())
    return box.currentText() if isinstance(box, QComboBox) else box.text()
