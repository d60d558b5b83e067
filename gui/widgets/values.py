"""Shows read-only text in a box that grows to fit."""

from collections.abc import Sequence

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import QContextMenuEvent, QGuiApplication, QResizeEvent, QTextCharFormat, QTextCursor
from PySide6.QtWidgets import QSizePolicy, QTextEdit, QToolButton

from ..theme import theme
from .basics import icon_button
from .markdown import as_html, style_sheet

_MAX_SHOWN = 20_000


class TextBlock(QTextEdit):
    def __init__(
        self, text: str = "", role: str = "value", *, markdown: bool = False, tallest: int | None = None
    ) -> None:
        """The box scrolls once its text is taller than `tallest` pixels."""
        super().__init__()
        self._tallest = tallest
        self._html: str | None = None
        self.raw_button: QToolButton | None = None
        self.setReadOnly(True)
        self.setProperty("role", role)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        if tallest is None:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setFixedHeight(30)
        self.document().setDocumentMargin(7)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.text, self._is_markdown = "", False
        self.set_text(text, markdown=markdown)

    def set_text(self, text: str, *, markdown: bool = False, literals: Sequence[str] = ()) -> None:
        if (text, markdown) == (self.text, self._is_markdown):
            return
        before, was_plain = self.text, self._html is None
        self.text, self._is_markdown = text, markdown
        self._html = as_html(self._shown_text, literals) if markdown else None
        if was_plain and self._html is None and text.startswith(before) and len(text) <= _MAX_SHOWN:
            # Appending keeps the reader's selection while a reply streams.
            cursor = QTextCursor(self.document())
            cursor.movePosition(QTextCursor.MoveOperation.End)
            cursor.insertText(text.removeprefix(before))
        elif self._html or not was_plain or len(before) <= _MAX_SHOWN or text[:_MAX_SHOWN] != before[:_MAX_SHOWN]:
            self._show()

    def loadResource(self, type: int, name: QUrl | str) -> None:
        """Load nothing, whatever resource a text names."""

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.raw_button:
            self.raw_button.move(self.viewport().width() - self.raw_button.width(), 1)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = self.createStandardContextMenu()
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Copy all", lambda: QGuiApplication.clipboard().setText(self.text))
        menu.popup(event.globalPos())

    @property
    def _shown_text(self) -> str:
        more = "\n… (there is more; right-click to copy all)"
        return self.text if len(self.text) <= _MAX_SHOWN else self.text[:_MAX_SHOWN] + more

    def _show(self) -> None:
        if self._html and self.raw_button is None:
            self.raw_button = icon_button("code-tags", "Show the raw text", self._show)
            self.raw_button.setParent(self)
            self.raw_button.setCheckable(True)
            self.raw_button.setFixedSize(22, 22)
            self.raw_button.move(self.viewport().width() - 22, 1)
            theme.changed.connect(self._show)
        if self.raw_button:
            self.raw_button.setVisible(self._html is not None)
        if self._html and self.raw_button and not self.raw_button.isChecked():
            self.document().setDefaultStyleSheet(style_sheet())
            self.setHtml(self._html)
        else:
            self.setCurrentCharFormat(QTextCharFormat())
            self.document().setPlainText(self._shown_text)
        frame = self.document().rootFrame()
        margins = frame.frameFormat()
        margins.setRightMargin(20 if self._html else 7)
        frame.setFrameFormat(margins)

    def _fit(self) -> None:
        height = int(self.document().size().height()) + 1
        self.setFixedHeight(min(height, self._tallest or height))
