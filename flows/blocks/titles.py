"""Provides the words that the editor shows for blocks, events and values, in place of their names in the file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

from ...common.errors import UserError
from ..document.flow import Flow, Wire, name_for, parse_wire
from ..document.own_types import home_of, type_at
from ..document.paths import indexes_in
from .card import Card
from .registry import Registry
from .request import MESSAGE

_MAX_HOPS = 50
# This separates a block's title from that of a block inside it.
WITHIN = " › "
_ITEM_PATH = r"[\w-]+\[\d+\](?:/[\w -]*?[\w\]](?=[:./'\[]|$)(?:\[\d+\])?)*"


@lru_cache(maxsize=4096)
def in_words(name: str) -> str:
    """Turn names such as `NothingFound` and `switch_light` into 'Nothing found' and 'Switch light'."""
    spaced = re.sub(r"(?<=[a-z])[A-Z](?=[a-z])", lambda match: f" {match[0].lower()}", name).replace("_", " ").strip()
    return spaced[:1].upper() + spaced[1:] or name


def event_words(card: Card, event: str) -> str:
    if event in card.events:
        return card.events[event]
    return "Done" if event == "Output" else event if event.isupper() else in_words(event)


def input_words(pin: str) -> str:
    return "Input" if pin == "InMessage" else pin


def value_words(pin: str) -> str:
    return "Result" if pin == MESSAGE else input_words(pin)


def type_label(flow: Flow, registry: Registry, type_name: str) -> str:
    kind = None if type_name in flow.types else registry.types.get(type_name)
    return kind.label if kind and kind.label else in_words(type_name)


def title_of(flow: Flow, registry: Registry, name: str) -> str:
    """Return the block's title, or else its name. A name that was generated gives way to the type's label."""
    spec = flow.blocks[name]
    if spec.title:
        return spec.title
    stem = name.rstrip("0123456789")
    if stem != _given_name(spec.type):
        return name
    return f"{type_label(flow, registry, spec.type)} {name.removeprefix(stem)}".strip()


def path_words(flow: Flow, registry: Registry, path: str) -> str:
    """Return the titles along a path. People count items from 1, so `foreach[2]` is 'For each item #3'."""
    parts, words = path.split("/"), []
    for depth, part in enumerate(parts, 1):
        title = part.partition("[")[0]
        with suppress(UserError):  # A tool, or a block of a plan, is in no diagram.
            home, name = home_of(flow, "/".join(parts[:depth]))
            title = title_of(home, registry, name)
        numbers = [f"#{index + 1}" for index in indexes_in(part)]
        words.append(" ".join([title, *numbers]))
    return WITHIN.join(words)


def in_canvas_words(flow: Flow, registry: Registry, message: str, block: str | None = None) -> str:
    """Reword a message about `block`. Only what is surely a path is touched, since it may quote the user's own data."""
    own = (
        [rf"(?<=')(?:{re.escape(block)})(?=' (?:fired|still))", rf"(?<=event ){re.escape(block)}(?=\.)"]
        if block
        else []
    )
    text = re.sub("|".join([_ITEM_PATH, *own]), lambda found: _if_a_block(flow, registry, found[0]), message)
    return text.replace("{{InMessage}}", f"{{{{{input_words('InMessage')}}}}}")


def _if_a_block(flow: Flow, registry: Registry, path: str) -> str:
    with suppress(UserError):
        is_code = "/" not in path and "[" in path and not type_at(flow, path)  # An example is rows[0].
        return path if is_code or not home_of(flow, path.partition("/")[0]) else path_words(flow, registry, path)
    return path


@lru_cache(maxsize=4096)
def _given_name(type_name: str) -> str:
    return name_for(type_name, ())


class Sources:
    """Names the values that a flow's data wires bring."""

    def __init__(self, flow: Flow, registry: Registry) -> None:
        self._flow, self._registry, self._built = flow, registry, registry.build_all(flow)
        # The wires are keyed by their target block, and then by its input.
        self.into = _by_target(flow.data)

    def labels(self, block: str) -> dict[str, str]:
        """Return a label for each wired input, such as 'Find facts.Facts', or 'Answer +2' if several wires arrive."""
        labels = {}
        for pin, wires in self.into.get(block, {}).items():
            found = [self.label(wire.source, wire.output) for wire in wires]
            others = len(set(found)) - 1
            labels[pin] = f"{found[0]} +{others}" if others else found[0]
        return labels

    def label(self, block: str, output: str) -> str:
        block, output = self.origin(block, output)
        if block not in self._built:
            return f"{block}.{output}"
        title = title_of(self._flow, self._registry, block)
        pin, dot, path = output.partition(".")
        is_plain = pin == MESSAGE and not (path and self._built[block].pins.data(path.partition(".")[0], "out"))
        return f"{title}{dot}{path}" if is_plain else f"{title}.{output}"

    def origin(self, block: str, output: str) -> tuple[str, str]:
        """Return the block and output where a value began, looking back through blocks that only pass it on."""
        for _ in range(_MAX_HOPS):  # The wires may form a ring.
            pin = self._built[block].pins.data(output, "out") if block in self._built else None
            wires = self.into.get(block, {}).get(pin.passes, ()) if pin and pin.passes else ()
            if len(wires) != 1:
                break
            block, output = wires[0].source, wires[0].output
        return block, output


@lru_cache(maxsize=4)
def _by_target(data: tuple[str, ...]) -> dict[str, dict[str, list[Wire]]]:
    into: dict[str, dict[str, list[Wire]]] = {}
    for wire in filter(None, map(parse_wire, data)):
        into.setdefault(wire.target, {}).setdefault(wire.input, []).append(wire)
    return into


def paths_by_words(flow: Flow, registry: Registry, paths: Iterable[str]) -> dict[str, str]:
    """Return the paths by their titles, for a list to choose from. If a title repeats, the later goes by its path."""
    found: dict[str, str] = {}
    for path in paths:
        words = path_words(flow, registry, path)
        found[path if words in found else words] = path
    return found
