"""Shows one block on the canvas."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter, QPainterPath
from PySide6.QtWidgets import QGraphicsItem, QGraphicsRectItem, QStyleOptionGraphicsItem, QWidget

from ...flows.blocks.pins import Side
from ...flows.diagram.figures import CARD_ROW, Figure, PinKey
from ...flows.editing.wiring import End
from ..theme import family_colour, theme
from .block_appearance import DETAIL_ZOOM, BlockAppearance, RunHighlight, Unreached
from .card_painting import paint_card
from .painting import halo_of, paint_badges, paint_unreached
from .pins_painting import paint_with_pins

_PORT_REACH = 11.0
# This margin around the figure leaves room for its ports, badges and highlight.
_MARGIN = 14.0


class BlockItem(QGraphicsRectItem):
    """Extends a rectangle item, which gives Qt its bounds at every frame with no call into Python."""

    def __init__(self, name: str, figure: Figure, appearance: BlockAppearance) -> None:
        super().__init__()
        self.key, self.figure, self.appearance = name, figure, appearance
        self.highlight, self.unreached = RunHighlight(), Unreached()
        self.hovered = False
        self.setFlags(QGraphicsItem.GraphicsItemFlag.ItemIsSelectable | QGraphicsItem.GraphicsItemFlag.ItemIsMovable)
        self.setCacheMode(QGraphicsItem.CacheMode.DeviceCoordinateCache)
        self.set_look(figure, appearance)

    def set_look(self, figure: Figure, appearance: BlockAppearance) -> None:
        self.figure, self.appearance = figure, appearance
        self.setRect(-_MARGIN, -_MARGIN, figure.width + 2 * _MARGIN, figure.height + 2 * _MARGIN)
        self.update()

    def set_glow(self, highlight: RunHighlight) -> None:
        if highlight != self.highlight:
            self.highlight = highlight
            self.update()

    def set_unreached(self, unreached: Unreached) -> None:
        if unreached != self.unreached:
            self.unreached = unreached
            self.update()

    def set_hovered(self, hovered: bool) -> None:
        self.hovered = hovered
        self.update()

    @property
    def scene_rect(self) -> QRectF:
        return QRectF(self.x(), self.y(), self.figure.width, self.figure.height)

    def shows_port(self, key: PinKey) -> bool:
        if self.figure.view == "pins":
            return True
        return key[0] == "events" and (self.hovered or key not in self.figure.quiet)

    def pin_position(self, key: PinKey) -> QPointF:
        return self.pos() + QPointF(*self.figure.ports.get(key, (0, 0)))

    def pin_at(self, scene_point: QPointF, *, dropping_on: Side | None = None) -> End | None:
        """Return the pin at a point.

        When a wire is dropped, a pin's whole row counts. On a card, only the rows of the side `dropping_on` count.
        """
        point, is_card = scene_point - self.pos(), self.figure.view == "cards"
        reach = self.figure.width / 2 if dropping_on else _PORT_REACH
        for (kind, side, name), (x, y) in self.figure.ports.items():
            if is_card and (kind == "data" or dropping_on not in (None, side)):
                continue
            if abs(y - point.y()) <= CARD_ROW / 2 and abs(x - point.x()) <= reach:
                return End(self.key, name, kind, side)
        return None

    def shape(self) -> QPainterPath:
        path = QPainterPath()
        path.addRect(-_PORT_REACH, 0, self.figure.width + 2 * _PORT_REACH, self.figure.height)
        return path

    def contains(self, point: QPointF) -> bool:  # pyright: ignore[reportIncompatibleMethodOverride]
        return self.shape().contains(point)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        self.draw(painter, painter.worldTransform().m11())

    def draw(self, painter: QPainter, zoom: float) -> None:
        if zoom < DETAIL_ZOOM:
            colour = halo_of(self) or (
                theme.colours.accent if self.isSelected() else family_colour(self.appearance.family)
            )
            colour = theme.colours.warning if any(self.unreached) else colour
            painter.fillRect(QRectF(0, 0, self.figure.width, self.figure.height), colour)
            return
        (paint_card if self.figure.view == "cards" else paint_with_pins)(painter, self, zoom)
        paint_unreached(painter, self)
        paint_badges(painter, self)
