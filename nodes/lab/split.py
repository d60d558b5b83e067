"""Decides which questions score a candidate, which may become its examples, and which the search never sees."""

from collections import Counter
from dataclasses import dataclass
from random import Random

from ...common.errors import UserError
from ..answer_matching import plain
from .values import TrialQuestion

MAX_QUESTIONS = 2000
_MAX_UNSEEN, _MAX_LABEL_LENGTH = 200, 80
# Fewer would leave too few in each part to say anything.
_LEAST_TO_SPLIT = 12


@dataclass(frozen=True)
class Split:
    by_labels: bool
    asked: list[TrialQuestion]
    sample: int
    pool: list[TrialQuestion]
    unseen: list[TrialQuestion]
    labels: list[str]

    def drawn(self, order: Random) -> list[TrialQuestion]:
        """Return a round's questions. With labels they are the same in every round, so that scores can be compared."""
        return self.asked if self.by_labels else order.sample(self.asked, self.sample)


def split(
    questions: list[TrialQuestion], unseen: list[TrialQuestion], by: str, sample: int | None, share: float, seed: int
) -> Split:
    if max(len(questions), len(unseen)) > MAX_QUESTIONS:
        raise UserError(f"The optimiser takes at most {MAX_QUESTIONS:,} questions.")
    unseen = list({question.key: question for question in unseen if question.expected}.values())
    kept_back = {question.key for question in unseen}
    questions = list({question.key: question for question in questions if question.key not in kept_back}.values())
    labelled = [question for question in questions if question.expected]
    labels = list(dict.fromkeys(question.expected for question in (*labelled, *unseen)))
    if not questions:
        raise UserError("There are no questions to try a prompt on." + (" All are among the unseen." if unseen else ""))
    if by == "labels" and not labelled:
        raise UserError("No question has an expected answer, so there are no labels to score by.")
    if by == "judge" or (by == "auto" and not _are_labels(labelled, len(questions))):
        return Split(False, questions, min(sample or 3, len(questions)), [], unseen, labels)
    rows = _evenly_mixed(labelled, Random(seed))
    if len(rows) < _LEAST_TO_SPLIT:
        return Split(True, rows, len(rows), [], unseen, labels)
    if not unseen:
        count = min(round(share * len(rows)), _MAX_UNSEEN)
        unseen, rows = rows[:count], rows[count:]
    count = min(sample or 30, (len(rows) + 1) // 2)
    return Split(True, rows[:count], count, rows[count:], unseen, labels)


def _are_labels(labelled: list[TrialQuestion], total: int) -> bool:
    """Return whether the expected answers are short enough, and many enough, to serve as labels.

    A long answer only shows a good one or a format, and no reply would equal it.
    """
    texts = [question.expected for question in labelled]
    short = [text for text in texts if text.startswith("{") or (len(text) <= _MAX_LABEL_LENGTH and "\n" not in text)]
    return len(short) >= max(0.9 * len(texts), min(total / 2, _LEAST_TO_SPLIT))


def _evenly_mixed(questions: list[TrialQuestion], order: Random) -> list[TrialQuestion]:
    """Shuffle the questions so that any stretch of them has each label in about its share of the whole."""
    totals, seen = Counter(plain(question.expected) for question in questions), Counter[str]()

    def place(question: TrialQuestion) -> float:
        seen[label := plain(question.expected)] += 1
        return (seen[label] - order.random()) / totals[label]

    return sorted(order.sample(questions, len(questions)), key=place)
