"""The models that need no key: two sizes of SmolLM2 (Apache-2.0), each at one fixed revision."""

import shutil
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ...settings.folders import model_cache
from ..chat import OnProgress, Progress
from .hub import HubFile, hub_address


class Shipped(NamedTuple):
    name: str
    revision: str
    files: tuple[HubFile, ...]

    @property
    def path(self) -> Path:
        return model_cache() / f"{self.name}-Q8_0.gguf"

    @property
    def megabytes(self) -> int:
        """Of the download."""
        return round(self.files[-1].size / 1_000_000)


_TOKENIZER = (
    HubFile("tokenizer_config.json", 3_764, "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df"),
    HubFile("tokenizer.json", 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
)
SMALL = Shipped(
    "SmolLM2-360M-Instruct",
    "a10cc1512eabd3dde888204e902eca88bddb4951",
    (
        HubFile("config.json", 846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
        *_TOKENIZER,
        HubFile("model.safetensors", 723_674_912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"),
    ),
)
LARGE = Shipped(
    "SmolLM2-1.7B-Instruct",
    "31b70e2e869a7173562077fd711b654946d38674",
    (
        HubFile("config.json", 908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
        *_TOKENIZER,
        HubFile("model.safetensors", 3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
    ),
)


def shipped_at(path: Path) -> Shipped | None:
    return next((model for model in (SMALL, LARGE) if model.path == path), None)


def fetch(model: Shipped, on_progress: OnProgress) -> Path:
    target = model.path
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
            for file in model.files:
                download(hub_address(f"HuggingFaceTB/{model.name}", model.revision, file), file, source, on_progress)
            draft = source / "model.gguf"
            convert_to_gguf(source, draft, model.name, on_progress)
            draft.replace(target)
            shutil.rmtree(source)
    finally:
        lock.release()
    return target
