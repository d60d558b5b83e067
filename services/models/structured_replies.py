"""Reads every structured reply: finds the JSON, validates it, and asks again once with the fault."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ...common.text import one_line
from ..schemas.fitting import fitted
from ..schemas.shapes import Schema
from ..schemas.validation import first_fault, told
from .chat import Message, ModelError, Reply, message

# Synonyms map other words to the options of a choice.
Synonyms = dict[str, str]
Convert = Callable[[Any], Any]
_MAX_CANDIDATES = 200
_MAX_REPAIRED_LENGTH = 100_000
_OPENING = re.compile(r"[{\[]")


class UnreadableReplyError(ModelError):
    pass


class CutOffError(ModelError):
    pass


def choice_schema(key: str, options: list[str]) -> Schema:
    return {
        "type": "object",
        "properties": {key: {"type": "string", "enum": options}},
        "required": [key],
        "additionalProperties": False,
    }


async def ask_for_json(
    ask: Callable[[list[Message]], Awaitable[Reply]],
    messages: list[Message],
    schema: Schema,
    synonyms: Synonyms | None = None,
    convert: Convert | None = None,
) -> Any:
    reply = await ask(messages)
    try:
        return _read_whole(reply, schema, synonyms, convert)
    except UnreadableReplyError as fault:
        correction = f"{fault} Reply again, with nothing but JSON that fits this schema: {_dumps(schema)}"
    reply = await ask([*messages, message("assistant", reply.text), message("user", correction)])
    try:
        return _read_whole(reply, schema, synonyms, convert)
    except UnreadableReplyError as fault:
        raise UnreadableReplyError(
            f"The model was asked twice and did not give the JSON asked for. {fault} "
            f"It replied: '{one_line(reply.text)}'"
        ) from None


def read_json(text: str, schema: Schema, synonyms: Synonyms | None = None, convert: Convert | None = None) -> Any:
    reason = None
    for candidate in _candidates(text, schema, synonyms):
        value = fitted(convert(candidate) if convert else candidate, schema)
        if (fault := first_fault(schema, value)) is None:
            return value
        reason = reason or told(fault)
    raise UnreadableReplyError(reason or "The reply holds no JSON.")


def _read_whole(reply: Reply, schema: Schema, synonyms: Synonyms | None, convert: Convert | None) -> Any:
    if reply.cut_off:
        raise CutOffError(f"The reply was cut off ({reply.cut_off}), so its JSON cannot be trusted.")
    return read_json(reply.text, schema, synonyms, convert)


def _candidates(text: str, schema: Schema, synonyms: Synonyms | None) -> Iterator[Any]:
    values = list(islice(_json_values(text), _MAX_CANDIDATES))
    yield from values
    if not values and len(text) <= _MAX_REPAIRED_LENGTH and (opening := _OPENING.search(text)):
        # Trailing commas and single quotes are mended. An end that is missing is never invented.
        end = text.rfind("}" if opening[0] == "{" else "]")
        if end > opening.start():
            import json_repair

            with suppress(ValueError, RecursionError):
                values = [json_repair.loads(text[opening.start() : end + 1])]
                yield from values
    yield from _loose_choices([*values, text], schema, synonyms)


def _json_values(text: str) -> Iterator[Any]:
    """Yield the whole text if it is JSON, else each outermost object or list. Fences are skipped like any prose."""
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    with suppress(ValueError, RecursionError):
        yield decoder.decode(text)
        return
    position = 0
    for _ in range(_MAX_CANDIDATES):
        opening = _OPENING.search(text, position)
        if opening is None:
            return
        try:
            value, position = decoder.raw_decode(text, opening.start())
            yield value
        except json.JSONDecodeError as error:
            # Going on from the fault keeps a broken object's inner parts from passing as the answer.
            position = max(error.pos, opening.end())
        except (ValueError, RecursionError):
            return


def _loose_choices(values: list[Any], schema: Schema, synonyms: Synonyms | None) -> Iterator[Any]:
    """Yield the option that a reply names loosely. A model without schemas may give just the word, or its own key."""
    properties = schema.get("properties", {})
    if len(properties) != 1:
        return
    ((key, wanted),) = properties.items()
    words = (synonyms or {}) | {str(option): option for option in wanted.get("enum", ())}
    options = {word.casefold(): option for word, option in words.items()}
    for value in values:
        word = value.get(key, next(iter(value.values()))) if isinstance(value, dict) and value else value
        if isinstance(word, str) and (folded := word.strip(" \n\t`*\"'.。").casefold()) in options:
            yield {key: options[folded]}


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
