"""Tells a call that has stalled from one that waits in its server's queue."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager


class IdleTimeout:
    """Times one server's calls. Until a call gets its first word, a word to any other shows that the queue moves."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._any_word_at = 0.0

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[Callable[[], None]]:
        """Yield a function to call at each word, and raise TimeoutError if the call stalls."""
        loop = asyncio.get_running_loop()
        began, own_word_at = loop.time(), None

        def heard() -> None:
            nonlocal own_word_at
            own_word_at = self._any_word_at = loop.time()

        def look() -> None:
            nonlocal timer
            due = (own_word_at or max(began, self._any_word_at)) + self._seconds
            if due > loop.time():
                timer = loop.call_at(due, look)
            else:
                deadline.reschedule(due)

        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(self._seconds, look)
            try:
                yield heard
            finally:
                timer.cancel()
