"""Makes one HTTP exchange, with its redirects, within the user's rules and the block's limits."""

import asyncio
import codecs
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ...common.certificates import trusted_certificates
from ...common.errors import UnsureError, UserError
from ...common.text import guessed_encoding, well_formed
from ..reading.web_pages import known_encoding
from .access import Access, CallingBlock
from .redaction import Redactor, mute_library_logs

if TYPE_CHECKING:
    import httpx2

MAX_REDIRECTS = 10
SAFE_METHODS = ("GET", "HEAD", "OPTIONS")
_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x1f\x8b")
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TEXT_TYPE = re.compile(r"^text/|[/+-](json|ndjson|xml|yaml|javascript|urlencoded|graphql)$")
_FILE_TYPE = re.compile(r"(image|audio|video|font)/|application/(pdf|zip|rtf|msword|postscript)")
_DECLARED = re.compile(rb"""<(?:meta[^>]{1,200}?charset|\?xml[^>]{1,60}?encoding)\s*=\s*["']?([\w-]+)""", re.I)


class NoReplyError(UserError):
    """The host could not be reached, or the exchange broke off. Another try may do better."""


class UnsureNoReplyError(NoReplyError, UnsureError):
    pass


@dataclass(frozen=True)
class WebRequest:
    method: str
    url: str
    headers: dict[str, str] = field(default_factory=dict)
    body: str = ""
    # If set, this is sent in place of `body` in UTF-8.
    content: bytes | None = None

    def recorded(self) -> dict[str, object]:
        """Return the form by which stored runs are matched. A further key must be left out where it has its default."""
        return {"method": self.method, "url": self.url, "headers": self.headers, "body": self.body}


class WebLimits(NamedTuple):
    seconds: float
    max_bytes: int


@dataclass(frozen=True)
class WebResponse:
    status: int
    headers: dict[str, str]
    content: bytes
    charset: str | None
    redirected: bool = False

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @cached_property
    def is_text(self) -> bool:
        """Tell text by its stated type, unless its bytes say otherwise. If the type does not tell, the bytes decide."""
        if self.content.startswith(_BINARY_STARTS):
            return False
        if (self.charset or "").lower().startswith(("utf-16", "utf-32")) or self.content.startswith(_WIDE_MARKS):
            return True
        if b"\0" in self.content[:4096]:
            return False
        if _TEXT_TYPE.search(self.media_type):
            return True
        if _FILE_TYPE.match(self.media_type):
            return not self.content
        return bool(self.charset) or _decodes(self.content, "utf-8")

    @cached_property
    def encoding(self) -> str:
        """Return the first encoding that fits: the byte order mark's, the header's, the declared one, or UTF-8."""
        declared = found[1].decode() if (found := _DECLARED.search(self.content[:4096])) else ""
        marked = (
            "utf-16"
            if self.content.startswith(_WIDE_MARKS)
            else ("utf-8" if self.content.startswith(codecs.BOM_UTF8) else "")
        )
        named = (known_encoding(label) for label in (marked, self.charset or "", declared, "utf-8"))
        return next((name for name in named if name and _decodes(self.content, name)), "")

    @cached_property
    def text(self) -> str:
        """Return the text, or "" for a file. A wrong encoding gives way to a guess, as the request has taken effect."""
        if not self.is_text:
            return ""
        encoding = self.encoding or guessed_encoding(self.content) or "utf-8"
        return well_formed(self.content.decode(encoding, "replace")).removeprefix("\ufeff")


class Web:
    """Makes the web requests of one run."""

    def __init__(self, access: Access) -> None:
        self.access = access
        self._refused: set[str] = set()

    async def fetch(
        self,
        write: Callable[[Mapping[str, str]], WebRequest],
        secrets: list[str],
        limits: WebLimits,
        caller: CallingBlock | None,
    ) -> WebResponse:
        """Send the request that `write` makes from the secrets' values. With no `caller`, the user set the address."""
        mute_library_logs()
        url = _checked(write(dict.fromkeys(secrets, "secret")).url)
        address = await self._address(url, caller)
        values = {name: await self.access.secret(name, _place(url)) for name in secrets}
        call = write(values)
        if _place(filled := _checked(call.url)) != _place(url):
            raise UserError("A secret cannot be part of the host's name.")
        # A login in the address is sent in Base64.
        login = b64encode(f"{filled.username}:{filled.password}".encode()).decode()
        redactor = Redactor([*values.values(), login if filled.userinfo != url.userinfo else ""])
        return await self._followed(call, address, limits, caller, redactor)

    async def _followed(
        self, call: WebRequest, address: str | None, limits: WebLimits, caller: CallingBlock | None, redactor: Redactor
    ) -> WebResponse:
        import httpx2

        clock, left, acted = asyncio.get_running_loop().time, limits.seconds, False
        for redirects in range(MAX_REDIRECTS + 1):
            started, acts = clock(), call.method not in SAFE_METHODS
            try:
                async with asyncio.timeout(left):
                    page = await _exchange(call, address, limits.max_bytes)
                if page.status not in (301, 302, 303, 307, 308) or "location" not in page.headers:
                    return replace(_without_secrets(page, redactor), redirected=redirects > 0)
                left -= clock() - started  # The user's time to answer about the next host is not counted.
                acted |= acts
                call = _redirected(call, page, redactor)
                address = await self._address(_checked(call.url), caller)
            except Exception as error:  # Any error's text may hold a secret, and the request may have been sent.
                reason = redactor.text(_reason(error, _checked(call.url).host, limits))
                sent = acts and not isinstance(error, httpx2.ConnectError)
                if isinstance(error, TimeoutError | httpx2.TransportError):
                    raise (UnsureNoReplyError if acted or sent else NoReplyError)(reason) from None
                raise (UnsureError if acted or sent else UserError)(reason) from None
        raise (UnsureError if acted else UserError)(f"The request was redirected more than {MAX_REDIRECTS} times.")

    async def _address(self, url: "httpx2.URL", caller: CallingBlock | None) -> str | None:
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
        host = url.host  # Reading the host decodes it, which can fail.
    except (httpx2.InvalidURL, ValueError):
        raise UserError("The address is not a valid URL.") from None
    if url.scheme not in ("http", "https") or not host:
        raise UserError("An address starts with http:// or https://, and then names a host.")
    if url.port is not None and not 0 < url.port < 65_536:
        raise UserError("An address's port is from 1 to 65535.")
    return url


