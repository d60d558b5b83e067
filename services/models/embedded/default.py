"""The default model: SmolLM2-360M-Instruct (Apache-2.0), at one fixed revision."""

import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from ...settings.folders import model_cache
from ..chat import OnProgress, Progress
from .hub import HubFile, hub_address

NAME = "SmolLM2-360M-Instruct"
_REPOSITORY = f"HuggingFaceTB/{NAME}"
_REVISION = "a10cc1512eabd3dde888204e902eca88bddb4951"


_FILES = (
    HubFile("config.json", 846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
    HubFile("tokenizer_config.json", 3_764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"),
    HubFile("tokenizer.json", 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
    HubFile("model.safetensors", 723_674_912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"),
)


def default_model_path() -> Path:
    return model_cache() / f"{NAME}-Q8_0.gguf"


def fetch_default_model(on_progress: OnProgress) -> Path:
    target = default_model_path()
    if target.exists():
        return target
    from .convert import convert_to_gguf
    from .download import download

    target.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(target.with_suffix(".lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_progress(Progress("Waiting for another promptblocks to download the model"))
        lock.acquire()
    try:
        if not target.exists():
            source = target.with_suffix(".download")
            for file in _FILES:
                download(hub_address(_REPOSITORY, _REVISION, file), file, source, on_progress)
            draft = source / "model.gguf"
            convert_to_gguf(source, draft, NAME, on_progress)
            draft.replace(target)
            shutil.rmtree(source)
    finally:
        lock.release()
    return target
