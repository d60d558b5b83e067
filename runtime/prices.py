"""Works out what a run cost, as the sum of its calls, each priced by itself."""

from collections.abc import Iterable

from ..flows.engine.record import Charge, RunSummary
from ..services.models.usage import Usage, price_of


def cost_of(run: RunSummary) -> float | None:
    return cost_of_charges(run.charges, run.started_at)


def cost_of_charges(charges: Iterable[Charge], at: float) -> float | None:
    """Return US dollars, or None if any call's price is unknown."""
    costs = [_cost(charge, at) for charge in charges]
    return None if None in costs else sum(filter(None, costs), 0.0)


def _cost(charge: Charge, at: float) -> float | None:
    """Return a call's recorded cost. If it has none, look it up in the current price list."""
    if charge.cost is not None:
        return charge.cost
    host, _, model = charge.billed_as.partition(" ")
    return price_of(Usage(charge.tokens_in, charge.tokens_out), host, model, at)


def cost_text(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "free" if not cost else "<$0.0001" if cost < 0.0001 else f"${cost:.4f}"
