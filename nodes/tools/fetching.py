"""What the blocks that reach the web share."""

from typing import Annotated

from pydantic import Field

from ...common.errors import UserError
from ...common.text import one_line, well_formed
from ...flows.block import AnyBlock
from ...flows.engine.step import Step
from ...flows.paths import without_indexes
from ...flows.values import digest
from ...tools.access import Caller
from ...tools.web import Page

Timeout = Annotated[float, Field(gt=0, le=3600, description="Seconds for the whole exchange, redirects included.")]
MaxBytes = Annotated[int, Field(ge=1, le=20_000_000, description="The largest reply allowed, once it is unpacked.")]


def caller_of(block: AnyBlock, step: Step) -> Caller:
    flow, place = step.engine.started.flow.name, without_indexes(step.path)
    return Caller(
        flow, place, digest([flow, place, type(block).__name__, block.settings.model_dump()]), step.request.id
    )


def text_of(page: Page) -> str:
    try:
        return well_formed(page.content.decode(page.charset or "utf-8-sig", "replace"))
    except LookupError as error:
        raise UserError(f"The reply's encoding, {page.charset}, is not known.") from error


def require_success(page: Page) -> None:
    if page.status >= 400:
        raise UserError(f"The server answered {page.status}: {one_line(text_of(page), 200)}".removesuffix(": "))
