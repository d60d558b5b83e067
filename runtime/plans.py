"""Turns the plan that a run made into a flow of its own."""

from ..common.errors import UserError, suggest
from ..flows.document.flow import BlockSpec, Flow
from ..flows.document.own_types import resolved
from ..flows.document.paths import without_indexes
from ..flows.engine.record import RunRecord
from ..nodes.planning.collect import CollectResults
from ..nodes.planning.plan_flow import standalone
from ..nodes.planning.write_response import WriteResponse


def is_plan(path: str, flow: Flow) -> bool:
    return not path.endswith("]") and any(spec.type == CollectResults.__name__ for spec in flow.blocks.values())


def plans_in(record: RunRecord) -> dict[str, Flow]:
    """Return the latest plan of each block that ran one, by the block's place in the document."""
    plans = sorted((step, path) for (step, path), flow in record.scopes.items() if is_plan(path, flow))
    return {without_indexes(path): record.scopes[step, path] for step, path in plans}


def saved_plan(record: RunRecord, place: str | None = None) -> Flow:
    """Return a run's plan as a flow, which answers with the settings that the run's own WriteResponse had."""
    if not (plans := plans_in(record)):
        raise UserError(f"Run {record.id[:8]} ran no plan.")
    if (place := place or next(reversed(plans))) not in plans:
        raise UserError(f"No plan ran in '{place}'.{suggest(place, plans)}")
    specs = (resolved(record.start.flow, spec) for spec in record.start.flow.blocks.values())
    kind = WriteResponse.__name__
    responder = next((spec for spec in specs if spec.type == kind), BlockSpec(type=kind))
    return standalone(plans[place], record.start.request.message, responder)
