"""Provides a box for code, with indentation, colours and line numbers."""

import keyword
import re
from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QTextEdit, QWidget

from ..theme import theme
from ..widgets.basics import text_before
from .prompt_editor import GrowingEdit, qt_span

_INDENT = "    "
_JAVASCRIPT_WORDS = """
    async await break case catch class const continue default delete do else extends false finally for function if in
    instanceof let new null of return switch this throw true try typeof undefined var while yield
"""


class _Language(NamedTuple):
    tokens: re.Pattern[str]
    openers: tuple[str, ...]  # The line after one of these is indented.
    closers: tuple[str, ...] = ()  # One of these at the start of a line removes one level of indentation.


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
        self.marked_line: int | None = None
        self._numbers = _LineNumbers(self)
        self.blockCountChanged.connect(self._place_numbers)
        self.updateRequest.connect(lambda *_: self._numbers.update())

    def mark_line(self, line: int | None) -> None:
        """Mark where the code failed. Lines count from 1."""
        self.marked_line = line if line and line <= self.blockCount() else None
        mark = QTextEdit.ExtraSelection()
        mark.format.setBackground(QColor(theme.colours.removed))
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        mark.cursor = QTextCursor(self.document().findBlockByNumber((line or 1) - 1))
        self.setExtraSelections([mark] if self.marked_line else [])

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_numbers()

    def _place_numbers(self) -> None:
        """Make room for the line numbers. Code of one line gets none."""
        count = self.blockCount()
        width = self.fontMetrics().horizontalAdvance(str(count)) + 8 if count > 1 else 0
        self.setViewportMargins(width, 0, 0, 0)
        inner = self.viewport().geometry()
        self._numbers.setGeometry(inner.left() - width, inner.top(), width, inner.height())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        before = text_before(cursor).rpartition("\n")[2]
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


class _LineNumbers(QWidget):
    def __init__(self, editor: CodeEdit) -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        editor, painter = self._editor, QPainter(self)
        painter.setFont(editor.font())
        line = editor.firstVisibleBlock()
        while (
            line.isValid()
            and (top := editor.blockBoundingGeometry(line).translated(editor.contentOffset()).top()) < self.height()
        ):
            number = line.blockNumber() + 1
            painter.setPen(QColor(theme.colours.error if number == editor.marked_line else theme.colours.muted))
            place = QRect(0, round(top), self.width() - 4, editor.fontMetrics().height())
            painter.drawText(place, Qt.AlignmentFlag.AlignRight, str(number))
            line = line.next()


class _Highlighter(QSyntaxHighlighter):
    def __init__(self, document: QTextDocument, tokens: re.Pattern[str]) -> None:
        super().__init__(document)
        self._tokens = tokens

    def highlightBlock(self, text: str) -> None:
        for match in self._tokens.finditer(text[:2000]):
            style = QTextCharFormat()
            style.setForeground(QColor(getattr(theme.colours, match.lastgroup or "text")))
            self.setFormat(*qt_span(match), style)
