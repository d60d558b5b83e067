"""Downloads files so that an interrupted download goes on where it stopped, in a later process too.

huggingface_hub starts again from nothing in a new process, which is why it is not used here.
"""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

import httpx2

from ..chat import ModelError, OnProgress, Progress
from .hub import HubFile, Repository

_FRUITLESS_TRIES = 3
_REFUSALS = (401, 403, 404, 410, 451)


class RefusedDownloadError(ModelError):
    """The hub will not give this file, so trying again is of no use."""


def download(repository: Repository, folder: Path, what: str, on_progress: OnProgress) -> None:
    """Download a repository's files. `what` names them to the user, who is told their size before any request."""
    before = 0

    def on_bytes(done: int) -> None:
        on_progress(Progress(f"Downloading {what}", before + done, repository.size))

    for file in repository.files:
        if not (folder / file.name).exists():
            _download_file(repository.address(file), file, folder, on_bytes)
        before += file.size


def _download_file(url: str, file: HubFile, folder: Path, on_bytes: Callable[[int], None]) -> None:
    part = folder / f"{file.name}.part"
    part.parent.mkdir(parents=True, exist_ok=True)
    part.touch()
    failed, failures = f"{file.name} could not be downloaded from {httpx2.URL(url).host}", 0
    while (before := part.stat().st_size) < file.size:
        on_bytes(before)
        try:
            _fetch_rest(url, part, file.size, on_bytes)
            reason = "the server stopped sending"
        except httpx2.HTTPStatusError as error:
            reason = f"the server answered {error.response.status_code}"
            if error.response.status_code in _REFUSALS:
                raise RefusedDownloadError(f"{failed}: {reason}. Check HF_ENDPOINT, or choose another model.") from None
        except httpx2.HTTPError as error:
            reason = str(error) or type(error).__name__
        failures = 0 if part.stat().st_size > before else failures + 1
        if failures == _FRUITLESS_TRIES:
            raise ModelError(
                f"{failed}: {reason}. What has arrived is kept, so try again when you are online, or choose another "
                "model."
            )
        time.sleep(failures * 0.5)
    with part.open("rb") as content:
        intact = hashlib.file_digest(content, "sha256").hexdigest() == file.sha256
    if not intact:
        part.unlink()
        raise ModelError(f"The download of {file.name} was damaged and has been removed. Try again.")
    part.replace(folder / file.name)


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
