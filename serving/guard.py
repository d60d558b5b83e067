"""Checks who may call, and how large a request may be. Every request passes here before any route sees it."""

import hmac
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..common.addresses import is_loopback
from ..runtime import tracing
from .errors import RefusedError
from .limits import DEFAULT_PAGE_LIMITS, MAX_BODY_MB, PageLimits
from .static_files import CHAT_PREFIX, PAGE_FILES

KEY_VARIABLE = "PROMPTBLOCKS_SERVE_KEY"
# These paths need no key and reveal nothing of the flow. A browser cannot send a key for a page, and a probe has none.
OPEN_PATHS = (*PAGE_FILES, "/health")


@dataclass(frozen=True)
class Policy:
    key: str = ""
    on_loopback: bool = True
    # These are the origins of other web pages that may call, or the address of a proxy in front.
    origins: tuple[str, ...] = ()
    max_body_bytes: int = MAX_BODY_MB * 1_000_000
    # If this is set, a chat request is refused unless a header of Open WebUI names its user.
    trusts_open_webui: bool = False
    # If this is set, the chat page's routes need no key.
    open_page: bool = False
    page_limits: PageLimits = DEFAULT_PAGE_LIMITS


class Guard:
    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self._app, self._policy = app, policy

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            if self._policy.on_loopback:
                self._require_own_site(headers)
            if self._policy.key and not self._is_open(scope["method"], scope["path"]):
                self._require_key(headers)
            self._require_size(int(headers.get("content-length") or 0))
            body = await self._body(receive)
        except RefusedError as error:
            return await error.response()(scope, receive, send)
        if body is None:
            return None
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        with tracing.continuing(headers):
            return await self._app(scope, again, send)

    def _require_own_site(self, headers: Headers) -> None:
        """Refuse a foreign Host or Origin, since any web page can send requests to loopback, also by its own name."""
        host, origin, allowed = headers.get("host", "").lower(), headers.get("origin"), self._policy.origins
        if not is_loopback(_name(host)) and host not in (urlsplit(entry).netloc for entry in allowed):
            remedy = f"To allow that name, start it with --origin http://{host[:100]} and a key in {KEY_VARIABLE}."
            raise RefusedError(403, f"This server answers only as localhost, and not as '{host[:100]}'. {remedy}")
        if origin is not None and origin.lower() not in (f"http://{host}", *allowed):
            raise RefusedError(403, f"A page at '{origin[:100]}' may not call this server. See --origin.")

    def _is_open(self, method: str, path: str) -> bool:
        if path.startswith(CHAT_PREFIX):
            return self._policy.open_page
        return path in OPEN_PATHS and method in ("GET", "HEAD")

    def _require_key(self, headers: Headers) -> None:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not given.strip():
            raise RefusedError(401, "This server needs its key, sent as 'Authorization: Bearer KEY'.")
        if not hmac.compare_digest(given.strip().encode(), self._policy.key.encode()):
            raise RefusedError(401, "The key is wrong.")

    def _require_size(self, size: int) -> None:
        if size > (limit := self._policy.max_body_bytes):
            raise RefusedError(413, f"The request is too large: the limit is {limit / 1_000_000:g} MB.")

    async def _body(self, receive: Receive) -> bytes | None:
        """Return the request's body, or None if the caller has left."""
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            self._require_size(len(body))
            if not message.get("more_body"):
                return bytes(body)
        return None


def _name(host: str) -> str:
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
