"""The node that sends an HTTP request."""

import re
from urllib.parse import quote

from ...common.errors import UserError
from ...flows.document.values import Values
from ...nodes.prompting import OUT_MESSAGE
from .fields import REFERENCE, Fields
from .parts import Part
from .plain_nodes import declaration

_BODY_TYPES = {"json": "json", "raw-text": "text", "x-www-form-urlencoded": "form", "form-data": "multipart"}
_SET_FOR_YOU = ("host", "content-length", "transfer-encoding")
_SCHEMES = {"bearer": "Bearer ", "basic": "Basic "}


def http_request(part: Part) -> None:
    data = part.node.data
    url, query = data.text("url").strip(), _encoded(_pairs(data.text("params")))
    url += ("&" if "?" in url else "?") + query if query else ""
    headers = {name: value for name, value in _pairs(data.text("headers")) if name.lower() not in _SET_FOR_YOU}
    login = data.part("authorization").part("config")
    if data.part("authorization").text("type") == "api-key":
        headers[login.text("header") or "Authorization"] = _SCHEMES.get(login.text("type"), "") + login.text("api_key")
        if login.text("type") == "basic":
            part.notices.append("Its secret must hold user:password in base64.")
    body, kind = _body(data.part("body"))
    if kind == "multipart":
        headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
    elif kind == "json" and REFERENCE.fullmatch(body.strip()):  # the value is the JSON text itself
        kind, headers = (
            "text",
            headers if "content-type" in map(str.lower, headers) else headers | {"Content-Type": "application/json"},
        )
    url, body, *values = part.templates(*(_with_secrets(part, text) for text in (url, body, *headers.values())))
    settings: Values = {"url": url, "method": data.text("method", "get").upper()}
    settings |= {"headers": dict(zip(headers, values, strict=True))} if headers else {}
    settings |= {"body": body, "body_type": kind} if body else {}
    settings["timeout"] = min(data.part("timeout").number("read", 0) or 60, 3600)
    part.add("HTTP", settings | {"fail_on_status": data.text("error_strategy") in ("fail-branch", "default-value")})
    for variable, pin in (("body", OUT_MESSAGE), ("status_code", "Status"), ("headers", "Headers")):
        part.offer(variable, pin)


def _body(body: Fields) -> tuple[str, str]:
    if (kind := body.text("type", "none")) == "none":
        return "", "text"
    # Older files have one text, with a form as lines of name:value.
    entries = body.parts("data") if isinstance(body.get("data"), list) else None
    if kind not in _BODY_TYPES or any(entry.text("type") == "file" for entry in entries or ()):
        raise UserError("It sends a file, which the HTTP block cannot.")
    if kind in ("json", "raw-text"):
        return body.text("data") if entries is None else "".join(e.text("value") for e in entries), _BODY_TYPES[kind]
    pairs = _pairs(body.text("data")) if entries is None else [(e.text("key"), e.text("value")) for e in entries]
    return _encoded([pair for pair in pairs if pair[0]]), _BODY_TYPES[kind]


def _pairs(lines: str) -> list[tuple[str, str]]:
    pairs = (line.partition(":") for line in lines.splitlines())
    return [(name.strip(), value.strip()) for name, _, value in pairs if name.strip()]


def _encoded(pairs: list[tuple[str, str]]) -> str:
    """The block encodes a reference's value itself."""

    def encoded(text: str) -> str:
        return "".join(f"{{{{#{p}#}}}}" if i % 2 else quote(p, safe="") for i, p in enumerate(REFERENCE.split(text)))

    return "&".join(f"{encoded(name)}={encoded(value)}" for name, value in pairs)


def _with_secrets(part: Part, text: str) -> str:
    """An environment variable that held a key now holds a secret's name, which only a template can use."""

    def replacement(match: re.Match[str]) -> str:
        scope, _, name = match[1].partition(".")
        value = declaration(part, name, "environment_variables").get("value") if scope == "env" else None
        return value if isinstance(value, str) and "{{#secret." in value else match[0]

    return REFERENCE.sub(replacement, text)
