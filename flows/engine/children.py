"""Child flows, which a step starts and waits for."""

import asyncio
from typing import TYPE_CHECKING

from ...common.errors import UserError
from ..document import Flow
from ..environment import Environment
from ..events import Outcome, ScopeOpened
from ..network import FirstEvent, Network
from ..own_types import MAX_DEPTH
from ..request import Request
from ..values import Values
from .scope import FlowResult, Scope

if TYPE_CHECKING:
    from .step import Step


async def run_flow(step: "Step", flow: Flow, label: str, message: str, inputs: Values, fire: str | None) -> FlowResult:
    network = _network_of(step, flow)
    first_events = network.first_events(message, inputs, fire)
    scope = _opened(step, network, label, f"{step.path}{label}/")
    step.engine.emit(ScopeOpened(step.number, step.path + label, flow))
    return await _awaited(step, scope, label, first_events)


async def run_composite(step: "Step", name: str, index: int, inputs: Values) -> Values:
    network, label = step.instance.scope.network.calling(name), f"[{index}]"
    scope = _opened(step, network, label, step.path + label)
    scope.listener = step.instance.scope.listener
    node = network.nodes[""]
    scope.instance("").on_wires |= inputs
    return (await _awaited(step, scope, label, [("", next(iter(node.carried_in)), inputs)])).results


async def run_block(step: "Step", flow: Flow, index: int, inputs: Values, request: Request) -> Outcome:
    network, label = _network_of(step, flow), f"[{index}]"
    (node,) = network.nodes.values()
    scope = _opened(step, network, label, f"{step.path}{label}/")
    scope.request = request
    step.engine.emit(ScopeOpened(step.number, step.path + label, flow))
    first = (node.name, next(iter(node.carried_in)), inputs)
    try:
        await _awaited(step, scope, label, [first], Environment(request.environment))
    except UserError:
        if scope.last_step is None or scope.last_step.effects.failed:
            raise
    assert scope.last_step is not None
    return scope.last_step.outcome


def _network_of(step: "Step", flow: Flow) -> Network:
    known = step.engine.child_networks
    if id(flow) not in known:
        known[id(flow)] = Network(flow, step.engine.top.network.registry)
    return known[id(flow)]


def _opened(step: "Step", network: Network, label: str, prefix: str) -> Scope:
    if step.ended:
        raise UserError("The step has ended.")
    if label in step.instance.children:
        raise UserError(f"A child flow is already running at '{step.path}{label}'; give each its own label.")
    if step.path.count("/") >= MAX_DEPTH:
        raise UserError(f"Child flows nest more than {MAX_DEPTH} levels deep.")
    ended = asyncio.get_running_loop().create_future()
    return Scope(network, prefix, step.engine.top.directory, step, ended, entered_by=step.number, request=step.request)


async def _awaited(
    step: "Step", scope: Scope, label: str, first_events: list[FirstEvent], environment: Environment | None = None
) -> FlowResult:
    engine, children = step.engine, step.instance.children
    assert scope.ended is not None
    children[label] = scope
    step.scopes.append(scope)
    engine.enter(scope, first_events, environment or step.passed_on())
    try:
        return await scope.ended
    finally:
        engine.cancel(scope)
        step.scopes.remove(scope)
        if children.get(label) is scope:
            del children[label]
        engine.changed.set()
