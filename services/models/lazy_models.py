"""Opens models when they are first needed, and then keeps them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

from .chat import ModelError

T = TypeVar("T")
# A failure stands this long, so that a machine which is offline does not retry the download at every question.
_RETRY_SECONDS = 120


class LazyModels(Generic[T]):
    def __init__(self) -> None:
        self._kept: dict[object, T] = {}
        self._failure: tuple[float, str] | None = None
        self._opening = asyncio.Lock()

    async def get(self, opener: Callable[[], Awaitable[T]], key: object = None) -> T:
        async with self._opening:
            if self._failure and time.monotonic() < self._failure[0]:
                raise ModelError(self._failure[1])
            if key not in self._kept:
                try:
                    self._kept[key] = await opener()
                except ModelError as error:
                    self._failure = (time.monotonic() + _RETRY_SECONDS, str(error))
                    raise
            return self._kept[key]

    def clear(self) -> None:
        self._kept.clear()
        self._failure = None
