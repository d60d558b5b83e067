"""Matches the blocks, types and items of one version with those of the other."""

import json
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from difflib import Match, SequenceMatcher
from itertools import zip_longest
from typing import Any

from ..document.flow import WIRE_KINDS, Flow
from ..document.own_types import MAX_DEPTH, renamed_types
from ..values.json_values import digest

# This maps each name to the things that may tell what it is called in the other version.
Clues = Mapping[str, Iterable[Hashable]]
_MAX_LOOKS = 3_000_000


class BoundedMatcher(SequenceMatcher[str]):
    """Treats what is left past a bound as one change, since matching many scattered changes takes quadratic time."""

    def __init__(self, left: list[str], right: list[str]) -> None:
        super().__init__(None, left, right)
        self._looks_left = _MAX_LOOKS

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if self._looks_left < 0:
            return Match(alo, blo, 0)
        self._looks_left -= (ahi or 0) - alo
        return super().find_longest_match(alo, ahi, blo, bhi)


def block_renames(left: Flow, right: Flow) -> dict[str, str]:
    """Map old block names to new. A removed and an added block match by type, and by settings, title or a wire."""
    names: dict[str, str] = {}
    for clues_of, in_order in ((_whole, True), (_contents, False), (_kept_wires, False)):
        kept = {name: name for name in left.blocks if name in right.blocks} | names
        known = {name: name for name in kept.values()}
        names |= _matched(clues_of(left, kept), clues_of(right, known), in_order=in_order)
    return names


def type_renames(left: Flow, right: Flow) -> dict[str, str]:
    """Map old type names to new. A removed type matches an added one if only its name and its layout differ."""

    def only_in(flow: Flow, other: Flow) -> Clues:
        drawing = {"layout", "labels", "notes"}
        lone = {name: own for name, own in flow.types.items() if name not in other.types}
        return {name: [digest(own.model_dump(mode="json", exclude=drawing))] for name, own in lone.items()}

    names: dict[str, str] = {}
    for _ in range(MAX_DEPTH):  # A type that holds a renamed one matches in the next round.
        if not (found := _matched(only_in(left, right), only_in(right, left), in_order=True)):
            break
        names, left = names | found, renamed_types(left, found)
    return names


def paired_items(left: list[Any], right: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """Pair two lists' items by name, or else by value, so that one new item does not show all after it as changed."""
    matcher = BoundedMatcher(list(map(_identity, left)), list(map(_identity, right)))
    for _, left_start, left_end, right_start, right_end in matcher.get_opcodes():
        yield from zip_longest(range(left_start, left_end), range(right_start, right_end))


def _identity(item: Any) -> str:
    return json.dumps(item.get("name", item) if isinstance(item, dict) else item, sort_keys=True)


def _matched(gone: Clues, come: Clues, *, in_order: bool) -> dict[str, str]:
    """Pair the names that share a clue. A clue that several share pairs them in order if `in_order`, or is ignored."""
    holders: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, clues in enumerate((gone, come)):
        for name, its_clues in clues.items():
            for clue in dict.fromkeys(its_clues):
                holders[clue][side].append(name)
    names: dict[str, str] = {}
    taken: set[str] = set()
    for olds, news in holders.values():
        if in_order or len(olds) == len(news) == 1:
            for old, new in zip(olds, news, strict=False):
                if old not in names and new not in taken:
                    names[old] = new
                    taken.add(new)
    return names


def _whole(flow: Flow, known: Mapping[str, str]) -> Clues:
    ends = _wire_ends(flow, known, lambda _: True)
    return {name: [(digest(flow.blocks[name].model_dump(mode="json")), frozenset(ends[name]))] for name in ends}


def _contents(flow: Flow, known: Mapping[str, str]) -> Clues:
    return {
        name: [(spec.type, digest(part)) for part in (spec.settings, spec.title) if part]
        for name, spec in flow.blocks.items()
        if name not in known
    }


def _kept_wires(flow: Flow, known: Mapping[str, str]) -> Clues:
    ends = _wire_ends(flow, known, known.__contains__)
    return {name: [(flow.blocks[name].type, end) for end in ends[name]] for name in ends}


def _wire_ends(flow: Flow, known: Mapping[str, str], counts: Callable[[str], bool]) -> dict[str, list[Hashable]]:
    """Return the wires of each block that has no counterpart yet, by what their far end is called in both versions."""
    ends: dict[str, list[Hashable]] = {name: [] for name in flow.blocks if name not in known}
    for kind in WIRE_KINDS:
        for wire in flow.wires(kind):
            for side, near, far in (("out", wire.source, wire.target), ("in", wire.target, wire.source)):
                if near in ends and counts(far):
                    ends[near].append((kind, side, wire.output, wire.input, known.get(far)))
    return ends
