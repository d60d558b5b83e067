"""Packs values into journal cells, and stores each large value once.

A cell is JSON. If it starts with `@`, JSON follows in which the string "@<hash>" stands for a stored value, and "@@..."
for a string that itself starts with `@`. A list that starts with "@" is the lists after it, joined.
"""

import hashlib
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import orjson

_LARGE = 512
# A conversation's turns are stored in chunks of about this many, and those in chunks of as many chunks.
_CHUNK = 8
_JOINED = "@"


def dumps(value: Any) -> str:
    """Return a value as JSON.

    orjson is ten times as fast as `json`, but refuses lone surrogates and integers past 64 bits. `json` writes those
    values, and a leading space marks them.
    """
    try:
        return orjson.dumps(value).decode()
    except TypeError:
        return " " + json.dumps(value, separators=(",", ":"))


def loads(text: str) -> Any:
    return json.loads(text) if text[0] == " " else orjson.loads(text)


def references_in(content: str) -> set[str]:
    """Return the hashes of the stored values that a stored value holds directly."""
    found, unread = set(), [loads(content)] if '"@' in content else []
    while unread:
        if isinstance(value := unread.pop(), dict | list):
            unread += value.values() if isinstance(value, dict) else value
        elif isinstance(value, str) and value.startswith("@") and value[1:2] not in ("", "@"):
            found.add(value[1:])
    return found


def _is_conversation(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 2 and all(isinstance(item, dict) for item in value)


class Packer:
    def __init__(self) -> None:
        self.unsaved: dict[str, str] = {}
        self._seen: set[str] = set()
        # A long text is the same object from step to step, and is hashed only once.
        self._stored_text = lru_cache(maxsize=16)(lambda text: self._store(dumps(text)))

    def cell(self, value: Any) -> str:
        text = dumps(value)
        return text if len(text) < _LARGE else "@" + dumps(self._packed(value))

    def conversation_cell(self, request: Any) -> str:
        """Pack a request whose lists of turns or messages are mostly those of the request before it."""
        if not isinstance(request, dict) or not any(map(_is_conversation, request.values())):
            return self.cell(request)
        pack = {key: self._chunked if _is_conversation(value) else self._packed for key, value in request.items()}
        return "@" + dumps({key: pack[key](value) for key, value in request.items()})

    def shared_cell(self, value: Any) -> str:
        """Return a cell that refers to a stored value, however small, for a value that many rows repeat."""
        return "@" + dumps(self._store(dumps(self._packed(value))))

    def _chunked(self, turns: list[Any]) -> str:
        """Store a list as a tree. Content decides where a chunk ends, so a window that moves on keeps its chunks."""
        packed = map(self._packed, turns)
        level = [self._store(dumps(turn)) if isinstance(turn, dict) else turn for turn in packed]
        head: list[str] = []
        while len(level) > 1:
            chunks: list[list[str]] = [[]]
            for reference in level:
                chunks[-1].append(reference)
                if len(chunks[-1]) > 1 and int(reference[-2:], 16) % _CHUNK == 0:
                    chunks.append([])
            level, head = [self._store(dumps(head + chunk)) for chunk in chunks if chunk], [_JOINED]
        return level[0]

    def _packed(self, value: Any) -> Any:
        if isinstance(value, str):
            value = "@" + value if value.startswith("@") else value
            return self._stored_text(value) if len(value) >= _LARGE else value
        if isinstance(value, dict):
            value = {key: self._packed(item) for key, item in value.items()}
        elif isinstance(value, list | tuple):
            value = [self._packed(item) for item in value]
        else:
            return value
        text = dumps(value)
        return self._store(text) if len(text) >= _LARGE else value

    def _store(self, content: str) -> str:
        key = hashlib.sha256(content.encode()).hexdigest()[:32]
        if key not in self._seen:
            self._seen.add(key)
            self.unsaved[key] = content
        return "@" + key


class Unpacker:
    def __init__(self, content_of: Callable[[str], str]) -> None:
        self._content_of = content_of
        self._loaded: dict[str, Any] = {}

    def value(self, cell: str) -> Any:
        return self._unpacked(loads(cell[1:])) if cell[0] == "@" else loads(cell)

    def _unpacked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._unpacked(item) for key, item in value.items()}
        if isinstance(value, list):
            if value[:1] == [_JOINED]:
                return [item for chunk in value[1:] for item in self._unpacked(chunk)]
            return [self._unpacked(item) for item in value]
        if not isinstance(value, str) or not value.startswith("@"):
            return value
        if value.startswith("@@"):
            return value[1:]
        if value not in self._loaded:
            self._loaded[value] = self._unpacked(loads(self._content_of(value[1:])))
        return self._loaded[value]
