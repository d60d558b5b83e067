"""Waits as long as a provider asks, and then lets the calls to that model go on a few at a time."""

import asyncio
import json
import math
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from .chat import OnProgress, Progress

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"(\d{1,9}(?:\.\d+)?) ?(ms|s|m|h)[a-z]*"
_IN_BODY = (
    re.compile(rf'"retrydelay": "({_AMOUNT})'),
    re.compile(rf"(?:try again|retry) (?:in|after) ((?:{_AMOUNT})+)"),
)
# No wait of some minutes mends these, though Gemini names one for them too.
_USED_UP = re.compile(r"insufficient[_ ](quota|balance)|perday|limit: 0\b|request too large")
# Limits are mostly counted by the minute.
_MINUTE = 60


def wait_asked(headers: Mapping[str, str], body: Any) -> float | None:
    """Return the seconds that a refusal asks to wait, in a header or in its body."""
    waits = []
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            waits.append(float(headers[name]) * unit)
            break
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        waits.append(max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()))
    text = json.dumps(body, default=str).lower()
    for found in filter(None, (pattern.search(text) for pattern in _IN_BODY)):
        waits.append(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_AMOUNT, found[1])))
    return max((wait for wait in waits if 0 <= wait < math.inf), default=None)


def is_used_up(body: Any) -> bool:
    return bool(_USED_UP.search(json.dumps(body, default=str).lower()))


class Pace:
    """Paces the calls to one model. It gives up only when no call at all has got through for a while."""

    def __init__(self, name: str, max_wait: float, most_refusals: int, on_progress: OnProgress) -> None:
        self._name, self._max_wait, self._most_refusals, self._on_progress = name, max_wait, most_refusals, on_progress
        self._resume_at = self._refused_at = -math.inf
        # These are counted since a call last got through.
        self._refusals, self._waited = 0, 0.0
        self._in_flight, self._allowed = 0, math.inf
        self._queue, self._room = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[float]:
        """Wait until a request may go, and yield the time at which it does."""
        async with self._queue:
            while (left := self._resume_at - time.monotonic()) > 0 or self._in_flight >= self._allowed:
                self._room.clear()
                await (self._wait(left) if left > 0 else self._room.wait())
            self._in_flight += 1
        try:
            yield (sent_at := time.monotonic())
            self._refusals, self._waited = 0, 0
            if sent_at >= self._refused_at:
                self._allowed += 1
        finally:
            self._in_flight -= 1
            self._room.set()

    def refused(self, sent_at: float, asked: float | None) -> str | None:
        """Plan a wait after a refusal. If that would pass the limits, return the reason for giving up."""
        now = time.monotonic()
        if now > max(self._resume_at, self._refused_at) + _MINUTE:
            self._refusals, self._waited = 0, 0
        # Calls that were on their way together count as one refusal.
        if sent_at >= self._refused_at:
            self._refusals += 1
        self._refused_at = now
        seconds = min(2 ** max(self._refusals - 1, 0), _MINUTE) if asked is None else asked
        further = max(0, now + seconds - max(self._resume_at, now))
        if seconds > self._max_wait:
            return f"It asks for {seconds:,.0f} s, and the limit that max_wait sets is {self._max_wait:g} s"
        if self._refusals > self._most_refusals or self._waited + further > self._max_wait:
            return f"It still refused after {self._waited:,.0f} s of waiting"
        self._resume_at, self._waited, self._allowed = max(self._resume_at, now + seconds), self._waited + further, 1
        return None

    async def _wait(self, seconds: float) -> None:
        """Sleep and show the progress. Only the first call in the queue gets here, so the wait is shown once."""
        total = math.ceil(seconds)
        stage = f"Waiting {total} s for the rate limit of '{self._name}'"
        try:
            for done in range(total):
                self._on_progress(Progress(stage, done, total, is_slow=True))
                await asyncio.sleep(min(1, seconds - done))
        finally:
            self._on_progress(Progress(""))
