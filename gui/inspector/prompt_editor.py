"""A box for text that grows with it, and one for prompts that knows about {{variables}}."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from PySide6.QtCore import QEvent, QStringListModel, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QKeyEvent,
    QKeySequence,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QCompleter, QPlainTextEdit

from ...flows.document import Wire
from ...flows.templates import PLACEHOLDER
from ..theme import theme

_OPEN_VARIABLE = re.compile(r"\{\{ *([\w#.]*)$")
_CLOSING = re.compile(r" *\}\}")


class Offer(NamedTuple):
    variable: str
    wire: Wire | None


@dataclass
class PromptHelp:
    offers: Callable[[], dict[str, Offer]] = dict
    # Told of a wire just before the text that needs it is inserted, so that both are one edit.
    on_wire: Callable[[Wire], None] = lambda _: None


class GrowingEdit(QPlainTextEdit):
    def __init__(self, min_lines: int = 2, max_lines: int = 16) -> None:
        super().__init__()
        self._line_range = (min_lines, max_lines)
        self.setTabChangesFocus(True)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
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
    """Typing is undone through the document, in order with every other edit, and not by the text box."""
    keys = QKeySequence.StandardKey
    if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
        return event.matches(keys.Undo) or event.matches(keys.Redo)
    return False


class PromptEdit(GrowingEdit):
    def __init__(self, prompt_help: PromptHelp) -> None:
        super().__init__(min_lines=3)
        self._help = prompt_help
        self._offers: dict[str, Offer] = {}
        _VariableHighlighter(self.document())
        self._names = QStringListModel(self)
        self.completer = QCompleter(self._names, self)
        self.completer.setWidget(self)
        self.completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.completer.setFilterMode(Qt.MatchFlag.MatchContains)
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
            event.ignore()  # the completer acts on these
            return
        super().keyPressEvent(event)
        opened = self._open_variable()
        if opened and event.text():
            self._offers = self._help.offers()
            self._names.setStringList(list(self._offers))
            self.completer.setCompletionPrefix(opened[1])
            self.completer.complete(self.cursorRect().adjusted(0, 0, 240, 4))
            popup.setCurrentIndex(self.completer.completionModel().index(0, 0))
        elif not opened:
            popup.hide()

    def _open_variable(self) -> re.Match[str] | None:
        cursor = self.textCursor()
        cursor.movePosition(QTextCursor.MoveOperation.StartOfBlock, QTextCursor.MoveMode.KeepAnchor)
        return _OPEN_VARIABLE.search(cursor.selectedText())

    def _insert(self, name: str) -> None:
        opened, offer = self._open_variable(), self._offers[name]
        if opened is None:
            return
        rest = self.textCursor()
        rest.movePosition(QTextCursor.MoveOperation.EndOfBlock, QTextCursor.MoveMode.KeepAnchor)
        closing = "" if _CLOSING.match(rest.selectedText()) else "}}"
        cursor = self.textCursor()
        cursor.movePosition(
            QTextCursor.MoveOperation.PreviousCharacter, QTextCursor.MoveMode.KeepAnchor, len(opened[1])
        )
        if offer.wire:
            self._help.on_wire(offer.wire)
        cursor.insertText(offer.variable + closing)


class _VariableHighlighter(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        style = QTextCharFormat()
        style.setForeground(QColor(theme.colours.data))
        style.setFontWeight(QFont.Weight.DemiBold)
        for match in PLACEHOLDER.finditer(text):
            self.setFormat(*qt_span(match), style)


def qt_span(match: re.Match[str]) -> tuple[int, int]:
    """Its start and length. Qt counts in UTF-16, where an emoji is two."""
    start, length = (
        len(part.encode("utf-16-le", "replace")) // 2 for part in (match.string[: match.start()], match[0])
    )
    return start, length
