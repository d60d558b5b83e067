"""The few classes that a phrase is closest to in meaning. A small model chooses badly among many."""

from collections.abc import Sequence

from ...flows.document.step import Effect, Step
from ...flows.document.values import Values
from ...services.models.chat import ModelError
from ...services.models.embeddings import cosine
from ...services.models.pool import ModelPool
from ..sorting import Category

# A class that is this much less alike than the closest is no rival to it.
_MARGIN = 0.15
# Under this, a phrase may as well belong to no class.
_CLOSE = 0.6


async def shortlisted(step: Step, phrase: str, categories: Sequence[Category], most: int, otherwise: str) -> list[str]:
    """With `otherwise`, unless one is close. All of them, where embeddings are off or cannot read the phrase."""
    texts = [(each.name, text) for each in categories for text in (each.description, *each.examples) if text.strip()]

    async def rank(_: Effect) -> Values:
        try:
            embedder = await step.service(ModelPool).embedder()
            own, *vectors = await embedder.encode([phrase, *(text for _, text in texts)]) if embedder else [None]
        except ModelError as error:
            return {"likeness": {}, "notice": f"The model chose among all tasks, with no shortlist. {error}"}
        pairs = ((cosine(own, v), name) for (name, _), v in zip(texts, vectors, strict=False) if own and v)
        return {"likeness": {name: round(likeness, 3) for likeness, name in sorted(pairs)}}

    names = [each.name for each in categories]
    found = await step.effect("shortlist", {"phrase": phrase, "among": names}, rank, repeatable=True)
    if "notice" in found:
        step.warn(found["notice"])
    if not (likeness := found["likeness"]):
        return names
    closest, best = sorted(likeness, key=likeness.get, reverse=True)[:most], max(likeness.values())
    kept = {name for name in closest if likeness[name] > best - _MARGIN}
    return [name for name in names if name in kept or (name == otherwise and best < _CLOSE)]
