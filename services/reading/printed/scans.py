"""Reads a picture of a page, by OCR."""

import math
from collections.abc import Callable
from functools import cache
from statistics import median
from typing import TYPE_CHECKING, Any

from ....common.images import frame_count, upright
from ....common.missing import is_installed
from ..contents import Contents, DocumentPart, require_few
from .layout import page_text
from .phrases import Glyphs, Phrase

if TYPE_CHECKING:
    from PIL.Image import Image

# Such a function is called before each page that OCR reads.
OnScan = Callable[[], object]
MAX_SIDE = 2000
# A page that is the right way up has at least this mean confidence.
_SURE = 0.85
_LEAST_CONFIDENCE = 0.5


def read_picture(name: str, content: bytes, on_scan: OnScan) -> Contents:
    require_few(name, count := frame_count(name, content))
    return Contents(
        [
            scanned_part(lambda at=at: upright(name, content, flat=True, frame=at), at + 1, on_scan)
            for at in range(count)
        ]
    )


def scanned_part(picture: Callable[[], "Image"], number: int, on_scan: OnScan, typed: str = "") -> DocumentPart:
    """Read a page by OCR, if that is installed. `typed` is what the page has as real text."""
    if not is_installed("rapidocr"):
        return DocumentPart(typed, number, form="printed", unread_scan=True)
    on_scan()
    text = page_text(_phrases(picture()))
    seen = "".join(text.split())
    missed = [line for line in typed.splitlines() if "".join(line.split()) not in seen]
    lines = ["(Read by OCR.)", "", text, *missed] if text else missed
    return DocumentPart("\n".join(lines), number, form="printed")


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR  # pyright: ignore[reportMissingImports]

    # With every line turned upright by itself, a page that is upside down would be read from its end.
    return RapidOCR(params={"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0})


def _lines(picture: "Image") -> list[tuple[Any, str, float]]:
    found = _engine()(picture)
    return list(zip(found.boxes, found.txts, found.scores, strict=True)) if getattr(found, "txts", None) else []


def _phrases(picture: "Image") -> list[Phrase]:
    lines = _lines(picture)
    is_sideways = 2 * sum(math.dist(box[0], box[3]) > math.dist(box[0], box[1]) for box, _, _ in lines) > len(lines)
    if is_sideways:
        lines = max((_lines(picture.rotate(angle, expand=True)) for angle in (90, 270)), key=_certainty)
    elif lines and sum(score for _, _, score in lines) < _SURE * len(lines):
        lines = max(lines, _lines(picture.rotate(180)), key=_certainty)
    lines = [(box.tolist(), text) for box, text, score in lines if score >= _LEAST_CONFIDENCE and text.strip()]
    if not lines:
        return []
    # A photo is seldom straight, and the longest lines tell best how it lies.
    longest = sorted((box for box, _ in lines), key=lambda box: box[0][0] - box[1][0])[: len(lines) // 3 + 1]
    slope = median((box[1][1] - box[0][1]) / max(box[1][0] - box[0][0], 1) for box in longest)
    phrases = []
    for box, text in lines:
        across, down = [x + slope * y for x, y in box], [y - slope * x for x, y in box]
        size = 0.8 * max(math.dist(box[0], box[3]), 1)
        phrases.append(Phrase.of(Glyphs(text, min(across), max(across), sum(down) / 4, size)))
    return phrases


def _certainty(lines: list[tuple[Any, str, float]]) -> float:
    return sum(len(text) * score**4 for _, text, score in lines)
