"""Shapes what an expert gives back, in the same words wherever it ran."""

import io
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...common.errors import UserError

if TYPE_CHECKING:
    from PIL.Image import Image

# Each argument is text, or the content of a file.
Arguments = dict[str, Any]
_ENTITY_KINDS = {"PER": "person", "LOC": "location", "ORG": "organisation", "MISC": "other"}
_LEAST_SHOWN_SCORE = 0.05
_LEAST_OBJECT_SCORE = 0.8


class BadInputError(UserError):
    """Reports a fault in the input, with which no other expert would do better."""


@dataclass(frozen=True)
class ExpertOutput:
    text: str = ""
    data: Any = None
    # These hold a file that the expert made, and the ending of its name.
    content: bytes = b""
    suffix: str = ""


def labels_in(text: str) -> list[str]:
    labels = [label for part in text.replace("，", ",").replace("\n", ",").split(",") if (label := part.strip())]
    if len(labels) < 2:
        raise BadInputError(f"Give at least two labels, with commas between them, and not '{text}'.")
    return labels


def ranked(scores: Iterable[tuple[str, float]]) -> ExpertOutput:
    best = sorted(scores, key=lambda pair: -pair[1])[:5]
    shown = best[:1] + [pair for pair in best[1:3] if pair[1] >= _LEAST_SHOWN_SCORE]
    text = "; ".join(f"{label} ({score:.0%})" for label, score in shown)
    return ExpertOutput(text, [{"label": label, "score": round(float(score), 4)} for label, score in best])


def entities(text: str, found: Iterable[Any]) -> ExpertOutput:
    data = [
        {
            "text": text[each["start"] : each["end"]] or each["word"],
            "kind": each["entity_group"],
            "start": int(each["start"]),
            "score": round(float(each["score"]), 4),
        }
        for each in found
    ]
    named = dict.fromkeys(f"{each['text']} ({_ENTITY_KINDS.get(each['kind'], each['kind'])})" for each in data)
    return ExpertOutput(", ".join(named) or "No named entities.", data)


def objects(image: "Image", found: Iterable[Any]) -> ExpertOutput:
    from PIL import ImageDraw

    data, marked = [], image.convert("RGB")
    pen, size = ImageDraw.Draw(marked), max(12, image.width // 40)
    for each in (each for each in found if each["score"] >= _LEAST_OBJECT_SCORE):
        box = [int(each["box"][side]) for side in ("xmin", "ymin", "xmax", "ymax")]
        data.append({"label": each["label"], "score": round(float(each["score"]), 4), "box": box})
        pen.rectangle(box, outline="red", width=size // 6)
        pen.text((box[0] + 4, box[1] + 2), each["label"], "white", font_size=size, stroke_width=2, stroke_fill="red")
    counts = Counter(each["label"] for each in data).most_common()
    return picture(marked, ", ".join(f"{count} × {label}" for label, count in counts) or "No objects.", data)


def picture(image: "Image", text: str = "", data: Any = None) -> ExpertOutput:
    image.save(content := io.BytesIO(), "png")
    return ExpertOutput(text, data, content.getvalue(), ".png")


def similarity(score: float) -> ExpertOutput:
    return ExpertOutput(f"Similarity {score:.2f}, where 1 is the same meaning.", round(float(score), 4))
