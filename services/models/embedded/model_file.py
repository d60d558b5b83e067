"""Reads what a GGUF file says of its model, and works out how much context this machine can hold."""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....resources import chat_template
from ..chat import ModelError
from ..profile import Profile

# The keys are GGUF's numbers for the types of value.
_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING, _ARRAY = 8, 9
# llama.cpp claims the memory for the whole context at its start, however short the prompts are.
_SHARE_OF_MEMORY, _SHORTEST_CONTEXT = 1 / 8, 4096


@dataclass(frozen=True)
class ModelFile:
    trained_context: int
    cache_bytes_a_token: int
    template: str

    @classmethod
    def read(cls, path: Path) -> "ModelFile":
        try:
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                if content.read(4) != b"GGUF":
                    raise ValueError
                return cls._of(_metadata(content))
        except (ValueError, LookupError, TypeError, ArithmeticError, RecursionError, struct.error):
            raise ModelError(f"{path} is not a GGUF model file, or it is cut off.") from None

    @classmethod
    def _of(cls, metadata: dict[str, Any]) -> "ModelFile":
        architecture = metadata["general.architecture"]

        def size(name: str, default: int = 0) -> int:
            value = metadata.get(f"{architecture}.{name}", default)
            return max(value) if isinstance(value, tuple) else value

        heads = size("attention.head_count")
        head_size = size("attention.key_length", size("embedding_length") // max(heads, 1))
        # Each layer keeps a key and a value, in numbers of two bytes.
        cache = 4 * size("block_count") * size("attention.head_count_kv", heads) * head_size
        template = chat_template(architecture) or metadata.get("tokenizer.chat_template", "")
        return cls(size("context_length", _SHORTEST_CONTEXT), max(cache, 1), template)

    @property
    def profile(self) -> Profile:
        fitting = int(total_memory() * _SHARE_OF_MEMORY / self.cache_bytes_a_token) // 1024 * 1024
        return Profile(
            context=min(self.trained_context, max(fitting, _SHORTEST_CONTEXT)),
            tools="tools" in self.template,
            # Pictures need a second file, which is not loaded.
            images=False,
            reasoning="think" in self.template or "reasoning" in self.template,
        )


def total_memory() -> int:
    import psutil

    return psutil.virtual_memory().total


def _metadata(content: mmap.mmap) -> dict[str, Any]:
    """Read a file's metadata. The gguf package takes many seconds, as it makes an array for each vocabulary token."""

    def numbers(form: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{form}", content.read(struct.calcsize(f"<{form}")))

    def value(kind: int) -> Any:
        if kind == _STRING:
            return content.read(*numbers("Q")).decode(errors="replace")
        if kind != _ARRAY:
            return numbers(_FORMATS[kind])[0]
        kind, count = numbers("IQ")
        return numbers(f"{count}{_FORMATS[kind]}") if kind in _FORMATS else [value(kind) for _ in range(count)]

    _version, _tensors, count = numbers("IQQ")
    return {value(_STRING): value(*numbers("I")) for _ in range(count)}
