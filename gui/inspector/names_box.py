"""Edits a list such as a block's classes: the names as lines of text, and below them the current one's details."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from ...flows.blocks.pins import ERROR
from ...flows.editing.name_lists import NameEntry, NameList
from ...flows.values.json_values import Values
from ..widgets.basics import button, clear, column, row, text_before
from .prompt_editor import GrowingEdit

DetailsForm = Callable[[Values, Callable[[Values], None]], QWidget]


class NamesBox(QWidget):
    def __init__(
        self,
        entries: list[Values],
        details_form: DetailsForm,
        on_edit: Callable[[list[Values]], None],
        on_rename: Callable[[str, str], None],
    ) -> None:
        super().__init__()
        self._list = NameList(entries, reserved=(ERROR,))
        self._details_form, self._on_edit, self._on_rename = details_form, on_edit, on_rename
        self._slot: NameEntry | None = None
        self._is_open = False
        self.details: QWidget | None = None
        self.names = GrowingEdit(2, 10)
        self.names.setPlaceholderText("One a line, or paste a list")
        self.names.setPlainText(self._list.text)
        self.names.textChanged.connect(self._retyped)
        self.names.cursorPositionChanged.connect(self._show_details)
        self._opener, self._holder = button("", self._toggle, "link"), column()
        self._opener.setMinimumWidth(40)
        self.setLayout(column(self.names, row(self._opener, None), self._holder, spacing=3))
        self.setFocusProxy(self.names)
        self._show_details()

    def _retyped(self) -> None:
        before = self._list.entries
        for old, new in self._list.retype(self.names.text):
            self._on_rename(old, new)
        if self._list.entries and self._list.entries != before:
            self._on_edit(self._list.entries)
        self._show_details()

    def _toggle(self) -> None:
        self._is_open, self._slot = not self._is_open, None
        self._show_details()

    def _show_details(self) -> None:
        slot = self._list.slot_at(text_before(self.names.textCursor()))
        self._opener.setVisible(slot is not None)
        self._opener.setText(
            f"{'▾' if self._is_open else '▸'} More about {slot.name[:24].replace('&', '&&') if slot else ''}"
        )
        if slot is not self._slot or bool(self.details) != self._is_open:
            self._slot, self.details = slot, None
            clear(self._holder)
            if slot and self._is_open:
                self.details = self._details_form(slot.values, lambda values: self._detailed(slot, values))
                self._holder.addWidget(self.details)

    def _detailed(self, slot: NameEntry, values: Values) -> None:
        slot.values = values | {"name": slot.name}
        self._on_edit(self._list.entries)
