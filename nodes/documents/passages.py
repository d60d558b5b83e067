"""Defines the blocks that put passages into a user's collection and retrieve them."""

from typing import Annotated

from pydantic import Field

from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import Values, as_text, digest
from ...services.documents.store import DocumentStore, Passage, namespace_of
from ...services.models.chat import ModelError
from ...services.models.embeddings import Embeddings
from ..prompting import IN_MESSAGE, OUT_MESSAGE, message_of, required
from ..semantic_search import query_embedding
from . import FAMILY
from .values import as_value, cited, passages_in

DEFAULT_COLLECTION = "documents"
COLLECTION_NAME = r"^[\w -]{1,60}$"
Collection = Annotated[
    str, Field(pattern=COLLECTION_NAME, description="Each user has their own. Flows that name one share it.")
]


def how_to_fill(collection: str) -> str:
    return f'Add files in the Documents panel, or with: promptblocks documents add --collection "{collection}" FILE'


class IndexSettings(BlockSettings):
    collection: Collection = DEFAULT_COLLECTION


class Index(Block[IndexSettings]):
    """Keeps passages in a collection, where Retrieve finds them, in later conversations too.

    A source takes the place of an earlier one with its name. Plain text gets the Source input as its name, or
    else one made from the date and the message. Sources lists the names.
    """

    Settings = IndexSettings
    label = "Keep passages"
    keywords = ("store", "embed", "vector", "knowledge", "rag")
    family = FAMILY
    reaches = "documents"
    icon = "book-plus-outline"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin("Passages", "json", needed=True), DataPin("Source"))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin("Count", "integer"), DataPin("Sources")))

    def card(self) -> Card:
        return Card(f"In {self.settings.collection}")

    def needs(self) -> list[Need]:
        return [Need("collection", self.settings.collection, supplies=True)]

    async def handle(self, step: Step) -> None:
        user, collection, given = step.request.user, self.settings.collection, required(step, "Passages")
        unnamed = f"note of {step.request.environment.get('date')} ({digest([step.request.id, given])[:8]})"
        passages = passages_in(given, "Passages", as_text(step.inputs.get("Source") or unnamed))
        sources = list(dict.fromkeys(passage.source for passage in passages))

        async def index(_: Effect) -> list[str]:
            store = step.service(DocumentStore)
            notices = [f"{name} has replaced a source of that name." for name in store.put(user, collection, passages)]
            try:
                if passages and (embedder := await step.service(Embeddings).embedder()):
                    await store.embed(user, collection, sources, embedder)
            except ModelError as error:
                notices.append(f"The passages are found by their words only, for now. {error}")
            return notices

        request = {"user": user, "collection": collection, "sources": sources, "content": digest(given)}
        for notice in await step.effect("index", request, index, repeatable=True):
            step.warn(notice)
        step.set("Count", len(passages))
        step.set("Sources", ", ".join(sources))
        step.fire("Output")


class RetrieveSettings(BlockSettings):
    collection: Collection = DEFAULT_COLLECTION
    others: tuple[Collection, ...] = Field(default=(), description="Further collections to search, one a line.")
    count: int = Field(default=3, ge=1, le=200, description="The most passages to give.")
    as_stored: bool = Field(default=False, description="List them in the order of storing, and not the best first.")


class Retrieve(Block[RetrieveSettings]):
    """Finds the passages of a collection that best match a question, by words and by meaning.

    OutMessage has them as numbered text, and Sources has the file and the page, slide, sheet or section of each
    number. NothingFound fires if
    none shares a word with the question or is close to it.
    """

    Settings = RetrieveSettings
    label = "Find passages"
    keywords = ("search", "vector", "knowledge", "rag")
    family = FAMILY
    reaches = "documents"
    icon = "book-search-outline"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Sources"), DataPin("Passages", "list"))
        return Pins(events("Invoke"), events("Output", "NothingFound"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    def needs(self) -> list[Need]:
        return [Need("collection", name) for name in (self.settings.collection, *self.settings.others)]

    def card(self) -> Card:
        names = ", ".join((self.settings.collection, *self.settings.others))
        return Card(f"Up to {self.settings.count} from {names}", events={"Output": "Found"})

    async def handle(self, step: Step) -> None:
        settings, user, query = self.settings, step.request.user, message_of(step)

        async def retrieve(_: Effect) -> Values:
            store = step.service(DocumentStore)
            embedding, filled, notices = None, [], []
            for name in dict.fromkeys((settings.collection, *settings.others)):
                if store.has_any(user, name):
                    embedding, told = await query_embedding(step, store.search, namespace_of(user, name), query)
                    filled, notices = [*filled, name], notices + told
                elif name != DEFAULT_COLLECTION:
                    notices.append(f"The collection '{name}' is empty. {how_to_fill(name)}")
            hits = store.retrieve(user, filled, query, settings.count, embedding)
            hits = sorted(hits, key=lambda hit: hit[0]) if settings.as_stored else hits
            return {"passages": [as_value(passage) for _, passage in hits], "notices": notices}

        request = {"user": user, "query": query} | settings.model_dump(include={"collection", "count", "as_stored"})
        request |= {"others": list(settings.others)} if settings.others else {}
        found = await step.effect("retrieve", request, retrieve, repeatable=True)
        for notice in found["notices"]:
            step.warn(notice)
        numbered = list(enumerate((Passage(**passage) for passage in found["passages"]), 1))
        step.set("Passages", found["passages"])
        step.set(OUT_MESSAGE, "\n".join(f"[{number}] {passage.text}" for number, passage in numbered))
        step.set("Sources", "\n".join(f"[{number}] {cited(passage)}" for number, passage in numbered))
        step.fire("Output" if numbered else "NothingFound")
