"""Defines a recording's entry: a request and its result, with nothing of the machine or endpoint they came from."""

from collections import Counter
from typing import Any

from pydantic import BaseModel, ConfigDict, NonNegativeInt, TypeAdapter, ValidationError

from ...flows.document.paths import without_indexes
from ...flows.engine.events import MODEL_ABILITY, MODEL_CALL
from ...flows.engine.recorded import Result
from ...flows.values.json_values import Values, digest
from ...services.models.chat import Reply
from ...services.models.choice import without_folder

_REPLY_PARTS = ("reasoning", "cut_off", "tool_calls", "carried", "spent_on_thinking", "model")
_REPLY = TypeAdapter(Reply)


class _Entry(BaseModel):
    model_config = ConfigDict(defer_build=True)

    kind: str
    request: Values
    result: Any
    tokens: tuple[NonNegativeInt, NonNegativeInt] = (0, 0)
    cost: float | None = 0
    # This is the code of a failure that a block can recover from, such as a prompt that is too long.
    error: str = ""
    # This names the model that was asked for, if the result does not give the same name.
    requested: str = ""


class RequestKeys:
    """Makes the keys of one case's requests. A repeated request gets a new key, as its answer may differ."""

    def __init__(self) -> None:
        self._made: Counter[str] = Counter()

    def next(self, kind: str, request: Values) -> str:
        self._made[key := key_of(kind, request)] += 1
        return key if self._made[key] == 1 else f"{key}-{self._made[key]}"


def key_of(kind: str, request: Values) -> str:
    return digest([kind, request])[:20]


def entry_of(key: str, block: str, kind: str, request: Values, result: Result, model: str = "") -> Values:
    """Return the entry that records a result. For a result that is no reply, `model` names the model asked for."""
    entry = {"block": without_indexes(block), "key": key, "kind": kind}
    if result.error is not None:
        return entry | {"result": None, "error": result.value, "requested": model, "request": request}
    if kind != MODEL_CALL:
        return (
            entry
            | ({"requested": model} if model else {})
            | {"result": _without_notices(result.value), "request": request}
        )
    reply = {"text": result.value["text"]} | {
        part: result.value[part] for part in _REPLY_PARTS if result.value.get(part)
    }
    if "model" in reply:
        reply["model"] = without_folder(reply["model"])
    if (requested := result.value.get("requested")) and requested != reply.get("model"):
        entry["requested"] = requested
    return entry | {
        "result": reply,
        "tokens": list(result.tokens),
        "cost": result.cost and round(result.cost, 10),
        "request": request,
    }


def model_of(entry: Values) -> str:
    result = entry["result"]
    return entry.get("requested") or (result.get("model", "") if isinstance(result, dict) else "")


def is_about_a_model(kind: str) -> bool:
    """Return whether the result of such an effect holds only for the model that gave it."""
    return kind in (MODEL_CALL, MODEL_ABILITY)


def result_in(entry: Values) -> Result:
    if code := entry.get("error"):
        return Result(code, f"The model refused this request when it was recorded ({code}).")
    tokens_in, tokens_out = entry.get("tokens", (0, 0))
    return Result(entry["result"], None, (tokens_in, tokens_out), entry.get("cost", 0))


def is_sound(entry: Values) -> bool:
    try:
        read = _Entry.model_validate(entry)
        if read.kind == MODEL_CALL and not read.error:
            _REPLY.validate_python(read.result)
            return read.result.keys() <= {"text", *_REPLY_PARTS}
    except ValidationError:
        return False
    return True


def _without_notices(value: Any) -> Any:
    """Return the value with its notice blanked, since a notice describes this machine."""
    return value | {"notice": ""} if isinstance(value, dict) and value.get("notice") else value
