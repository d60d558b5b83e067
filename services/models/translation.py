"""Translates a request's schema, tools and names for a provider, and its reply back into the block's terms."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ..schemas.portable import Portable, safe_names
from .chat import ChatRequest, Message, Reply
from .llama_cpp import with_limits_in_words
from .refusals import Body

# Gemini wants a tool's name to start with a letter or an underscore.
_UNSAFE_IN_NAMES = re.compile(r"^(?=[\d-])|[^A-Za-z0-9_-]+")


class Translation:
    def __init__(self, request: ChatRequest, *, is_llama_cpp: bool) -> None:
        self._request = request
        # llama.cpp holds a reply to any schema, and a small model needs its limits.
        self._reply = Portable(request.schema, strict=True) if request.schema and not is_llama_cpp else None
        self._sent_names = safe_names((tool["name"] for tool in request.tools), _UNSAFE_IN_NAMES, "tool")
        self._own_names = {sent: name for name, sent in self._sent_names.items()}
        self._tools: dict[str, Portable] = {}
        for tool in request.tools:
            schema = with_limits_in_words(tool["parameters"]) if is_llama_cpp else tool["parameters"]
            self._tools[tool["name"]] = Portable(schema, strict=False)

    def body(self) -> Body:
        request = self._request
        body: Body = {"messages": list(map(self._sent, request.messages))}
        if request.schema:
            schema = {"name": "reply", "schema": self._reply.schema if self._reply else request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = [{"type": "function", "function": self._offered(tool)} for tool in request.tools]
        return body

    def restored(self, reply: Reply) -> Reply:
        text = _changed(reply.text, self._reply.restored) if self._reply else reply.text
        return replace(reply, text=text, tool_calls=list(map(self._restored_call, reply.tool_calls)))

    def _offered(self, tool: Body) -> Body:
        return tool | {"name": self._sent_names[tool["name"]], "parameters": self._tools[tool["name"]].schema}

    def _sent(self, message: Message) -> Message:
        calls = message.get("tool_calls")
        return message | {"tool_calls": list(map(self._sent_call, calls))} if calls else message

    def _sent_call(self, call: Body) -> Body:
        if (name := call["function"]["name"]) not in self._tools:
            return call
        arguments = _changed(call["function"]["arguments"], self._tools[name].as_sent)
        return call | {"function": {"name": self._sent_names[name], "arguments": arguments}}

    def _restored_call(self, call: Body) -> Body:
        if (name := self._own_names.get(call["function"]["name"])) is None:
            return call
        arguments = _changed(call["function"]["arguments"], self._tools[name].restored)
        return call | {"function": {"name": name, "arguments": arguments}}


def _changed(text: str, change: Callable[[Any], Any]) -> str:
    """Apply a change to a JSON text. One that is not JSON, or needs no change, stays as the model wrote it."""
    with suppress(UserError):
        if (changed := change(value := parse_json(text, ""))) != value:
            return json.dumps(changed, ensure_ascii=False)
    return text
