"""Downloads one file so that an interrupted download goes on where it stopped, in a later process too.

huggingface_hub starts again from nothing in a new process, which is why it is not used here.
"""

import hashlib
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import httpx2
from filelock import FileLock

from ...settings.folders import model_cache, model_file_fault
from ..chat import ModelError, OnProgress, Progress
from .hub import HubFile, hub_address

_FRUITLESS_TRIES = 3


def download_all(what: str, repository: str, revision: str, files: Iterable[HubFile], on_progress: OnProgress) -> Path:
    """The folder that holds them, named after the model. `what` names the model to the user."""
    folder = model_cache() / repository.rpartition("/")[2]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "download.lock"):
            for file in files:
                download(hub_address(repository, revision, file), file, folder, on_progress, what)
    except OSError as error:
        raise ModelError(model_file_fault(error)) from error
    finally:
        on_progress(Progress(""))
    return folder


def download(url: str, file: HubFile, folder: Path, on_progress: OnProgress, what: str = "the embedded model") -> None:
    target = folder / file.name
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    part = folder / f"{file.name}.part"
    part.touch()
    failures = 0
    while (before := part.stat().st_size) < file.size:
        try:
            _fetch_rest(
                url, part, file.size, lambda done: on_progress(Progress(f"Downloading {what}", done, file.size))
            )
            reason = "the server stopped sending"
        except httpx2.HTTPStatusError as error:
            reason = f"the server answered {error.response.status_code}"
        except httpx2.HTTPError as error:
            reason = str(error) or type(error).__name__
        failures = 0 if part.stat().st_size > before else failures + 1
        if failures == _FRUITLESS_TRIES:
            raise ModelError(
                f"{what.capitalize()} could not be downloaded from {httpx2.URL(url).host}: {reason}. What has "
                "arrived is kept, so try again when you are online, or choose another model."
            )
        time.sleep(failures * 0.5)
    with part.open("rb") as content:
        intact = hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    if not intact:
        part.unlink()
        raise ModelError(f"The download of {file.name} was damaged and has been removed. Try again.")
    part.replace(target)


def _fetch_rest(url: str, part: Path, size: int, on_bytes: Callable[[int], None]) -> None:
    headers = {"Range": f"bytes={part.stat().st_size}-", "Accept-Encoding": "identity"}
    with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        # A server that ignores Range sends the whole file, of which the first part is already here.
        skip = 0 if response.status_code == httpx2.codes.PARTIAL_CONTENT else part.stat().st_size
        with part.open("ab") as out:
            for chunk in response.iter_bytes():
                out.write(chunk[skip:])
                skip = max(0, skip - len(chunk))
                on_bytes(out.tell())
                if out.tell() > size:
                    return
