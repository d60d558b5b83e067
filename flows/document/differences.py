"""Says in words where two JSON values differ."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from .values import as_text

_MAX_NAMED = 3
# Characters of a text that are shown before its first difference, and in all.
_LEAD, _SHOWN = 25, 80


def differences(then: Any, now: Any, place: str = "") -> str:
    found = list(islice(_differences(then, now, place), _MAX_NAMED + 1))
    return "; ".join(found[:_MAX_NAMED]) + ("; and more" if len(found) > _MAX_NAMED else "")


def _differences(then: Any, now: Any, place: str) -> Iterator[str]:
    if then == now:
        return
    if isinstance(then, list) and isinstance(now, list):
        then_parts, now_parts = ({f"{place}[{i}]": part for i, part in enumerate(whole)} for whole in (then, now))
    elif isinstance(then, dict) and isinstance(now, dict):
        prefix = f"{place}." if place else ""
        then_parts, now_parts = ({prefix + key: part for key, part in whole.items()} for whole in (then, now))
    else:
        start = max(0, _shared_start(then, now) - _LEAD) if isinstance(then, str) and isinstance(now, str) else 0
        yield f"{place or 'it'} was {_excerpt(then, start)} and is now {_excerpt(now, start)}"
        return
    for inner in then_parts | now_parts:
        if inner not in now_parts:
            yield f"{inner} is gone, and was {_excerpt(then_parts[inner])}"
        elif inner not in then_parts:
            yield f"{inner} is new, and is {_excerpt(now_parts[inner])}"
        else:
            yield from _differences(then_parts[inner], now_parts[inner], inner)


def _shared_start(one: str, other: str) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def _excerpt(value: Any, start: int = 0) -> str:
    text = as_text(value)
    part = ("…" if start else "") + text[start : start + _SHOWN] + ("…" if len(text) > start + _SHOWN else "")
    return repr(part) if isinstance(value, str) else part
