"""Makes labels, buttons and layouts. Text from users and models is always shown as plain text."""

import html
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QTextCursor
from PySide6.QtWidgets import (
    QBoxLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTableView,
    QToolButton,
    QTreeWidget,
    QVBoxLayout,
    QWidget,
)

from ..theme import icon, theme

# In a row or a column, None is a stretch.
Part = QWidget | QLayout | None


def label(text: str = "", role: str = "", *, wrap: bool = True) -> QLabel:
    made = QLabel(wordWrap=wrap, textFormat=Qt.TextFormat.PlainText)
    made.setText(text)
    made.setProperty("role", role)
    if wrap:
        made.setMinimumWidth(1)  # A long word must not widen its dock.
    return made


def show_text(target: QLabel, text: str, role: str | None = None) -> None:
    target.setText(text)
    target.setVisible(bool(text))
    if role is not None:
        set_role(target, role)


def set_role(widget: QWidget, role: str) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


def literal(text: str) -> str:
    """Escape a text for a button, tab or menu, where a lone & would mark a shortcut."""
    return text.replace("&", "&&")


def tooltip(text: str) -> str:
    """Return the text as escaped HTML, since a tooltip would otherwise guess whether it holds HTML."""
    return f"<p style='white-space:pre-wrap'>{html.escape(text[:1500])}</p>" if text else ""


def button(text: str, on_click: Callable[[], object], role: str = "", icon_name: str = "") -> QPushButton:
    made = QPushButton(literal(text), autoDefault=False)
    made.setProperty("role", role)
    if icon_name:
        made.setIcon(icon(icon_name, "#ffffff") if role == "primary" else icon(icon_name))
    if role in ("link", "chip", "value", "toggle"):
        made.setCursor(Qt.CursorShape.PointingHandCursor)
    made.clicked.connect(lambda: on_click())
    return made


def icon_button(icon_name: str, tip: str, on_click: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setIcon(icon(icon_name))
    made.setToolTip(tip)
    made.setAccessibleName(tip)
    made.clicked.connect(lambda: on_click())
    return made


def row(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), parts, margin, spacing)


def column(*parts: Part, margin: int = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), parts, margin, spacing)


def page(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setObjectName("page")
    made.setLayout(layout)
    return made


def scrolling(content: QWidget | None = None) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    if content:
        area.setWidget(content)
    return area


def replace_page(area: QScrollArea, content: QWidget) -> None:
    # setWidget would delete the old page at once, perhaps from inside one of its own buttons.
    if old := area.takeWidget():
        old.setParent(area)
        old.hide()
        old.deleteLater()
    area.setWidget(content)


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)
            inner.deleteLater()


def paint_hint(surface: QWidget, text: str) -> None:
    painter = QPainter(surface)
    painter.setPen(QColor(theme.colours.muted))
    painter.drawText(
        surface.rect().adjusted(24, 0, -24, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text
    )


class TableWidget(QTreeWidget):
    """Shows rows under headings, or a hint while there are none."""

    def __init__(self, headings: list[str], hint: str = "") -> None:
        super().__init__()
        self.hint = hint
        self.setHeaderLabels(headings)
        self.setHeaderHidden(not any(headings))
        self.setRootIsDecorated(False)
        self.setUniformRowHeights(True)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.topLevelItemCount():
            paint_hint(self.viewport(), self.hint)


class Grid(QTableView):
    def __init__(self) -> None:
        super().__init__()
        self.setWordWrap(False)
        self.setCornerButtonEnabled(False)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        self.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.horizontalHeader().setStretchLastSection(True)


def _filled(layout: QBoxLayout, parts: tuple[Part, ...], margin: int, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part)
        else:
            layout.addWidget(part)
    return layout


def text_before(cursor: QTextCursor) -> str:
    """Return the text up to a cursor. Qt counts an emoji as two, so its position is no index into a Python string."""
    before = QTextCursor(cursor)
    before.clearSelection()
    before.movePosition(QTextCursor.MoveOperation.Start, QTextCursor.MoveMode.KeepAnchor)
    return before.selectedText().replace("\u2029", "\n")
