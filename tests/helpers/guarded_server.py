"""An MCP server on loopback, with the `mcp` package's own authorisation server in front of it if that is wanted."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import httpx2
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import Context
from mcp.shared.auth import OAuthToken
from starlette.responses import Response


class Accounts:
    """Its user agrees at once. A refresh token can be used only once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.agrees, self.issued = True, []

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client.model_copy(update={"scope": "read write"})

    async def authorize(self, client, params):
        code, told = secrets.token_hex(16), params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=params.scopes or [], expires_at=time.time() + 300, client_id=client.client_id, **told
        )
        outcome = {"code": code} if self.agrees else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **outcome)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return self._issue(client, self.codes.pop(code.code).scopes)

    async def load_refresh_token(self, client, token):
        return self.refresh.get(token)

    async def exchange_refresh_token(self, client, token, scopes):
        return self._issue(client, self.refresh.pop(token.token).scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def _issue(self, client, scopes):
        # Some real tokens are this long, which is more than the keyring of Windows takes.
        access, refresh = (f"CANARY{secrets.token_hex(1500)}" for _ in range(2))
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=scopes)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        self.issued.append(scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(scopes))


class Guarded:
    def __init__(self, origin, path):
        self.url, self.accounts, self.queries = origin + path, Accounts(), []
        # Gives the reply to a tool's call in place of the server, or None.
        self.refusing = lambda token: None


@contextmanager
def guarded(*, oauth=False, sse=False):
    listener = socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    state, options = Guarded(origin, "/sse" if sse else "/mcp"), {}
    if oauth:
        options["auth_server_provider"] = state.accounts
        options["auth"] = AuthSettings(
            **{"issuer_url": origin, "resource_server_url": state.url, "validate_token_resource": False},
            required_scopes=["read"],
            client_registration_options=ClientRegistrationOptions(enabled=True),
            revocation_options=RevocationOptions(enabled=True),
        )
    server = MCPServer("Guarded", log_level="CRITICAL", **options)

    @server.tool()
    def whoami(context: Context) -> str:
        return f"I got {context.request_context.request.headers.get('authorization', 'nothing')}"

    inner = server.sse_app() if sse else server.streamable_http_app()

    async def app(scope, receive, send):
        if scope["type"] != "http":
            return await inner(scope, receive, send)
        state.queries.append(scope["query_string"].decode())
        unread = [await receive()]
        token = dict(scope["headers"]).get(b"authorization", b"").decode().removeprefix("Bearer ")
        refusal = state.refusing(state.accounts.access.get(token)) if b"tools/call" in unread[0]["body"] else None

        async def again():
            return unread.pop() if unread else await receive()

        return await (Response("", *refusal) if refusal else inner)(scope, again, send)

    running = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=0.1))
    thread = threading.Thread(target=running.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield state
    finally:
        running.should_exit = True
        thread.join(10)


def browse(address):
    """As a browser would, in the background."""
    threading.Thread(target=httpx2.get, args=(address,), kwargs={"follow_redirects": True, "trust_env": False}).start()
    return True
