"""Which recalled fact is the latest word on a question. It hides nothing: the model is only shown it once more.

Of two facts that disagree, a small model takes the first, however they are dated.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from .facts import Fact
from .questions import Question
from .terms import terms

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_CHANGING = re.compile(r"\b(?:moved|changed|switched|swapped|rescheduled)\b|[改搬换]", re.IGNORECASE)
_BY_NOW = re.compile(r"\b(?:now|nowadays|these days|since|from \w+ on)\b|现在", re.IGNORECASE)
_SEVERAL = re.compile(r"\b(?:what|who|which) are\b|\bhow many\b|哪些", re.IGNORECASE)
_COMPARED_LENGTH, _SHARE_ALIKE = 400, 0.5


def update_among(facts: Sequence[Fact], question: Question) -> Fact | None:
    """`facts` are oldest first. It is the newest that speaks of the same as the first which fits the question best."""
    asked = _stems(" ".join(question.keywords))
    if question.wants_all or _SEVERAL.search(question.text) or not facts:
        return None
    first = max(facts, key=lambda fact: len(_stems(fact.text) & asked))
    subject, answer = _stems(first.text) & asked, _stems(first.text) - _stems(question.text)
    for later in reversed(facts[facts.index(first) + 1 :]):
        said = _stems(later.text)
        says_anew = (
            subject and subject <= said and (_has_the_shape(first.text, later.text) or _CHANGING.search(later.text))
        )
        if says_anew:
            return later
    # One that names the old answer is most often there to put it right.
    return next((later for later in reversed(facts[facts.index(first) + 1 :]) if answer & _stems(later.text)), None)


def _stems(text: str) -> set[str]:
    return {word[:5].rstrip("s") for word in terms(text[:_COMPARED_LENGTH])}


def _has_the_shape(earlier: str, later: str) -> bool:
    old, new = (_TOKEN.findall(text[:_COMPARED_LENGTH].casefold()) for text in (earlier, later))
    alike = sum(block.size for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks())
    if len(old) < 2 or old[0] not in new[:2] or alike < _SHARE_ALIKE * len(old):
        return False
    # The last word is the value. Another of its kind is led up to in the same way, or is a number too.
    return old[-2] in new or (old[-1].isdigit() and any(map(str.isdigit, new))) or bool(_BY_NOW.search(later))
