from typing import Literal
from urllib.parse import urlencode

from pydantic import Field

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.text import one_line
from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import Values, as_text
from ...services.tools.web import Web, WebLimits, WebRequest, WebResponse
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from . import FAMILY
from .fetching import Timeout, require_success


class SearchSettings(BlockSettings):
    count: int = Field(default=5, ge=1, le=50, description="The most results to give, from the first page.")
    sites: tuple[str, ...] = Field(default=(), description="Search only these, such as wikipedia.org. One a line.")
    without_sites: tuple[str, ...] = Field(default=(), description="Leave these out. One a line.")
    category: Literal["general", "news", "science", "images", "videos"] = "general"
    within: Literal["", "day", "week", "month", "year"] = Field(default="", description="How recent a result must be.")
    timeout: Timeout = 30


class WebSearch(Block[SearchSettings]):
    """Searches the web through the SearXNG instance in your settings.

    Results lists each hit's `title`, `url` and `snippet`, and OutMessage has them as numbered text.
    """

    Settings = SearchSettings
    label = "Search the web"
    keywords = ("internet", "google", "searxng")
    family = FAMILY
    reaches = "world"
    icon = "magnify"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Results", "list"))
        return Pins(events("Invoke"), events("Output"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    def card(self) -> Card:
        return Card("For {{InMessage}}", ", ".join(self.settings.sites))

    def needs(self) -> list[Need]:
        return [Need("search")]

    async def handle(self, step: Step) -> None:
        if not (query := as_text(required(step, IN_MESSAGE)).strip()):
            raise UserError("There is nothing to search for.")

        settings = self.settings
        only = " OR ".join(f"site:{site}" for site in settings.sites)
        query = " ".join(filter(None, [query, only, *(f"-site:{site}" for site in settings.without_sites)]))
        narrowed = {"categories": settings.category} if settings.category != "general" else {}
        narrowed |= {"time_range": settings.within} if settings.within else {}

        async def perform(_: Effect) -> list[Values]:
            web = step.service(Web)
            if not (address := web.access.settings.searxng):
                raise UserError("No SearXNG instance is set up. See `promptblocks tools searxng`.")
            fields = urlencode({"q": query, "format": "json"} | narrowed)
            call = WebRequest(
                "GET",
                f"{address.rstrip('/').removesuffix('/search')}/search?{fields}",
            )
            return _hits(await web.fetch(lambda _: call, [], WebLimits(self.settings.timeout, 5_000_000), None))

        hits = (await step.effect("search", {"query": query} | narrowed, perform, repeatable=True))[
            : self.settings.count
        ]
        if not hits:
            step.warn("The search found nothing.")
        step.set("Results", hits)
        step.set(
            OUT_MESSAGE,
            "\n\n".join(
                f"{n}. {hit['title']}\n{hit['url']}\n{hit['snippet']}".strip() for n, hit in enumerate(hits, 1)
            ),
        )
        step.fire("Output")


def _hits(page: WebResponse) -> list[Values]:
    if page.status == 403:
        raise UserError("The SearXNG instance refuses JSON. Add json to search.formats in its settings.yml.")
    require_success(page)
    reply = parse_json(page.content, "The search's reply")
    results = reply.get("results") if isinstance(reply, dict) else None
    if not isinstance(results, list):
        raise UserError("The search's reply has no list of results. Is the address that of a SearXNG instance?")
    if not results and isinstance(failed := reply.get("unresponsive_engines"), list) and failed:
        reasons = (": ".join(map(as_text, each)) if isinstance(each, list) else as_text(each) for each in failed)
        raise UserError(f"The search has no results, and these engines failed: {one_line('; '.join(reasons), 500)}.")
    return [
        {
            "title": as_text(hit.get("title") or ""),
            "url": as_text(hit["url"]),
            "snippet": as_text(hit.get("content") or ""),
        }
        for hit in results[:50]
        if isinstance(hit, dict) and hit.get("url")
    ]
