"""Serves embeddings from a recording, so that a case searches its memory and documents alike on every machine."""

import base64
from array import array
from collections.abc import Sequence

from ...common.errors import EffectRefusedError
from ...common.text import one_line
from ...flows.values.json_values import Values, digest
from ...services.models.chat import ModelError
from ...services.models.embeddings import Embeddings, ModelEmbedder, Vector
from .entries import key_of
from .recording import Playback

_EMBEDDER, _VECTOR = "embedder", "embedding"


class RecordedEmbeddings(Embeddings):
    def __init__(self, playback: Playback, live: Embeddings) -> None:
        self._playback, self._live = playback, live

    async def embedder(self) -> ModelEmbedder | None:
        if (entry := self._playback.recording.find(_EMBEDDER)) is None:
            live = await self._opened("Which embedding model it searches with")
            described = live and {"name": _name_of(live), "floor": round(live.floor, 4)}
            self._playback.add(entry := {"key": _EMBEDDER, "kind": _EMBEDDER, "result": described, "request": {}})
        if not (found := entry["result"]):
            return None
        return ModelEmbedder(found["name"], lambda texts: self._encode(found["name"], texts), found["floor"])

    async def _encode(self, name: str, texts: Sequence[str]) -> list[Vector | None]:
        keys = {text: key_of(_VECTOR, {"model": name, "text": digest(text)}) for text in texts}
        entries = {text: self._playback.recording.find(key) for text, key in keys.items()}
        if missing := [text for text, entry in entries.items() if entry is None]:
            live = await self._opened(f"The embedding of '{one_line(missing[0], 60)}'")
            if live is None or _name_of(live) != name:
                raise self._playback.refusal(f"The recorded embeddings are those of {name}. Use that, or add --record.")
            try:
                vectors = await live.encode(missing)
            except ModelError as error:
                raise self._playback.refusal(str(error)) from error
            for text, vector in zip(missing, vectors, strict=True):
                shown = {"text": one_line(text, 60)}
                entries[text] = entry = {
                    "key": keys[text],
                    "kind": _VECTOR,
                    "request": shown,
                    "result": _packed(vector),
                }
                self._playback.add(entry)
        return [_unpacked(entries[text]) for text in texts]

    async def _opened(self, what: str) -> ModelEmbedder | None:
        self._playback.require_asking(what)
        try:
            return await self._live.embedder()
        except (EffectRefusedError, ModelError) as error:
            raise self._playback.refusal(str(error)) from error


def _name_of(embedder: ModelEmbedder) -> str:
    """Return the embedder's name without its endpoint."""
    return embedder.name.partition("@http")[0]


def _packed(vector: Vector | None) -> str | None:
    """Return the vector in base64, one byte a number. That is enough for a cosine, and keeps a recording small."""
    if not vector or not (largest := max(map(abs, vector))):
        return None
    return base64.b64encode(array("b", [round(127 * number / largest) for number in vector])).decode()


def _unpacked(entry: Values | None) -> Vector | None:
    if not entry or not entry["result"]:
        return None
    return [number / 127 for number in array("b", base64.b64decode(entry["result"]))]
