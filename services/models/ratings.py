"""How surely a text answers a question, which a small chat model cannot judge."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from .chat import OnProgress

if TYPE_CHECKING:
    from .embedded.rater import LocalRater


class Ratings(ABC):
    """The service that a block gets its ratings from."""

    @abstractmethod
    def runs_here(self, alias: str, instead: Mapping[str, str] | None = None) -> bool:
        """The embedded model, or a GGUF file."""

    @abstractmethod
    async def ratings(self, question: str, texts: Sequence[str]) -> list[float] | None:
        """Log odds. None if the user has turned embeddings off, or the question is not in Latin letters."""


async def local_rater(on_progress: OnProgress) -> "LocalRater":
    def opened() -> "LocalRater":
        from .embedded.rater import LocalRater

        return LocalRater(on_progress)

    return await asyncio.to_thread(opened)
