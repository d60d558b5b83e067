"""Sets the limits on a flow's code in any language, and words the errors for passing them."""

from typing import Annotated

from pydantic import Field

MAX_CODE_LENGTH = 200_000
MAX_MEMORY_BYTES = 256_000_000
MAX_PRINTED = 20_000  # One call may print this many characters.
DEFAULT_SECONDS = 5
OUT_OF_MEMORY = f"needed more than its {MAX_MEMORY_BYTES // 1_000_000} MB of memory."

Seconds = Annotated[float, Field(gt=0, le=600, description="How long the code may run.")]


def out_of_time(seconds: float) -> str:
    return f"ran past its limit of {seconds:g} s."
