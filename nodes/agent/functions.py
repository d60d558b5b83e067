"""A round by the provider's own function calling."""

from contextlib import suppress
from typing import Any

from ...common.errors import UserError
from ...common.files import parse_json
from ...services.models.chat import Message, Reply
from .calls import Call, Round


def as_messages(rounds: list[Round]) -> list[Message]:
    messages = []
    for each in rounds:
        messages.append(each.get("message", {}))
        for call in each["calls"]:
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": call.get("result", "")})
    return messages


def round_in(reply: Reply, number: int) -> Round:
    calls: list[Call] = []
    returned = []
    for index, given in enumerate(reply.tool_calls):
        function, call_id = given["function"], given["id"] or f"call_{number}_{index}"
        arguments = _read(function["arguments"])
        calls.append({"id": call_id, "name": function["name"], "arguments": arguments})
        # Servers refuse a chat that holds arguments which are not an object. The result quotes them instead.
        is_sound = isinstance(arguments, dict) and function["arguments"].strip()
        returned.append(given | {"id": call_id, "function": function if is_sound else function | {"arguments": "{}"}})
    message = {"role": "assistant", "content": reply.text or None, "tool_calls": returned} | reply.carried
    return {"calls": calls, "message": message}


def _read(arguments: str) -> Any:
    with suppress(UserError):
        return parse_json(arguments.strip() or "{}", "")
    return arguments
