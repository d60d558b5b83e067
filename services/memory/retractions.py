"""When a statement takes an earlier one back: it repeats all that the earlier one said, and says that this has ended.

Nothing less is evidence that both cannot hold. A second daughter and a second address read alike.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from .terms import terms

_MAX_LENGTH = 2000
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|[。，；！\n]| [-–—] | (?:and|but|because|so) ")
# What is left of a clause without these is what no longer holds.
_ENDED = re.compile(
    r"\bno longer\b|(?:\b(?:do|does|is|are|am)n't|\bnot)\b(?P<between>.*)\bany ?(?:more|longer)\b|不再"
    r"|(?:^(?:i|we)(?:'ve| have)? )?\b(?:moved|changed|switched|rescheduled)\b(?P<source>.*\bfrom\b.+?)\bto\b.+"
)
_UNSURE = re.compile(
    r"\b(?:if|when|once|unless|might|maybe|may|will|would|wish|said|says|thought)\b|'ll\b|\?|如果|可能"
)
_NEGATED = re.compile(r"\b(?:not|no|never)\b|n't\b|不|没")
_PERSON = re.compile(r"\b(?:(i|my|we|our)|(he|his)|(she|her)|(they|their)|(you|your))\b|(我)|(他|她)")


@dataclass(frozen=True)
class Retraction:
    words: frozenset[str]
    persons: frozenset[int | None]

    def takes_back(self, earlier: str) -> bool:
        """Of a statement that has each of the words, in some form."""
        plain = _plain(earlier)
        is_just_that = len(_words(plain)) == len(self.words) and _persons(plain) == self.persons
        return is_just_that and not _NEGATED.search(plain) and not _ENDED.search(plain)


def retractions_in(text: str) -> Iterator[Retraction]:
    plain = _plain(text[:_MAX_LENGTH])
    for clause in () if _UNSURE.search(plain) else _CLAUSE_END.split(plain):
        said = _ENDED.sub(lambda match: match["between"] or match["source"] or "", clause, count=1)
        if said != clause and not _NEGATED.search(said) and (words := _words(said)):
            yield Retraction(words, _persons(said))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text.replace("，", ", ")).casefold().replace("’", "'").replace("了", "")


def _words(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _persons(text: str) -> frozenset[int | None]:
    return frozenset(match.lastindex for match in _PERSON.finditer(text))
