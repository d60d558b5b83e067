"""About how large the canvas draws a block, worked out without Qt."""

from unicodedata import east_asian_width

from ..flows.pins import Pins

Size = tuple[float, float]


def text_width(text: str, letter: float) -> float:
    return letter * sum(1.8 if east_asian_width(character) in "WF" else 1 for character in text)


def block_size(name: str, kind: str, pins: Pins) -> Size:
    halves = ((pins.events_in, pins.events_out), (pins.data_in, pins.data_out))
    labels = max(sum(max((text_width(pin.name, 7.2) for pin in side), default=0) for side in half) for half in halves)
    width = max(150, labels + 34, max(text_width(name, 9), text_width(kind, 9)) + 60)
    return min(width, 340), 80 + 19 * sum(max(map(len, half)) for half in halves)
