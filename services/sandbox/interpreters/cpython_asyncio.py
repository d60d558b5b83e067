"""An event loop for CPython on WebAssembly, which has no sockets. Waiting moves its clock on, and takes no time."""

from typing import Any


def install(asyncio: Any) -> None:
    class Loop(asyncio.BaseEventLoop):
        def __init__(self) -> None:
            super().__init__()
            self._selector, self._now = self, 0.0

        def time(self) -> float:
            return self._now

        def select(self, seconds: float | None) -> list[Any]:
            if seconds is None:
                raise RuntimeError("every task waits for something that cannot come")
            self._now += seconds
            return []

        def _process_events(self, events: list[Any]) -> None:
            """There are none, as no file or socket is open."""

        def _write_to_self(self) -> None:
            """There is no other thread that would have to wake it."""

    asyncio.new_event_loop = asyncio.events.new_event_loop = Loop
