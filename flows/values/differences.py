"""Finds where two JSON values differ, and says it in words."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from .json_values import as_text

_MAX_NAMED = 3
# A text shows this many characters before its first difference, and this many in all.
_LEAD, _SHOWN = 25, 80
# This stands for the side that has no such key or item.
ABSENT: Any = object()
# A pairing gives the indexes of the matching items of two lists, with None where an item has no counterpart.
Pairing = Callable[[list[Any], list[Any]], Iterable[tuple[int | None, int | None]]]


class ValueDifference(NamedTuple):
    place: str
    then: Any
    now: Any


def differences(then: Any, now: Any, place: str = "") -> str:
    return "; ".join(listed_differences(then, now, place))


def listed_differences(then: Any, now: Any, place: str = "") -> list[str]:
    found = [] if then == now else list(map(_in_words, islice(unlike_parts(then, now, place), _MAX_NAMED + 1)))
    return found[:_MAX_NAMED] + (["and more"] if len(found) > _MAX_NAMED else [])


def _by_position(then: list[Any], now: list[Any]) -> Iterable[tuple[int | None, int | None]]:
    return zip_longest(range(len(then)), range(len(now)))


def unlike_parts(then: Any, now: Any, place: str = "", pairing: Pairing = _by_position) -> Iterator[ValueDifference]:
    """Yield the innermost parts that differ. An item goes by its index in `now`, unless it is gone."""
    if isinstance(then, list) and isinstance(now, list):
        for old, new in pairing(then, now):
            items = (ABSENT if old is None else then[old], ABSENT if new is None else now[new])
            yield from unlike_parts(*items, f"{place}[{old if new is None else new}]", pairing)
    elif isinstance(then, dict) and isinstance(now, dict):
        for key in then | now:
            inner = f"{place}.{key}" if place else key
            yield from unlike_parts(then.get(key, ABSENT), now.get(key, ABSENT), inner, pairing)
    elif then != now or isinstance(then, bool) != isinstance(now, bool):
        yield ValueDifference(place, then, now)


def _in_words(unlike: ValueDifference) -> str:
    place, then, now = unlike
    if now is ABSENT:
        return f"{place} is gone, and was {_excerpt(then)}"
    if then is ABSENT:
        return f"{place} is new, and is {_excerpt(now)}"
    start = max(0, _shared_start(then, now) - _LEAD) if isinstance(then, str) and isinstance(now, str) else 0
    return f"{place or 'it'} was {_excerpt(then, start)} and is now {_excerpt(now, start)}"


def _shared_start(one: str, other: str) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _excerpt(value: Any, start: int = 0) -> str:
    text = as_text(value)
    part = ("…" if start else "") + text[start : start + _SHOWN] + ("…" if len(text) > start + _SHOWN else "")
    return repr(part) if isinstance(value, str) else part
