"""The embedded model that rates whether a text answers a question: qnli-electra-base (Apache-2.0), at one revision.

It runs in numpy. llama.cpp cannot tell its two inputs apart, and torch is far larger than the model.
"""

from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from ..chat import OnProgress
from .download import download_all
from .hub import HubFile
from .weights import mapped_tensors

NAME = "qnli-electra-base"
_REPOSITORY, _REVISION = f"cross-encoder/{NAME}", "c7dea87c98b2269a935686c31336e97e837cbbeb"
_WEIGHTS = HubFile("model.safetensors", 437_960_356, "40ad4b33060068ccbcf22706e43a50df4d4f3e669b676a1caab51de0a15c0085")
_TOKENIZER = HubFile("tokenizer.json", 711_396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66")
_LAYERS, _HEADS, _MAX_TOKENS = 12, 12, 128


class LocalRater:
    """Opening and rating both take a while, so call them in a thread."""

    def __init__(self, on_progress: OnProgress) -> None:
        folder = download_all("the model that rates facts", _REPOSITORY, _REVISION, (_TOKENIZER, _WEIGHTS), on_progress)
        self._weights = mapped_tensors(folder / _WEIGHTS.name)
        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER.name))
        self._tokenizer.enable_truncation(_MAX_TOKENS)

    def rate(self, question: str, texts: Sequence[str]) -> list[float]:
        """For each text, the log odds that it holds an answer. They run from about -8 to 7."""
        pairs = [self._tokenizer.encode(question[: 16 * _MAX_TOKENS], text[: 16 * _MAX_TOKENS]) for text in texts]
        # All tokens go through each layer together, so the weights are read once and nothing is padded.
        starts = np.cumsum([0, *map(len, pairs)])
        states = np.concatenate([self._embedded(pair.ids, pair.type_ids) for pair in pairs])
        for layer in range(_LAYERS):
            states = self._layer(f"electra.encoder.layer.{layer}", states, starts)
        summary = _gelu(self._dense("classifier.dense", states[starts[:-1]]))
        return self._dense("classifier.out_proj", summary)[:, 0].tolist()

    def _embedded(self, tokens: list[int], sides: list[int]) -> np.ndarray:
        rows = {"word": tokens, "token_type": sides, "position": range(len(tokens))}
        parts = [self._weights[f"electra.embeddings.{name}_embeddings.weight"][rows[name]] for name in rows]
        return self._normalised("electra.embeddings", np.sum(parts, axis=0))

    def _layer(self, name: str, states: np.ndarray, starts: np.ndarray) -> np.ndarray:
        roles = np.stack([self._dense(f"{name}.attention.self.{role}", states) for role in ("query", "key", "value")])
        attended = np.concatenate([_attended(pair) for pair in np.split(roles, starts[1:-1], axis=1)])
        states = states + self._dense(f"{name}.attention.output.dense", attended)
        states = self._normalised(f"{name}.attention.output", states)
        inner = _gelu(self._dense(f"{name}.intermediate.dense", states))
        return self._normalised(f"{name}.output", states + self._dense(f"{name}.output.dense", inner))

    def _dense(self, name: str, states: np.ndarray) -> np.ndarray:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _normalised(self, name: str, states: np.ndarray) -> np.ndarray:
        standard = (states - states.mean(axis=1, keepdims=True)) / np.sqrt(states.var(axis=1, keepdims=True) + 1e-12)
        return standard * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]


def _attended(roles: np.ndarray) -> np.ndarray:
    """Of one pair's queries, keys and values."""
    length = roles.shape[1]
    queries, keys, values = roles.reshape(3, length, _HEADS, -1).transpose(0, 2, 1, 3)
    scores = queries @ keys.transpose(0, 2, 1) / keys.shape[-1] ** 0.5
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return (shares / shares.sum(axis=-1, keepdims=True) @ values).transpose(1, 0, 2).reshape(length, -1)


def _gelu(x: np.ndarray) -> np.ndarray:
    """The usual approximation, as numpy has no erf."""
    return 0.5 * x * (1 + np.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))
