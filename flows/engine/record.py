"""Holds a run as it stands so far. Live runs and the journal fill the same record, so they share their views."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import NamedTuple, assert_never

from ..blocks.outcome import Outcome
from ..document.flow import Flow
from ..values.attachments import made_file
from ..values.json_values import Values, as_text, copied
from ..values.variables import apply_changes
from .events import (
    MODEL_CALL,
    Continued,
    EffectChunk,
    EffectEnded,
    EffectStarted,
    Failure,
    Paused,
    RunEnded,
    RunEvent,
    RunStarted,
    RunStatus,
    Said,
    ScopeOpened,
    StepEnded,
    StepStarted,
    StepStatus,
)
from .feedback import Feedback


@dataclass(slots=True)
class EffectRecord:
    start: EffectStarted
    end: EffectEnded | None = None
    chunks: list[EffectChunk] = field(default_factory=list)

    @property
    def result(self) -> Values:
        """Return a model call's result, or what has streamed of it."""
        if self.end and self.end.error is None:
            return self.end.result
        return {
            "text": "".join(chunk.text for chunk in self.chunks if not chunk.reasoning),
            "reasoning": "".join(chunk.text for chunk in self.chunks if chunk.reasoning),
        }

    @property
    def tokens(self) -> int:
        return self.end.tokens_in + self.end.tokens_out if self.end else 0

    @property
    def in_doubt(self) -> bool:
        """Return whether the effect may or may not have happened, and must not happen twice."""
        return self.end.unsure if self.end else not self.start.repeatable

    def call_json(self) -> Values:
        result = self.result
        return {
            "model": result.get("model") or self.start.request.get("model") or "default",
            "messages": self.start.request.get("messages", []),
            "reply": result.get("text", ""),
            "reasoning": result.get("reasoning", ""),
            "tokens_in": self.end.tokens_in if self.end else 0,
            "tokens_out": self.end.tokens_out if self.end else 0,
            "cost": self.end.cost if self.end else None,
            "reused": self.start.reused,
            "error": self.end.error if self.end else None,
        } | ({"tool_calls": result["tool_calls"]} if result.get("tool_calls") else {})


@dataclass(slots=True)
class StepRecord:
    start: StepStarted
    end: StepEnded | None = None
    effects: dict[int, EffectRecord] = field(default_factory=dict)

    @property
    def number(self) -> int:
        return self.start.step

    @property
    def block(self) -> str:
        return self.start.block

    @property
    def status(self) -> StepStatus:
        return self.end.status if self.end else "running"

    @property
    def outcome(self) -> Outcome:
        return self.end.outcome if self.end else Outcome()

    @property
    def calls(self) -> list[EffectRecord]:
        return [effect for effect in self.effects.values() if effect.start.kind == MODEL_CALL]

    @property
    def tokens(self) -> int:
        return sum(effect.tokens for effect in self.effects.values())

    @property
    def seconds(self) -> float | None:
        return self.end.time - self.start.time if self.end else None

    def to_json(self) -> Values:
        outcome = self.outcome
        return {
            "step": self.number,
            "block": self.block,
            "event": self.start.event,
            "inputs": self.start.inputs,
            "calls": [call.call_json() for call in self.calls],
            "outputs": outcome.outputs,
            "fired": outcome.fired,
            "fired_with": outcome.fired_with,
            "printed": outcome.printed,
            "status": self.status,
            "error": outcome.error,
            "warnings": outcome.warnings or [],
            "cause": self.start.cause,
            "parent": self.start.parent,
            "writers": self.start.writers,
            "state": outcome.state,
            "source": self.end.source if self.end else "live",
            "seconds": self.seconds,
        }


class Charge(NamedTuple):
    """Describes one model call that a run paid for."""

    billed_as: str
    tokens_in: int
    tokens_out: int
    cost: float | None


@dataclass(frozen=True)
class RunSummary:
    """Holds one line of the run history."""

    run: str
    flow: str
    message: str
    user: str
    started_at: float
    status: RunStatus
    output: str
    results: Values
    error: Failure | None
    seconds: float
    step_count: int
    # These are the calls that this run made itself.
    charges: list[Charge]
    forked_from: tuple[str, int] | None
    feedback: Feedback | None = None

    @property
    def tokens(self) -> int:
        return sum(charge.tokens_in + charge.tokens_out for charge in self.charges)

    def to_json(self) -> Values:
        return {
            "run": self.run,
            "status": self.status,
            "output": self.output,
            "error": self.error and {"block": self.error.block, "message": self.error.message},
            "results": self.results,
            "flow": self.flow,
            "message": self.message,
            "user": self.user,
            "started": datetime.fromtimestamp(self.started_at).astimezone().isoformat(timespec="seconds"),
            "seconds": round(self.seconds, 3),
            "step_count": self.step_count,
            "tokens": self.tokens,
            "forked_from": self.forked_from and {"run": self.forked_from[0], "step": self.forked_from[1]},
        } | ({"feedback": asdict(self.feedback)} if self.feedback else {})


