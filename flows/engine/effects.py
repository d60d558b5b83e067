"""Everything a step does to the world goes through here, so that it is recorded and never repeated."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ...common.errors import EffectRefusedError, UnsureError, UserError, describe
from ..blocks.step import Perform
from ..values.differences import differences
from ..values.json_values import Values, copied, digest
from .earlier_actions import HELD
from .events import MODEL_CALL, EffectChunk, EffectEnded, EffectStarted, Failure
from .instances import RunningStep
from .record import EffectRecord
from .recorded import Result, Slot
from .run_state import RunState
from .staging import HeldBackError


@dataclass
class RecordedEffects:
    """Holds the effects that an earlier run recorded for this step."""

    effects: list[EffectRecord] = field(default_factory=list)
    # A sealed step ended in the record, so it may do nothing that the record lacks.
    sealed: bool = False
    # These results were given by hand. They go by position, whatever is requested there.
    forced: dict[int, Any] = field(default_factory=dict)
    # This is False if the effects were this very run's own, and so count as its spending.
    borrowed: bool = True

    def take(self, kind: str, request_digest: str) -> EffectRecord | None:
        # Effects are matched by request and not by position, as concurrent ones may start in another order.
        for index, effect in enumerate(self.effects):
            if effect.start.kind == kind and effect.start.digest == request_digest:
                return self.effects.pop(index)
        return None


class _Underway:
    def __init__(self, run: RunState, step: RunningStep, position: int, streams: bool) -> None:
        self._run, self._step, self._position = run, step, position
        self._to_user = streams and step.instance.node.streams_to_user and step.instance.home.parent is None
        self.key = f"{run.started.run} {step.number} {position}"
        self.tokens_in = 0
        self.tokens_out = 0
        self.cost: float | None = 0

    def stream(self, text: str, reasoning: bool = False) -> None:
        if not self._step.ended:
            to_user = self._to_user and not reasoning
            if to_user:
                self._step.streamed.append(text)
            self._run.emit(EffectChunk(self._step.number, self._position, text, reasoning, to_user))


class Effects:
    def __init__(self, run: RunState, step: RunningStep, past: RecordedEffects | None) -> None:
        self._run, self._step = run, step
        self._past = past or RecordedEffects()
        self._reserved = {effect.start.position for effect in self._past.effects}
        self._next_position = 0

    async def run(self, kind: str, request: Values, perform: Perform, streams: bool, repeatable: bool) -> Any:
        run, step, request = self._run, self._step, copied(request)
        request_digest = digest(request)
        if recorded := self._past.take(kind, request_digest):
            return self.reuse(recorded)
        self._refuse_if_sealed(kind, request)
        step.effects_in_flight += 1
        slot = result = None
        try:
            await run.live.wait()
            slot = await self._slot(kind, request, repeatable)
            is_afresh = step.number in run.afresh
            result = slot.result if slot and not is_afresh else None
            is_guarded = not repeatable and not is_afresh
            if is_guarded and (earlier := run.earlier_actions.take(kind, request_digest)):
                result = Result(earlier.result)
            position = self._begin(kind, request, request_digest, repeatable, reused=result is not None)
            if position in self._past.forced:
                earlier = run.earlier_actions.take(kind, request_digest, even_if_uncertain=True)
                return self._end(position, earlier.result if earlier else self._past.forced[position])
            if is_guarded and result is None and (objection := run.earlier_actions.objection(request_digest)):
                self._end(position, HELD, error=objection, unsure=True)
                raise EffectRefusedError(objection)
            unsure = False
            if result is None:
                result, unsure = await self._performed(perform, _Underway(run, step, position, streams), repeatable)
            value = self._end(
                position, result.value, error=result.error, unsure=unsure, tokens=result.tokens, cost=result.cost
            )
            if result.error is not None:
                step.effect_failed = True
                raise _failure(result.error, result.value or "")
            return value
        except EffectRefusedError as error:
            run.end("failed", Failure(step.path, str(error), error.code))
            raise
        finally:
            step.effects_in_flight -= 1
            if slot:
                slot.close(result)

    async def _slot(self, kind: str, request: Values, repeatable: bool) -> Slot | None:
        run, block = self._run, self._step.instance.node.block
        if refusal := run.staging.refusal(block, kind, repeatable=repeatable):
            raise HeldBackError(refusal)
        if run.recorded and repeatable and (kind == MODEL_CALL or block.reaches == "service"):
            return await run.recorded.slot(self._step.path, kind, request)
        return None

    async def _performed(self, perform: Perform, effect: _Underway, repeatable: bool) -> tuple[Result, bool]:
        """Perform the effect. Return its result, and whether it failed but may have taken effect all the same."""
        try:
            if self._run.before_action and not repeatable:
                await self._run.before_action()
            return Result(
                copied(await perform(effect)), None, (effect.tokens_in, effect.tokens_out), effect.cost
            ), False
        except EffectRefusedError:
            raise
        except Exception as error:
            # Only a UserError says that nothing happened. Any other may have come after the work was done.
            unsure = not repeatable and (isinstance(error, UnsureError) or not isinstance(error, UserError))
            return Result((isinstance(error, UserError) and error.code) or None, describe(error)), unsure

    def read(self, kind: str, value: Callable[[], Any]) -> Any:
        """Record or reuse a value that is read at once but differs each time, such as the clock's."""
        request_digest = digest({})
        if recorded := self._past.take(kind, request_digest):
            return self.reuse(recorded)
        self._refuse_if_sealed(kind, {})
        return self._end(self._begin(kind, {}, request_digest, repeatable=True), value())

    def reuse(self, recorded: EffectRecord) -> Any:
        run, end = self._run, recorded.end
        assert end is not None, "only finished effects are offered"
        run.emit(replace(recorded.start, reused=recorded.start.reused or self._past.borrowed))
        run.emit(end)
        if not recorded.start.repeatable:
            run.earlier_actions.take(recorded.start.kind, recorded.start.digest)
        if end.unsure:
            run.in_doubt[end.step, end.position] = self._step.path
        run.budget.model_calls += recorded.start.kind == MODEL_CALL
        run.budget.spend(recorded.tokens, end.cost or 0)
        if end.error is not None:
            self._step.effect_failed = True
            raise _failure(end.error, end.result or "")
        return copied(end.result)

    def _refuse_if_sealed(self, kind: str, request: Values) -> None:
        if not self._past.sealed:
            return
        recorded = next((effect.start for effect in self._past.effects if effect.start.kind == kind), None)
        reason = differences(recorded.request, request) if recorded else "the record has no further one"
        message = f"Step {self._step.number} makes a {kind} request that is not the one recorded: {reason}."
        self._run.end("failed", Failure(self._step.path, message))
        raise UserError(message)

    def _begin(self, kind: str, request: Values, request_digest: str, repeatable: bool, reused: bool = False) -> int:
        run, step = self._run, self._step
        while self._next_position in self._reserved:
            self._next_position += 1
        position = self._next_position
        self._next_position += 1
        run.budget.model_calls += kind == MODEL_CALL
        if not step.ended and run.within_budget():
            now = run.clock.read()
            run.emit(EffectStarted(step.number, position, kind, request, request_digest, now, reused, repeatable))
        # Nothing may reach the world if the intent could not be recorded, or the step was cancelled.
        if step.ended or run.ending:
            raise UserError("The run has ended.")
        if not repeatable:
            run.in_doubt[step.number, position] = step.path
        return position

    def _end(
        self,
        position: int,
        result: Any,
        *,
        error: str | None = None,
        unsure: bool = False,
        tokens: tuple[int, int] = (0, 0),
        cost: float | None = 0,
    ) -> Any:
        run = self._run
        if not unsure:
            run.in_doubt.pop((self._step.number, position), None)
        if not self._step.ended:
            run.emit(EffectEnded(self._step.number, position, result, error, *tokens, run.clock.read(), unsure, cost))
            run.budget.spend(sum(tokens), cost)
            run.within_budget()
        return copied(result)


def _failure(message: str, code: str) -> UserError:
    """Build the error of a failed effect, which is the same in a live run and in a replay."""
    error = UserError(message)
    error.code = code
    return error
