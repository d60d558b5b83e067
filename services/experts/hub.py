"""Brings the catalogue up to date from the Hugging Face Hub."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.errors import UserError, describe
from ...common.text import counted, one_line
from .catalogue import Entry, ExpertCatalogue, Place
from .tasks import TASKS, ExpertTask

if TYPE_CHECKING:
    from huggingface_hub import ModelInfo

TOP = 5
# Many of a task's most downloaded models can run nowhere, so more are listed than are kept.
_LISTED = 50
_DESCRIPTION_LENGTH = 300
_CHAT_TASKS = ("text-generation", "conversational")


def refresh(catalogue: ExpertCatalogue, top: int) -> str:
    """Add each task's `top` models, and update the downloads of known ones. Nothing else is changed or removed."""
    entries = {(entry.task, entry.name): entry for entry in catalogue.entries()}
    tasks, before = [task for task in TASKS.values() if task.name not in _CHAT_TASKS], len(entries)
    with ThreadPoolExecutor(4) as pool:
        try:
            listings = list(pool.map(_listed, tasks))
        except Exception as error:
            pool.shutdown(cancel_futures=True)
            reason = one_line(describe(error), 200)
            raise UserError(f"The Hub gave no list of models, so the catalogue is unchanged. {reason}") from error
        new = []
        for listing in listings:
            for entry in listing:
                if known := entries.get((entry.task, entry.name)):
                    entries[entry.task, entry.name] = known.model_copy(update={"downloads": entry.downloads})
            usable = [entry for entry in listing if entry.runs][:top]
            new += [entry for entry in usable if (entry.task, entry.name) not in entries]
        entries |= {(entry.task, entry.name): entry for entry in pool.map(_described, new)}
    catalogue.save(entries.values())
    return f"Added {counted(len(entries) - before, 'model')} to {catalogue.path}."


def _listed(task: ExpertTask) -> list[Entry]:
    from huggingface_hub import HfApi

    tag, word = task.listed_under or (task.name, None)
    narrower = [other.listed_under[1] for other in TASKS.values() if (other.listed_under or ("",))[0] == task.name]  # pyright: ignore[reportOptionalSubscript]
    models = HfApi().list_models(
        pipeline_tag=tag,
        search=word,
        sort="downloads",
        limit=_LISTED,
        expand=["downloads", "library_name", "tags", "safetensors", "gated", "inferenceProviderMapping"],
    )
    return [
        Entry(id=m.id, task=task.name, downloads=m.downloads or 0, runs=_places(task, m), megabytes=_megabytes(m))
        for m in models
        if not any(part in m.id.casefold() for part in narrower)
    ]


def _places(task: ExpertTask, model: "ModelInfo") -> tuple[Place, ...]:
    plain = model.library_name in ("transformers", "sentence-transformers") and "custom_code" not in (model.tags or ())
    local = task.local and task.name != "text-to-speech" and plain and model.safetensors and not model.gated
    remote = task.remote and any(way.status == "live" for way in model.inference_provider_mapping or ())
    fits: dict[Place, object] = {"local": local, "remote": remote}
    return tuple(place for place, fit in fits.items() if fit)


def _megabytes(model: "ModelInfo") -> int:
    """Return the size of the weights once they are loaded, as 32-bit numbers."""
    return 4 * model.safetensors.total // 1_000_000 if model.safetensors else 0


def _described(entry: Entry) -> Entry:
    from huggingface_hub import hf_hub_download

    with suppress(Exception):  # A model with no model card is still listed.
        card = Path(hf_hub_download(entry.id, "README.md")).read_text("utf-8")[:50_000]
        prose = re.sub(r"\A---.*?\n---|```.*?```|<[^<>]*>", "", card, flags=re.DOTALL)
        lines = (line for line in prose.splitlines() if line[:1].isalnum())
        return entry.model_copy(update={"description": one_line(" ".join(lines), _DESCRIPTION_LENGTH)})
    return entry
