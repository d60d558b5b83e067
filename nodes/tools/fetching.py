"""Holds what the blocks that reach the web share."""

from typing import Annotated

from pydantic import Field

from ...common.errors import UnsureError, UserError
from ...common.text import one_line
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.step import Step
from ...flows.document.paths import without_indexes
from ...flows.values.json_values import digest
from ...services.tools.access import CallingBlock
from ...services.tools.web import WebResponse

Timeout = Annotated[float, Field(gt=0, le=3600, description="Seconds for the whole exchange, redirects included.")]
MaxBytes = Annotated[int, Field(ge=1, le=20_000_000, description="The largest reply allowed, once it is unpacked.")]


def caller_of(block: AnyBlock, step: Step) -> CallingBlock:
    flow, place = step.flow_name, without_indexes(step.path)
    return CallingBlock(flow, place, digest([flow, place, type(block).__name__, block.settings.model_dump()]))


def require_success(page: WebResponse, *, acted: bool = False) -> None:
    if page.status >= 400:
        # A 4xx refuses the request itself. A 5xx, or a failure after a redirect, may come once the work is done.
        failure = UnsureError if acted and (page.status >= 500 or page.redirected) else UserError
        raise failure(f"The server answered {page.status}: {one_line(page.text, 200)}".removesuffix(": "))
