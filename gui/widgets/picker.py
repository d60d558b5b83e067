"""Shows a small search box at the cursor, for adding a block, finding one, or choosing a value."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QPainter
from PySide6.QtWidgets import (
    QFrame,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QWidget,
)

from ...common.text import one_line
from ..theme import font, theme
from .basics import column, tooltip

_MAX_LISTED = 200
_ABOUT = Qt.ItemDataRole.UserRole + 1


class Option(NamedTuple):
    name: str
    about: str
    icon: QIcon
    # Picking the option gives this key, or the name if the key is empty.
    key: str = ""
    group: str = ""
    # These are other names that people would search for, the likeliest first.
    words: tuple[str, ...] = ()


def matching(options: list[Option], search: str) -> list[Option]:
    """Return the options that hold every word: exact names first, and matches in the description last."""
    wanted = " ".join(search.casefold().split())

    def rank(option: Option) -> tuple[int, int] | None:
        names = [name.casefold() for name in (option.name, *option.words)]
        if wanted in names:
            return 0, names.index(wanted)
        for place, name in enumerate(names):
            if f" {wanted}" in f" {name}":
                return 1, place
        for grade, text in enumerate((" ".join(names), " ".join([*names, option.about.casefold()])), 2):
            if all(word in text for word in wanted.split()):
                return grade, 0
        return None

    ranked = [(grade, option) for option in options if (grade := rank(option))]
    return [option for _, option in sorted(ranked, key=lambda entry: entry[0])]


class _TwoLines(QStyledItemDelegate):
    """Draws an option's name, with its description under it."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(100, 40 if index.data(_ABOUT) else 26)

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        colours, rect = theme.colours, option.rect
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(rect, QColor(colours.tint))
        if picture := index.data(Qt.ItemDataRole.DecorationRole):
            picture.paint(painter, rect.left() + 5, rect.top() + 5, 16, 16)
        for text, top, size, colour in (
            (index.data(), 4, 13, colours.text),
            (index.data(_ABOUT), 21, 12, colours.muted),
        ):
            painter.setFont(font(size))
            painter.setPen(QColor(colour))
            fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, rect.width() - 32)
            painter.drawText(rect.adjusted(28, top, 0, 0), Qt.AlignmentFlag.AlignTop, fitted)


class Picker(QFrame):
    def __init__(
        self, parent: QWidget, hint: str, options: list[Option], on_pick: Callable[[str], object], at: QPoint
    ) -> None:
        super().__init__(parent, Qt.WindowType.Popup)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setProperty("role", "popup")
        self._options, self._on_pick = options, on_pick
        self.search = QLineEdit(placeholderText=hint)
        self.list = QListWidget()
        self.list.setItemDelegate(_TwoLines(self.list))
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(column(self.search, self.list, margin=6))
        self.search.textChanged.connect(self._fill)
        self.search.returnPressed.connect(self._pick)
        self.list.itemClicked.connect(self._pick)
        self._fill()
        self.resize(380, 340)
        screen = parent.screen().availableGeometry()
        self.move(min(at.x(), screen.right() - self.width()), min(at.y(), screen.bottom() - self.height()))
        self.show()
        self.search.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            step = 1 if event.key() == Qt.Key.Key_Down else -1
            self.list.setCurrentRow((self.list.currentRow() + step) % max(1, self.list.count()))
        else:
            super().keyPressEvent(event)

    def _fill(self) -> None:
        self.list.clear()
        for option in matching(self._options, self.search.text())[:_MAX_LISTED]:
            item = QListWidgetItem(option.icon, option.name, self.list)
            item.setData(_ABOUT, one_line(option.about, 120))
            item.setToolTip(tooltip(option.about))
            item.setData(Qt.ItemDataRole.UserRole, option.key or option.name)
        self.list.setCurrentRow(0)

    def _pick(self) -> None:
        if item := self.list.currentItem():
            self.close()
            self._on_pick(item.data(Qt.ItemDataRole.UserRole))
