"""Blocks that reach the web."""

import asyncio
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from pydantic import Field

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.text import one_line, well_formed
from ...flows.block import AnyBlock, Block, BlockSettings, Prompt
from ...flows.engine.effects import Effect
from ...flows.engine.step import Step
from ...flows.events import action
from ...flows.paths import without_indexes
from ...flows.pins import DataPin, Pins, events
from ...flows.sharing import holds_key
from ...flows.templates import BUILT_IN
from ...flows.values import Values, as_text, digest
from ...tools.access import Caller
from ...tools.web import SAFE_METHODS, Call, Limits, Page, Web
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required, template_value, variable_pins
from .requests import SECRET, BodyKind, Filler

FAMILY = "Tools"
_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "text": "text/plain; charset=utf-8",
}
_SET_FOR_YOU = ("host", "content-length", "transfer-encoding")
Timeout = Annotated[float, Field(gt=0, le=3600, description="Seconds for the whole exchange, redirects included.")]
MaxBytes = Annotated[int, Field(ge=1, le=20_000_000, description="The largest reply allowed, once it is unpacked.")]


class HttpSettings(BlockSettings):
    url: Prompt = Field(
        default="{{url}}", description="Each {{variable}} is an input pin. One at the very start is not encoded."
    )
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "GET"
    headers: dict[str, str] = Field(default={}, description='Such as {"Authorization": "Bearer {{#secret.NAME#}}"}.')
    body: Prompt = Field(default="", description="In JSON, a {{variable}} may stand in a string or as a whole value.")
    body_type: BodyKind = "json"
    timeout: Timeout = 30
    max_bytes: MaxBytes = 2_000_000
    fail_on_status: bool = Field(default=True, description="A status of 400 or more fails the block.")


class HTTP(Block[HttpSettings]):
    """Sends an HTTP request to a host that you have allowed.

    Values are encoded for the address, header or body that they go into. `{{#secret.NAME#}}` is one of your
    secrets, whose value is never recorded. OutMessage is the reply's text, and Json its value if it is JSON.
    """

    Settings = HttpSettings
    family = FAMILY
    icon = "web"
    can_fail = True

    @property
    def _templates(self) -> tuple[str, ...]:
        return (self.settings.url, *self.settings.headers.values(), self.settings.body)

    def interface(self) -> Pins:
        outputs = (
            DataPin(OUT_MESSAGE),
            DataPin("Json", "json"),
            DataPin("Status", "integer"),
            DataPin("Headers", "json"),
        )
        return Pins(events("Invoke"), events("Output"), variable_pins(*self._templates), outputs)

    def faults(self) -> Iterator[str]:
        settings = self.settings
        if holds_key([settings.url, settings.headers]):
            yield "A key or a password is written into the request. Set it up as a secret, and write {{#secret.NAME#}}."
        for name in settings.headers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _SET_FOR_YOU:
                yield f"The header '{name}' cannot be set."
        if not settings.url.strip().lower().startswith(("http://", "https://", "{{")):
            yield "The address must start with http:// or https://."

    async def handle(self, step: Step) -> None:
        settings = self.settings
        secrets = list(dict.fromkeys(name for text in self._templates for name in SECRET.findall(text)))

        def value_of(name: str) -> Any:
            return (
                template_value(name, {}, step.request, step.environment) if name in BUILT_IN else required(step, name)
            )

        def write(values: Mapping[str, str]) -> Call:
            fill = Filler(value_of, values)
            body = fill.body(settings.body, settings.body_type)
            typed = body and "content-type" not in map(str.lower, settings.headers)
            headers = {"Content-Type": _CONTENT_TYPES[settings.body_type]} if typed else {}
            return Call(
                settings.method,
                fill.url(settings.url),
                headers | {k: fill.header(v) for k, v in settings.headers.items()},
                body,
            )

        async def perform(_: Effect) -> Values:
            page = await step.service(Web).fetch(
                write, secrets, Limits(settings.timeout, settings.max_bytes), _caller(self, step)
            )
            if settings.fail_on_status:
                _require_success(page)
            return {"status": page.status, "headers": page.headers, "text": _text_of(page)}

        recorded = asdict(write({name: f"secret.{name}" for name in secrets}))
        reply = await step.effect("http" if settings.method in SAFE_METHODS else action("http"), recorded, perform)
        if reply is None:
            step.warn("The request is taken as done, and its reply is not known.")
            reply = {"status": 0, "headers": {}, "text": ""}
        try:
            value = parse_json(reply["text"], "")
        except UserError:
            value = None
        for pin, given in (
            (OUT_MESSAGE, reply["text"]),
            ("Json", value),
            ("Status", reply["status"]),
            ("Headers", reply["headers"]),
        ):
            step.set(pin, given)
        step.fire("Output")


