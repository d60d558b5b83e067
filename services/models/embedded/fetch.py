"""Puts a shipped model into the cache: its ready-made file, or else one that is converted from its weights."""

import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from ....common.text import in_gigabytes
from ...settings.store import EMBEDDED_SMALL
from ..chat import ModelError, OnProgress, Progress
from .download import RefusedDownloadError, download
from .hub import Repository
from .model_file import total_memory
from .shipped import Shipped


def fetch(model: Shipped, on_progress: OnProgress) -> Path:
    target = model.path
    if target.exists():
        return target
    if (memory := total_memory()) < model.memory_needed:
        raise ModelError(
            f"{model.name} needs {in_gigabytes(model.memory_needed)} of memory, and this machine has "
            f"{in_gigabytes(memory)}. Choose the model {EMBEDDED_SMALL}, or an endpoint."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_progress(Progress("Waiting for another promptblocks to download the model"))
        lock.acquire()
    try:
        if not target.exists():
            _made(model, on_progress).replace(target)
            shutil.rmtree(model.download_folder)
    finally:
        lock.release()
    return target


def _made(model: Shipped, on_progress: OnProgress) -> Path:
    folder, what = model.download_folder, model.name
    if model.ready_made:
        try:
            _download(model.ready_made, folder, model.ready_made.size, what, on_progress)
            return folder / model.ready_made.files[0].name
        except RefusedDownloadError:
            what = f"{model.name}'s weights, as the ready-made file was refused"
    from .convert import convert_to_gguf

    _download(model.weights, folder, model.weights.size + model.size, what, on_progress)
    convert_to_gguf(folder, draft := folder / "converted.gguf", model, on_progress)
    return draft


def _download(repository: Repository, folder: Path, room: int, what: str, on_progress: OnProgress) -> None:
    needed, free = room - sum(path.stat().st_size for path in folder.glob("*")), shutil.disk_usage(folder.parent).free
    if free < needed:
        raise ModelError(
            f"Downloading {what} needs {in_gigabytes(needed)} of room in {folder.parent}, and {in_gigabytes(free)} "
            "is free. Make room, or choose another model."
        )
    download(repository, folder, what, on_progress)
