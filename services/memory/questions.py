"""What a question says about the facts that would answer it. The wording is English and Chinese."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Literal

from .dates import Days, mentions
from .terms import terms

_MAX_TERMS, _MAX_LENGTH = 32, 4000
# Words that say what is asked of a thing, and not which thing. Sharing one does not make a fact relevant.
_WEAK = frozenset(
    """again all anything called current currently ever everything favorite favourite get give given go going got
    happen happened happening just know like list much many myself name named names now number plans remember said
    say told
    名 字 名字 叫 喜 欢 喜欢 最 最喜 多 少 多少 做 时 候 时候 现 现在 儿 哪儿 么时 叫什 在哪 是多 知 道 知道""".split()  # noqa: SIM905
)
_PERSONAL = re.compile(r"\b(?:my|mine|our|myself|about me|(?:do|did|am|was|have|had|are|were) (?:i|we))\b|我")
_ADVICE = re.compile(
    r"\b(?:how (?:do|can|to)|(?:should|can|could|would) (?:i|we)|why|what if)\b"
    r"|怎么|怎样|如何|应该|为什么|(?:告诉|给|帮|教)我(?!的|我)"
)
# The environment has the user's name.
_OWN_NAME = re.compile(r"\b(?:my name|who am i)\b|我叫什么|我的名字|我是谁")
_WANTS_ALL = re.compile(
    r"\b(?:all|every|ever|before|used to|use to|previous(?:ly)?|earlier|original(?:ly)?|first|old|former(?:ly)?|been"
    r"|was|were|so far|how many times)\b(?<!how old)"
    r"|以前|之前|原来|曾经|所有|过"
)
CORRECTING = re.compile(r"\b(?:wrong|mistake|typo|meant|oops|sorry|actually|correction|scratch that)\b|错|更正", re.I)
# "Where is it?", "Who is my doctor?" and "Which bus do I take?" have one answer. "What do I like?" can have several.
_ONE_ANSWER = re.compile(
    r"\b(?:where|when|how)\b"
    r"|\b(?:what|who)(?:'?s| is| are) (?!(?:in|on|at|wrong|\w+ing)\b|.*\b(?:to|of|with|at|in|on)\W*$)"
    r"|\b(?:what|which) (?!(?:do|does|did|am|is|are|have|has|should|can|will|else)\b)"
    r"|哪|几|多少|是谁|是什么"
)
_ASKS_FOR_A_THING = re.compile(r"\b(?:what|who|which)(?:'?s)?\b|什么|怎么|谁")
_ASKS_FOR_EVERYTHING = re.compile(r"\babout \w|\band (?:wh|how)|哪些")
_PLURAL = re.compile(r"\b(?!whats|wheres|whens|whos|always)(?:[a-z]{2,}[^\Wsiu]s|children|people)\b")
# A model of meaning finds these nearly alike, but one is never the answer about another.
_HOUSEHOLD = [
    re.compile(rf"\b(?:{english})s?\b|{chinese}")
    for english, chinese in (
        ("sister|sis", "姐|妹"),
        ("brother", "哥|弟"),
        ("mother|mum|mom|parent", "妈|母亲"),
        ("father|dad|parent", "爸|父亲"),
        ("wife|spouse|partner|married", "妻|老婆"),
        ("husband|spouse|partner|married", "丈夫|老公"),
        ("son|child|children|kid|boy", "儿子|孩子"),
        ("daughter|child|children|kid|girl", "女儿|孩子"),
        ("dog|puppy|pet", "狗|宠物"),
        ("cat|kitten|pet", "猫|宠物"),
    )
]


@dataclass(frozen=True)
class Question:
    text: str
    words: list[str]
    # The words that name what it is about.
    keywords: list[str]
    days: Days | None
    about_user: bool
    # It asks for the past too, and not only for how things stand.
    wants_all: bool
    household: frozenset[int]
    # How many facts can be its answer at one time. With "all", as for yes or no, none can stand in for another.
    answers: Literal["one", "several", "all"]

    @property
    def plurals(self) -> set[str]:
        """Names are left out, by their capitals."""
        return set(_PLURAL.findall(self.text)) & set(self.keywords)

    @classmethod
    def read(cls, text: str, today: date) -> "Question":
        text = rest = text[:_MAX_LENGTH]
        dated = mentions(text, today)
        for mention in reversed(dated):
            rest = f"{rest[: mention.start]} {rest[mention.end :]}"
        words, plain = list(dict.fromkeys(terms(rest)))[:_MAX_TERMS], text.casefold()
        days = (min(m.first for m in dated), max(m.last for m in dated)) if dated else None
        personal = bool(_PERSONAL.search(plain) and not _ADVICE.search(plain) and not _OWN_NAME.search(plain))
        wants_all = bool(_WANTS_ALL.search(plain) or (days and days[1] < today))
        keywords = [word for word in words if word not in _WEAK]
        answers = "all" if days else _answers_to(plain.replace("’", "'"))
        return cls(text, words, keywords, days, personal, wants_all, household_in(text), answers)


def _answers_to(question: str) -> Literal["one", "several", "all"]:
    if _ASKS_FOR_EVERYTHING.search(question):
        return "all"
    return "one" if _ONE_ANSWER.search(question) else "several" if _ASKS_FOR_A_THING.search(question) else "all"


def household_in(text: str) -> frozenset[int]:
    return frozenset(number for number, pattern in enumerate(_HOUSEHOLD) if pattern.search(text.casefold()))
