import asyncio
import warnings

from ...common.errors import UserError
from ...flows.document.block import Block, BlockSettings
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Effect, Step
from ...flows.document.values import Values, as_text
from ...services.tools.web import Call, Limits, Page, Web
from ..prompting import OUT_MESSAGE, required
from . import FAMILY
from .fetching import MaxBytes, Timeout, caller_of, require_success


class ReadPageSettings(BlockSettings):
    timeout: Timeout = 30
    max_bytes: MaxBytes = 5_000_000


class ReadPage(Block[ReadPageSettings]):
    """Fetches a web page from a host that you have allowed, and gives its main text.

    trafilatura leaves out menus and footers. It runs no scripts, so a page that they build has no text.
    """

    Settings = ReadPageSettings
    label = "Read a web page"
    keywords = ("scrape", "crawl", "url", "browse")
    family = FAMILY
    reaches = "world"
    icon = "text-box-search-outline"
    can_fail = True

    def interface(self) -> Pins:
        return Pins(
            events("Invoke"), events("Output"), (DataPin("Url", needed=True),), (DataPin(OUT_MESSAGE), DataPin("Title"))
        )

    def card(self) -> Card:
        return Card("The main text of {{Url}}")

    async def handle(self, step: Step) -> None:
        call, limits = (
            Call("GET", as_text(required(step, "Url")).strip()),
            Limits(self.settings.timeout, self.settings.max_bytes),
        )

        async def perform(_: Effect) -> Values:
            page = await step.service(Web).fetch(lambda _: call, [], limits, caller_of(self, step))
            require_success(page)
            return await asyncio.to_thread(_readable, page)

        found = await step.effect("page", {"url": call.url}, perform, repeatable=True)
        if not found["text"]:
            step.warn("The page has no text that can be read.")
        step.set(OUT_MESSAGE, found["text"])
        step.set("Title", found["title"])
        step.fire("Output")


def _readable(page: Page) -> Values:
    kind = page.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if "html" not in kind:
        if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
            raise UserError(f"The address gives {kind}, which is not a page of text.")
        return {"title": "", "text": page.text}
    with warnings.catch_warnings(action="ignore"):  # it imports a SOCKS module that warns of a package we do not need
        import trafilatura

    source = page.text if page.charset else page.content
    found = trafilatura.bare_extraction(source, include_comments=False, with_metadata=True)
    return {"title": getattr(found, "title", None) or "", "text": getattr(found, "text", None) or ""}
