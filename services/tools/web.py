"""One HTTP exchange, with its redirects, within the user's rules and the block's limits."""

import asyncio
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from ssl import SSLContext
from typing import TYPE_CHECKING, NamedTuple

from ...common.errors import UnsureError, UserError
from ...common.text import well_formed
from .access import Access, Caller
from .hiding import Hider, mute_library_logs

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 10
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")


@dataclass(frozen=True)
class Call:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""

    def recorded(self) -> dict[str, object]:
        """Stored runs are matched by this. A further key must be left out wherever it has its default."""
        return {"method": self.method, "url": self.url, "headers": self.headers, "body": self.body}


class Limits(NamedTuple):
    seconds: float
    max_bytes: int


@dataclass(frozen=True)
class Page:
    status: int
    headers: dict[str, str]
    content: bytes
    charset: str | None
    redirected: bool = False

    @property
    def text(self) -> str:
        try:
            return well_formed(self.content.decode(self.charset or "utf-8", "replace")).removeprefix("\ufeff")
        except (LookupError, ValueError):  # a misnamed encoding must not fail a request that has taken effect
            return replace(self, charset=None).text


class Web:
    """One for each run."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._refused: set[str] = set()

    async def fetch(
        self, write: Callable[[Mapping[str, str]], Call], secrets: list[str], limits: Limits, caller: Caller | None
    ) -> Page:
        """`write` makes the call from its secrets' values. With no `caller`, the address is the user's own setting."""
        mute_library_logs()
        url = _checked(write(dict.fromkeys(secrets, "secret")).url)
        address = await self._address(url, caller)
        values = {name: await self.access.secret(name, _place(url)) for name in secrets}
        call = write(values)
        if _place(filled := _checked(call.url)) != _place(url):
            raise UserError("A secret cannot be part of the host's name.")
        # A login in the address is sent in Base64.
        login = b64encode(f"{filled.username}:{filled.password}".encode()).decode()
        hider = Hider([*values.values(), login if filled.userinfo != url.userinfo else ""])
        return await self._followed(call, address, limits, caller, hider)

    async def _followed(
        self, call: Call, address: str | None, limits: Limits, caller: Caller | None, hider: Hider
    ) -> Page:
        import httpx2

        clock, left, acted = asyncio.get_running_loop().time, limits.seconds, False
        for redirects in range(MAX_REDIRECTS + 1):
            started, acts = clock(), call.method not in SAFE_METHODS
            try:
                async with asyncio.timeout(left):
                    page = await _exchange(call, address, limits.max_bytes)
                if page.status not in (301, 302, 303, 307, 308) or "location" not in page.headers:
                    return replace(_without_secrets(page, hider), redirected=redirects > 0)
                left -= clock() - started  # the user's time to answer about the next host is not counted
                acted |= acts
                call = _redirected(call, page, hider)
                address = await self._address(_checked(call.url), caller)
            except Exception as error:  # whatever it is, its text may hold a secret, and the request may have gone
                reason = hider.text(_reason(error, _checked(call.url).host, limits))
                sent = acts and not isinstance(error, httpx2.ConnectError)
                raise (UnsureError if acted or sent else UserError)(reason) from None
        raise (UnsureError if acted else UserError)(f"The request was redirected more than {MAX_REDIRECTS} times.")

    async def _address(self, url: "httpx2.URL", caller: Caller | None) -> str | None:
        if caller is None:
            own = _checked(self.access.settings.searxng)
            if not _stays(own, url):
                raise UserError(f"{own.netloc.decode()} redirected to another place, {url.netloc.decode()}.")
            return None
        try:
            return await self.access.address_for(*_place(url), caller, self._refused)
        except ValueError:
            raise UserError(f"'{url.host}' is not the name of a host.") from None


def _checked(text: str) -> "httpx2.URL":
    import httpx2

    try:
        url = httpx2.URL(text)
        host = url.host  # reading it decodes it, which can fail
    except (httpx2.InvalidURL, ValueError):
        raise UserError("The address is not a valid URL.") from None
    if url.scheme not in ("http", "https") or not host:
        raise UserError("An address starts with http:// or https://, and then names a host.")
    if url.port is not None and not 0 < url.port < 65_536:
        raise UserError("An address's port is from 1 to 65535.")
    return url


def _stays(here: "httpx2.URL", there: "httpx2.URL") -> bool:
    """At the same origin, or only going from http to https."""
    host, port = _place(here)
    upgraded = ("https", host, 443) if (here.scheme, port) == ("http", 80) else None
    return (there.scheme, *_place(there)) in ((here.scheme, host, port), upgraded)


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
    return Page(reply.status_code, dict(reply.headers), bytes(content), reply.charset_encoding)


@cache
def _certificates() -> SSLContext:
    import httpx2

    return httpx2.create_ssl_context()


def _redirected(call: Call, page: Page, hider: Hider) -> Call:
    here = _checked(call.url)
    there = _checked(str(here.join(page.headers["location"])))
    keeps_method = page.status in (307, 308) or call.method == "HEAD" or (page.status != 303 and call.method != "POST")
    method, body = (call.method, call.body) if keeps_method else ("GET", "")
    headers = {name: value for name, value in call.headers.items() if keeps_method or name.lower() != "content-type"}
    if _stays(here, there):
        return Call(method, str(there), headers, body)
    if hider.finds(body) or hider.finds(page.headers["location"]):
        raise UserError(f"{here.host} redirected to another place, which would take a secret there.")
    private = ("authorization", "cookie")
    kept = {name: value for name, value in headers.items() if name.lower() not in private and not hider.finds(value)}
    return Call(method, str(there), kept, body)


def _without_secrets(page: Page, hider: Hider) -> Page:
    headers = hider.value({name: value for name, value in page.headers.items() if name != "set-cookie"})
    if hider.is_empty:
        return replace(page, headers=headers)
    return Page(page.status, headers, hider.text(page.text).encode(), "utf-8")


def _reason(error: Exception, host: str, limits: Limits) -> str:
    if isinstance(error, TimeoutError):
        return f"{host} did not finish within {limits.seconds:g} s."
    return (
        str(error)
        if isinstance(error, UserError)
        else f"The request to {host} failed: {str(error).rstrip('.') or type(error).__name__}."
    )
