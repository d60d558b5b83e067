"""Shows a record that awaits approval as a form. Each field keeps its type."""

import json
from collections.abc import Iterator
from typing import Any

from PySide6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QWidget

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.text import one_line
from ...flows.blocks.titles import WITHIN
from ...flows.values.json_values import as_text, convert, copied, from_typed
from ..inspector.prompt_editor import GrowingEdit
from ..widgets.basics import button, column, label, page, row, show_text, tooltip

_Place = tuple[str | int, ...]
_MOST_FIELDS = 200


class RecordForm(QWidget):
    def __init__(self, record: Any) -> None:
        super().__init__()
        self._record, leaves = record, list(_leaves(record, ()))
        self.boxes: dict[_Place, QLineEdit | QCheckBox | GrowingEdit] = {}
        self._shown: dict[_Place, tuple[Any, str]] = {}
        form = QFormLayout()
        form.setContentsMargins(0, 0, 0, 0)
        form.setSpacing(3)
        for place, value in leaves if len(leaves) <= _MOST_FIELDS else ():
            box = self.boxes[place] = _box(value)
            box.setAccessibleName(_words(place))
            name = label(one_line(_words(place), 22), "hint", wrap=False)
            name.setToolTip(tooltip(_words(place)))
            form.addRow(name, box)
            self._shown[place] = (value, _text_in(box))
        self._fields, self.raw, self.fault = page(form), GrowingEdit(4, 14), label(role="error")
        self._as_text = button("Edit as text, to add or remove parts", self._edit_as_text, "link")
        self.setLayout(column(self._fields, self.raw, self.fault, row(self._as_text, None), spacing=2))
        self.raw.hide()
        self.fault.hide()
        if not self.boxes:
            self._edit_as_text()

    def value(self) -> Any:
        """Return the record as it stands, or None if a field does not fit. The form then says which."""
        try:
            value = self._from_fields() if self.raw.isHidden() else parse_json(self.raw.text, "The record")
        except UserError as error:
            show_text(self.fault, str(error))
            return None
        self.fault.hide()
        return value

    def _from_fields(self) -> Any:
        record = copied(self._record)
        for place, box in self.boxes.items():
            (before, shown), holder = self._shown[place], record
            for key in place[:-1]:
                holder = holder[key]
            if (text := _text_in(box)) != shown:
                holder[place[-1]] = _read(text, before, _words(place))
        return record

    def _edit_as_text(self) -> None:
        if (value := self.value()) is not None:
            self.raw.setPlainText(json.dumps(value, ensure_ascii=False, indent=2))
            self.raw.show()
            self._fields.hide()
            self._as_text.hide()


def _leaves(value: Any, place: _Place) -> Iterator[tuple[_Place, Any]]:
    if isinstance(value, dict | list) and (value or not place):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*place, key))
    else:
        yield place, value


def _words(place: _Place) -> str:
    return WITHIN.join(str(key + 1) if isinstance(key, int) else key for key in place)


def _box(value: Any) -> QLineEdit | QCheckBox | GrowingEdit:
    if isinstance(value, bool):
        flag = QCheckBox()
        flag.setChecked(value)
        return flag
    text = "" if value is None else as_text(value)
    if "\n" in text or len(text) > 60:
        box = GrowingEdit(1, 6)
        box.setPlainText(text)
        return box
    return QLineEdit(text, cursorPosition=0)


def _text_in(box: QLineEdit | QCheckBox | GrowingEdit) -> str:
    if isinstance(box, QCheckBox):
        return as_text(box.isChecked())
    return box.text() if isinstance(box, QLineEdit) else box.text


def _read(text: str, before: Any, what: str) -> Any:
    if isinstance(before, str):
        return text
    if not text.strip():
        return None
    if isinstance(before, bool | int | float):
        return convert(text, "boolean" if isinstance(before, bool) else "number", what)
    return from_typed(text, "json", what)
