"""Finds who sent a request: the user that its body names, or that a front end names in its headers."""

from typing import Annotated, NamedTuple
from urllib.parse import unquote

from pydantic import Field
from starlette.datastructures import Headers

from ..common.errors import UserError
from ..common.text import one_line

UserName = Annotated[str | None, Field(max_length=1000, description="Whose memory is used.")]
_USER = "X-OpenWebUI-User-Id"
# This header names the user in signed form. Open WebUI then sends none of the plain headers about the user.
_SIGNED_USER = "X-OpenWebUI-User-Jwt"
# The name is used only in prompts, as Open WebUI's users can change theirs to anyone's.
_NAME = "X-OpenWebUI-User-Name"
_CHAT = "X-OpenWebUI-Chat-Id"


class Caller(NamedTuple):
    user: str | None
    name: str = ""
    chat: str = ""


def caller_of(headers: Headers, named: str | None = None, *, needs_header: bool = False) -> Caller:
    """Return the caller. The header outranks `named`, the body's user, which Open WebUI passes on unchecked."""
    if user := headers.get(_USER, "").strip():
        return Caller(user, one_line(unquote(headers.get(_NAME, "")), 100), headers.get(_CHAT, ""))
    if needs_header or _SIGNED_USER in headers:
        raise UserError(
            f"This server takes the user from the header {_USER}, which is missing. Start Open WebUI with "
            "ENABLE_FORWARD_USER_INFO_HEADERS=true, and without FORWARD_USER_INFO_HEADER_JWT_SECRET."
        )
    return Caller((named or "").strip() or None, chat=headers.get(_CHAT, ""))
