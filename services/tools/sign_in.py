"""Signs in to one MCP server by OAuth. The `mcp` package gets and refreshes the tokens, and this stores them."""

import asyncio
import hashlib
import shutil
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...common.addresses import is_loopback
from ...common.certificates import trusted_certificates
from ...common.errors import UserError
from ...common.text import one_line
from ..settings.keys import KeyStore
from ..settings.tools import Server
from .redaction import mute_library_logs

if TYPE_CHECKING:
    import httpx2
    from mcp.client.oauth import Challenge, UserAuth

OpenAddress = Callable[[str], Awaitable[object]]
# An error with this code may be mended by signing in.
SIGN_IN_NEEDED = "sign-in needed"


def http_client(server: Server, **options: Any) -> "httpx2.AsyncClient":
    import httpx2

    is_near = is_loopback(urlsplit(server.url).hostname or "")
    return httpx2.AsyncClient(verify=trusted_certificates(), trust_env=not is_near, **options)


class SignIn:
    """Keeps the sign-in to one address, so another server that takes the same name gets none of its tokens.

    Tokens are too long for the keyring of Windows. They are encrypted in a file, whose key is in the key store.
    """

    def __init__(self, home: Path, server: Server) -> None:
        self._server, self._keys = server, KeyStore(home)
        self._id = hashlib.sha256(server.url.encode()).hexdigest()[:24]
        self._folder = home / "sign-ins" / self._id
        self._wanted = self._folder / "wanted.json"

    @property
    def exists(self) -> bool:
        return self._folder.is_dir()

    async def auth(self) -> "UserAuth":
        """Return the requests' authentication. It never opens a browser, as nobody may be there while a flow runs."""
        from mcp.client.oauth import FileOAuthStore, OAuthApp

        mute_library_logs()
        key = await asyncio.to_thread(self._keys.of_sign_in, self._id, self._server.name)
        store = FileOAuthStore(self._folder, encryption_key=key)
        app = OAuthApp("promptblocks", store=store, http_client_factory=partial(http_client, self._server, timeout=30))
        return app.auth(self._server.url, user_id="local")

    def note(self, challenge: "Challenge") -> None:
        """Note the further rights that a call has needed, so that the next sign-in asks for them."""
        if challenge.insufficient_scope and self.exists:
            with suppress(OSError):
                self._wanted.write_text(challenge.model_dump_json(), encoding="utf-8")

    async def begin(self, challenge: "Challenge | None", open_address: OpenAddress | None) -> str:
        from mcp.client.oauth import Challenge, OAuthError, authorize_in_browser

        with suppress(OSError, ValueError):
            challenge = Challenge.model_validate_json(self._wanted.read_bytes())
        notice, was_signed_in = "", self.exists
        try:
            auth = await self.auth()
        except UserError:
            notice = await asyncio.to_thread(self._keys.renew_for_sign_in, self._id)
            auth = await self.auth()
        try:
            await authorize_in_browser(auth, challenge, open_url=open_address)
        except BaseException as error:
            if not was_signed_in:
                await self._delete()
            raise UserError(self._failure(error)) if isinstance(error, OAuthError) else error from None
        self._wanted.unlink(missing_ok=True)
        return notice

    async def end(self) -> None:
        """Sign out, and revoke the tokens if the server can be reached and offers that."""
        if self.exists:
            from mcp.client.oauth import OAuthError

            with suppress(OAuthError, UserError):
                await (await self.auth()).delete_tokens()
            await self._delete()

    async def _delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        await asyncio.to_thread(self._keys.forget_sign_in, self._id)

    def _failure(self, error: Any) -> str:
        from mcp.client.oauth import PreRegistrationRequiredError

        status = f"({error.response.status_code})" if error.response is not None else ""
        reason = " ".join(filter(None, (str(error).rstrip("."), status, one_line(error.description or "", 200))))
        if isinstance(error, PreRegistrationRequiredError):
            reason = "it admits only programs that were registered with it. Make a token there, and keep it as a secret"
        return f"The sign-in to '{self._server.name}' failed: {reason.rstrip('.')}."
