"""The conversations of the memory comparison, and how an answer to each is marked."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

UNRELATED_TURNS = 200
# Two statements that both stay true, or of which the later changes the earlier.
PAIR_TASKS = ("both", "changed")
# These would change the right answer to a question on names, colours or shopping.
_RELATED = re.compile(r"\b(names?|call|colou?rs?|shop\w*|lists?|buy|grocer\w*|this is|i'm [A-Z])\b", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    id: str
    statements: list[str]
    question: str
    expected: list[Any]
    # Of a pair: the words of the answer that no longer holds.
    stale: tuple[str, ...] = ()

    @property
    def task(self) -> str:
        return "babi" if self.id.startswith("babi") else self.id.rpartition("-")[0]

    @property
    def needed(self) -> list[str]:
        """The statements without which it cannot be answered."""
        if self.task == "both":
            holding = ([text for text in self.statements if _has_one(text, words)] for words in self.expected)
            return [texts[0] for texts in holding if texts]
        if self.task in ("changed", "babi", "colours"):
            return [text for text in self.statements if self.task != "babi" or self.question.split()[-1][:-1] in text][
                -1:
            ]
        return self.statements

    def mixed_with(self, unrelated: list[str]) -> list[str]:
        """The statements keep their order, at places that depend only on the case."""
        total = len(unrelated) + len(self.statements)
        places = set(Random(self.id).sample(range(total), len(self.statements)))
        own, other = iter(self.statements), iter(unrelated)
        return [next(own if place in places else other) for place in range(total)]

    def is_answered_by(self, answer: str) -> bool:
        def has(pattern: str) -> bool:
            return bool(re.search(rf"\b(?:{pattern})", answer, re.IGNORECASE | re.DOTALL))

        if self.task in PAIR_TASKS:
            said, later = answer.casefold(), self.statements[-1].casefold()
            is_stale = any(word.casefold() in said and word.casefold() not in later for word in self.stale)
            return all(_has_one(answer, words) for words in self.expected) and not is_stale
        if self.task == "name_list":
            return all(has(re.escape(name)) for name in self.expected)
        if self.task == "spy_meeting":
            return all(has("|".join(words)) for words in self.expected)
        if self.task == "shopping":
            return all(has(rf"{item}\w*\W+(quantity\W+)?{n}\b|{n} (x )?{item}") for item, n in self.expected)
        if self.task == "locations":
            legs = re.findall(r"(\d+)km (\w+) to (.+)\.", self.expected[0])
            return has(".*".join(rf"{km} ?km\W+{way}\b.*{re.escape(stop)}" for km, way, stop in legs))
        # To name every colour or room that was told is no answer.
        others = {re.findall(r"\w+", text)[-1].lower() for text in self.statements} - {self.expected[0].lower()}
        return has(self.expected[0]) and not any(has(rf"{word}\b") for word in others - {"colour"})


def _has_one(text: str, words: list[str]) -> bool:
    return any(word.casefold() in text.casefold() for word in words)


def rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def cases(data: Path, limit: int | None) -> list[Case]:
    """At most `limit` of each set, drawn with a fixed seed."""
    sets = [[Case(**row) for row in rows(data / "memory" / name)] for name in ("goodai.jsonl", "babi-task1.jsonl")]
    return [case for found in sets for case in Random(0).sample(found, len(found))[:limit]]


def pairs(name: str) -> list[Case]:
    found = rows(Path(__file__).parent / "data" / f"pairs-{name}.jsonl")
    return [Case(r["id"], [r["earlier"], r["later"]], r["question"], r["expected"], tuple(r["stale"])) for r in found]


def unrelated_turns(data: Path) -> list[str]:
    """Half are chat about the user's life, which a memory keeps. Half are requests to an assistant."""
    users = rows(data / "memory" / "memorybank-en.jsonl")
    chat = [turn["query"] for user in users for day in user["history"].values() for turn in day]
    requests = [row["text"] for name in ("clinc", "snips") for row in rows(data / "intents" / f"{name}-train.jsonl")]
    order, turns = Random(0), []
    for texts in (chat, requests):
        fitting = sorted({text.strip() for text in texts if len(text) <= 100 and not _RELATED.search(text)})
        turns += order.sample(fitting, UNRELATED_TURNS // 2)
    order.shuffle(turns)
    return turns
