"""Runs the local embedding model: all-MiniLM-L6-v2 (Apache-2.0), in its 8-bit ONNX form, at one fixed revision."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from ....common.text import mostly_latin
from ...settings.folders import model_cache, model_file_fault
from ..chat import ModelError, OnProgress, Progress
from .download import download
from .hub import HubFile, Repository

NAME = "all-MiniLM-L6-v2"
_WEIGHTS = HubFile(
    "onnx/model_quantized.onnx", 22_972_370, "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
)
_TOKENIZER = HubFile("tokenizer.json", 711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0")
_REPOSITORY = Repository(f"Xenova/{NAME}", "751bff37182d3f1213fa05d7196b954e230abad9", (_TOKENIZER, _WEIGHTS))
_MAX_TOKENS = 256
_WORD = re.compile(r"[^\W\d_]+")
# This leaves out the words that other languages have too, such as "in", "is", "to" and "was".
_COMMON_WORDS = frozenset(
    {"the", "and", "my", "you", "your", "it", "this", "that", "with", "from", "not", "please", "can", "have", "what"}
    | {"how", "why", "when", "where", "which", "who", "does", "did", "would", "could", "there", "about", "they"}
)


class LocalEncoder:
    """Embeds texts on this machine. Opening and encoding both take a while, so do them in a thread."""

    def __init__(self, on_progress: OnProgress) -> None:
        folder = _downloaded(on_progress)
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(folder / _TOKENIZER.name))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More threads would spin, and slow the language model.
        self._session = onnxruntime.InferenceSession(folder / _WEIGHTS.name, options, ["CPUExecutionProvider"])

    def encode(self, texts: Sequence[str]) -> list[list[float] | None]:
        # Texts go one at a time: the 8-bit model scales by batch, so an embedding would depend on its neighbours.
        # Other scripts get None: to this model, any two Chinese sentences mean nearly the same.
        return [self._vector(text) if mostly_latin(text) else None for text in texts]

    def is_english(self, text: str) -> bool:
        """Return False if a text has none of the commonest English words, and many that the vocabulary lacks."""
        found = _WORD.findall(text[: 4 * _MAX_TOKENS])
        # A capital inside a sentence is most often a name, which says nothing of the language.
        words = [word.lower() for index, word in enumerate(found) if index == 0 or not word.istitle()]
        if not _COMMON_WORDS.isdisjoint(words):
            return True
        words = [word for word in words if len(word) > 2]
        unknown = sum(len(self._tokenizer.encode(word, add_special_tokens=False).ids) > 1 for word in words)
        return unknown < max(2, 0.3 * len(words))

    def _vector(self, text: str) -> list[float]:
        ids = np.array([self._tokenizer.encode(text[: 16 * _MAX_TOKENS]).ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return np.asarray(self._session.run(None, inputs)[0])[0].mean(axis=0).tolist()


def _downloaded(on_progress: OnProgress) -> Path:
    folder = model_cache() / NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "download.lock"):
            download(_REPOSITORY, folder, "the embedding model", on_progress)
    except OSError as error:
        raise ModelError(model_file_fault(error)) from error
    finally:
        on_progress(Progress(""))
    return folder
