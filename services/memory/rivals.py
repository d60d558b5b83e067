"""Which recalled facts give way to a later one that answers the same question. It holds for that one answer only.

Shown two facts that disagree, a small model takes the one that is worded like the question, however they are dated
or pointed out. So it is shown one.
"""

import re
from collections.abc import Container, Sequence
from difflib import SequenceMatcher

from .facts import Fact
from .people import of_different_people
from .questions import CORRECTING, Question
from .terms import terms

# Well below even odds, since a change is seldom told in the question's words.
_ANSWERS_FROM = -4.0
_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_ADDING = re.compile(r"\b(?:also|as well|another|(?:a|my|our) (?:second|other)|too\W*$)|也|还有|另外", re.IGNORECASE)
_CHANGING = re.compile(
    r"\b(?:moved|changed|switched|swapped|traded|replaced|rescheduled|instead|nowadays|these days|from \w+ on)\b"
    r"|[改搬换]",
    re.IGNORECASE,
)
_BY_NOW = re.compile(r"\b(?:now|since)\b|现在", re.IGNORECASE)
_COMPARED_LENGTH, _SHARE_ALIKE = 400, 0.5


def later_answers(
    facts: Sequence[Fact], question: Question, ratings: Sequence[float] | None, still_true: Container[int] = ()
) -> dict[int, int]:
    """For each fact that gives way, the one that it gives way to, by their ids.

    `facts` are oldest first. `ratings` say how surely each answers, and without them the wording must show it.
    """
    if ratings is None:
        answering = _worded_alike(facts, question)
    else:
        answering = [fact for fact, rating in zip(facts, ratings, strict=True) if rating >= _ANSWERS_FROM]
    winners = {}
    for place, fact in enumerate(answering, 1):
        rivals = (later for later in reversed(answering[place:]) if _of_one_person(fact, later, question))
        latest = next(rivals, None)
        if latest and fact.id not in still_true and _gives_way(fact.text, latest.text, question):
            winners[fact.id] = latest.id
    return winners


def _of_one_person(earlier: Fact, later: Fact, question: Question) -> bool:
    return not of_different_people(earlier.text[:_COMPARED_LENGTH], later.text[:_COMPARED_LENGTH], question.keywords)


def _gives_way(earlier: str, later: str, question: Question) -> bool:
    # "My daughters" are several if a fact tells of one, and "my keys" are one thing if it tells of them all.
    if _ADDING.search(later) or not question.plurals <= set(terms(earlier)):
        return False
    if question.wants_all:
        return bool(CORRECTING.search(later))
    names_old_answer = (_stems(earlier) - _stems(question.text)) & _stems(later)
    return question.answers == "one" or bool(CORRECTING.search(later) or _CHANGING.search(later) or names_old_answer)


def _worded_alike(facts: Sequence[Fact], question: Question) -> list[Fact]:
    """The first fact that fits the question best, and the later ones that say it anew."""
    asked = _stems(" ".join(question.keywords))
    first = max(facts, key=lambda fact: len(_stems(fact.text) & asked))
    subject = _stems(first.text) & asked
    later = [fact for fact in facts[facts.index(first) + 1 :] if subject and subject <= _stems(fact.text)]
    return [first, *(fact for fact in later if _has_the_shape(first.text, fact.text) or _CHANGING.search(fact.text))]


def _stems(text: str) -> set[str]:
    """Without pairs of Chinese characters, which a word put between them would break."""
    return {word[:5].rstrip("s") for word in terms(text[:_COMPARED_LENGTH]) if _TOKEN.fullmatch(word)}


def _has_the_shape(earlier: str, later: str) -> bool:
    old, new = (_TOKEN.findall(text[:_COMPARED_LENGTH].casefold()) for text in (earlier, later))
    alike = sum(block.size for block in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks())
    if len(old) < 2 or old[0] not in new[:2] or alike < _SHARE_ALIKE * len(old):
        return False
    # The last word is the value. Another of its kind is led up to in the same way, or is a number too.
    return old[-2] in new or (old[-1].isdigit() and any(map(str.isdigit, new))) or bool(_BY_NOW.search(later))
