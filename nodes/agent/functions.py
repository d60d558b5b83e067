"""Writes and reads an agent's rounds in the provider's own format for function calling."""

import json
from collections.abc import Collection
from contextlib import suppress
from itertools import count
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ...services.models.chat import Message, Reply, message
from .calls import Round, ToolCall
from .history import EarlierTurn


def as_messages(rounds: list[Round]) -> list[Message]:
    messages = []
    for each in rounds:
        messages.append(each.get("message", {}))
        for call in each["calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": call.get("result", "")})
    return messages


def spoken(turns: list[EarlierTurn]) -> list[Message]:
    # Mistral takes only ids of nine letters and digits.
    messages, ids = [], (f"call{number:05}" for number in count())
    for turn in turns:
        rounds: list[Round] = [{"calls": [{**call, "id": next(ids)} for call in each["calls"]]} for each in turn.rounds]
        for each in rounds:
            each["message"] = {"role": "assistant", "content": None, "tool_calls": list(map(_written, each["calls"]))}
        messages += [message("user", turn.user), *as_messages(rounds), message("assistant", turn.assistant)]
    return messages


def _written(call: ToolCall) -> Message:
    arguments = json.dumps(call["arguments"] if isinstance(call["arguments"], dict) else {}, ensure_ascii=False)
    return {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": arguments}}


def round_in(reply: Reply, number: int) -> Round:
    calls: list[ToolCall] = []
    returned = []
    for index, given in enumerate(reply.tool_calls):
        function, call_id = given["function"], given["id"] or f"call_{number}_{index}"
        arguments = _read(function["arguments"])
        calls.append({"id": call_id, "name": function["name"], "arguments": arguments})
        # Servers refuse a chat that holds arguments which are not an object. The result quotes them instead.
        is_sound = isinstance(arguments, dict) and function["arguments"].strip()
        returned.append(given | {"id": call_id, "function": function if is_sound else function | {"arguments": "{}"}})
    asking = {"role": "assistant", "content": reply.text or None, "tool_calls": returned} | reply.carried
    return {"calls": calls, "message": asking}


def is_written_call(text: str, tools: Collection[str]) -> bool:
    """Return whether the text is the bare JSON of a call, which a model that is unsure of its format may give."""
    call = _read(text)
    return isinstance(call, dict) and call.keys() == {"name", "arguments"} and str(call["name"]) in tools


def _read(arguments: str) -> Any:
    with suppress(UserError):
        return parse_json(arguments.strip() or "{}", "")
    return arguments
