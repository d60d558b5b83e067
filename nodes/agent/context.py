"""Makes an agent's request fit its model's context: old results are shortened first, and the newest last."""

from typing import NamedTuple, TypedDict

from .calls import Round, calls_in
from .history import EarlierTurn

_SHORTEST = 200
_MARK = " [The rest is left out.]"


class ContextLimits(TypedDict):
    """Says how many earlier turns are sent, and how long an old result and one of the last round may be."""

    turns: int
    old: int | None
    new: int | None


class SentContext(NamedTuple):
    turns: int
    earlier: list[EarlierTurn]
    rounds: list[Round]


def shown(limits: ContextLimits, earlier: list[EarlierTurn], rounds: list[Round]) -> SentContext:
    turns = [turn._replace(rounds=_shortened(turn.rounds, limits["old"])) for turn in earlier]
    return SentContext(
        limits["turns"], turns, _shortened(rounds[:-1], limits["old"]) + _shortened(rounds[-1:], limits["new"])
    )


def tightened(limits: ContextLimits, sent: SentContext) -> tuple[ContextLimits, str] | None:
    """Return tighter limits with what the user is told of them, or None if nothing more can be left out."""
    old = _longest([*(each for turn in sent.earlier for each in turn.rounds), *sent.rounds[:-1]])
    if old > _SHORTEST + len(_MARK):
        return {**limits, "old": max(old // 2, _SHORTEST)}, "earlier results of tools were shortened"
    if limits["turns"]:
        return {**limits, "turns": limits["turns"] * 2 // 3}, "the oldest turns were left out"
    if (new := _longest(sent.rounds[-1:])) > _SHORTEST + len(_MARK):
        return {**limits, "new": max(new * 3 // 4, _SHORTEST)}, "the newest results of tools were shortened"
    return None


def _longest(rounds: list[Round]) -> int:
    return max((len(call.get("result", "")) for call in calls_in(rounds)), default=0)


def _shortened(rounds: list[Round], length: int | None) -> list[Round]:
    def cut(text: str) -> str:
        return text if length is None or len(text) <= length + len(_MARK) else text[:length] + _MARK

    return [
        {**each, "calls": [{**call, "result": cut(call.get("result", ""))} for call in each["calls"]]}
        for each in rounds
    ]
