import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.document.block import Block, BlockSettings, Prompt
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.sharing import holds_key
from ...flows.document.step import Effect, Step
from ...flows.document.templates import BUILT_IN
from ...flows.document.values import Values
from ...services.tools.web import SAFE_METHODS, Call, Limits, Web
from ..prompting import OUT_MESSAGE, required, template_value, variable_pins
from . import FAMILY
from .fetching import MaxBytes, Timeout, caller_of, require_success
from .requests import BOUNDARY, SECRET, BodyKind, Filler

_CONTENT_TYPES = {
    "json": "application/json",
    "form": "application/x-www-form-urlencoded",
    "multipart": f"multipart/form-data; boundary={BOUNDARY}",
    "text": "text/plain; charset=utf-8",
}
_SET_FOR_YOU = ("host", "content-length", "transfer-encoding")


class HttpSettings(BlockSettings):
    url: Prompt = Field(
        default="{{url}}", description="Each {{variable}} is an input pin. One at the very start is not encoded."
    )
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"] = "GET"
    headers: dict[str, str] = Field(default={}, description='Such as {"Authorization": "Bearer {{#secret.NAME#}}"}.')
    body: Prompt = Field(default="", description="In JSON, a {{variable}} may stand in a string or as a whole value.")
    body_type: BodyKind = Field(default="json", description="Write either kind of form as a={{x}}&b=2.")
    timeout: Timeout = 30
    max_bytes: MaxBytes = 2_000_000
    fail_on_status: bool = Field(default=True, description="A status of 400 or more fails the block.")


class HTTP(Block[HttpSettings]):
    """Sends an HTTP request to a host that you have allowed.

    Values are encoded for the address, header or body that they go into. `{{#secret.NAME#}}` is one of your
    secrets, whose value is never recorded. OutMessage is the reply's text, and Json its value if it is JSON.
    """

    Settings = HttpSettings
    label = "Web request"
    keywords = ("api", "rest", "fetch", "url", "webhook", "get", "post", "curl")
    family = FAMILY
    reaches = "world"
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

    def card(self) -> Card:
        return Card(f"{self.settings.method} {self.settings.url.split('://', 1)[-1]}")

    def faults(self) -> Iterator[str]:
        settings = self.settings
        for text in self._templates:
            if re.search(r"\{\{ *#?secrets?\.", SECRET.sub("", text)):
                yield "A secret is written {{#secret.NAME#}}, where NAME has letters, digits, _ and -."
        if holds_key([settings.url, settings.headers]):
            yield "A key or a password is written into the request. Set it up as a secret, and write {{#secret.NAME#}}."
        for name in settings.headers:
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or name.lower() in _SET_FOR_YOU:
                yield f"The header '{name}' cannot be set."
        if SECRET.match(settings.url.strip()):
            yield "A secret cannot be the whole address, or its start. Write out the host."
        elif not settings.url.strip().lower().startswith(("http://", "https://", "{{")):
            yield "The address must start with http:// or https://."

    async def handle(self, step: Step) -> None:
        settings, acts = self.settings, self.settings.method not in SAFE_METHODS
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
                write, secrets, Limits(settings.timeout, settings.max_bytes), caller_of(self, step)
            )
            if settings.fail_on_status:
                require_success(page, acted=acts)
            return {"status": page.status, "headers": page.headers, "text": page.text}

        recorded = write({name: f"secret.{name}" for name in secrets}).recorded()
        reply = await step.effect("http action" if acts else "http", recorded, perform, repeatable=not acts)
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
