"""Turns texts into embeddings, with the local embedding model or at an endpoint."""

import asyncio
import itertools
import math
import os
import statistics
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ...common.missing import is_installed
from ..settings.store import EMBEDDED, NO_EMBEDDINGS, UserSettings
from .chat import OnProgress

if TYPE_CHECKING:
    from .embedded.encoder import LocalEncoder

Vector = list[float]
# A text that the model cannot read gets None.
Encode = Callable[[Sequence[str]], Awaitable[Sequence[Vector | None]]]
_UNRELATED = (
    "The river froze in January.",
    "Which bus goes to the airport?",
    "She plays the cello.",
    "Our printer is out of ink.",
    "How long should lentils boil?",
    "I paid the tax bill.",
)


@dataclass(frozen=True)
class ModelEmbedder:
    name: str
    encode: Encode
    # This is the cosine of unrelated texts. By model it is from near 0 to over 0.7, so similarity is measured from it.
    floor: float
    # This returns False for a text in a language that the model does not know, though it gives an embedding for it.
    knows_language: Callable[[str], bool] = lambda _: True


class Embeddings(ABC):
    """Gives a block its embedder."""

    @abstractmethod
    async def embedder(self) -> ModelEmbedder | None:
        """Return the embedder, or None if embeddings are turned off or cannot run on this machine."""


def embedding_model(settings: UserSettings) -> str | None:
    name = os.environ.get("PROMPTBLOCKS_EMBEDDINGS", "").strip() or settings.embedding_model
    # Some machines have no build of these, and search by words alone.
    is_possible = is_installed("sqlite_vec") and (name != EMBEDDED or is_installed("onnxruntime"))
    if name == NO_EMBEDDINGS or not is_possible:
        return None
    settings.require_embedding_model(name)
    return name


async def calibrated(name: str, encode: Encode) -> ModelEmbedder:
    vectors = [vector for vector in await encode(_UNRELATED) if vector]
    floor = statistics.mean(cosine(*pair) for pair in itertools.combinations(vectors, 2))
    return ModelEmbedder(name, encode, min(floor, 0.99))


async def local_embedder(on_progress: OnProgress) -> ModelEmbedder:
    def opened() -> tuple[str, "LocalEncoder"]:
        from .embedded.encoder import NAME, LocalEncoder

        return NAME, LocalEncoder(on_progress)

    name, encoder = await asyncio.to_thread(opened)
    embedder = await calibrated(name, lambda texts: asyncio.to_thread(encoder.encode, texts))
    return replace(embedder, knows_language=encoder.is_english)


def cosine(first: Vector, second: Vector) -> float:
    return sum(a * b for a, b in zip(first, second, strict=True)) / (math.hypot(*first) * math.hypot(*second))
