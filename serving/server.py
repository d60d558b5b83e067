"""Listens, and serves until a signal says to finish."""

import os
import socket
from collections.abc import Generator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import uvicorn

from ..common.addresses import is_loopback
from ..common.errors import UserError
from ..services.settings.keys import checked_key
from .app import build_app
from .guard import KEY_VARIABLE, Policy
from .limits import DEFAULT_PAGE_LIMITS, PageLimits
from .service import Service

_BACKLOG = 2048


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None, None, None]:
        """Leave signals to the caller. uvicorn's own handling of a second Ctrl+C would leave requests unanswered."""
        yield


class HttpServer:
    def __init__(
        self,
        service: Service,
        host: str,
        port: int,
        origins: Sequence[str],
        max_body_mb: float,
        *,
        trusts_open_webui: bool = False,
        open_page: bool = False,
        page_limits: PageLimits = DEFAULT_PAGE_LIMITS,
    ) -> None:
        key, origins = checked_key(os.environ.get(KEY_VARIABLE, "")), tuple(map(_origin, origins))
        family, address = _resolved(host, port)
        on_loopback = is_loopback(address[0])
        outside = ([host] if not on_loopback else []) + [
            o for o in origins if not is_loopback(urlsplit(o).hostname or "")
        ]
        if outside and not key:
            raise UserError(f"With '{outside[0]}', other machines could call the flow. Set a key in {KEY_VARIABLE}.")
        if open_page and not key:
            raise UserError(f"With --open-page, set a key in {KEY_VARIABLE}. It keeps visitors off the other routes.")
        max_bytes = int(max_body_mb * 1_000_000)
        policy = Policy(key, on_loopback, origins, max_bytes, trusts_open_webui, open_page, page_limits)
        app = build_app(service, policy)
        try:
            self._socket = socket.create_server(address, family=family, backlog=_BACKLOG)
        except OSError as error:
            reason = os.strerror(error.errno or 0)
            raise UserError(f"Cannot listen on {host}, port {port}: {reason}. Choose another with --port.") from error
        # Connections inherit this option. asyncio sets it only on sockets that it has made itself.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        name, port = self._socket.getsockname()[:2]
        self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}"
        self._service = service
        # Idle connections are kept longer than clients keep them, or one could close just as a client sends on it.
        config = uvicorn.Config(app, log_level="warning", ws="none", backlog=_BACKLOG, timeout_keep_alive=75)
        self._uvicorn = _Uvicorn(config)

    def finish(self) -> None:
        """Take no more callers, and let the runs in flight end. A second call stops those runs."""
        if self._uvicorn.should_exit:
            self._service.stop()
        self._uvicorn.should_exit = True

    async def run(self) -> None:
        try:
            await self._uvicorn.serve([self._socket])
        finally:
            await self._service.close()


def _resolved(host: str, port: int) -> tuple[socket.AddressFamily, tuple[str, int]]:
    try:
        found = socket.getaddrinfo(host.strip("[]") or "0.0.0.0", port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot listen on '{host}': it is no address, and no name that is known.") from error
    family, *_, address = min(found)  # IPv4 sorts first.
    return family, (str(address[0]), port)


def _origin(text: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(text.strip().lower())
        if parts.scheme in ("http", "https") and parts.hostname:
            return f"{parts.scheme}://{parts.netloc}"
    raise UserError(f"--origin takes an address such as https://chat.example.com, and not '{text}'.")
