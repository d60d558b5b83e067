import asyncio
import re
import warnings

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Effect, Step
from ...flows.values.attachments import medium_of
from ...flows.values.json_values import Values, as_text
from ...services.reading.reader import read_file
from ...services.tools.web import Web, WebLimits, WebRequest, WebResponse
from ..prompting import OUT_MESSAGE, required
from . import FAMILY
from .fetching import MaxBytes, Timeout, caller_of, require_success
from .replies import doubts_about, file_name


class ReadPageSettings(BlockSettings):
    timeout: Timeout = 30
    max_bytes: MaxBytes = 5_000_000
    fail_on_status: bool = Field(
        default=True, description="A status of 400 or more fails the block. Otherwise its text says that status."
    )


class ReadPage(Block[ReadPageSettings]):
    """Fetches a web page from a host that you have allowed, and gives its main text.

    trafilatura leaves out menus and footers. It runs no scripts, so a page that they build has no text. An
    address that gives a document, such as a PDF, is read as ReadFiles would read it.
    """

    Settings = ReadPageSettings
    label = "Read a web page"
    keywords = ("scrape", "crawl", "url", "browse")
    family = FAMILY
    reaches = "world"
    icon = "text-box-search-outline"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        return Pins(
            events("Invoke"),
            events("Output"),
            (DataPin("Url", needed=True),),
            (DataPin(OUT_MESSAGE), DataPin("Title"), DataPin("Address")),
        )

    def card(self) -> Card:
        return Card("The main text of {{Url}}")

    async def handle(self, step: Step) -> None:
        call, limits = (
            WebRequest("GET", _address(as_text(required(step, "Url")).strip())),
            WebLimits(self.settings.timeout, self.settings.max_bytes),
        )

        async def perform(_: Effect) -> Values:
            page = await step.service(Web).fetch(lambda _: call, [], limits, caller_of(self, step))
            if page.status >= 400 and not self.settings.fail_on_status:
                failure = f"The page could not be read: the server answered {page.status}."
                return {"title": "", "text": failure, "notices": [failure]}
            require_success(page)
            if not page.is_text:
                return await _document(page, file_name(page, call.url))
            return await asyncio.to_thread(_readable, page) | {"notices": doubts_about(page)}

        found = await step.effect("page", {"url": call.url}, perform, repeatable=True)
        for notice in found.get("notices", ()):
            step.warn(notice)
        if not found["text"]:
            step.warn("The page has no text that can be read.")
        step.set(OUT_MESSAGE, found["text"])
        step.set("Title", found["title"])
        step.set("Address", call.url)
        step.fire("Output")


def _address(text: str) -> str:
    """Add https:// to an address that has no scheme, since people and models leave it out."""
    return f"https://{text}" if re.match(r"([\w-]+\.)+[A-Za-z]{2,}(/|$)", text) else text


async def _document(page: WebResponse, name: str) -> Values:
    if medium_of(name):
        raise UserError(f"The address gives {page.media_type or name}, which is not a page of text.")
    contents = await read_file(name, page.content)
    text = "\n\n".join(part.text for part in contents.parts).strip()
    scans = (
        [f"{name} has scans, which need the extra `ocr`."] if any(part.unread_scan for part in contents.parts) else []
    )
    return {"title": name, "text": text, "notices": contents.notices + scans}


def _readable(page: WebResponse) -> Values:
    if page.media_type and "html" not in page.media_type:
        return {"title": "", "text": page.text}
    with warnings.catch_warnings(action="ignore"):  # It imports a SOCKS module that warns of a package we do not need.
        import trafilatura

    found = trafilatura.bare_extraction(page.text, include_comments=False, with_metadata=True)
    return {"title": getattr(found, "title", None) or "", "text": getattr(found, "text", None) or ""}
