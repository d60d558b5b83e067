"""Keeps a new run from repeating what an earlier try at the same work has done.

An action that is the same as an earlier one gets that one's result. Any other may be the same deed in other words, so
it is held back as an action in doubt, which a resume asks about.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..values.json_values import Values
from .pending import request_line
from .record import EffectRecord, RunRecord

# An action that is held back fails with this code.
HELD = "held"


@dataclass(frozen=True)
class EarlierAction:
    # This line describes the action to a person.
    line: str
    kind: str = ""
    digest: str = ""
    result: Any = None
    # A certain action happened, and for this very work, so an equal request is answered by its result.
    is_certain: bool = False
    # If this is set, actions that are not equal to it are held back too.
    holds_others: bool = True


class EarlierActions:
    """Holds the earlier actions that the run has not come to yet."""

    def __init__(self, entries: Iterable[Values]) -> None:
        self._left = [EarlierAction(**entry) for entry in entries]
        # These are the digests of the held actions that a person has allowed.
        self.allowed: set[str] = set()

    def take(self, kind: str, digest: str, *, even_if_uncertain: bool = False) -> EarlierAction | None:
        for index, action in enumerate(self._left):
            if (action.kind, action.digest) == (kind, digest) and (action.is_certain or even_if_uncertain):
                return self._left.pop(index)
        return None

    def objection(self, digest: str) -> str | None:
        """Return why an action must wait for a person, if it must."""
        earlier = next((each for each in self._left if each.holds_others or each.digest == digest), None)
        if earlier is None or digest in self.allowed:
            return None
        return f"It was not sent, as it may repeat what was done before: {earlier.line}"


def is_held(effect: EffectRecord) -> bool:
    return effect.end is not None and effect.end.error is not None and effect.end.result == HELD


def actions_of(record: RunRecord) -> list[EffectRecord]:
    """Return the run's actions that happened, or may have."""
    effects = (effect for step in record.steps_with_effects() for effect in step.effects.values())
    acting = (effect for effect in effects if not effect.start.repeatable and not is_held(effect))
    return [effect for effect in acting if effect.in_doubt or (effect.end and effect.end.error is None)]


def done_by(tries: Iterable[RunRecord]) -> list[EarlierAction]:
    """Return what these tries at one piece of work, oldest first, have done or were told of."""
    known: dict[str, list[EarlierAction]] = {}
    for record in tries:
        inherited = [EarlierAction(**entry) for entry in record.start.request.earlier_actions]
        for actions in (inherited, list(map(_as_earlier, actions_of(record)))):
            by_digest = defaultdict[str, list[EarlierAction]](list)
            for action in actions:
                by_digest[action.digest].append(action)
            # A newer try knows better, but may not have come to every one of several equal actions.
            known |= {key: newer + known.get(key, [])[len(newer) :] for key, newer in by_digest.items()}
    return [action for actions in known.values() for action in actions]


def _as_earlier(effect: EffectRecord) -> EarlierAction:
    start, result = effect.start, effect.end.result if effect.end and not effect.in_doubt else None
    return EarlierAction(request_line(start.request), start.kind, start.digest, result, not effect.in_doubt)
