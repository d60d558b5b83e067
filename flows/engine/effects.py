"""Everything a step does to the world goes through here, so that it is recorded and never repeated."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from ...common.errors import UserError, describe
from ..events import MODEL_CALL, EffectChunk, EffectEnded, EffectStarted, Failure, is_action
from ..record import EffectRecord
from ..values import Values, copied, digest

if TYPE_CHECKING:
    from .step import Step


@dataclass
class Past:
    """The effects that an earlier run recorded for this step."""

    effects: list[EffectRecord] = field(default_factory=list)
    # A sealed step ended in the record, so it may do nothing that the record lacks.
    sealed: bool = False
    # Results given by hand, by position, whatever is asked there.
    forced: dict[int, Any] = field(default_factory=dict)
    # False where the effects were this very run's own, and so count as its spending.
    borrowed: bool = True

    def take(self, kind: str, request_digest: str) -> EffectRecord | None:
        # Matched by request and not by position, as concurrent effects may start in another order.
        for index, effect in enumerate(self.effects):
            if effect.start.kind == kind and effect.start.digest == request_digest:
                return self.effects.pop(index)
        return None


class Effect:
    """One effect under way. Whoever performs it reports progress and tokens here."""

    def __init__(self, step: "Step", position: int, streams: bool) -> None:
        self._step = step
        self._position = position
        self._to_user = streams and step.instance.node.streams_to_user and step.instance.home.parent is None
        self.tokens_in = 0
        self.tokens_out = 0

    def stream(self, text: str, reasoning: bool = False) -> None:
        step = self._step
        if not step.ended:
            to_user = self._to_user and not reasoning
            step.engine.emit(EffectChunk(step.number, self._position, text, reasoning, to_user))


class Effects:
    def __init__(self, step: "Step", past: Past | None) -> None:
        self._step = step
        self._engine = step.engine
        self._past = past or Past()
        self._reserved = {effect.start.position for effect in self._past.effects}
        self._next_position = 0
        self.in_flight = 0
        self.failed = False

    async def run(self, kind: str, request: Values, perform: Callable[[Effect], Awaitable[Any]], streams: bool) -> Any:
        request = copied(request)
        request_digest = digest(request)
        if recorded := self._past.take(kind, request_digest):
            return self.reuse(recorded)
        self._refuse_if_sealed(kind)
        self.in_flight += 1
        try:
            await self._engine.live.wait()
            position = self._begin(kind, request, request_digest)
            if position in self._past.forced:
                return self._end(position, self._past.forced[position])
            effect = Effect(self._step, position, streams)
            try:
                if self._engine.before_action and is_action(kind):
                    await self._engine.before_action()
                result = copied(await perform(effect))
            except Exception as error:
                self.failed = True
                self._end(position, None, describe(error))
                raise UserError(describe(error)) from error
            return self._end(position, result, None, effect.tokens_in, effect.tokens_out)
        finally:
            self.in_flight -= 1

    def run_at_once(self, kind: str, request: Values, perform: Callable[[], Any]) -> Any:
        request_digest = digest(request)
        if recorded := self._past.take(kind, request_digest):
            return self.reuse(recorded)
        self._refuse_if_sealed(kind)
        return self._end(self._begin(kind, request, request_digest), perform())

    def reuse(self, recorded: EffectRecord) -> Any:
        end = recorded.end
        assert end is not None, "only finished effects are offered"
        self._engine.emit(replace(recorded.start, reused=recorded.start.reused or self._past.borrowed))
        self._engine.emit(end)
        self._engine.budget.model_calls += recorded.start.kind == MODEL_CALL
        self._engine.budget.tokens += recorded.tokens
        if end.error is not None:
            self.failed = True
            raise UserError(end.error)
        return copied(end.result)

    def _refuse_if_sealed(self, kind: str) -> None:
        if self._past.sealed:
            message = f"Step {self._step.number} makes a {kind} request that is not the one recorded."
            self._engine.end("failed", Failure(self._step.path, message))
            raise UserError(message)

    def _begin(self, kind: str, request: Values, request_digest: str) -> int:
        engine = self._engine
        while self._next_position in self._reserved:
            self._next_position += 1
        position = self._next_position
        self._next_position += 1
        engine.budget.model_calls += kind == MODEL_CALL
        if not self._step.ended and engine.within_budget():
            engine.emit(EffectStarted(self._step.number, position, kind, request, request_digest, engine.clock.read()))
        # The intent could not be recorded, or the step was cancelled: nothing may reach the world.
        if self._step.ended or engine.ending:
            raise UserError("The run has ended.")
        return position

    def _end(
        self, position: int, result: Any, error: str | None = None, tokens_in: int = 0, tokens_out: int = 0
    ) -> Any:
        engine = self._engine
        if not self._step.ended:
            now = engine.clock.read()
            engine.emit(EffectEnded(self._step.number, position, result, error, tokens_in, tokens_out, now))
            engine.budget.tokens += tokens_in + tokens_out
            engine.within_budget()
        return copied(result)
