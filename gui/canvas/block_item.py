"""One block on the canvas."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from ...flows.wiring import End
from ..theme import family_colour, font, icon, theme
from .library import AbstractNodeItem
from .shape import FOOT, NECK, PIN_FONT, ROW, TITLE, TITLE_FONT, PinKey, Shape, shape_for

if TYPE_CHECKING:
    from .wire_item import WireItem

Activity = Literal["idle", "running", "next", "here", "done", "failed"]
_PIN_REACH = 11.0
# Below this zoom no text can be read, and plain boxes keep a large flow smooth.
DETAIL_ZOOM = 0.35
_HALOS = {"running": "active", "next": "warning", "here": "active", "failed": "error"}
_MIDDLE = Qt.AlignmentFlag.AlignVCenter


@dataclass(frozen=True)
class Face:
    """What the document says of a block."""

    type: str
    family: str
    icon: str
    pins: tuple[PinKey, ...]
    # Pins that a wire names and the block lacks.
    ghosts: frozenset[PinKey]
    wired: frozenset[PinKey]
    problem: str | None
    breakpoint: bool
    pinned: bool


@dataclass(frozen=True)
class Glow:
    """What the shown run says of a block."""

    activity: Activity = "idle"
    line: str = ""
    fired: tuple[str, ...] = ()


class BlockItem(AbstractNodeItem):
    def __init__(self, name: str, face: Face) -> None:
        super().__init__(name)
        self.key = name
        self.face = face
        # What the face was worked out from.
        self.basis: object = None
        self.glow = Glow()
        self.figure: Shape = shape_for(name, face.type, face.pins)
        self.wires: set[WireItem] = set()
        self.setFlag(QGraphicsItem.GraphicsItemFlag.ItemSendsGeometryChanges)

    def set_face(self, face: Face) -> None:
        if face != self.face:
            self.prepareGeometryChange()
            self.face, self.figure = face, shape_for(self.key, face.type, face.pins)
            self._reroute()
            self.update()

    def set_glow(self, **changes: Any) -> None:
        if (glow := Glow(**changes)) != self.glow:
            self.glow = glow
            self.update()

    @property
    def scene_rect(self) -> QRectF:
        return self.figure.rect.translated(self.pos())

    def pin_position(self, key: PinKey) -> QPointF:
        return self.pos() + self.figure.pins.get(key, QPointF())

    def pin_at(self, scene_point: QPointF, *, whole_row: bool = False) -> End | None:
        """With `whole_row`, a pin's label counts too: that is for dropping a wire."""
        point = scene_point - self.pos()
        reach = self.figure.width / 2 if whole_row else _PIN_REACH
        for (kind, side, name), at in self.figure.pins.items():
            if abs(at.y() - point.y()) <= ROW / 2 and abs(at.x() - point.x()) <= reach:
                return End(self.key, name, kind, side)
        return None

    def boundingRect(self) -> QRectF:
        return self.figure.bounds

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addRect(self.figure.rect.adjusted(-_PIN_REACH, 0, _PIN_REACH, 0))
        return path

    def itemChange(self, change: QGraphicsItem.GraphicsItemChange, value: Any) -> Any:
        if change == QGraphicsItem.GraphicsItemChange.ItemPositionHasChanged:
            self._reroute()
        return value

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        colours, figure = theme.colours, self.figure
        family, halo = family_colour(self.face.family), _HALOS.get(self.glow.activity)
        if painter.worldTransform().m11() < DETAIL_ZOOM:
            painter.fillRect(
                figure.rect, getattr(colours, halo) if halo else colours.accent if self.isSelected() else family
            )
            return
        painter.setBrush(Qt.BrushStyle.NoBrush)
        if halo:
            colour = QColor(getattr(colours, halo))
            for width, alpha in ((18, 28), (11, 55), (5, 230)):
                colour.setAlpha(alpha)
                painter.setPen(QPen(colour, width, j=Qt.PenJoinStyle.RoundJoin))
                painter.drawPath(figure.outline)
        painter.fillPath(figure.outline, QColor(colours.block))
        painter.save()
        painter.setClipRect(QRectF(0, 0, figure.width, TITLE))
        painter.fillPath(figure.outline, QColor(family))
        painter.restore()
        edge = colours.accent if self.isSelected() else colours.pinned if self.face.pinned else colours.border
        painter.setPen(QPen(QColor(edge), 2.2 if self.isSelected() or self.face.pinned else 1.2))
        painter.drawPath(figure.outline)
        self._paint_texts(painter)
        self._paint_pins(painter)
        self._paint_badges(painter)

    def _paint_texts(self, painter: QPainter) -> None:
        colours, figure, face = theme.colours, self.figure, self.face
        icon(face.icon, "#ffffff").paint(painter, 7, 5, 16, 16)
        painter.setFont(font(TITLE_FONT, bold=True))
        _text(painter, QRectF(28, 0, figure.width - 34, TITLE), self.key, "#ffffff")
        painter.setFont(font(11))
        neck = QRectF(14, figure.neck_top, figure.width - 28, NECK)
        _text(painter, neck, face.type, colours.muted, Qt.AlignmentFlag.AlignHCenter)
        line, colour = self.glow.line, colours.error if self.glow.activity == "failed" else colours.active
        if face.pinned:
            line, colour = f"Pinned: {line}".removesuffix(": "), colours.pinned
        _text(painter, QRectF(8, figure.height - FOOT - 1, figure.width - 16, FOOT), line, colour)

    def _paint_pins(self, painter: QPainter) -> None:
        colours, width = theme.colours, self.figure.width
        painter.setFont(font(PIN_FONT))
        for key, at in self.figure.pins.items():
            kind, side, name = key
            colour = colours.error if key in self.face.ghosts else colours.event if kind == "events" else colours.data
            fired = key[:2] == ("events", "out") and name in self.glow.fired
            ink = colours.active if fired else colours.text if key in self.face.wired else colours.muted
            align = Qt.AlignmentFlag.AlignLeft if side == "in" else Qt.AlignmentFlag.AlignRight
            _text(painter, QRectF(11, at.y() - ROW / 2, width - 22, ROW), name, ink, align)
            painter.setPen(QPen(QColor(colour), 1.5))
            painter.setBrush(QColor(colour if key in self.face.wired else colours.block))
            if kind == "events":
                painter.drawPolygon(QPolygonF([at + QPointF(-4, -5), at + QPointF(5, 0), at + QPointF(-4, 5)]))
            else:
                painter.drawEllipse(at, 4.2, 4.2)

    def _paint_badges(self, painter: QPainter) -> None:
        colours, right = theme.colours, int(self.figure.width)
        badges = [("circle", colours.error, -10, -10)] if self.face.breakpoint else []
        if self.face.problem:
            is_error = self.face.problem == "error"
            badges.append(("alert-circle", colours.error if is_error else colours.warning, right - 11, -10))
        if self.face.pinned:
            badges.append(("pin", colours.pinned, right - 11, int(self.figure.height) - 12))
        for name, colour, x, y in badges:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(QColor(colours.canvas))
            painter.drawEllipse(x, y, 20, 20)
            icon(name, colour).paint(painter, x, y, 20, 20)

    def _reroute(self) -> None:
        for wire in self.wires:
            wire.route()


def _text(
    painter: QPainter, rect: QRectF, text: str, colour: str, align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignLeft
) -> None:
    painter.setPen(QColor(colour))
    fitted = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, int(rect.width()))
    painter.drawText(rect, align | _MIDDLE, fitted)
