"""One HTTP exchange, with its redirects, within the user's rules and the block's limits."""

import asyncio
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from ssl import SSLContext
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote, quote_plus

from ..common.errors import UnsureError, UserError
from .access import Access, Caller

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 10
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_HIDDEN = "[secret]"


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""


class Limits(NamedTuple):
    seconds: float
    max_bytes: int


@dataclass(frozen=True)
class Page:
    url: str
    status: int
    headers: dict[str, str]
    content: bytes
    charset: str | None


class Web:
    def __init__(self, access: Access) -> None:
        self.access = access

    async def fetch(
        self, write: Callable[[Mapping[str, str]], Call], secrets: list[str], limits: Limits, caller: Caller | None
    ) -> Page:
        """`write` makes the call from its secrets' values. With no `caller`, the address is the user's own setting."""
        import httpx2

        url = _checked(write(dict.fromkeys(secrets, "secret")).url)
        address = await self._address(url, caller)
        values = {name: await self.access.secret(name, _place(url)) for name in secrets}
        call, hide = write(values), _hider(list(values.values()))
        if _place(_checked(call.url)) != _place(url):
            raise UserError("A secret cannot be part of the host's name.")
        left, acted = limits.seconds, False
        for _ in range(MAX_REDIRECTS + 1):
            started = asyncio.get_running_loop().time()
            try:
                async with asyncio.timeout(left):
                    page = await _exchange(call, address, limits.max_bytes)
                if page.status not in (301, 302, 303, 307, 308) or "location" not in page.headers:
                    headers = {name: hide(value) for name, value in page.headers.items() if name != "set-cookie"}
                    content = hide(page.content.decode("latin-1")).encode("latin-1") if values else page.content
                    return Page(hide(page.url), page.status, headers, content, page.charset)
                left -= asyncio.get_running_loop().time() - started
                acted |= call.method not in SAFE_METHODS
                call = _redirected(call, page, holds_secret=lambda text: hide(text) != text)
                address = await self._address(_checked(call.url), caller)
            except (TimeoutError, httpx2.HTTPError, httpx2.InvalidURL, UserError) as error:
                reason = hide(_reason(error, httpx2.URL(call.url).host, limits))
                sent = not isinstance(error, httpx2.ConnectError) and call.method not in SAFE_METHODS
                raise (UnsureError if acted or sent else UserError)(reason) from None
        raise (UnsureError if acted else UserError)(f"{url.host} redirected more than {MAX_REDIRECTS} times.")

    async def _address(self, url: "httpx2.URL", caller: Caller | None) -> str | None:
        if caller is None:
            own = _checked(self.access.settings.searxng)
            if url.host != own.host:
                raise UserError(f"{own.host} redirected to another host, {url.host}.")
            return None
        try:
            return await self.access.address_for(*_place(url), caller)
        except ValueError:
            raise UserError(f"'{url.host}' is not the name of a host.") from None


def _checked(text: str) -> "httpx2.URL":
    import httpx2

    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, ValueError) as error:
        raise UserError("The address is not a valid URL.") from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65_535:
        raise UserError("An address starts with http:// or https://, and then names a host.")
    return url


def _place(url: "httpx2.URL") -> tuple[str, int]:
    return url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


async def _exchange(call: Call, address: str | None, max_bytes: int) -> Page:
    import httpx2

    url, headers, extensions = httpx2.URL(call.url), httpx2.Headers({"User-Agent": "promptblocks"}), {}
    headers.update(call.headers)
    if address:
        headers["Host"], extensions = url.netloc.decode(), {"sni_hostname": url.raw_host.decode()}
    target = url.copy_with(host=address) if address else url
    # A proxy would look the host up again, and might find a private address.
    client = httpx2.AsyncClient(timeout=None, verify=_certificates(), trust_env=address is None)
    async with (
        client,
        client.stream(call.method, target, headers=headers, content=call.body or None, extensions=extensions) as reply,
    ):
        content = bytearray()
        async for chunk in reply.aiter_bytes():
            content += chunk
            if len(content) > max_bytes:
                raise UserError(f"{url.host} sent more than the limit of {max_bytes:,} bytes.")
    return Page(call.url, reply.status_code, dict(reply.headers), bytes(content), reply.charset_encoding)


@cache
def _certificates() -> SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _redirected(call: Call, page: Page, holds_secret: Callable[[str], bool]) -> Call:
    here = _checked(call.url)
    there = _checked(str(here.join(page.headers["location"])))
    keeps_method = page.status in (307, 308) or call.method == "HEAD" or (page.status != 303 and call.method != "POST")
    method, body = (call.method, call.body) if keeps_method else ("GET", "")
    upgrade = (here.host, here.scheme, here.port) == (there.host, "http", None) and (there.scheme, there.port) == (
        "https",
        None,
    )
    if upgrade or (here.scheme, *_place(here)) == (there.scheme, *_place(there)):
        return Call(method, str(there), call.headers, body)
    if holds_secret(body) or holds_secret(str(there)):
        raise UserError(f"{here.host} redirected to {there.host}, which would take a secret to another place.")
    private = ("authorization", "cookie")
    return Call(
        method,
        str(there),
        {k: v for k, v in call.headers.items() if k.lower() not in private and not holds_secret(v)},
        body,
    )


def _hider(secrets: list[str]) -> Callable[[str], str]:
    """A server may echo what it was sent, and its reply is recorded."""
    forms = {
        f
        for s in secrets
        for f in (s, quote(s, safe=""), quote(s), quote_plus(s), json.dumps(s)[1:-1], s.replace("/", "\\/"))
    }

    def hide(text: str) -> str:
        for form in sorted(forms, key=len, reverse=True):
            text = text.replace(form, _HIDDEN)
        return text

    return hide


def _reason(error: Exception, host: str, limits: Limits) -> str:
    if isinstance(error, TimeoutError):
        return f"{host} did not finish within {limits.seconds:g} s."
    return (
        str(error)
        if isinstance(error, UserError)
        else f"The request to {host} failed: {str(error).rstrip('.') or type(error).__name__}."
    )
