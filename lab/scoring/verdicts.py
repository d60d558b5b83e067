"""Reads what a grader has said. What does not plainly say pass or fail is an error, and never a pass."""

import math
import re
from contextlib import suppress
from typing import Any, NamedTuple

from ...common.errors import UserError
from ...common.files import parse_json
from ...common.text import one_line
from ...flows.engine.events import RunEnded
from ...flows.values.json_values import as_text
from ...nodes.answer_matching import plain

_WORDS = {
    **dict.fromkeys(("right", "correct", "yes", "true", "pass", "passed"), True),
    **dict.fromkeys(("wrong", "incorrect", "not right", "not correct", "no", "false", "fail", "failed"), False),
}
_VERDICT_KEYS = ("pass", "passed", "right", "correct", "verdict")
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_FIRST_CLAUSE = re.compile(r"(?:\W*verdict\W*:)?([^.,:;!\n–—]*?)(?:[.,:;!\n–—]| - |\Z)(.*)", re.DOTALL | re.IGNORECASE)
_CONTRARY = re.compile(r"\b(?:no|not|but|wrong|incorrect|false|fail\w*)\b|n't\b", re.IGNORECASE)
_FORMS = 'It must give true or false, or an object such as {"pass": false, "score": 0.2, "reason": "Too short"}.'


class GraderVerdict(NamedTuple):
    passed: bool
    score: float | None = None
    reason: str = ""


def verdict_of(end: RunEnded) -> GraderVerdict:
    """Return a grader's verdict, which it gives as named results, as JSON, or as a word that a reason may follow."""
    said: Any = end.output.strip()
    with suppress(UserError):
        said = parse_json(fenced[1] if (fenced := _FENCED.fullmatch(said)) else said, "")
    if not end.output.strip() or any(key.lower() in _VERDICT_KEYS for key in end.results):
        said = end.results
    verdict = _of_object(said) if isinstance(said, dict) else _of_text(as_text(said))
    if verdict is None:
        raise UserError(
            f"The grader's verdict is not understood: '{one_line(as_text(said or end.output), 200)}'. {_FORMS}"
        )
    return verdict


def _of_object(given: dict[str, Any]) -> GraderVerdict | None:
    fields = {key.lower(): value for key, value in given.items()}
    verdicts = {_WORDS.get(plain(as_text(fields[key]))) for key in _VERDICT_KEYS if key in fields}
    score = fields.get("score")
    if verdicts not in ({True}, {False}) or not (
        score is None or (type(score) in (int, float) and math.isfinite(score))
    ):
        return None
    return GraderVerdict(True in verdicts, score, as_text(fields.get("reason") or ""))


def _of_text(text: str) -> GraderVerdict | None:
    parts = _FIRST_CLAUSE.fullmatch(text)
    if parts is None or (passed := _WORDS.get(plain(parts[1]))) is None:
        return None
    # "Correct: no" and "Yes, it is wrong" say two things. What follows on later lines is a reason.
    if passed and _CONTRARY.search(text.partition("\n")[0]):
        return None
    return GraderVerdict(passed, reason=parts[2].strip(" *\n"))
