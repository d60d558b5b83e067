"""Compares two runs, to find where they diverge and which words differ."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal

from ..flows.engine.record import RunRecord, StepRecord, spoken
from ..flows.review.matching import BoundedMatcher
from ..flows.values.json_values import Values, as_text

Piece = tuple[Literal["same", "removed", "added"], str]
# A Chinese or Japanese character counts as a word, since those scripts put no spaces between words.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+|\s+|.", re.DOTALL)
_LINE = re.compile(r".*\n|.+")
# Matching words takes quadratic time. Past this many, the part that differs is shown as one change.
_MAX_MATCHED_WORDS = 3000


@dataclass(frozen=True)
class Difference:
    part: str
    left: str
    right: str

    def words(self) -> list[Piece]:
        return word_difference(self.left, self.right)


@dataclass(frozen=True)
class Pair:
    """Holds the same turn of the same block in both runs. One side is None where only the other ran it."""

    left: StepRecord | None
    right: StepRecord | None
    differences: list[Difference]

    @property
    def block(self) -> str:
        step = self.left or self.right
        assert step is not None
        return step.block

    @property
    def number(self) -> int:
        return min(step.number for step in (self.left, self.right) if step)

    @property
    def same(self) -> bool:
        return bool(self.left and self.right and not self.differences)

    def to_json(self) -> Values:
        return {
            "block": self.block,
            "left": self.left and self.left.number,
            "right": self.right and self.right.number,
            "differences": [{"part": d.part, "left": d.left, "right": d.right} for d in self.differences],
        }


def compare(left: RunRecord, right: RunRecord) -> list[Pair]:
    """Pair the steps of two runs by block and turn, so that branches which finish in another order still match."""
    by_block: dict[str, tuple[list[StepRecord], list[StepRecord]]] = {}
    for side, record in enumerate((left, right)):
        for step in record.steps:
            by_block.setdefault(step.block, ([], []))[side].append(step)
    pairs = [Pair(a, b, _differences(a, b)) for sides in by_block.values() for a, b in zip_longest(*sides)]
    return sorted(pairs, key=lambda pair: pair.number)


def parting(pairs: list[Pair]) -> Pair | None:
    return next((pair for pair in pairs if not pair.same), None)


def verdict(pairs: list[Pair], words_for: Callable[[str], str] = str) -> str:
    pair = parting(pairs)
    if pair is None:
        return "The runs took the same steps, with the same prompts and outputs."
    return f"The runs part at step {pair.number} ({words_for(pair.block)})."


def word_difference(left: str, right: str) -> list[Piece]:
    old, new = _WORD.findall(left), _WORD.findall(right)
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[-1 - i] != new[-1 - i]), shortest - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    changes = [("replace", 0, len(a), 0, len(b))]
    if max(len(a), len(b)) <= _MAX_MATCHED_WORDS:
        changes = SequenceMatcher(str.isspace, a, b, autojunk=False).get_opcodes()
    pieces: list[Piece] = [("same", "".join(old[:head]))]
    for tag, a_start, a_end, b_start, b_end in changes:
        was, now = "".join(a[a_start:a_end]), "".join(b[b_start:b_end])
        if tag == "equal":
            pieces.append(("same", was))
        else:
            pieces.extend((("removed", was), ("added", now)))
    pieces.append(("same", "".join(old[len(old) - tail :])))
    return [piece for piece in pieces if piece[1]]


def passages(left: str, right: str) -> list[tuple[int, list[Piece]]]:
    """Return each changed stretch of lines, with a line of context either side, and its line number on the right."""
    old, new = (_LINE.findall(text) for text in (left, right))
    found = []
    for group in BoundedMatcher(old, new).get_grouped_opcodes(1):
        pieces: list[Piece] = []
        for _, a_start, a_end, b_start, b_end in group:
            pieces += word_difference("".join(old[a_start:a_end]), "".join(new[b_start:b_end]))
        found.append((group[0][3] + 1, pieces))
    return found


def shortened(pieces: list[Piece], context: int = 120) -> list[Piece]:
    """Cut long unchanged stretches down to their ends."""
    return [
        (kind, f"{text[:context]} … {text[-context:]}" if kind == "same" and len(text) > 3 * context else text)
        for kind, text in pieces
    ]


def _differences(left: StepRecord | None, right: StepRecord | None) -> list[Difference]:
    ours, theirs = _parts(left), _parts(right)
    return [
        Difference(part, ours.get(part, ""), theirs.get(part, ""))
        for part in ours | theirs
        if ours.get(part) != theirs.get(part)
    ]


def _parts(step: StepRecord | None) -> dict[str, str]:
    if step is None:
        return {}
    parts = {"event": step.start.event} | {f"input {pin}": as_text(v) for pin, v in step.start.inputs.items()}
    for index, call in enumerate(step.calls):
        suffix, record = f" {index + 1}" if index else "", call.call_json()
        parts[f"model{suffix}"] = record["model"]
        parts[f"parameters{suffix}"] = as_text(call.start.request.get("parameters", {}))
        parts[f"prompt{suffix}"] = "\n".join(f"{turn['role']}: {spoken(turn)}" for turn in record["messages"])
        parts[f"reply{suffix}"] = record["reply"]
    parts |= {f"output {pin}": as_text(value) for pin, value in step.outcome.outputs.items()}
    return parts | {"fired": ", ".join(step.outcome.fired), "ending": step.outcome.error or step.status}
