"""Shows a row's source: its pages as pictures, and the text that the flow read, with the extracted values marked."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPixmap, QResizeEvent, QTextCursor
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QSplitter, QTextEdit

from ....common.errors import UserError
from ....common.files import read_bytes
from ....common.folders import NamedFile
from ....flows.blocks.outcome import Citation
from ....flows.engine.record import RunRecord
from ....flows.journal.files import MAX_FILE_BYTES
from ....flows.values.attachments import medium_of
from ....flows.values.json_values import as_text
from ....lab.table.cells import citations_in
from ....lab.table.results import Results
from ....services.reading.reader import picture_of_page, read_file
from ...backend import Backend
from ...theme import theme
from ...widgets.basics import column, icon_button, label, page, row, scrolling

# Moving through the rows by key must not read every file on the way.
_REST_SECONDS = 0.12
_MOST_MARKS = 500


class SourceView(QSplitter):
    def __init__(self, backend: Backend, orientation: Qt.Orientation) -> None:
        super().__init__(orientation)
        self._backend = backend
        self.text = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.text.setAccessibleName("The source's text")
        self.picture, self._page_label = _Picture(), label(role="hint", wrap=False)
        self._scroller = scrolling(self.picture)
        self._scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        turners = [
            icon_button(picture, tip, lambda by=by: backend.spawn(self._show_page(self._page + by)))
            for picture, tip, by in (("chevron-left", "Previous page", -1), ("chevron-right", "Next page", 1))
        ]
        self._pager = page(row(turners[0], self._page_label, turners[1], None, spacing=2))
        self._pages = page(column(self._scroller, self._pager, spacing=0))
        self.addWidget(self._pages)
        self.addWidget(self.text)
        self._pages.hide()
        self.picture.clicked.connect(lambda: self.text.setHidden(not self.text.isHidden()))
        self._shown: object = None
        self._loading: asyncio.Task[None] | None = None
        self._file: NamedFile | None = None
        self._page, self._field = 1, ""
        self._citations: Sequence[Citation] = ()

    def show_row(self, results: Results, index: int) -> None:
        file, run = results.source.file(index), results.rows[index].run
        if (key := (file, run, results.source.dataset.rows[index])) != self._shown:
            if self._loading:
                self._loading.cancel()
            self._shown, self._file, self._citations = key, file, ()
            # Another row's document must never stand beside this one's values.
            self.text.setPlainText("")
            self.picture.show_image(QImage())
            self._loading = self._backend.spawn(self._load(results, index))

    def mark(self, field: str) -> None:
        """Highlight where this field, or every field within it, was taken from."""
        self._field, marks, text = field, [], self.text.toPlainText()
        for citation in self._citations[:_MOST_MARKS]:
            if citation.start is None or citation.end is None:
                continue
            cursor, mark = QTextCursor(self.text.document()), QTextEdit.ExtraSelection()
            start, end = (_position(text, at) for at in (citation.start, citation.end))
            cursor.setPosition(start)
            cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
            mark.cursor, is_chosen = cursor, f"{citation.field}.".startswith(f"{field}.")
            mark.format.setBackground(QColor(theme.colours.accent if is_chosen else theme.colours.tint))
            if is_chosen:
                mark.format.setForeground(QColor("white"))
                (caret := self.text.textCursor()).setPosition(start)
                self.text.setTextCursor(caret)
                self.text.centerCursor()
            marks.append(mark)
        self.text.setExtraSelections(marks)

    async def _load(self, results: Results, index: int) -> None:
        await asyncio.sleep(_REST_SECONDS)
        file, record = self._file, None
        with suppress(UserError):
            record = await self._backend.call(lambda: results.record(index))
        has_pages = bool(file and (medium_of(file.name) == "image" or file.name.lower().endswith(".pdf")))
        self._pages.setVisible(has_pages)
        if not has_pages:
            self.text.show()
        self.setSizes([1000, 1000])
        if cited := record and _cited_text(record):
            text, self._citations = cited
            self._show_text(text)
        if has_pages:
            await self._show_page(1)
        if not cited:
            cells = results.source.dataset.rows[index]
            self._show_text(
                await _text_of(file) if file else "\n\n".join(f"{k}\n{as_text(v)}" for k, v in cells.items())
            )

    def _show_text(self, text: str) -> None:
        # Qt would count the two characters as one, and shift the marks.
        self.text.setPlainText(text.replace("\r\n", " \n"))
        self.mark(self._field)

    async def _show_page(self, number: int) -> None:
        if (file := self._file) is None or number < 1:
            return
        with suppress(UserError):  # The page does not exist, or the text already says what is wrong with the file.
            content = await asyncio.to_thread(read_bytes, file.path, MAX_FILE_BYTES)
            image = QImage.fromData(await picture_of_page(file.name, content, number))
            if file is self._file:
                self._page = number
                self.picture.show_image(image)
                self._page_label.setText(f"Page {number}")
                self._pager.setVisible(file.name.lower().endswith((".pdf", ".tif", ".tiff")))
                self._scroller.verticalScrollBar().setValue(0)


class _Picture(QLabel):
    """Scales its image to the available width."""

    clicked = Signal()

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignTop)
        self._image = QImage()
        self.setMinimumWidth(1)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to give the page the text's room too, or to get the text back.")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit()

    def show_image(self, image: QImage) -> None:
        self._image, ratio = image, self.devicePixelRatioF()
        if not image.isNull():
            image = image.scaledToWidth(round(self.width() * ratio), Qt.TransformationMode.SmoothTransformation)
            image.setDevicePixelRatio(ratio)
        self.setPixmap(QPixmap.fromImage(image))

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self.show_image(self._image)


def _cited_text(record: RunRecord) -> tuple[str, list[Citation]] | None:
    """Return the first text that values were taken from, with all the citations of that text."""
    cited = [(step.start.inputs.get(each.input, ""), each) for step, each in citations_in(record)]
    return (as_text(cited[0][0]), [each for text, each in cited if text == cited[0][0]]) if cited else None


async def _text_of(file: NamedFile) -> str:
    try:
        contents = await read_file(file.name, await asyncio.to_thread(read_bytes, file.path, MAX_FILE_BYTES))
    except UserError as error:
        return str(error)
    return "\n\n".join(part.text for part in contents.parts)


def _position(text: str, offset: int) -> int:
    """Convert a character offset to UTF-16 units, in which Qt counts."""
    return len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2
