"""A round for the embedded models, which pick tools badly and make arguments up.

So tools are matched to the request by meaning, the model only copies values out, and code checks that the user, or a
tool, has said each of them.
"""

import json
import re
from typing import Any

from ...flows.document.step import Effect, Step
from ...flows.document.values import Values, as_text
from ...resources import prompt_defaults
from ...services.models.chat import Message, ModelError, message
from ...services.models.embeddings import cosine
from ...services.models.pool import ModelPool
from ...services.models.reader import CutOffError
from ..tools.schemas import arguments_of
from ..tools.stated import as_written, mentions, numbers_in
from .calls import Call, Round, calls_in, calls_of
from .plain_chat import asked_arguments, described
from .toolbox import NOT_APPROVED, Tool

_PROMPTS = prompt_defaults("agent")
# Likeness runs from 0, for unrelated texts, to 1. A tool beside the best one needs more of it.
_FITS, _ALSO_FITS = 0.3, 0.4
_CLAUSES = re.compile(r"(?<=[.?!;])\s+|,?\s+(?:and then|and also|then|and)\s+", re.IGNORECASE)
_ASKING_BACK = "For that, please tell me"
_MAX_CLAUSES, _MAX_SHOWN_LENGTH = 12, 2000


def request_in(messages: list[Message]) -> str:
    """The last message; after the ones before it, if it answers a question that they led to."""
    parts, earlier = [messages[-1]["content"]], messages[:-1]
    while len(earlier) >= 2 and earlier[-1]["content"].startswith(_ASKING_BACK):
        parts.insert(0, earlier[-2]["content"])
        earlier = earlier[:-2]
    return " ".join(parts)


def refusal_in(rounds: list[Round]) -> str | None:
    """The answer, if the user has turned a call down. A small model would say that it had been made."""
    calls = calls_in(rounds)
    if all(call.get("result") != NOT_APPROVED for call in calls):
        return None
    return "\n".join(f"{call['name']}: {call.get('result', '')[:_MAX_SHOWN_LENGTH]}" for call in calls)


def to_answer(messages: list[Message], rounds: list[Round]) -> list[Message]:
    """Facts first, and with no names or JSON, which a small model would recite."""
    facts = "\n".join(call.get("result", "")[:_MAX_SHOWN_LENGTH] for call in calls_in(rounds))
    if not facts:
        return messages
    *earlier, last = messages
    example = _PROMPTS["answer"]
    shown = [message("user", _with_facts(example["facts"], example["request"])), message("assistant", example["reply"])]
    return [*earlier, *shown, message("user", _with_facts(facts, last["content"]))]


def _with_facts(facts: str, request: str) -> str:
    return f"I asked: {request}\nThe outcome: {facts}\nTell me the outcome."


async def tools_by_meaning(step: Step, request: str, tools: dict[str, Tool]) -> list[str] | None:
    """Those that the request asks for, in its order. None if its meaning cannot be read."""
    clauses = [clause for clause in _CLAUSES.split(request) if len(clause.split()) >= 2][:_MAX_CLAUSES]
    offers = [f"{re.sub(r'[_-]+', ' ', tool.name)}: {tool.description}" for tool in tools.values()]
    likeness = await _likeness(step, [request, *clauses], offers)
    if likeness is None:
        return None
    whole, *parts = (dict(zip(tools, row, strict=True)) for row in likeness)
    best = max(whole, key=whole.__getitem__)
    if whole[best] < _FITS:
        return []
    chosen = []
    for part in parts:
        nearest = max(part, key=part.__getitem__)
        if nearest == best or part[nearest] >= _ALSO_FITS:
            chosen.append(nearest)
    return list(dict.fromkeys(chosen)) if best in chosen else [best]


async def _likeness(step: Step, texts: list[str], offers: list[str]) -> list[list[float]] | None:
    async def measure(_: Effect) -> list[list[float]] | None:
        try:
            embedder = await step.service(ModelPool).embedder()
            vectors = await embedder.encode([*texts, *offers]) if embedder else []
        except ModelError:
            return None
        readable = [vector for vector in vectors if vector]
        if embedder is None or len(readable) < len(vectors):
            return None
        rows, columns, floor = readable[: len(texts)], readable[len(texts) :], embedder.floor
        return [[round((cosine(row, column) - floor) / (1 - floor), 3) for column in columns] for row in rows]

    return await step.effect("likeness", {"texts": texts, "offers": offers}, measure, repeatable=True)


async def stated_calls(step: Step, model: str, request: str, rounds: list[Round], tool: Tool) -> list[Call] | str:
    """Or, if no call has all that it needs, a question to the user."""
    results = [call.get("result", "")[:_MAX_SHOWN_LENGTH] for call in calls_in(rounds)]
    text = "\n".join([request, *results])
    try:
        found = await asked_arguments(step, model, _asking(tool, text), tool) or [{}]
    except CutOffError:  # it went on repeating itself
        found = [{}]
    calls = [_stated(tool, arguments, text) for arguments in found]
    missing = [[name for name in tool.schema["required"] if name not in arguments] for arguments in calls]
    whole = [arguments for arguments, lacks in zip(calls, missing, strict=True) if not lacks]
    if not whole:
        return f"{_ASKING_BACK} the {' and the '.join(missing[0]).replace('_', ' ')}."
    return calls_of(tool.name, whole)


def _asking(tool: Tool, text: str) -> list[Message]:
    messages = [message("system", _PROMPTS["system"])]
    for example in _PROMPTS["examples"]:
        messages.append(message("user", f"{example['tool']}\nRequest: {example['request']}"))
        messages.append(message("assistant", json.dumps({"calls": example["calls"]})))
    return [*messages, message("user", f"{described(tool)}\nRequest: {text}")]


def _stated(tool: Tool, arguments: Values, text: str) -> Values:
    kept = {}
    for name, part in arguments_of(tool.schema).items():
        value, is_required = as_written(arguments.get(name), text), name in tool.schema["required"]
        named = [option for option in part.get("enum", ()) if mentions(text, [as_text(option)])]
        # A choice has many wordings, so the model is trusted with one that must be made.
        must_be_chosen = is_required and ("enum" in part or isinstance(value, bool))
        if named:
            kept[name] = value if value in named else named[0]
        elif value is not None and (must_be_chosen or _is_said(name, value, text)):
            kept[name] = value
    return kept


def _is_said(name: str, value: Any, text: str) -> bool:
    if isinstance(value, bool):
        return mentions(text, [word for word in name.split("_") if len(word) > 3])
    if isinstance(value, int | float):
        # A share may be written in percent.
        return any(abs(value - said) < 1e-9 or abs(100 * value - said) < 1e-9 for said in _numbers(text))
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return any(_is_said(name, part, text) for part in parts)
    return mentions(text, re.findall(r"\w+", as_text(value)))


def _numbers(text: str) -> list[float]:
    """A comma between digits may be part of a number, or part two."""
    return [*numbers_in(text), *numbers_in(text.replace(",", " "))]
