"""The measurements of an IEC 61499 block: a title, the head with events, a neck, and the body with data."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFontMetricsF, QPainterPath

from ...flows.document import Flow, WireKind
from ...flows.pins import Side
from ...flows.registry import Registry
from ..theme import font

PinKey = tuple[WireKind, Side, str]
TITLE, ROW, NECK, FOOT, PAD = 26.0, 19.0, 17.0, 21.0, 3.0
PIN_FONT, TITLE_FONT = 12, 14
_MIN_WIDTH, _MAX_WIDTH, _NOTCH, _CORNER, _MARGIN = 150, 340, 12.0, 6.0, 14.0


@dataclass(frozen=True, eq=False)
class Shape:
    width: float
    height: float
    neck_top: float
    pins: dict[PinKey, QPointF]
    outline: QPainterPath

    @cached_property
    def rect(self) -> QRectF:
        return QRectF(0, 0, self.width, self.height)

    @cached_property
    def bounds(self) -> QRectF:
        """With its pins, badges and glow."""
        return self.rect.adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)


def pin_keys(flow: Flow, registry: Registry, name: str) -> tuple[PinKey, ...]:
    pins = registry.build(flow, name).pins
    return tuple((kind, side, pin) for kind, side in _GROUPS for pin in pins.names(kind, side))


def shape_for(name: str, block_type: str, pins: tuple[PinKey, ...]) -> Shape:
    titles = QFontMetricsF(font(TITLE_FONT, bold=True))
    return _shape(round(max(titles.horizontalAdvance(name), titles.horizontalAdvance(block_type)) + 60, -1), pins)


def block_sizes(flow: Flow, registry: Registry) -> Callable[[str], tuple[float, float]]:
    def size_of(name: str) -> tuple[float, float]:
        shape = shape_for(name, flow.blocks[name].type, pin_keys(flow, registry, name))
        return shape.width, shape.height

    return size_of


_GROUPS: tuple[tuple[WireKind, Side], ...] = (("events", "in"), ("events", "out"), ("data", "in"), ("data", "out"))


@lru_cache(maxsize=2000)
def _shape(title_width: float, pins: tuple[PinKey, ...]) -> Shape:
    events_in, events_out, data_in, data_out = ([key for key in pins if key[:2] == group] for group in _GROUPS)
    labels = max(_widest(events_in) + _widest(events_out), _widest(data_in) + _widest(data_out)) + 34
    width = min(max(title_width, labels, _MIN_WIDTH), _MAX_WIDTH)
    neck_top = TITLE + 2 * PAD + ROW * max(len(events_in), len(events_out), 1)
    body_top = neck_top + NECK
    height = body_top + 2 * PAD + ROW * max(len(data_in), len(data_out)) + FOOT
    points = {}
    for keys, x, top in (
        (events_in, 0, TITLE),
        (events_out, width, TITLE),
        (data_in, 0, body_top),
        (data_out, width, body_top),
    ):
        points |= {key: QPointF(x, top + PAD + ROW * (index + 0.5)) for index, key in enumerate(keys)}
    outline, notches = QPainterPath(), QPainterPath()
    outline.addRoundedRect(0, 0, width, height, _CORNER, _CORNER)
    notches.addRect(-1, neck_top, _NOTCH + 1, NECK)
    notches.addRect(width - _NOTCH, neck_top, _NOTCH + 1, NECK)
    return Shape(width, height, neck_top, points, outline.subtracted(notches))


def _widest(keys: Iterable[PinKey]) -> float:
    metrics = QFontMetricsF(font(PIN_FONT))
    return max((metrics.horizontalAdvance(name) for _, _, name in keys), default=0.0)
