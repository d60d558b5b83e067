"""Converts the node that sends an HTTP request."""

import json
import re
from contextlib import suppress
from urllib.parse import quote

from ...common.errors import UserError
from ...common.files import parse_json
from ...flows.values.json_values import Values
from ...nodes.prompting import OUT_MESSAGE
from .fields import REFERENCE, Fields, reference_to
from .parts import ConvertedNode
from .variables import declaration, is_assigned

_BODY_TYPES = {
    "json": "json",
    "raw-text": "text",
    "x-www-form-urlencoded": "form",
    "form-data": "multipart",
    "binary": "file",
}
_STAND_IN, _MAX_MENDED = "73019582640", 100_000
_SET_FOR_YOU = ("host", "content-length", "transfer-encoding")
_SCHEMES = {"bearer": "Bearer ", "basic": "Basic "}


def http_request(part: ConvertedNode) -> None:
    data = part.node.data
    headers = {name: value for name, value in _pairs(data.text("headers")) if name.lower() not in _SET_FOR_YOU}
    login = data.part("authorization").part("config")
    if data.part("authorization").text("type") == "api-key":
        headers[login.text("header") or "Authorization"] = _SCHEMES.get(login.text("type"), "") + login.text("api_key")
        if login.text("type") == "basic":
            part.notices.append("Its secret must hold user:password in base64.")
    body, kind = _body(part, data.part("body"))
    if kind == "multipart":
        headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
    texts = (data.text("url").strip(), _encoded(_pairs(data.text("params"))), body, *headers.values())
    url, query, body, *values = part.templates(*(_with_secrets(part, text) for text in texts))
    settings: Values = {"url": url, "method": data.text("method", "get").upper()}
    settings |= {"query": query} if query else {}
    settings |= {"headers": dict(zip(headers, values, strict=True))} if headers else {}
    settings |= {"body": body, "body_type": kind} if body else {}
    settings |= {"encoding": "loose", "max_bytes": 10 * 2**20}
    settings["timeout"] = min(data.part("timeout").number("read", 0) or 60, 3600)
    settings["fail_on_status"] = data.text("error_strategy") in ("fail-branch", "default-value")
    if (retry := data.part("retry_config")).flag("retry_enabled"):
        settings["retries"] = min(int(retry.number("max_retries", 0)), 10)
        settings["retry_wait"] = min(retry.number("retry_interval", 0) / 1000, 600)
    if not data.flag("ssl_verify", True):
        part.notices.append("It checks the server's certificate, which it did not in Dify.")
    part.add("HTTP", settings)
    for variable, pin in (("body", OUT_MESSAGE), ("status_code", "Status"), ("headers", "Headers"), ("files", "Files")):
        part.offer(variable, pin)


def _body(part: ConvertedNode, body: Fields) -> tuple[str, str]:
    if (kind := body.text("type", "none")) == "none":
        return "", "text"
    if kind not in _BODY_TYPES:
        raise UserError(f"Its body is of the type '{kind}', which is not known.")
    # Older files have one text, with a form as lines of name:value.
    is_older = not isinstance(body.get("data"), list)
    if kind in ("json", "raw-text", "binary"):
        text = body.text("data") if is_older else "".join(_value(entry, kind) for entry in body.parts("data"))
        return _mended(part, text) if kind == "json" else text, _BODY_TYPES[kind]
    pairs = _pairs(body.text("data")) if is_older else [(e.text("key"), _value(e, kind)) for e in body.parts("data")]
    return _encoded([pair for pair in pairs if pair[0]]), _BODY_TYPES[kind]


def _value(entry: Fields, kind: str) -> str:
    if kind == "binary" or (kind == "form-data" and entry.text("type") == "file"):
        return reference_to(entry.selector("file")) if entry.selector("file") else ""
    return entry.text("value")


def _mended(part: ConvertedNode, template: str) -> str:
    """Repair a JSON body once, where the user can see the result. Dify repairs it each time that it is sent."""
    references: list[str] = []

    def as_number(match: re.Match[str]) -> str:  # A number is valid both in a string and as a value.
        references.append(match[0])
        return f"{_STAND_IN}{len(references) - 1:04}"

    text = REFERENCE.sub(as_number, template)
    with suppress(UserError):
        parse_json(text, "")
        return template
    if not text.lstrip().startswith(("{", "[")) or len(text) > _MAX_MENDED or _STAND_IN in template:
        return template
    import json_repair

    try:
        text = json.dumps(json_repair.loads(text), ensure_ascii=False, indent=2)
    except (ValueError, RecursionError):
        return template
    part.notices.append("Its body was not valid JSON, and is mended. Look it over.")
    return re.sub(rf"{_STAND_IN}(\d{{4}})", lambda match: references[int(match[1])], text)


def _pairs(lines: str) -> list[tuple[str, str]]:
    pairs = (line.partition(":") for line in lines.splitlines())
    return [(name.strip(), value.strip()) for name, _, value in pairs if name.strip()]


def _encoded(pairs: list[tuple[str, str]]) -> str:
    """URL-encode the pairs, except for references, whose values the block encodes itself."""

    def encoded(text: str) -> str:
        return "".join(f"{{{{#{p}#}}}}" if i % 2 else quote(p, safe="") for i, p in enumerate(REFERENCE.split(text)))

    return "&".join(f"{encoded(name)}={encoded(value)}" for name, value in pairs)


def _with_secrets(part: ConvertedNode, text: str) -> str:
    """Inline each fixed variable that holds a secret's name in place of a key, as only a template can use that."""

    def replacement(match: re.Match[str]) -> str:
        scope, _, name = match[1].partition(".")
        kind = {"env": "environment_variables", "conversation": "conversation_variables"}.get(scope)
        is_fixed = not is_assigned(part.app, (scope, name))
        value = declaration(part.app, name, kind).get("value") if kind and is_fixed else None
        return value if isinstance(value, str) and "{{#secret." in value else match[0]

    return REFERENCE.sub(replacement, text)
