"""Remembers where the user was typing, so that they can go on after an undo has rebuilt the form."""

from typing import NamedTuple

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget


class Typing(NamedTuple):
    box: int
    # The cursor is counted from the end, since what an undo removes or restores lies before it.
    from_end: int

    @classmethod
    def within(cls, form: QWidget) -> "Typing | None":
        for index, box in enumerate(_boxes(form)):
            if box.hasFocus() and isinstance(box, QLineEdit):
                return cls(index, len(box.text()) - box.cursorPosition())
            if box.hasFocus() and isinstance(box, QPlainTextEdit):
                return cls(index, box.document().characterCount() - 1 - box.textCursor().position())
        return None

    def resume_in(self, form: QWidget) -> None:
        for box in _boxes(form)[self.box : self.box + 1]:
            box.setFocus()
            if isinstance(box, QLineEdit):
                box.setCursorPosition(max(0, len(box.text()) - self.from_end))
            else:
                cursor = box.textCursor()
                cursor.setPosition(max(0, box.document().characterCount() - 1 - self.from_end))
                box.setTextCursor(cursor)


def _boxes(form: QWidget) -> list[QLineEdit | QPlainTextEdit]:
    return [*form.findChildren(QPlainTextEdit), *form.findChildren(QLineEdit)]
