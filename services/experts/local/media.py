"""Defines the experts for pictures and speech. Each function opens a model, and returns what runs it."""

from itertools import groupby
from pathlib import Path

import numpy as np
import transformers
from PIL import Image, ImageOps

from .. import answers
from ..answers import Arguments, ExpertOutput
from .audio import RATE
from .detr import detr_pipeline, needs_timm
from .loading import model, piped, pretrained
from .text import Run

_SILENCE = 1e-3
_LEAST_LINE_PIXELS = 5


def recognition(folder: Path) -> Run:
    classify = piped("image-classification", folder)
    return lambda given: answers.ranked((each["label"], each["score"]) for each in classify(given["image"]))


def detection(folder: Path) -> Run:
    detect = detr_pipeline(folder) if needs_timm(folder) else piped("object-detection", folder)
    return lambda given: answers.objects(given["image"], detect(given["image"]))


def depth(folder: Path) -> Run:
    estimate = piped("depth-estimation", folder)
    return lambda given: answers.picture(estimate(given["image"])["depth"])


def printed_text(folder: Path) -> Run:
    processor = pretrained(transformers.TrOCRProcessor, folder)
    reader = model(transformers.VisionEncoderDecoderModel, folder)

    def read(line: Image.Image) -> str:
        tokens = reader.generate(processor(images=line, return_tensors="pt").pixel_values, max_new_tokens=96)
        return processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()

    return lambda given: ExpertOutput("\n".join(map(read, _lines(given["image"]))) or "No text.")


def transcription(folder: Path) -> Run:
    transcribe = piped("automatic-speech-recognition", folder)
    # Whisper hears 30 seconds at a time, and needs timestamps to go on. Other models need the audio cut up.
    is_whisper = transcribe.model.config.model_type == "whisper"

    def run(given: Arguments) -> ExpertOutput:
        sound = given["audio"]
        if np.abs(sound).max() < _SILENCE:  # Whisper would make up words for silence.
            raise answers.BadInputError("The recording is silent.")
        options = {"return_timestamps": len(sound) > 30 * RATE} if is_whisper else {"chunk_length_s": 20}
        return ExpertOutput(transcribe({"raw": sound, "sampling_rate": RATE}, **options)["text"].strip())

    return run


def _lines(image: Image.Image) -> list[Image.Image]:
    """Cut a picture into lines, since TrOCR reads one at a time. A line is a band of rows unlike the background."""
    grey = np.asarray(ImageOps.autocontrast(image.convert("L")), dtype=int)
    ink, lines = np.abs(grey - np.median(grey)) > 90, []
    for inked, band in groupby(range(image.height), lambda y: bool(ink[y].any())):
        if inked and len(rows := list(band)) >= _LEAST_LINE_PIXELS:
            columns, margin = np.flatnonzero(ink[rows].any(axis=0)), len(rows) // 4
            left, right = max(0, int(columns[0]) - margin), min(image.width, int(columns[-1]) + margin)
            lines.append(image.crop((left, max(0, rows[0] - margin), right, min(image.height, rows[-1] + margin))))
    return lines
