import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, Literal

from pydantic import Field

from ...common.errors import UnsureError, UserError
from ...common.files import parse_json
from ...flows.blocks.block import Block, Need
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings, Prompt
from ...flows.blocks.step import Effect, Step
from ...flows.journal.files import FileStore
from ...flows.sharing.removing_keys import holds_credential
from ...flows.values.attachments import described
from ...flows.values.json_values import Values
from ...flows.values.templates import BUILT_IN
from ...services.settings.tools import host_entry
from ...services.tools.web import SAFE_METHODS, NoReplyError, Web, WebLimits, WebRequest, WebResponse
from ..prompting import OUT_MESSAGE, required, template_value, variable_pins
from . import FAMILY
from .bodies import BodyKind, RequestBody, body_of
from .fetching import MaxBytes, Timeout, caller_of, require_success
from .replies import doubts_about, file_name, is_download
from .requests import SECRET, SLOT, RequestFiller

_SET_FOR_YOU = ("host", "content-length", "transfer-encoding")


class HttpSettings(BlockSettings):
    url: Prompt = Field(
        default="{{url}}", description="Each {{variable}} is an input pin. One at the very start is not encoded."
    )
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "GET"
    query: Prompt = Field(default="", description="Fields to add to the address, written as a={{x}}&b=2.")
    headers: dict[str, str] = Field(default={}, description='Such as {"Authorization": "Bearer {{#secret.NAME#}}"}.')
    body: Prompt = Field(default="", description="In JSON, a {{variable}} may stand in a string or as a whole value.")
    body_type: BodyKind = Field(
        default="json", description="Write either kind of form as a={{x}}&b=2, and a file as {{file}}."
    )
    encoding: Literal["strict", "loose"] = Field(
        default="strict",
        description="With `loose`, a value in the address keeps its slashes, and a text that is JSON goes into a JSON "
        "body as JSON. Use it only for values that you trust.",
    )
    timeout: Timeout = 30
    max_bytes: MaxBytes = 2_000_000
    fail_on_status: bool = Field(default=True, description="A status of 400 or more fails the block.")
    retries: int = Field(
        default=0,
        ge=0,
        le=10,
        description="Further tries after such a status, or no reply. An action may happen twice.",
    )
    retry_wait: float = Field(default=1, ge=0, le=600, description="Seconds between tries.")


