"""Tells what the user has or does from what somebody else has or does. The grammar is English and Chinese.

The model that rates facts tells one name from another, but takes "my wife's passport" for "my passport".
"""

import re
from collections.abc import Iterable

# Words that can stand between a thing and its owner, or a deed and its doer: "my new phone number", "I now live".
_BETWEEN = r"(?:(?!(?:the|an?|to|in|on|at|of|for|with|and|is|are|my|our|his|her|their)\b)\w+ ){0,2}"
_OWNED_BY_USER = rf"(?:\b(?:my|our) {_BETWEEN}|我们?的)"
_POSSESSIVE = r"\b(?:his|her|their|(?!it's|that's|there's)\w+(?:'s|s'))"
_HAS_ONE = r"\b(?!i |we )\w+ (?:has|have) (?:got )?an?"
_OWNED_BY_ANOTHER = rf"(?:(?:{_POSSESSIVE}|{_HAS_ONE}) {_BETWEEN}|[^我们新在]的)"
_DONE_BY_USER = rf"(?:\b(?:i|we)(?:'\w+| am| are)? {_BETWEEN}|我们?(?:现在)?)"


def of_different_people(one: str, other: str, keywords: Iterable[str]) -> bool:
    """One text says a keyword of the user, and the other says it only of somebody else."""
    one, other = (" ".join(text.casefold().replace("’", "'").split()) for text in (one, other))
    return any(
        _users_and_anothers(one, other, word) or _users_and_anothers(other, one, word)
        for word in map(re.escape, keywords)
    )


def _users_and_anothers(first: str, second: str, word: str) -> bool:
    # "Tom works", "the kids work", "Lena is nine years old"
    done_by_another = rf"\w {word}e?s\b|\b(?:they|\w+s) {word}\b|\b(?:is|are) {_BETWEEN}{word}"
    ways = ((_OWNED_BY_USER + word, _OWNED_BY_ANOTHER + word), (f"{_DONE_BY_USER}{word}(?![a-z])", done_by_another))
    return any(
        re.search(users, first) and not re.search(users, second) and re.search(anothers, second)
        for users, anothers in ways
    )
