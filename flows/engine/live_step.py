"""Connects a step to the rest of its run: the services, effects and child flows."""

from datetime import datetime
from typing import Any

from ...common.errors import UserError
from ..blocks.block import AnyBlock
from ..blocks.outcome import Outcome
from ..blocks.request import Request
from ..blocks.step import FlowResult, Perform, ServiceT
from ..document.flow import BlockSpec, Flow, OwnType
from ..values.json_values import Values, copied
from .children import Children
from .effects import Effects, RecordedEffects
from .events import IDEMPOTENT
from .instances import Delivery, RunningStep
from .run_state import RunState


class LiveStep(RunningStep):
    def __init__(self, run: RunState, number: int, delivery: Delivery, past: RecordedEffects | None) -> None:
        RunningStep.__init__(self, number, delivery)
        self._run = run
        self._past = RecordedEffects(forced=delivery.forced) if delivery.forced else past
        self._effects: Effects | None = None

    @property
    def flow_name(self) -> str:
        return self._run.top.network.flow.name

    @property
    def types(self) -> dict[str, OwnType]:
        return self.instance.scope.network.flow.types

    @property
    def request(self) -> Request:
        return self.instance.home.request or self._run.request

    @property
    def environment(self) -> Values:
        return copied(self.received.values | (self.outcome.added or {}))

    @property
    def state(self) -> Values:
        if self.outcome.state is None:
            self.outcome.state = copied(self.instance.state)
        return self.outcome.state  # pyright: ignore[reportReturnType]

    @property
    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects(self._run, self, self._past)
        return self._effects

    def is_wired(self, pin: str) -> bool:
        return pin in self.instance.node.wired_inputs

    def variable(self, name: str, default: Any = None) -> Any:
        return self._run.variables.get(name, default)

    def service(self, kind: type[ServiceT]) -> ServiceT:
        for service in self._run.services:
            if isinstance(service, kind):
                return service
        raise UserError(f"This run has no {kind.__name__}.")

    def block(self, type: str, settings: Values) -> AnyBlock:
        network = self.instance.scope.network
        built = network.registry.build_apart(network.flow, BlockSpec(type=type, settings=settings))
        if built.block is None:
            raise UserError(" ".join(built.faults))
        return built.block

    async def effect(
        self,
        kind: str,
        request: Values,
        perform: Perform,
        *,
        streams: bool = False,
        repeatable: bool = False,
        idempotent: bool = False,
    ) -> Any:
        if idempotent:
            request = request | {IDEMPOTENT: True}
        return await self.effects.run(kind, request, perform, streams, repeatable)

    def left_doubt(self, index: int) -> bool:
        return any(path.startswith(f"{self.path}[{index}]/") for path in self._run.in_doubt.values())

    def now(self) -> datetime:
        moment = self._run.request.frozen_at or datetime.now().astimezone().isoformat()
        return datetime.fromisoformat(self.effects.read("clock", lambda: moment))

    def random(self) -> float:
        return self.effects.read("random", lambda: self._run.staging.random(self.path))

    def spent(self) -> tuple[int, int]:
        budget = self._run.budget
        calls, tokens = self.effects.read("spending", lambda: [budget.model_calls, budget.tokens])
        return calls, tokens

    async def run_flow(
        self, flow: Flow, *, label: str = "", message: str = "", inputs: Values | None = None, fire: str | None = None
    ) -> FlowResult:
        return await Children(self._run, self).run_flow(flow, label, message, copied(inputs or {}), fire)

    async def run_composite(self, name: str, index: int, inputs: Values) -> Values:
        return await Children(self._run, self).run_composite(name, index, copied(inputs))

    async def run_block(self, flow: Flow, index: int, inputs: Values, request: Request) -> Outcome:
        return await Children(self._run, self).run_block(flow, index, copied(inputs), request)