class HTTP(Block[HttpSettings]):
    """Sends an HTTP request to a host that you have allowed.

    Values are encoded for the address, header or body that they go into. `{{#secret.NAME#}}` is one of your
    secrets, whose value is never recorded. OutMessage is the reply's text, and Json its value if it is JSON.
    A reply that is no text, such as a PDF or an image, is kept whole as File. Files has it as a list.
    """

    Settings = HttpSettings
    label = "Web request"
    keywords = ("api", "rest", "fetch", "url", "webhook", "get", "post", "curl")
    family = FAMILY
    reaches = "world"
    icon = "web"
    can_fail = True
    revision = 1

    @property
    def _templates(self) -> tuple[str, ...]:
        return (self.settings.url, self.settings.query, *self.settings.headers.values(), self.settings.body)

    def interface(self) -> Pins:
        outputs = (
            DataPin(OUT_MESSAGE),
            DataPin("Json", "json"),
            DataPin("Status", "integer"),
            DataPin("Headers", "json"),
            DataPin("File", "json"),
            DataPin("Files", "list"),
        )
        return Pins(events("Invoke"), events("Output"), variable_pins(*self._templates), outputs)

    def card(self) -> Card:
        return Card(f"{self.settings.method} {self.settings.url.split('://', 1)[-1]}")

    def needs(self) -> Iterator[Need]:
        yield from (Need("secret", name) for text in self._templates for name in SECRET.findall(text))
        # A host that a variable fills in is known only when the flow runs.
        if written := re.match(r"https?://[^/?#{}\s]+(?=[/?#]|$)", self.settings.url.strip(), re.I):
            with suppress(ValueError):
                yield Need("host", host_entry(written[0]))

    def faults(self) -> Iterator[str]:
        settings = self.settings
        for text in self._templates:
            if re.search(r"\{\{ *#?secrets?\.", SECRET.sub("", text)):
                yield "A secret is written {{#secret.NAME#}}, where NAME has letters, digits, _ and -."
        if holds_credential(settings.model_dump(include={"url", "query", "headers"})):
            yield "A key or a password is written into the request. Set it up as a secret, and write {{#secret.NAME#}}."
        for name in settings.headers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _SET_FOR_YOU:
                yield f"The header '{name}' cannot be set."
        if settings.body_type == "file" and not SLOT.fullmatch(settings.body.strip()):
            yield "To send a file, the body is one variable, such as {{file}}."
        if SECRET.match(settings.url.strip()):
            yield "A secret cannot be the whole address, or its start. Write out the host."
        elif not settings.url.strip().lower().startswith(("http://", "https://", "{{")):
            yield "The address must start with http:// or https://."

    async def handle(self, step: Step) -> None:
        settings, acts = self.settings, self.settings.method not in SAFE_METHODS
        secrets = list(dict.fromkeys(name for text in self._templates for name in SECRET.findall(text)))
        shown, _ = self._written(step, {name: f"secret.{name}" for name in secrets})

        def write(values: Mapping[str, str]) -> WebRequest:
            call, body = self._written(step, values)
            return replace(call, content=body.content(lambda file: step.service(FileStore).content(file)))

        async def perform(_: Effect) -> Values:
            web, limits = step.service(Web), WebLimits(settings.timeout, settings.max_bytes)
            page, notices = await self._tried(lambda: web.fetch(write, secrets, limits, caller_of(self, step)))
            reply = {"status": page.status, "headers": page.headers, "text": page.text}
            if is_download(page):
                keep, name = step.service(FileStore).keep, file_name(page, shown.url)
                reply["file"] = await asyncio.to_thread(keep, name, page.content)
                if not page.is_text:
                    notices.append(f"The reply is the file {name}. It is at File, and OutMessage is empty.")
            notices += doubts_about(page)
            return reply | ({"notices": notices} if notices else {})

        reply = await step.effect("http action" if acts else "http", shown.recorded(), perform, repeatable=not acts)
        if reply is None:
            step.warn("The request is taken as done, and its reply is not known.")
        _pass_on(step, reply or {"status": 0, "headers": {}, "text": ""})

    def _written(self, step: Step, secrets: Mapping[str, str]) -> tuple[WebRequest, RequestBody]:
        def value_of(name: str) -> Any:
            return (
                template_value(name, {}, step.request, step.environment) if name in BUILT_IN else required(step, name)
            )

        settings = self.settings
        fill = RequestFiller(value_of, secrets, loose=settings.encoding == "loose")
        headers = {name: fill.header(value) for name, value in settings.headers.items()}
        typing = next((name for name in headers if name.lower() == "content-type"), "Content-Type")
        body = body_of(fill, settings.body, settings.body_type, headers.get(typing, ""))
        headers |= {typing: body.content_type} if body.content_type else {}
        return WebRequest(settings.method, fill.url(settings.url, settings.query), headers, body.shown), body

    async def _tried(self, fetch: Callable[[], Awaitable[WebResponse]]) -> tuple[WebResponse, list[str]]:
        """Fetch with retries, and return the response with a notice for each earlier try that failed."""
        settings, acts = self.settings, self.settings.method not in SAFE_METHODS
        notices: list[str] = []
        unsure = False
        for number in range(1, settings.retries + 1):
            try:
                if (page := await fetch()).status < 400:
                    return page, notices
                notices.append(f"Try {number} was answered with {page.status}.")
                unsure |= acts and page.status >= 500
            except NoReplyError as error:
                notices.append(f"Try {number} had no reply. {error}")
                unsure |= isinstance(error, UnsureError)
            await asyncio.sleep(settings.retry_wait)
        try:
            page = await fetch()
            if settings.fail_on_status:
                require_success(page, acted=acts)
        except UserError as error:
            if unsure and not isinstance(error, UnsureError):  # An earlier try may have done the work.
                raise UnsureError(str(error)) from None
            raise
        return page, notices


def _pass_on(step: Step, reply: Values) -> None:
    for notice in reply.get("notices", ()):
        step.warn(notice)
    try:
        value = parse_json(reply["text"], "")
    except UserError:
        value = None
    file = described(reply["file"]) if "file" in reply else None
    outputs = {OUT_MESSAGE: reply["text"], "Json": value, "Status": reply["status"], "Headers": reply["headers"]}
    for pin, given in (outputs | {"File": file, "Files": [file] if file else []}).items():
        step.set(pin, given)
    step.fire("Output")
