"""A box for Python, with indentation and colours."""

import keyword
import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent, QSyntaxHighlighter, QTextCharFormat

from ..theme import theme
from .prompt_editor import GrowingEdit, qt_span

_INDENT = "    "
_TOKEN = re.compile(
    r"(?P<muted>#.*)|(?P<active>'(?:\\.|[^'\\])*'|\"(?:\\.|[^\"\\])*\")|(?P<event>\b\d[\d_.]*)"
    rf"|(?P<pinned>\b(?:{'|'.join(keyword.kwlist)})\b)"
)


class CodeEdit(GrowingEdit):
    def __init__(self) -> None:
        super().__init__(min_lines=1, max_lines=26)
        self.setProperty("role", "code")
        self.setTabChangesFocus(False)
        _Highlighter(self.document())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = cursor.block().text()[: cursor.positionInBlock()]
        if event.key() == Qt.Key.Key_Tab and not cursor.hasSelection():
            self.insertPlainText(_INDENT)
        elif event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            self.window().focusNextPrevChild(event.key() == Qt.Key.Key_Tab)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.insertPlainText("\n" + before.removesuffix(before.lstrip()) + _INDENT * before.rstrip().endswith(":"))
        elif (
            event.key() == Qt.Key.Key_Backspace
            and before.isspace()
            and before.endswith(_INDENT)
            and not cursor.hasSelection()
        ):
            cursor.setPosition(cursor.position() - len(_INDENT), cursor.MoveMode.KeepAnchor)
            cursor.removeSelectedText()
        else:
            super().keyPressEvent(event)


class _Highlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        for match in _TOKEN.finditer(text[:2000]):
            style = QTextCharFormat()
            style.setForeground(QColor(getattr(theme.colours, match.lastgroup or "text")))
            self.setFormat(*qt_span(match), style)
