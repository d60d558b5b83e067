"""Speaks the Responses protocol. A request is built as for chat completions, and is converted as it is sent."""

from collections.abc import Iterator
from typing import Any

from .chat import RESPONSE_ITEMS, Message
from .refusals import ENCRYPTED_REASONING, Body

Frame = dict[str, Any]
CHAT_ONLY = ("stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "prediction")
# OpenAI refuses a lower limit.
_FEWEST_TOKENS = 16
_DELTAS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "content",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
}
_ENDS = ("response.completed", "response.incomplete", "response.failed")


def body_for(chat: Body) -> Body:
    body: Body = {"store": False} | {
        key: value for key, value in chat.items() if key not in (*CHAT_ONLY, "stream_options")
    }
    body["input"] = [item for message in body.pop("messages") for item in _items_of(message)]
    for name in ("max_tokens", "max_completion_tokens"):
        if name in body:
            body["max_output_tokens"] = max(body.pop(name), _FEWEST_TOKENS)
    if "reasoning_effort" in body:
        body["reasoning"] = body.get("reasoning", {}) | {"effort": body.pop("reasoning_effort")}
    if "verbosity" in body:
        body["text"] = body.get("text", {}) | {"verbosity": body.pop("verbosity")}
    if "response_format" in body:
        body["text"] = body.get("text", {}) | {"format": _flat(body.pop("response_format"))}
    if "tools" in body:
        # A tool is strict by default, and the model would then have to fill in every optional argument.
        body["tools"] = [_flat(tool) | ({"strict": False} if "function" in tool else {}) for tool in body["tools"]]
    if isinstance(body.get("tool_choice"), dict):
        body["tool_choice"] = _flat(body["tool_choice"])
    if body.pop(ENCRYPTED_REASONING, False):
        body["include"] = ["reasoning.encrypted_content"]
    return body


def _flat(typed: Body) -> Body:
    """Lift out the fields that chat completions nest under the name of a part's type."""
    kind = typed.get("type", "")
    return {key: value for key, value in typed.items() if key != kind} | typed.get(kind, {})


def _items_of(message: Message) -> list[Body]:
    role, content = message["role"], message.get("content")
    if role == "tool":
        return [{"type": "function_call_output", "call_id": message["tool_call_id"], "output": content}]
    calls = [
        {"type": "function_call", "call_id": call["id"], **call["function"]} for call in message.get("tool_calls", ())
    ]
    if items := message.get(RESPONSE_ITEMS):
        # The items go back in their order and with their ids, which tie each call to the reasoning before it.
        mended = iter(calls)
        return [item | next(mended, {}) if item["type"] == "function_call" else item for item in items]
    content = list(map(_part_of, content)) if isinstance(content, list) else content
    return [{"type": "message", "role": role, "content": content}, *calls] if content or not calls else calls


def _part_of(part: Body) -> Body:
    if part["type"] == "image_url":
        return {"type": "input_image", "image_url": part["image_url"]["url"], "detail": "auto"}
    return part | {"type": "input_text"} if part["type"] == "text" else part


class Events:
    """Turns the events of one response into the frames of a chat completion."""

    def __init__(self) -> None:
        self._items: list[Body] = []
        self._streamed: set[str] = set()

    def frames(self, event: Frame) -> Iterator[Frame]:
        kind = event.get("type")
        if part := _DELTAS.get(kind or ""):
            self._streamed.add(part)
            yield _frame({part: event["delta"]})
        elif kind == "response.function_call_arguments.delta":
            yield _frame({}) | {"pending": len(event["delta"])}
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind == "error":
            yield {"error": event.get("error") or event}
        elif kind in _ENDS or "output" in event:  # An event with "output" is a whole response, sent with no stream.
            yield self._last_frame(event.get("response", event))

    def _last_frame(self, response: Body) -> Frame:
        if response.get("error") or response.get("status") == "failed":
            return {"error": response.get("error") or "the response failed"}
        items = response.get("output") or self._items
        whole = {"content": _texts(items, "message"), "reasoning": _texts(items, "reasoning")}
        delta: Body = {part: text for part, text in whole.items() if part not in self._streamed}
        delta["tool_calls"] = [
            {"index": index, "id": item.get("call_id"), "function": {key: item[key] for key in ("name", "arguments")}}
            for index, item in enumerate(items)
            if item["type"] == "function_call"
        ]
        delta[RESPONSE_ITEMS] = _to_send_back(items)
        finish = "stop"
        if response.get("status", "completed") != "completed":
            finish = (response.get("incomplete_details") or {}).get("reason") or response["status"]
        frame = _frame(delta, "length" if finish == "max_output_tokens" else finish)
        return frame | {"usage": response.get("usage"), "model": response.get("model")}


def _frame(delta: Body, finish: str | None = None) -> Frame:
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def _texts(items: list[Body], kind: str) -> str:
    parts = (
        part for item in items if item["type"] == kind for part in item.get("content") or item.get("summary") or ()
    )
    return "".join(part.get("text") or part.get("refusal") or "" for part in parts)


def _to_send_back(items: list[Body]) -> list[Body]:
    """Return the items to send back, less reasoning that has only an id: the provider stores nothing to look up."""
    thoughts = [item for item in items if item["type"] == "reasoning"]
    if not all(item.get("encrypted_content") or item.get("content") for item in thoughts):
        items = [item | {"id": None} for item in items if item["type"] != "reasoning"]
    return [{key: value for key, value in item.items() if value is not None} for item in items]
