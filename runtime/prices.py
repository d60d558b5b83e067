"""What a run cost, by the price list that ships with genai-prices. Nothing is fetched."""

from collections.abc import Mapping
from datetime import UTC, datetime

from ..flows.engine.record import RunSummary


def cost_of(run: RunSummary) -> float | None:
    return cost_of_usage(run.usage, run.started_at)


def cost_of_usage(usage: Mapping[str, tuple[int, int]], at: float) -> float | None:
    """US dollars, or None if any call's price is unknown. Models on this machine are free."""
    total = 0.0
    for billed_as, (tokens_in, tokens_out) in usage.items():
        host, _, model = billed_as.partition(" ")
        if host == "local":
            continue
        if not tokens_in + tokens_out:  # the endpoint did not count them
            return None
        import genai_prices

        try:
            price = genai_prices.calc_price(
                genai_prices.Usage(input_tokens=tokens_in, output_tokens=tokens_out),
                model,
                provider_api_url=f"https://{host}",
                genai_request_timestamp=datetime.fromtimestamp(at, UTC),
            )
        except LookupError:
            return None
        total += float(price.total_price)
    return total


def cost_text(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "free" if not cost else "<$0.0001" if cost < 0.0001 else f"${cost:.4f}"
