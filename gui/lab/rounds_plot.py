"""Plots each round's result as a dot, and the best so far as a line."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from ...flows.values.json_values import Values
from ..theme import font, theme


class RoundsPlot(QWidget):
    picked = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumHeight(90)
        self._rounds: list[Values] = []
        self._chosen = -1

    def show_rounds(self, rounds: list[Values], chosen: int) -> None:
        self._rounds, self._chosen = rounds, chosen
        self.update()

    def point(self, index: int, share: float) -> QPointF:
        area = QRectF(self.rect()).adjusted(52, 20, -14, -18)
        return QPointF(
            area.left() + area.width() * index / max(len(self._rounds) - 1, 1), area.bottom() - area.height() * share
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._rounds:
            self.picked.emit(
                min(range(len(self._rounds)), key=lambda n: abs(self.point(n, 0).x() - event.position().x()))
            )

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._rounds:
            return
        painter, colours, scored = QPainter(self), theme.colours, self._rounds[0]["right"] is not None
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(font(11))
        for share in (0, 0.5, 1):
            left = self.point(0, share)
            painter.setPen(QColor(colours.border))
            painter.drawLine(left, QPointF(self.width() - 14, left.y()))
            painter.setPen(QColor(colours.muted))
            painter.drawText(QRectF(0, left.y() - 8, 40, 16), Qt.AlignmentFlag.AlignRight, f"{share:.0%}")
        painter.drawText(QPointF(52, 11), "Right answers" if scored else "Comparisons won against the best")
        best: QPointF | None = None
        for index, record in enumerate(self._rounds):
            share = _share(record)
            at = self.point(index, share or 0)
            if scored:
                level = at if record["won"] or best is None else QPointF(at.x(), best.y())
                painter.setPen(QPen(QColor(colours.accent), 2))
                painter.drawPolyline([best or at, QPointF(at.x(), (best or at).y()), level])
                best = level
            colour = QColor(colours.muted if share is None else colours.active if record["won"] else colours.error)
            painter.setPen(QPen(QColor(colours.text) if index == self._chosen else colour, 1.5))
            painter.setBrush(Qt.BrushStyle.NoBrush if share is None else colour)
            painter.drawEllipse(at, 4.5, 4.5)
            if not index % (1 + len(self._rounds) // 15):
                painter.setPen(QColor(colours.muted))
                painter.drawText(
                    QRectF(at.x() - 15, self.height() - 14, 30, 14), Qt.AlignmentFlag.AlignCenter, str(index + 1)
                )


def _share(record: Values) -> float | None:
    """Return the round's share of right answers or of comparisons won, or None if it has neither."""
    if record["right"] is not None:
        return record["right"] / record["asked"]
    votes = [vote["chosen"] == ["new", "new"] for vote in record["votes"]]
    return sum(votes) / len(votes) if votes else None