class ReadPageSettings(BlockSettings):
    timeout: Timeout = 30
    max_bytes: MaxBytes = 5_000_000


class ReadPage(Block[ReadPageSettings]):
    """Fetches a web page from a host that you have allowed, and gives its main text.

    trafilatura leaves out menus and footers. It runs no scripts, so a page that they build has no text.
    """

    Settings = ReadPageSettings
    family = FAMILY
    icon = "text-box-search-outline"
    can_fail = True

    def interface(self) -> Pins:
        return Pins(
            events("Invoke"), events("Output"), (DataPin("Url", needed=True),), (DataPin(OUT_MESSAGE), DataPin("Title"))
        )

    async def handle(self, step: Step) -> None:
        call, limits = (
            Call("GET", as_text(required(step, "Url")).strip()),
            Limits(self.settings.timeout, self.settings.max_bytes),
        )

        async def perform(_: Effect) -> Values:
            page = await step.service(Web).fetch(lambda _: call, [], limits, _caller(self, step))
            _require_success(page)
            return await asyncio.to_thread(_readable, page)

        found = await step.effect("page", {"url": call.url}, perform)
        if not found["text"]:
            step.warn("The page has no text that can be read.")
        step.set(OUT_MESSAGE, found["text"])
        step.set("Title", found["title"])
        step.fire("Output")


class SearchSettings(BlockSettings):
    count: int = Field(default=5, ge=1, le=50, description="The most results to give, from the first page.")
    timeout: Timeout = 30


class WebSearch(Block[SearchSettings]):
    """Searches the web through the SearXNG instance in your settings.

    Results lists each hit's `title`, `url` and `snippet`, and OutMessage has them as numbered text.
    """

    Settings = SearchSettings
    family = FAMILY
    icon = "magnify"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin(OUT_MESSAGE), DataPin("Results", "list"))
        return Pins(events("Invoke"), events("Output"), (DataPin(IN_MESSAGE, needed=True),), outputs)

    async def handle(self, step: Step) -> None:
        if not (query := as_text(required(step, IN_MESSAGE)).strip()):
            raise UserError("There is nothing to search for.")

        async def perform(_: Effect) -> list[Values]:
            web = step.service(Web)
            if not (address := web.access.settings.searxng):
                raise UserError("No SearXNG instance is set up. See `promptblocks tools searxng`.")
            call = Call(
                "GET",
                f"{address.rstrip('/').removesuffix('/search')}/search?{urlencode({'q': query, 'format': 'json'})}",
            )
            return _hits(await web.fetch(lambda _: call, [], Limits(self.settings.timeout, 5_000_000), None))

        hits = (await step.effect("search", {"query": query}, perform))[: self.settings.count]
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


def _caller(block: AnyBlock, step: Step) -> Caller:
    flow, place = step.engine.started.flow.name, without_indexes(step.path)
    return Caller(
        flow, place, digest([flow, place, type(block).__name__, block.settings.model_dump()]), step.request.id
    )


def _text_of(page: Page) -> str:
    try:
        return well_formed(page.content.decode(page.charset or "utf-8-sig", "replace"))
    except LookupError as error:
        raise UserError(f"The reply's encoding, {page.charset}, is not known.") from error


def _require_success(page: Page) -> None:
    if page.status >= 400:
        raise UserError(f"The server answered {page.status}: {one_line(_text_of(page), 200)}".removesuffix(": "))


def _readable(page: Page) -> Values:
    kind = page.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if "html" not in kind:
        if not kind.startswith("text/") and not kind.endswith(("json", "xml")):
            raise UserError(f"The address gives {kind}, which is not a page of text.")
        return {"title": "", "text": _text_of(page)}
    with warnings.catch_warnings(action="ignore"):  # it imports a SOCKS module that warns of a package we do not need
        import trafilatura

    source = _text_of(page) if page.charset else page.content
    found = trafilatura.bare_extraction(source, include_comments=False, with_metadata=True)
    return {"title": getattr(found, "title", None) or "", "text": getattr(found, "text", None) or ""}


def _hits(page: Page) -> list[Values]:
    if page.status == 403:
        raise UserError("The SearXNG instance refuses JSON. Add json to search.formats in its settings.yml.")
    _require_success(page)
    reply = parse_json(page.content, "The search's reply")
    results = reply.get("results") if isinstance(reply, dict) else None
    if not isinstance(results, list):
        raise UserError("The search's reply has no list of results. Is the address that of a SearXNG instance?")
    return [
        {
            "title": as_text(hit.get("title") or ""),
            "url": as_text(hit["url"]),
            "snippet": as_text(hit.get("content") or ""),
        }
        for hit in results[:50]
        if isinstance(hit, dict) and hit.get("url")
    ]
