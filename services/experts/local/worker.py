"""Runs as the process that holds one expert."""

import base64
import io
import sys
import wave
from collections.abc import Callable
from dataclasses import asdict
from functools import cache
from pathlib import Path

from ....common.errors import UserError, describe
from ....common.images import upright
from ....common.text import one_line
from ...workers.child import Message, serve, tell
from ..answers import Arguments, BadInputError, ExpertOutput
from ..catalogue import Entry
from .loading import fetched


def _start(entry: Entry) -> Callable[[Message], Message]:
    @cache
    def loaded() -> Callable[[Arguments], ExpertOutput]:
        folder = fetched(entry, lambda done, total: tell(progress=[f"Downloading {entry.name}", done, total]))
        tell(progress=[f"Loading {entry.name}"])
        run = _voice(folder / entry.voice) if entry.voice else _opened(entry.task, folder)
        tell(progress=[""])
        return run

    def answer(request: Message) -> Message:
        try:
            given = _decoded(request)
            output = loaded()(given)
        except Exception as error:
            is_bad_input = isinstance(error, BadInputError)
            return {"error": one_line(describe(error), 400), "bad_input": is_bad_input, "last": not is_bad_input}
        return asdict(output) | {"content": base64.b64encode(output.content).decode()}

    return answer


def _decoded(given: Arguments) -> Arguments:
    """Decode a picture or a recording. This comes before the model is fetched, so a bad file costs no download."""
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
    serve(lambda: _start(Entry.model_validate_json(sys.argv[1])))
