"""Identifies a visitor by a random cookie. Only its hash is stored, as the name of a user."""

import hashlib
import re
import secrets

from starlette.requests import Request
from starlette.responses import Response

from ..errors import RefusedError

PAGE_HEADER = "X-Chat-Page"
_COOKIE = "promptblocks_visitor"
# Browsers let no other host set a cookie of this name, not even a sibling domain. It needs HTTPS.
_SECURE_COOKIE = f"__Host-{_COOKIE}"
_TOKEN = re.compile(r"[0-9a-f]{64}")
# Browsers keep a cookie no longer than this. Each visit renews it.
_COOKIE_SECONDS = 400 * 86_400


def require_own_page(request: Request) -> None:
    """Refuse a request that does not come from the chat page.

    A form cannot set a header, and a script on another site may not send one together with the cookie.
    """
    if PAGE_HEADER not in request.headers or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise RefusedError(403, "Only the chat page may call this route.")


def welcome(request: Request, response: Response) -> Response:
    """Set or renew the visitor's cookie. The request must be a POST, whose Origin shows HTTPS even behind a proxy."""
    secure = request.headers.get("origin", "").startswith("https:")
    name = _SECURE_COOKIE if secure else _COOKIE
    token = request.cookies.get(name, "")
    if not _TOKEN.fullmatch(token):
        token = secrets.token_hex(32)
    response.set_cookie(name, token, _COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict")
    return response


def visitor_of(request: Request, site: str) -> str:
    """Return the visitor's user name. It differs for each `site`, so two flows on a host share no memory."""
    token = request.cookies.get(_SECURE_COOKIE) or request.cookies.get(_COOKIE, "")
    if not _TOKEN.fullmatch(token):
        raise RefusedError(400, "This chat needs its cookie. Allow cookies for this site, and reload the page.")
    return "visitor-" + hashlib.sha256(f"{token} {site!a}".encode()).hexdigest()[:32]
