"""Holds each visitor, and all of them together, to the messages and tokens that the owner allows in a day."""

import logging

from ...flows.engine.events import MODEL_CALL, EffectEnded, EffectStarted, Failure, RunEvent
from ...flows.engine.run import Engine
from ...flows.journal.usage import EVERYONE, Amounts, UsageStore
from ...flows.values.json_values import as_text
from ..errors import RefusedError
from ..limits import PageLimits

_BYTES_A_TOKEN = 4
_VISITOR_SPENT = "You have used up what this chat allows you in a day. Please come back tomorrow."
_PAGE_SPENT = "This chat has reached its limit for the day. Please come back tomorrow."
_TOO_LONG = "That is more than is left of what this chat allows in a day. Please try something shorter."


class VisitorQuota:
    def __init__(self, usage: UsageStore, flow: str, limits: PageLimits) -> None:
        self._usage, self._flow, self._limits = usage, flow, limits
        self._told: set[str] = set()

    def require(self, user: str, text: str) -> None:
        """Refuse a message that would exceed a daily limit."""
        if refusal := self._refusal(user, Amounts(1, _estimate(text))):
            raise RefusedError(429, refusal, code="daily_limit")

    def charge(self, user: str, engine: Engine) -> None:
        """Count the message, and then each of the run's model calls. A call past a limit is not sent."""
        self._usage.add(self._flow, user, Amounts(1, 0))
        # A call is charged before it is sent, since one that is stopped or fails reports no tokens.
        estimates: dict[tuple[int, int], int] = {}

        def take(event: RunEvent) -> None:
            if type(event) is EffectStarted and event.kind == MODEL_CALL and engine.live.is_set() and not event.reused:
                tokens = _estimate(as_text(event.request))
                if refusal := self._refusal(user, Amounts(0, tokens)):
                    engine.running[event.step].notify(refusal)
                    engine.end("failed", Failure(engine.running[event.step].path, refusal))
                else:
                    estimates[event.step, event.position] = tokens
                    self._usage.add(self._flow, user, Amounts(0, tokens))
            elif type(event) is EffectEnded and (charged := estimates.pop((event.step, event.position), None)):
                used = event.tokens_in + event.tokens_out or charged + _estimate(as_text(event.result))
                self._usage.add(self._flow, user, Amounts(0, max(0, used - charged)))

        engine.listeners.append(take)

    def _refusal(self, user: str, wanted: Amounts) -> str | None:
        for scope, whose, spent in (("visitor", user, _VISITOR_SPENT), ("page", EVERYONE, _PAGE_SPENT)):
            for unit, used, more in zip(Amounts._fields, self._usage.of(self._flow, whose), wanted, strict=True):
                limit = getattr(self._limits, f"{scope}_{unit}")
                if limit and more and used + more > limit:
                    self._tell_owner(f"--{scope}-{unit}", limit)
                    return _TOO_LONG if unit == "tokens" and used < 0.9 * limit else spent
        return None

    def _tell_owner(self, flag: str, limit: int) -> None:
        if flag not in self._told:
            self._told.add(flag)
            logging.getLogger(__name__).warning("A visitor was refused at the limit of %s %s a day.", flag, limit)


def _estimate(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_A_TOKEN + 1
