"""A box for code, with indentation and colours."""

import keyword
import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QKeyEvent, QSyntaxHighlighter, QTextCharFormat, QTextDocument

from ..theme import theme
from .prompt_editor import GrowingEdit, qt_span

_INDENT = "    "
_JAVASCRIPT_WORDS = """
    async await break case catch class const continue default delete do else extends false finally for function if in
    instanceof let new null of return switch this throw true try typeof undefined var while yield
"""


class _Language(NamedTuple):
    tokens: re.Pattern[str]
    openers: tuple[str, ...]  # the line after one of these is indented
    closers: tuple[str, ...] = ()  # one of these, first in its line, takes that back


def _tokens(comment: str, quotes: str, words: Sequence[str]) -> re.Pattern[str]:
    texts = "|".join(rf"{quote}(?:\\.|[^{quote}\\])*{quote}" for quote in quotes)
    return re.compile(
        rf"(?P<muted>{comment})|(?P<active>{texts})|(?P<event>\b\d[\d_.]*)|(?P<pinned>\b(?:{'|'.join(words)})\b)"
    )


_LANGUAGES = {
    "python": _Language(_tokens("#.*", "'\"", keyword.kwlist), (":",)),
    "javascript": _Language(
        _tokens(r"//.*|/\*.*?(?:\*/|$)|^\s*\*[ /].*", "'\"`", _JAVASCRIPT_WORDS.split()), tuple("{[("), tuple("}])")
    ),
}


class CodeEdit(GrowingEdit):
    def __init__(self, language: str) -> None:
        super().__init__(min_lines=1, max_lines=26)
        self.setProperty("role", "code")
        self.setTabChangesFocus(False)
        self._language = _LANGUAGES[language]
        _Highlighter(self.document(), self._language.tokens)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = cursor.block().text()[: cursor.positionInBlock()]
        if event.key() == Qt.Key.Key_Tab and not cursor.hasSelection():
            self.insertPlainText(_INDENT)
        elif event.key() in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab):
            self.window().focusNextPrevChild(event.key() == Qt.Key.Key_Tab)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            opens = before.rstrip().endswith(self._language.openers)
            self.insertPlainText("\n" + before.removesuffix(before.lstrip()) + _INDENT * opens)
        elif (
            (event.key() == Qt.Key.Key_Backspace or event.text() in self._language.closers)
            and before.isspace()
            and before.endswith(_INDENT)
            and not cursor.hasSelection()
        ):
            cursor.setPosition(cursor.position() - len(_INDENT), cursor.MoveMode.KeepAnchor)
            cursor.insertText("" if event.key() == Qt.Key.Key_Backspace else event.text())
        else:
            super().keyPressEvent(event)


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, tokens: re.Pattern[str]) -> None:
        super().__init__(document)
        self._tokens = tokens

    def highlightBlock(self, text: str) -> None:
        for match in self._tokens.finditer(text[:2000]):
            style = QTextCharFormat()
            style.setForeground(QColor(getattr(theme.colours, match.lastgroup or "text")))
            self.setFormat(*qt_span(match), style)
