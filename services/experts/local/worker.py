"""The process that holds one expert. It reads a job a line, and writes progress and then one answer or error."""

import base64
import io
import json
import os
import sys
import wave
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from ....common.errors import UserError, describe
from ....common.images import upright
from ....common.text import one_line
from ..answers import Arguments, BadInputError, ExpertOutput
from ..catalogue import Entry
from .loading import fetched


def main() -> None:
    # Libraries print, so the answers go out by a copy of the pipe that they do not know.
    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def say(**news: Any) -> None:
        out.write(json.dumps(news) + "\n")
        out.flush()

    @cache
    def loaded() -> Callable[[Arguments], ExpertOutput]:
        folder = fetched(entry, lambda done, total: say(progress=[f"Downloading {entry.name}", done, total]))
        say(progress=[f"Loading {entry.name}"])
        run = _voice(folder / entry.voice) if entry.voice else _opened(entry.task, folder)
        say(progress=[""])
        return run

    entry = Entry.model_validate_json(sys.stdin.readline())
    for line in sys.stdin:
        try:
            given = _decoded(json.loads(line))
            answer = loaded()(given)
            say(answer=asdict(answer) | {"content": base64.b64encode(answer.content).decode()})
        except Exception as error:
            say(error=one_line(describe(error), 400), bad_input=isinstance(error, BadInputError))


def _decoded(given: Arguments) -> Arguments:
    """Before the model is fetched, so that a bad file costs no download."""
    if "image" in given:
        try:
            return given | {"image": upright("The picture", base64.b64decode(given["image"]), flat=True)}
        except UserError as error:
            raise BadInputError(str(error)) from None
    if "audio" in given:
        from .audio import samples

        return given | {"audio": samples(base64.b64decode(given["audio"]))}
    return given


def _opened(task: str, folder: Path) -> Callable[[Arguments], ExpertOutput]:
    import torch

    from . import media, text

    torch.set_grad_enabled(False)
    openers = {
        "text-classification": text.sentiment,
        "token-classification": text.entities,
        "zero-shot-classification": text.categories,
        "summarization": text.summary,
        "translation": text.translation,
        "question-answering": text.answering,
        "sentence-similarity": text.likeness,
        "image-classification": media.recognition,
        "object-detection": media.detection,
        "depth-estimation": media.depth,
        "text-recognition": media.printed_text,
        "automatic-speech-recognition": media.transcription,
    }
    return openers[task](folder)


def _voice(file: Path) -> Callable[[Arguments], ExpertOutput]:
    from piper import PiperVoice

    voice = PiperVoice.load(file)

    def speak(given: Arguments) -> ExpertOutput:
        if not any(character.isalnum() for character in given["text"]):
            raise BadInputError("The text has no words to say.")
        with wave.open(content := io.BytesIO(), "wb") as sound:
            voice.synthesize_wav(given["text"], sound)
        return ExpertOutput(content=content.getvalue(), suffix=".wav")

    return speak


if __name__ == "__main__":
    main()
