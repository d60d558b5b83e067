"""Follows a visitor's live run. The run outlives a reload or a brief disconnection, but stops if the visitor leaves."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import ClassVar

from ...flows.engine.events import RunEvent
from ...flows.values.json_values import Values
from ...runtime.live_run import LiveRun
from .transcript import PageOptions, Transcript

UNWATCHED_SECONDS = 30
_FRAME_SECONDS = 0.08
# Each frame renders the growing reply again. All watchers together get about this share of the server's time.
_RENDERING_SHARE = 0.1


class Followed:
    _all_watchers: ClassVar[int] = 0

    def __init__(self, live: LiveRun, page: PageOptions) -> None:
        """Create this before the run's first event."""
        self.live = live
        self._transcript = Transcript(live.record, page)
        self._watchers: set[asyncio.Event] = set()
        self._deserted = self._plan_stop()
        live.engine.listeners.append(self._take)
        live.task.add_done_callback(self._close)

    async def caught_up(self) -> None:
        """Wait until the run is in the journal, and a resumed run has replayed its recorded steps."""
        going = asyncio.ensure_future(self.live.engine.live.wait())
        try:
            await asyncio.wait([going, self.live.task], return_when=asyncio.FIRST_COMPLETED)
        finally:
            going.cancel()

    async def stop(self) -> None:
        self.live.engine.stop()
        await asyncio.wait([self.live.task])

    def to_json(self) -> Values:
        return self._transcript.to_json(is_running=not self.live.task.done())

    async def frames(self, idle_seconds: float) -> AsyncIterator[Values | None]:
        """Yield the whole turn at each change, so that a late watcher misses nothing. Yield None after a silence."""
        self._watchers.add(changed := asyncio.Event())
        Followed._all_watchers += 1
        self._deserted.cancel()
        try:
            while not self.live.task.done():
                changed.clear()
                began = time.perf_counter()
                turn = self.to_json()
                pause = (time.perf_counter() - began) * Followed._all_watchers / _RENDERING_SHARE
                yield turn
                await asyncio.wait([self.live.task], timeout=min(max(pause, _FRAME_SECONDS), idle_seconds))
                while not await _is_set_within(changed, idle_seconds):
                    yield None
            yield self.to_json()
        finally:
            self._watchers.discard(changed)
            Followed._all_watchers -= 1
            if not self._watchers and not self.live.task.done():
                self._deserted = self._plan_stop()

    def _plan_stop(self) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(UNWATCHED_SECONDS, self.live.engine.stop)

    def _take(self, event: RunEvent) -> None:
        self._transcript.take(event)
        self._wake()

    def _close(self, _: object) -> None:
        self._deserted.cancel()
        self._wake()

    def _wake(self) -> None:
        for changed in self._watchers:
            changed.set()


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
