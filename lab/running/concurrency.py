"""Works through many items, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

ItemT = TypeVar("ItemT")


async def work_through(
    items: Iterable[ItemT], work: Callable[[ItemT], Awaitable[None]], at_once: int, is_stopped: Callable[[], bool]
) -> None:
    pending = iter(items)

    async def worker() -> None:
        for item in pending:
            if is_stopped():
                return
            await work(item)
            await asyncio.sleep(0)

    workers = [asyncio.ensure_future(worker()) for _ in range(at_once)]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
