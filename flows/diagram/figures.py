"""Works out one block's measurements and words, as a card or as an IEC 61499 block with all of its pins."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ..blocks.card import Card
from ..blocks.exits import catch_all_of
from ..blocks.pins import ERROR, Pins, Side
from ..blocks.registry import Built
from ..blocks.titles import event_words
from ..document.flow import WIRE_KINDS, View, WireKind
from .geometry import Point
from .text_wrapping import Line, TextSpan, spans_of, text_width, wrapped

PinKey = tuple[WireKind, Side, str]
_SIDES: tuple[Side, ...] = ("in", "out")

CARD_WIDTH, CARD_PAD, TITLE_LEFT = 172, 10, 31
CARD_TITLE_SIZE, CARD_TEXT_SIZE = 15, 13
CARD_HEAD, TITLE_LINE, CARD_LINE, CARD_ROW, CARD_FOOT = 32, 18, 18, 20, 26
_MOST_LINES, _MOST_CHIP_LINES = 3, 2
_BOLD = 1.14
_MOST_ITEMS = 8
# Past this, a block with a catch-all exit shows only that one, and those that have wires.
_MOST_EXITS = 8
# These names of event pins need no label on a card.
_PLAIN_EVENTS = ("Invoke", "Output", "Request", "EI", "EO")

PINS_TITLE, PINS_ROW, PINS_NECK, PINS_FOOT = 26, 19, 17, 21
PINS_TITLE_SIZE, PINS_TEXT_SIZE = 14, 12
_PINS_PAD, _MIN_WIDTH, _MAX_WIDTH = 3, 150, 340


@dataclass(frozen=True, eq=False)
class Figure:
    view: View
    width: float
    height: float
    title: str
    # The head ends at this height. A card's text starts there, and so does the neck of an IEC 61499 block.
    head: float
    # Each pin's wires end at its port, which is measured from the top left corner.
    ports: dict[PinKey, Point]
    words: dict[PinKey, str]
    # These hold a card's title and its text, a line at a time.
    title_lines: tuple[str, ...] = ()
    lines: tuple[Line, ...] = ()
    # The gist is drawn at a larger size. It is the unwrapped text, or the first chips if there is no text.
    gist: str = ""
    # Quiet ports are drawn only under the mouse.
    quiet: frozenset[PinKey] = field(default_factory=frozenset)
    # Ghosts are pins that a wire names and the block lacks.
    ghosts: frozenset[PinKey] = field(default_factory=frozenset)
    wired: frozenset[PinKey] = field(default_factory=frozenset)


def pin_keys(pins: Pins) -> list[PinKey]:
    return [(kind, side, name) for kind in WIRE_KINDS for side in _SIDES for name in pins.names(kind, side)]


def pins_figure(name: str, type_name: str, pins: Pins, wired: tuple[PinKey, ...] = ()) -> Figure:
    own = pin_keys(pins)
    ghosts = [key for key in wired if key not in own]
    groups = {(kind, side): _of([*own, *ghosts], kind, side) for kind in WIRE_KINDS for side in _SIDES}
    widest = {
        group: max((text_width(key[2], PINS_TEXT_SIZE) for key in keys), default=0) for group, keys in groups.items()
    }
    labels = max(widest[kind, "in"] + widest[kind, "out"] for kind in WIRE_KINDS) + 34
    heading = max(text_width(text, PINS_TITLE_SIZE * _BOLD) for text in (name, type_name)) + 44
    width = round(min(max(heading, labels, _MIN_WIDTH), _MAX_WIDTH))
    rows = {kind: max(len(groups[kind, side]) for side in _SIDES) for kind in WIRE_KINDS}
    neck = PINS_TITLE + 2 * _PINS_PAD + PINS_ROW * max(rows["events"], 1)
    height = neck + PINS_NECK + 2 * _PINS_PAD + PINS_ROW * rows["data"] + PINS_FOOT
    ports = {}
    for (kind, side), keys in groups.items():
        top = _PINS_PAD + (PINS_TITLE if kind == "events" else neck + PINS_NECK)
        for index, key in enumerate(keys):
            ports[key] = (0 if side == "in" else width, top + PINS_ROW * index + PINS_ROW // 2)
    words = {key: key[2] for key in ports}
    return Figure("pins", width, height, name, neck, ports, words, ghosts=frozenset(ghosts), wired=frozenset(wired))


def card_figure(
    title: str,
    about: str,
    built: Built,
    wired: tuple[PinKey, ...],
    chips: Mapping[str, str],
    steps: tuple[str, ...] = (),
) -> Figure:
    """Return a block's figure as a card.

    `chips` has the words for each input that has a wire or a value, and `steps` has those for the blocks inside it.
    """
    card, own = card_of(built, about), pin_keys(built.pins)
    card = replace(card, items=(*card.items, *steps)) if steps else card
    ghosts = [key for key in wired if key not in own]
    if built.block and catch_all_of(built.block) and len(choices := set(built.block.choices())) > _MOST_EXITS:
        own = [key for key in own if key in wired or key[:2] != ("events", "out") or key[2] not in choices]
    title_lines = wrapped(spans_of(title, {}), CARD_WIDTH - TITLE_LEFT - 6, CARD_TITLE_SIZE * _BOLD, 2)
    head = CARD_HEAD + (TITLE_LINE if len(title_lines) > 1 else 0)
    lines = _body(card, chips, [key[2] for key in _of(list(wired), "data", "in")])
    top = head + CARD_LINE * len(lines)
    ports: dict[PinKey, Point] = {}
    words, quiet, rows, role = {}, set(), 0, built.block and built.block.role
    for side, x in (("in", 0), ("out", CARD_WIDTH)):
        keys = [key for key in _of([*own, *ghosts], "events", side) if key[2] != ERROR or side == "in" or key in wired]
        named = [key for key in keys if key[2] != ERROR]
        if named and named[0][2] in _PLAIN_EVENTS and (side == "in" or len(named) == 1) and named[0] not in ghosts:
            keys.remove(named[0])
            ports[named[0]] = (x, CARD_HEAD / 2)
            if named[0] not in wired and role == ("entry" if side == "in" else "exit"):
                quiet.add(named[0])
        for index, key in enumerate(keys):
            ports[key] = (x, top + CARD_ROW * index + CARD_ROW / 2)
            words[key] = event_words(card, key[2])
        rows = max(rows, len(keys))
    height = top + CARD_ROW * rows + CARD_FOOT
    if (error := ("events", "out", ERROR)) in own and error not in ports:
        ports[error], words[error] = (CARD_WIDTH, height - CARD_FOOT / 2), ERROR
        quiet.add(error)
    ports |= _data_ports(wired, lines, head)
    title_texts = tuple("".join(span.text for span in line).strip() for line in title_lines)
    gist = "".join(span.text for span in spans_of(card.text, chips) or next(iter(lines), ()))
    figure = Figure("cards", CARD_WIDTH, height, title, head, ports, words, title_texts, tuple(lines), gist)
    return replace(figure, quiet=frozenset(quiet), ghosts=frozenset(ghosts), wired=frozenset(wired))


def card_of(built: Built, about: str = "") -> Card:
    """Return the block's card. `about` is the description of the block's type, if that is one of the flow's own."""
    if built.block is None:
        return Card(" ".join(built.faults))
    with suppress(Exception):  # A plugin's fault must not break the canvas.
        card = built.block.card()
        return replace(card, text=about or str(card.text), detail=str(card.detail), items=tuple(map(str, card.items)))
    return Card(about or built.block.summary())


