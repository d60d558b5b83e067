"""Runs the child flows that a step starts and waits for."""

import asyncio

from ...common.errors import UserError
from ..blocks.outcome import Outcome
from ..blocks.request import Request
from ..blocks.step import FlowResult
from ..document.flow import Flow
from ..document.own_types import MAX_DEPTH
from ..values.json_values import Values
from .environment import Environment
from .events import ScopeOpened
from .instances import RunningStep, Scope
from .network import FirstEvent, Network
from .run_state import RunState


class Children:
    def __init__(self, run: RunState, step: RunningStep) -> None:
        self._run, self._step = run, step

    async def run_flow(self, flow: Flow, label: str, message: str, inputs: Values, fire: str | None) -> FlowResult:
        network = self._network_of(flow)
        first_events = network.first_events(message, inputs, fire)
        return await self._awaited(self._opened_flow(network, label), label, first_events)

    async def run_composite(self, name: str, index: int, inputs: Values) -> Values:
        around, label = self._step.instance.scope, f"[{index}]"
        network = around.network.calling(name)
        scope = self._opened(network, label, self._step.path + label)
        scope.listener = around.listener
        scope.instance("").on_wires |= inputs
        first_event = next(iter(network.nodes[""].carried_in))
        return (await self._awaited(scope, label, [("", first_event, inputs)])).results

    async def run_block(self, flow: Flow, index: int, inputs: Values, request: Request) -> Outcome:
        network, label = self._network_of(flow), f"[{index}]"
        node = next(iter(network.nodes.values()))
        scope = self._opened_flow(network, label)
        scope.request = request
        first = (node.name, next(iter(node.carried_in)), inputs)
        try:
            await self._awaited(scope, label, [first], Environment(request.environment))
        except UserError:
            if scope.last_step is None or scope.last_step.effect_failed:
                raise
            if scope.last_step.outcome.error is not None:
                return scope.last_step.outcome
        assert scope.last_own_step is not None
        return scope.last_own_step.outcome

    def _network_of(self, flow: Flow) -> Network:
        known = self._run.child_networks
        if id(flow) not in known:
            known[id(flow)] = Network(flow, self._run.top.network.registry)
        return known[id(flow)]

    def _opened_flow(self, network: Network, label: str) -> Scope:
        """Open the scope of a flow that is no part of the document, and record that flow."""
        scope = self._opened(network, label, f"{self._step.path}{label}/")
        self._run.emit(ScopeOpened(self._step.number, self._step.path + label, network.flow))
        return scope

    def _opened(self, network: Network, label: str, prefix: str) -> Scope:
        step, top = self._step, self._run.top
        if step.ended:
            raise UserError("The step has ended.")
        if label in step.instance.children:
            raise UserError(f"A child flow is already running at '{step.path}{label}'; give each its own label.")
        if step.path.count("/") >= MAX_DEPTH:
            raise UserError(f"Child flows nest more than {MAX_DEPTH} levels deep.")
        ended = asyncio.get_running_loop().create_future()
        return Scope(
            network, top.class_for, prefix, top.directory, step, ended, entered_by=step.number, request=step.request
        )

    async def _awaited(
        self, scope: Scope, label: str, first_events: list[FirstEvent], environment: Environment | None = None
    ) -> FlowResult:
        run, step, children = self._run, self._step, self._step.instance.children
        assert scope.ended is not None
        children[label] = scope
        step.scopes.append(scope)
        run.enter(scope, first_events, environment or step.passed_on())
        try:
            return await scope.ended
        finally:
            run.cancel(scope)
            step.scopes.remove(scope)
            if children.get(label) is scope:
                del children[label]
            run.changed.set()
