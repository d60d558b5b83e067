"""Handles what Open WebUI sends besides its users' messages: chores such as finding a title for a chat."""

import json
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from starlette.datastructures import Headers

from ...flows.document.file import parse_flow
from ...flows.document.flow import Flow
from ...flows.values.json_values import Values
from ...nodes.asking import object_schema
from .chat_request import ChatMessage

# Open WebUI sends this header only if its connection sets it to {{TASK}}. It is empty for a person's message.
_TASK = "X-OpenWebUI-Task"

_TEXT: Values = {"type": "string"}
_TEXTS: Values = {"type": "array", "items": _TEXT, "maxItems": 5}
_HEADING = "### Task:\n"


class _Task(NamedTuple):
    # The task's default prompt starts with `opening`, and the request has `mark` before it quotes the chat.
    opening: str | tuple[str, ...]
    mark: str
    max_tokens: int
    # Open WebUI reads these fields from the reply, if that is JSON of a fixed shape.
    fields: Values | None = None


_TASKS = {
    "title_generation": _Task(_HEADING, '{ "title":', 100, {"title": _TEXT}),
    "tags_generation": _Task(_HEADING, '{ "tags":', 150, {"tags": _TEXTS}),
    "follow_up_generation": _Task(_HEADING, '{ "follow_ups":', 500, {"follow_ups": _TEXTS}),
    "query_generation": _Task(_HEADING, '{ "queries":', 300, {"queries": _TEXTS}),
    "autocomplete_generation": _Task(_HEADING, '{ "text":', 100, {"text": _TEXT}),
    "image_prompt_generation": _Task(_HEADING, '    "prompt":', 500, {"prompt": _TEXT}),
    "context_compaction": _Task(_HEADING, "### Previous Summary:", 2000),
    "emoji_generation": _Task("Your task is to reflect the speaker's", "\nMessage: ```", 8),
    "moa_response_generation": _Task("You have been provided with a set of", "\nResponses from models:", 4000),
    "function_calling": _Task(("Query: ", "History:\n"), "Available Tools:", 1000),
    "memory_review": _Task("Review the completed conversation turn", '{"operations":', 1000),
}
_OTHER_MAX_TOKENS = 2000
# After one of these, a prompt quotes the chat or a document, which may hold any task's mark.
_QUOTED = re.compile("<chat_history>\n|<context>\n|### Messages Being Compacted:")
_SAMPLE = re.compile(r'\{\s*"(queries|follow_ups)": \["[^\]]{1,200}\]\s*\}')


class Chore(NamedTuple):
    flow: Flow
    prompt: str


def chore_in(headers: Headers, messages: Sequence[ChatMessage]) -> Chore | None:
    """Return the chore that a request asks for, or None for a person's message."""
    told = headers.get(_TASK)
    # A version of Open WebUI that does not know the placeholder sends it unchanged.
    if not (task := _recognised(messages) if told in (None, "{{TASK}}") else told):
        return None
    prompt = _without_samples("\n\n".join(message.text for message in messages))
    return Chore(_flow_for(task if task in _TASKS else None), prompt)


def as_typed(message: str) -> str:
    """Return a message as typed. Open WebUI puts passages before a new message, but leaves them out of the history."""
    if not message.startswith(_HEADING) or "\n</context>\n" not in message:
        return message
    rest = message.rpartition("\n</context>\n")[2]
    return rest.rpartition("\n</user_query>\n")[2].strip()


def _recognised(messages: Sequence[ChatMessage]) -> str | None:
    """Return the task that the messages look like. A chore has no history, though it may have a system message."""
    if any(message.role == "assistant" for message in messages):
        return None
    prompt, instructions = messages[-1].text, "\n".join(_QUOTED.split(each.text, 1)[0] for each in messages)
    return next(
        (name for name, task in _TASKS.items() if prompt.startswith(task.opening) and task.mark in instructions), None
    )


def _without_samples(prompt: str) -> str:
    """Replace sample lists with a description. A small model copies them, and Open WebUI would search for 'query1'."""
    instructions = _QUOTED.split(prompt, 1)[0]
    return _SAMPLE.sub(r'an object whose field "\1" is a list of strings', instructions) + prompt[len(instructions) :]


@cache
def _flow_for(name: str | None) -> Flow:
    """Return a chore's flow, with its JSON schema if it has one. A small model keeps to the shape only with that."""
    flow = json.loads(files("promptblocks.resources").joinpath("chore.json").read_text("utf-8"))
    settings, task = flow["blocks"]["ask"]["settings"], _TASKS.get(name or "")
    settings["max_tokens"] = task.max_tokens if task else _OTHER_MAX_TOKENS
    if task and task.fields:
        schema = {"name": "reply", "schema": object_schema(task.fields), "strict": True}
        settings["parameters"] = {"response_format": {"type": "json_schema", "json_schema": schema}}
    return parse_flow(json.dumps(flow))