def _body(card: Card, chips: Mapping[str, str], wired_inputs: list[str]) -> list[Line]:
    """Return a card's lines: its text, the wired inputs that the text does not show, its items and its detail."""
    room = CARD_WIDTH - 2 * CARD_PAD
    lines = wrapped(spans_of(card.text, chips), room, CARD_TEXT_SIZE, _MOST_LINES)
    shown = {span.text for line in lines for span in line if span.pin}
    others = {chips[pin]: pin for pin in wired_inputs if pin in chips and chips[pin] not in shown}
    spans = [span for label, pin in others.items() for span in (TextSpan(label, pin), TextSpan(" "))]
    lines += wrapped(spans[:-1], room, CARD_TEXT_SIZE, _MOST_CHIP_LINES)
    items = card.items
    if len(items) > _MOST_ITEMS:
        items = (*items[: _MOST_ITEMS - 1], f"and {len(items) - _MOST_ITEMS + 1} more")
    for item in items:
        lines += wrapped([TextSpan(f"• {item}")], room, CARD_TEXT_SIZE, 1)
    return lines + wrapped(spans_of(card.detail, {}), room, CARD_TEXT_SIZE, 1)


def _data_ports(wired: tuple[PinKey, ...], lines: list[Line], head: float) -> dict[PinKey, Point]:
    """Return the ports of the wired data pins. An incoming wire ends beside its chip."""
    first = head + CARD_LINE / 2 if lines else head - 3
    heights = {span.pin: first + CARD_LINE * index for index, line in enumerate(lines) for span in line}
    return {
        key: (0, heights.get(key[2], first)) if key[1] == "in" else (CARD_WIDTH, first)
        for key in wired
        if key[0] == "data"
    }


def _of(keys: list[PinKey], kind: WireKind, side: str) -> list[PinKey]:
    return [key for key in keys if key[:2] == (kind, side)]
