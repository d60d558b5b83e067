"""Defines the tasks that an expert can take on, under the names that the Hugging Face Hub gives them."""

import re
from dataclasses import dataclass
from typing import Literal

Kind = Literal["text", "image", "audio", "video"]
MEDIA: tuple[Kind, ...] = ("image", "audio", "video")


@dataclass(frozen=True)
class ExpertTask:
    name: str
    # This plain word names the task's block in a plan.
    word: str
    does: str
    # An argument that is not named after a medium is text.
    arguments: tuple[str, ...]
    gives: tuple[Kind, ...] = ("text",)
    local: bool = False
    remote: bool = True
    # If the Hub lists the task under a wider one, this holds that task and a word in its models' names.
    listed_under: tuple[str, str] | None = None


def kind_of(argument: str) -> Kind:
    return argument if argument in MEDIA else "text"


_TEXT, _IMAGE, _AUDIO = ("text",), ("image",), ("audio",)
_ASKED = ("image", "question")
_ALL = (
    ExpertTask("text-classification", "sentiment", "gives the sentiment of a text", _TEXT, local=True),
    ExpertTask("token-classification", "entities", "finds named people, places and bodies", _TEXT, local=True),
    ExpertTask(
        *("zero-shot-classification", "categorise", "says which of some labels fits a text", ("text", "labels")),
        local=True,
    ),
    ExpertTask("summarization", "summarise", "shortens a text", _TEXT, local=True),
    ExpertTask("translation", "translate", "puts a text into another language", ("text", "language"), local=True),
    ExpertTask(
        "question-answering", "answer", "finds the answer to a question in a text", ("text", "question"), local=True
    ),
    ExpertTask("sentence-similarity", "compare", "says how alike two texts are", ("text", "other"), local=True),
    ExpertTask("text-generation", "write", "writes or rewrites a text", _TEXT, remote=False),
    ExpertTask("conversational", "converse", "replies as in a conversation", _TEXT, remote=False),
    ExpertTask("tabular-classification", "table", "labels the rows of a CSV table", _TEXT),
    ExpertTask("image-classification", "recognise", "says what a picture shows", _IMAGE, local=True),
    ExpertTask(
        *("object-detection", "detect", "finds and counts the objects in a picture", _IMAGE),
        gives=("text", "image"),
        local=True,
    ),
    ExpertTask(
        *("text-recognition", "ocr", "reads the printed text in a picture", _IMAGE),
        local=True,
        listed_under=("image-to-text", "trocr"),
    ),
    ExpertTask("image-to-text", "caption", "describes a picture in a sentence", _IMAGE),
    ExpertTask("visual-question-answering", "look", "answers a question about a picture", _ASKED),
    ExpertTask("document-question-answering", "document", "answers a question about a scanned document", _ASKED),
    ExpertTask("image-segmentation", "segment", "cuts a picture into regions", _IMAGE, ("image", "text")),
    ExpertTask(
        "depth-estimation", "depth", "makes a depth map of a picture", _IMAGE, ("image",), local=True, remote=False
    ),
    ExpertTask("image-to-image", "enhance", "enhances or restyles a picture", _IMAGE, ("image",)),
    ExpertTask(
        *("image-editing", "edit", "changes a picture as a text says", ("image", "text")),
        gives=("image",),
        listed_under=("image-to-image", "edit"),
    ),
    ExpertTask("text-to-image", "draw", "draws a picture from a description", _TEXT, ("image",)),
    ExpertTask("text-to-video", "video", "makes a video from a description", _TEXT, ("video",)),
    ExpertTask("automatic-speech-recognition", "transcribe", "writes down what a recording says", _AUDIO, local=True),
    ExpertTask("text-to-speech", "speak", "reads a text aloud", _TEXT, ("audio",), local=True),
    ExpertTask("audio-classification", "sound", "names the sound or the mood in a recording", _AUDIO),
    ExpertTask("audio-to-audio", "denoise", "cleans a recording, or separates its voices", _AUDIO, ("audio",)),
)
TASKS = {task.name: task for task in _ALL}
_OTHER_NAMES = {
    "text2text-generation": "text-generation",
    "sentiment-analysis": "text-classification",
    "named-entity-recognition": "token-classification",
    "ner": "token-classification",
    "summarisation": "summarization",
    "speech-to-text": "automatic-speech-recognition",
    "speech-recognition": "automatic-speech-recognition",
    "image-captioning": "image-to-text",
    "optical-character-recognition": "text-recognition",
} | {task.word: task.name for task in _ALL}


def task_named(name: str) -> ExpertTask | None:
    """Return the task of that name or of a clear synonym, in any letter case, and with spaces or underscores."""
    plain = re.sub(r"[\s_-]+", "-", name.strip().casefold())
    return TASKS.get(_OTHER_NAMES.get(plain, plain))
