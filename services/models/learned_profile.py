"""Keeps what an endpoint's refusals have taught about one model in the home folder, for later commands."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, PositiveInt, ValidationError

from ...common.errors import UserError
from ...common.files import read_bytes, write_atomically
from ..settings.store import ModelSettings, Protocol
from .refusals import ENCRYPTED_REASONING, Body, first_named, is_wholly_refused, wants_reasoning_back

_MAX_BYTES, _MAX_VALUES = 1_000_000, 500


class LearnedProfile(BaseModel):
    # These correct the profile. None means that nothing was learned.
    protocol: Protocol | None = None
    context: int | None = None
    tools: bool | None = None
    images: bool | None = None
    reasoning: bool | None = None
    # `options` are refused whatever their value. `values` pairs an option with the hash of a value that is refused.
    options: list[str] = []
    values: list[tuple[str, str]] = []
    renames_limit: bool = False
    wants_reasoning: bool = False
    texts_at_once: PositiveInt | None = None

    def refused_in(self, body: Body) -> list[str]:
        by_value = {option for option, _ in self.values if option in body}
        refused = {option for option in by_value if (option, _hash(body[option])) in self.values}
        return [option for option in body if option in refused or option in self.options]

    def applied(self, body: Body) -> Body:
        body = dict(body)
        if self.renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        if self.wants_reasoning:
            body["messages"] = list(map(_with_reasoning, body["messages"]))
        refused = self.refused_in(body)
        refused += ["stream_options"] if "stream" in refused else []
        return {option: value for option, value in body.items() if option not in refused}

    def learn(self, body: Body, refusal: str) -> str | None:
        """Learn from a refusal. Return the option to leave out, "" for another change, or None if nothing helps."""
        if "max_tokens" in body and "max_completion_tokens" in refusal:
            self.renames_limit = True
            return ""
        if wants_reasoning_back(refusal) and list(map(_with_reasoning, body["messages"])) != body["messages"]:
            self.wants_reasoning = True
            return ""
        option = first_named(body, refusal)
        if option is None or option in self.refused_in(body):  # A concurrent call may have just learned it.
            return option
        if is_wholly_refused(option, refusal):
            self.options.append(option)
            self.reasoning = False if option == "reasoning_effort" else self.reasoning
        else:
            self.values = [*self.values, (option, _hash(body[option]))][-_MAX_VALUES:]
        return option

    def in_words(self) -> list[str]:
        told = {
            "It is called through /responses.": self.protocol == "responses",
            "It is called through /chat/completions.": self.protocol == "chat",
            f"Its context is {self.context or 0:,} tokens.": self.context,
            "It has no function calling.": self.tools is False,
            "It takes no images.": self.images is False,
            "It thinks before it answers.": self.reasoning,
            "It takes max_tokens as max_completion_tokens.": self.renames_limit,
            "It wants reasoning_content in earlier turns.": self.wants_reasoning,
            f"It is sent at most {self.texts_at_once} texts at once to embed.": self.texts_at_once,
        }
        told |= {f"It refuses '{option}'.": option != ENCRYPTED_REASONING for option in self.options}
        told |= {f"It refuses some values of '{option}'.": True for option, _ in self.values}
        return [sentence for sentence, holds in told.items() if holds]


class LearnedProfileFile:
    """Stores a learned profile. A lost or damaged file costs only a refused request, from which it is relearned."""

    def __init__(self, home: Path | None, settings: ModelSettings) -> None:
        # An endpoint that is left to choose its model may run another one tomorrow.
        is_kept = home is not None and bool(settings.model_id)
        name = _hash([settings.base_url, settings.model_id])
        self._path = home / "learned" / f"{name}.json" if home and is_kept else None

    def load(self) -> LearnedProfile:
        with suppress(UserError, ValidationError):
            if self._path:
                return LearnedProfile.model_validate_json(read_bytes(self._path, _MAX_BYTES))
        return LearnedProfile()

    def save(self, learned: LearnedProfile) -> None:
        with suppress(UserError, OSError):
            if self._path:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(self._path, learned.model_dump_json(exclude_defaults=True).encode())

    def delete(self) -> None:
        try:
            if self._path:
                self._path.unlink(missing_ok=True)
        except OSError as error:
            raise UserError(f"Cannot delete {self._path}: {error.strerror or error}.") from error


def _with_reasoning(message: dict[str, Any]) -> dict[str, Any]:
    """Stand a space in for an earlier turn's reasoning, which is not kept. An empty text would count as missing."""
    lacks_it = message["role"] == "assistant" and not message.get("reasoning_content")
    return message | {"reasoning_content": " "} if lacks_it else message


def _hash(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:20]
