"""Embeds a query for the blocks that can fall back on searching by words."""

from ..flows.blocks.step import Step
from ..services.models.chat import ModelError
from ..services.models.embeddings import Embeddings
from ..services.search.hybrid import QueryEmbedding, Search

# After a change of model, a large store catches up over several searches and holds none of them up for long.
_EMBEDDED_A_SEARCH = 1000


async def query_embedding(
    step: Step, search: Search, owner: str, *texts: str
) -> tuple[QueryEmbedding | None, list[str]]:
    """Return the query's embedding, or None, and notices for the user.

    Call it inside an effect, and record the notices with the effect's result.
    """
    try:
        if not all(text.strip() for text in texts) or not (embedder := await step.service(Embeddings).embedder()):
            return None, []
        whole = await search.embed_new(owner, embedder, _EMBEDDED_A_SEARCH)
        notices = [] if whole else ["Some of what is stored has no embedding yet, and was searched by words only."]
        return await QueryEmbedding.of(embedder, *texts), notices
    except ModelError as error:
        return None, [f"Only words were searched, not meaning. {error}"]
