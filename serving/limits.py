"""Holds the defaults of `serve` apart, so that the command line can show them without loading a server."""

from typing import NamedTuple

MAX_RUNS = 512
MAX_BODY_MB = 10


class PageLimits(NamedTuple):
    """Limits what may be used through the chat page in a day. A limit of 0 means no limit."""

    visitor_messages: int = 100
    visitor_tokens: int = 200_000
    page_messages: int = 2000
    page_tokens: int = 2_000_000


DEFAULT_PAGE_LIMITS = PageLimits()