def spoken(message: Values) -> str:
    """Return a message's text, and then a line for each tool that it calls."""
    lines = []
    with suppress(TypeError, LookupError):  # An exported run may hold anything.
        for call in message.get("tool_calls") or ():
            lines.append(f"{call['function']['name']}({call['function']['arguments']})")
    return "\n".join([as_text(message["content"]), *lines] if message.get("content") else lines)


def reply_of(call: EffectRecord) -> str:
    return spoken({"content": call.result.get("text"), "tool_calls": call.result.get("tool_calls")})


def billed_as(result: Values) -> str:
    """Return 'provider model', by which a call's price is looked up."""
    return f"{result.get('provider', '')} {result.get('model', '')}"


@dataclass
class RunRecord:
    start: RunStarted
    steps: list[StepRecord] = field(default_factory=list)
    scopes: dict[tuple[int, str], Flow] = field(default_factory=dict)
    end: RunEnded | None = None
    paused: Paused | None = None
    feedback: Feedback | None = None

    @property
    def id(self) -> str:
        return self.start.run

    @property
    def status(self) -> RunStatus:
        return self.end.status if self.end else "running"

    @property
    def step_count(self) -> int:
        return len(self.steps)

    @property
    def made_files(self) -> list[Values]:
        ends = (effect.end for step in self.steps_with_effects() for effect in step.effects.values() if effect.end)
        return [file for end in ends if (file := made_file(end.result))]

    def steps_with_effects(self) -> Iterator[StepRecord]:
        return (step for step in self.steps if step.effects)

    def step(self, number: int) -> StepRecord:
        return self.steps[number - 1]

    def variables(self, before: float = math.inf) -> Values:
        """Return the conversation's variables at the end, or before a tick."""
        variables = copied(self.start.request.variables)
        ends = (s.end for s in self.steps if s.end and s.end.outcome.variables and s.end.tick < before)
        for end in sorted(ends, key=lambda end: end.tick):
            apply_changes(variables, end.outcome.variables or [])
        return variables

    def events(self) -> Iterator[RunEvent]:
        """Yield enough events to make this record again, a step at a time."""
        yield self.start
        for step in self.steps:
            effects = (part for effect in step.effects.values() for part in (effect.start, effect.end))
            yield from filter(None, (step.start, *effects, step.end))
        yield from (ScopeOpened(step, path, flow) for (step, path), flow in self.scopes.items())
        yield from filter(None, [self.end])

    def apply(self, event: RunEvent) -> None:
        match event:
            case EffectChunk():
                self.step(event.step).effects[event.position].chunks.append(event)
            case StepStarted():
                self.steps.append(StepRecord(event))
            case StepEnded():
                self.step(event.step).end = event
            case EffectStarted():
                self.step(event.step).effects[event.position] = EffectRecord(event)
            case EffectEnded():
                effect = self.step(event.step).effects[event.position]
                effect.end = event
                if event.error is None:
                    effect.chunks = []
            case ScopeOpened():
                self.scopes[event.step, event.path] = event.flow
            case Paused():
                self.paused = event
            case Continued():
                self.paused = None
            case RunEnded():
                self.end, self.paused = event, None
            case RunStarted() | Said():
                pass
            case _:
                assert_never(event)

    def summary(self, *, with_reused: bool = False) -> RunSummary:
        charges = [
            Charge(billed_as(call.result), call.end.tokens_in, call.end.tokens_out, call.end.cost)
            for step in self.steps_with_effects()
            for call in step.calls
            if call.end and call.end.error is None and (with_reused or not call.start.reused)
        ]
        start, end = self.start, self.end or RunEnded("running", "", {}, None, 0.0)
        return RunSummary(
            *(start.run, start.flow.run_name, start.request.message, start.request.user, start.started_at),
            *(end.status, end.output, end.results, end.error, end.time),
            step_count=self.step_count,
            charges=charges,
            forked_from=start.forked_from,
            feedback=self.feedback,
        )
