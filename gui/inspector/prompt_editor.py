"""Provides a text box that grows with its text, and one for prompts that knows about {{variables}}."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QFont,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QStandardItem,
    QStandardItemModel,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
)
from PySide6.QtWidgets import QCompleter, QPlainTextEdit, QScrollArea

from ...flows.values.templates import BRACED, PLACEHOLDER
from ..theme import theme

_OPEN_VARIABLE = re.compile(r"\{\{ *([^{}]*)$")
_CLOSING = re.compile(r" *\}\}")
_MATCHED = Qt.ItemDataRole.UserRole


class Completion(NamedTuple):
    # This goes between the braces.
    text: str
    # `also` is another spelling that finds the variable, and `sample` is the value that it last had.
    also: str = ""
    sample: str = ""


@dataclass
class PromptHelp:
    completions: Callable[[], list[Completion]] = list
    # These convert between a saved prompt, with plain variables, and an edited one, with the sources of wired ones.
    shown: Callable[[str], str] = str
    stored: Callable[[str], str] = str
    is_chip: Callable[[str], bool] = lambda _: False


class GrowingEdit(QPlainTextEdit):
    def __init__(self, min_lines: int = 2, max_lines: int = 16) -> None:
        super().__init__()
        self._line_range = (min_lines, max_lines)
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        # The timer waits for the layout, which a new line changes.
        self._following = QTimer(self, singleShot=True, interval=20)
        self._following.timeout.connect(self._follow_cursor)
        self._fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        super().keyPressEvent(event)
        self._following.start()

    def _follow_cursor(self) -> None:
        """Scroll the surrounding page to the cursor, since the box grows instead of scrolling."""
        area = self.parentWidget()
        while area and not isinstance(area, QScrollArea):
            area = area.parentWidget()
        if area and (page := area.widget()) and page.isAncestorOf(self):
            at = self.viewport().mapTo(page, self.cursorRect().center())
            area.ensureVisible(at.x(), at.y(), 0, 24)

    def set_line_range(self, least: int, most: int) -> None:
        self._line_range = (least, most)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        # Qt counts a paragraph's wrapped lines only once it has been laid out.
        document, needed = self.document(), 0
        for number in range(min(document.blockCount(), self._line_range[1])):
            block = document.findBlockByNumber(number)
            self.blockBoundingRect(block)
            needed += block.lineCount()
        lines = min(max(needed, self._line_range[0]), self._line_range[1])
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 22)

    @property
    def text(self) -> str:
        # toPlainText would turn a no-break space into a plain one, and so change a prompt unasked.
        return self.document().toRawText().replace("\u2029", "\n").replace("\u2028", "\n")


def leaves_undo_to_window(event: QEvent) -> bool:
    """Return whether the event is an undo or redo key. The document undoes typing, in order with all other edits."""
    keys = QKeySequence.StandardKey
    if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
        return event.matches(keys.Undo) or event.matches(keys.Redo)
    return False


class PromptEdit(GrowingEdit):
    def __init__(self, prompt_help: PromptHelp) -> None:
        super().__init__(min_lines=3)
        self._help = prompt_help
        self.highlighter = _VariableHighlighter(self.document(), prompt_help)
        self._names = QStandardItemModel(self)
        self.completer = QCompleter(self._names, self)
        self.completer.setWidget(self)
        self.completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.completer.setCompletionRole(_MATCHED)
        self.completer.activated.connect(self._insert)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        popup = self.completer.popup()
        assert popup is not None
        if popup.isVisible() and event.key() in (
            Qt.Key.Key_Return,
            Qt.Key.Key_Enter,
            Qt.Key.Key_Tab,
            Qt.Key.Key_Escape,
        ):
            event.ignore()  # The completer handles these keys.
            return
        super().keyPressEvent(event)
        opened = self._open_variable()
        if opened and event.text():
            if not popup.isVisible():
                self._list_completions()
            self.completer.setCompletionPrefix(opened[1])
            self.completer.complete(self.cursorRect().adjusted(0, 0, 330, 4))
            popup.setCurrentIndex(self.completer.completionModel().index(0, 0))
        elif not opened:
            popup.hide()

    def _list_completions(self) -> None:
        self._names.clear()
        for text, also, sample in self._help.completions():
            item = QStandardItem(f"{text}   =  {sample}" if sample else text)
            item.setData(f"{text}\n{also}", _MATCHED)
            self._names.appendRow(item)

    def _open_variable(self) -> re.Match[str] | None:
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        return _OPEN_VARIABLE.search(cursor.selectedText())

    def _insert(self, matched: str) -> None:
        opened = self._open_variable()
        if opened is None:
            return
        rest = self.textCursor()
        rest.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        closing = "" if _CLOSING.match(rest.selectedText()) else "}}"
        cursor = self.textCursor()
        cursor.setPosition(cursor.position() - _utf16_length(opened[1]), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(matched.partition("\n")[0] + closing)


class _VariableHighlighter(QSyntaxHighlighter):
    """Makes a wired variable look like its chip on the card."""

    def __init__(self, document: QTextDocument, prompt_help: PromptHelp) -> None:
        super().__init__(document)
        self._help = prompt_help
        theme.changed.connect(self.rehighlight)

    def highlightBlock(self, text: str) -> None:
        colours, plain, chip, braces = theme.colours, QTextCharFormat(), QTextCharFormat(), QTextCharFormat()
        plain.setForeground(QColor(colours.data))
        plain.setFontWeight(QFont.Weight.DemiBold)
        for style, ink in ((chip, colours.chip), (braces, colours.wire)):
            style.setForeground(QColor(ink))
            style.setBackground(QColor(colours.tint))
        braces.setFontStretch(QFont.Stretch.ExtraCondensed)
        for match in BRACED.finditer(text):
            start, length = qt_span(match)
            if self._help.is_chip(match[1]):
                self.setFormat(start, length, braces)
                self.setFormat(start + 2, length - 4, chip)
            elif PLACEHOLDER.fullmatch(match[0]):
                self.setFormat(start, length, plain)


def qt_span(match: re.Match[str]) -> tuple[int, int]:
    """Return a match's start and length in UTF-16 units, as Qt counts them. An emoji takes two."""
    return _utf16_length(match.string[: match.start()]), _utf16_length(match[0])


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2
