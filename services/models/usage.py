"""Reads a call's tokens as its provider reports them, and prices it by the list that ships with genai-prices."""

import math
from datetime import UTC, datetime
from typing import Any, NamedTuple

LOCAL = "local"


class Usage(NamedTuple):
    # The cached and the written tokens are a part of those in, and the reasoning is a part of those out.
    tokens_in: int = 0
    tokens_out: int = 0
    cached: int = 0
    written: int = 0
    reasoning: int = 0
    # This is in US dollars, where the provider says what it charged.
    charged: float | None = None


def usage_in(told: dict[str, Any]) -> Usage:
    """Read a call's usage, in the words of either protocol."""
    flat = dict(told)
    for part in ("prompt", "completion", "input", "output"):
        flat |= {key: count for key, count in (told.get(f"{part}_tokens_details") or {}).items() if count}

    def count(*names: str) -> int:
        return max(0, next((int(flat[name]) for name in names if flat.get(name)), 0))

    tokens_in = count("prompt_tokens", "input_tokens")
    # Gemini and xAI leave their thinking out of the completion, and charge for it all the same.
    tokens_out = max(count("completion_tokens", "output_tokens"), tokens_in and count("total_tokens") - tokens_in)
    cached = min(count("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens"), tokens_in)
    written = min(count("cache_write_tokens", "cache_creation_input_tokens"), tokens_in - cached)
    return Usage(tokens_in, tokens_out, cached, written, min(count("reasoning_tokens"), tokens_out), _charged(told))


def _charged(told: dict[str, Any]) -> float | None:
    cost = told.get("cost")
    cost = cost.get("total_cost") if isinstance(cost, dict) else cost
    if not isinstance(cost, int | float) or not 0 <= cost < math.inf:
        return None
    # With the user's own key at a provider, OpenRouter's cost is only its fee.
    behind = (told.get("cost_details") or {}).get("upstream_inference_cost") if told.get("is_byok") else 0
    return cost + float(behind or 0)


def price_of(usage: Usage, host: str, model: str, at: float, stated: tuple[float, ...] | None = None) -> float | None:
    """Return US dollars for one call, or None if that is not known. Nothing is fetched."""
    if usage.charged is not None:
        return usage.charged
    if (stated and not any(stated)) or (host == LOCAL and not stated):
        return 0
    if not usage.tokens_in + usage.tokens_out:  # The endpoint did not count the tokens.
        return None
    if stated:
        price_in, price_out, price_cached = (*stated, stated[0])[:3]
        fresh = usage.tokens_in - usage.cached
        return (fresh * price_in + usage.cached * price_cached + usage.tokens_out * price_out) / 1_000_000
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.tokens_in,
        output_tokens=usage.tokens_out,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.written,
        output_reasoning_tokens=usage.reasoning,
    )
    try:
        when = datetime.fromtimestamp(at, UTC)
        price = genai_prices.calc_price(counts, model, provider_api_url=f"https://{host}", genai_request_timestamp=when)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)
