"""Keeps a block's calls from earlier turns. Shown only its answers, a model learns to claim what it has not done.

They are kept in one of the conversation's variables, so they outlive a restart and follow a fork.
"""

from typing import NamedTuple

from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, digest
from ..prompting import newest
from .calls import Round

_KEPT_LENGTH = 20_000


class EarlierTurn(NamedTuple):
    user: str
    rounds: list[Round]
    assistant: str


def remember(step: Step, rounds: list[Round], turns: int) -> None:
    """Keep this turn's calls without the provider's ids, so that two conversations which did the same are equal."""
    calls = [
        [[call["name"], call["arguments"], _shortened(call.get("result", ""))] for call in each["calls"]]
        for each in rounds
    ]
    kept = step.variable(_name(step), [])
    if turns and (calls or kept):
        entry = {"message": digest(step.request.message), "rounds": calls}
        step.change_variable(_name(step), "set", [*kept, entry][-turns:])


def recalled(step: Step, count: int) -> list[EarlierTurn]:
    kept: list[Values] = list(step.variable(_name(step), []))
    turns = []
    for turn in reversed(newest(step.request.history, count)):
        # The block need not have run in every turn.
        stored = kept.pop()["rounds"] if kept and kept[-1]["message"] == digest(turn["user"]) else []
        rounds: list[Round] = [
            {"calls": [{"id": "", "name": name, "arguments": given, "result": result} for name, given, result in calls]}
            for calls in stored
        ]
        turns.append(EarlierTurn(turn["user"], rounds, turn["assistant"]))
    return turns[::-1]


def _name(step: Step) -> str:
    return f"calls of {step.path}"


def _shortened(result: str) -> str:
    return result if len(result) <= _KEPT_LENGTH else f"{result[:_KEPT_LENGTH]} [The rest is left out.]"
