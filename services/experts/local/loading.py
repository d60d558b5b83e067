"""Fetches a model's weights and opens them. Neither code nor a pickle from a repository is ever fetched or run."""

import io
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from tqdm import tqdm

from ....common.errors import UserError, describe
from ....common.text import one_line
from ..catalogue import Entry

_DATA_FILES = ["*.json", "*.txt", "*.model", "*.spm", "model.safetensors", "model-*.safetensors"]
_REPORT_SECONDS = 0.2


def fetched(entry: Entry, on_bytes: Callable[[int, int], None]) -> Path:
    """Return the model's folder, downloading it if need be. An id may also be the full path of a folder."""
    if Path(entry.id).is_absolute():
        if not Path(entry.id).is_dir():
            raise UserError("There is no such folder.")
        return Path(entry.id)

    class Bar(tqdm):
        reported = 0.0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            # Of the library's three bars, this one counts the bytes that are on the disk.
            self._counts = options.get("unit") == "B" and not options.get("desc", "").startswith("Downloading")
            super().__init__(*arguments, **options | {"file": io.StringIO(), "mininterval": 3600})

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self._counts and self.total and time.monotonic() > self.reported + _REPORT_SECONDS:
                self.reported = time.monotonic()
                on_bytes(int(self.n), int(self.total))

    wanted = [entry.voice, f"{entry.voice}.json"] if entry.voice else _DATA_FILES
    try:
        return Path(snapshot_download(entry.id, allow_patterns=wanted, tqdm_class=Bar))  # pyright: ignore[reportArgumentType, reportCallIssue]
    except Exception as error:
        raise UserError(f"It could not be downloaded. {one_line(describe(error), 200)}") from error


def pretrained(kind: Any, folder: Path) -> Any:
    """Open a tokenizer or a processor."""
    return kind.from_pretrained(folder, trust_remote_code=False)


def model(kind: Any, folder: Path) -> Any:
    return kind.from_pretrained(folder, trust_remote_code=False, use_safetensors=True, dtype="float32")


def piped(task: str, folder: Path) -> Any:
    from transformers import pipeline

    options: dict[str, Any] = {"trust_remote_code": False, "device": "cpu", "model_kwargs": {"use_safetensors": True}}
    return pipeline(task, str(folder), dtype="float32", **options)  # pyright: ignore[reportArgumentType, reportCallIssue]
