"""Which facts replace each other: those that give one thing's place, time or value, of which there is one at a time.

The rules are narrow on purpose. A fact that is wrongly hidden is lost to the answer, while one that is wrongly kept
only stands before the newer one.
"""

import re
import unicodedata
from dataclasses import dataclass

from .dates import MONTHS, WEEKDAYS

_AT = "(?:in|on|at|under|behind|inside|beside|near|by|next to|with|outside|into|onto|to)"
_IS = r"(?: is| are|'s| am|'m| has been| was just)"
_THING = r"([\w' -]{1,60}?)"
_GONE = "(?:went|gone|moved|travell?ed|journeyed|walked|ran|drove|flew|returned|came)"
_WHEN = rf"(?:.*\b(?:{'|'.join(WEEKDAYS + MONTHS)}|today|tomorrow|noon|week)\b|(?:at )?\d+(?::\d\d| ?[ap]m|$))"
_SINGLE = (
    "name|colou?r|number|code|password|pin|address|email|age|job|title|size|weight|height|price|rent|salary|budget"
    "|manager|boss|doctor|dentist|landlord|employer|birthday|deadline|phone|car"
)
# The aspect, and a pattern whose group names the thing. The first that fits counts.
_RULES = [
    (aspect, re.compile(pattern))
    for aspect, pattern in (
        ("home", rf"{_THING}(?:{_IS} living| lives?) (?:in|at|on|near) "),
        ("home", r"(i|we|my \w+)(?:'ve| have| has)? (?:moved|relocated)(?: house| back)? to (?!the )"),
        ("work", rf"{_THING}(?:{_IS} working| works?| started working| started) (?:at|for) (?!\d|night|home)"),
        ("value job", r"(i|my \w+) (?:works?|started working) as "),
        ("value car", r"(i) drive an? "),
        ("value age", rf"{_THING}(?:{_IS}| turned) \d+(?: years old)?$"),
        ("value name", rf"{_THING}{_IS} (?:called|named) "),
        ("value name", r"(?:please )?call (me) (?!at |on |in |when |later|back)"),
        ("time", rf"{_THING}(?:{_IS}| (?:has |was |has been )?(?:moved|postponed|rescheduled) to) (?={_WHEN})"),
        ("place", rf"(?:i|we)(?:'ve| have)? (?:moved|put|left|keep|parked|hid|placed|stored) {_THING} {_AT} "),
        ("place", r"(i|we)(?:'ve| have)? parked "),
        ("place", rf"{_THING}{_IS}(?: parked| kept| stored| hidden| back| moved)? {_AT} "),
        ("visit", rf"{_THING}(?: has|'ve| have)? {_GONE}(?: back)? (?:to|into) "),
        ("value", rf"(?:i|we)(?:'ve| have)? changed {_THING} to "),
        ("value", rf"{_THING} (?:has )?changed to "),
        ("value", rf"([\w' -]{{0,40}}?\b(?:favou?rite [\w -]{{1,30}}?|{_SINGLE})){_IS} (?!very |so |too |really )"),
        ("home", r"(\w{1,8}?)(?:住在|搬到|搬去)"),
        ("work", r"(\w{1,8}?)在\w{1,12}(?:工作|上班)"),
        ("place", r"我?把(\w{1,12}?)(?:放|停|挪|移|藏)[在到]"),
        ("place", r"(\w{1,12}?)(?:放在|停在|在(?=\w+[里上下边面层]$))"),
        ("value", r"(\w{0,12}?(?:最喜欢的\w{1,6}?|密码|号码|名字|地址))(?:是|改成|换成)"),
    )
]
_NOISE = re.compile(r"\b(?:actually|now|currently|just|recently|then|still|new|current|these days)\b,? ?|现在|已经|了")
_CLAUSE_END = re.compile(r"[.!?;,](?: |$)|[。，；！\n]| (?:and|but|because) ")
_UNCERTAIN = re.compile(r"\b(?:not|never|no|if|when|might|maybe|will|would|also|too|another|other)\b|n't|不|没|也|如果")
_OWNERS = re.compile(r"\b(?:the|my|our|i|we|me|of)\b|'s\b|我们|我|的")
_VAGUE = re.compile(r"(?:it|he|she|they|this|that|there|here|an?|one|some|they|他|她|它)\b")


@dataclass(frozen=True)
class Topic:
    key: str
    # The fact says no more than this, so that hiding it loses nothing else.
    whole: bool


def topic_of(text: str) -> Topic | None:
    plain = _NOISE.sub("", unicodedata.normalize("NFKC", text[:400]).casefold().replace("’", "'")).strip()
    clause, *rest = (
        part.strip() for part in _CLAUSE_END.split(plain.replace(",", ", ") if _is_chinese(plain) else plain)
    )
    if _UNCERTAIN.search(clause):
        return None
    for aspect, pattern in _RULES:
        if (match := pattern.match(clause)) and not _VAGUE.match(match[1]):
            aspect, *implied = aspect.split()
            words = _OWNERS.sub(" ", match[1]).replace("favorite", "favourite").replace("color", "colour").split()
            if implied == ["age"] and re.search(rf"\b(?:{_SINGLE})$", match[1]):
                implied = []  # "the code is 12"
            if aspect == "place" and not words:
                words = ["car"] if "parked" in clause else []
            if "favourite" in words:  # "the name of my favourite film" is my favourite film
                words = [word for word in words if word != "name"]
            if aspect == "value" and not implied and not _gives_a_value(text, clause[match.end() :], words):
                return None
            key = " ".join(sorted({*words, *implied})) if match[1].isascii() else "".join(words)
            return Topic(f"{'place' if aspect == 'visit' else aspect}:{key}", not any(rest))
    return None


def _gives_a_value(text: str, value: str, words: list[str]) -> bool:
    """ "My manager is Sam" does, and "my manager is kind" does not."""
    if not {"manager", "boss", "doctor", "dentist", "landlord", "employer", "phone", "car", "job"} & {*words[-1:]}:
        return True
    said = re.search(re.escape(value), text, re.IGNORECASE)
    return bool(said and not said[0].islower())


def _is_chinese(text: str) -> bool:
    return bool(re.search(r"[\u4e00-\u9fff]", text))