def _stays(here: "httpx2.URL", there: "httpx2.URL") -> bool:
    """Tell whether a redirect stays at the same origin, or only goes from http to https."""
    host, port = _place(here)
    upgraded = ("https", host, 443) if (here.scheme, port) == ("http", 80) else None
    return (there.scheme, *_place(there)) in ((here.scheme, host, port), upgraded)


def _place(url: "httpx2.URL") -> tuple[str, int]:
    return url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


async def _exchange(call: WebRequest, address: str | None, max_bytes: int) -> WebResponse:
    import httpx2

    url, headers, extensions = httpx2.URL(call.url), httpx2.Headers({"User-Agent": "promptblocks"}), {}
    headers.update(call.headers)
    if address:
        headers["Host"], extensions = url.netloc.decode(), {"sni_hostname": url.raw_host.decode()}
    target = url.copy_with(host=address) if address else url
    # A proxy would look the host up again, and might find a private address.
    client = httpx2.AsyncClient(timeout=None, verify=trusted_certificates(), trust_env=address is None)
    sent = call.body if call.content is None else call.content
    async with (
        client,
        client.stream(call.method, target, headers=headers, content=sent or None, extensions=extensions) as reply,
    ):
        content = bytearray()
        async for chunk in reply.aiter_bytes():
            content += chunk
            if len(content) > max_bytes:
                raise UserError(f"{url.host} sent more than the limit of {max_bytes:,} bytes.")
    return WebResponse(reply.status_code, dict(reply.headers), bytes(content), reply.charset_encoding)


def _redirected(call: WebRequest, page: WebResponse, redactor: Redactor) -> WebRequest:
    here = _checked(call.url)
    there = _checked(str(here.join(page.headers["location"])))
    keeps_method = page.status in (307, 308) or call.method == "HEAD" or (page.status != 303 and call.method != "POST")
    method, body, content = (call.method, call.body, call.content) if keeps_method else ("GET", "", None)
    headers = {name: value for name, value in call.headers.items() if keeps_method or name.lower() != "content-type"}
    if _stays(here, there):
        return WebRequest(method, str(there), headers, body, content)
    if redactor.finds(body) or redactor.finds(page.headers["location"]):
        raise UserError(f"{here.host} redirected to another place, which would take a secret there.")
    private = ("authorization", "cookie")
    kept = {name: value for name, value in headers.items() if name.lower() not in private and not redactor.finds(value)}
    return WebRequest(method, str(there), kept, body, content)


def _without_secrets(page: WebResponse, redactor: Redactor) -> WebResponse:
    headers = redactor.value({name: value for name, value in page.headers.items() if name != "set-cookie"})
    if redactor.is_empty or not redactor.finds(page.text if page.is_text else page.content.decode("latin-1")):
        return replace(page, headers=headers)
    if not page.is_text:
        raise UserError("The reply is a file that repeats a secret, so it is not kept.")
    return WebResponse(page.status, headers, redactor.text(page.text).encode(), "utf-8")


def _decodes(content: bytes, encoding: str) -> bool:
    try:
        content.decode(encoding)
    except (LookupError, ValueError):
        return False
    return True


def _reason(error: Exception, host: str, limits: WebLimits) -> str:
    if isinstance(error, TimeoutError):
        return f"{host} did not finish within {limits.seconds:g} s."
    return (
        str(error)
        if isinstance(error, UserError)
        else f"The request to {host} failed: {str(error).rstrip('.') or type(error).__name__}."
    )
