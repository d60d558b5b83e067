"""Instance paths, such as `each[2]/review/ask`: a block's name after those of the blocks that it lies in."""

import re

_INDEX = re.compile(r"\[[^/]*")
# A composite takes a step of its own when an event leaves it. No pin's name has a dot or a bracket.
LEAVING = "inside."
FAILED_INSIDE = f"{LEAVING}[failed]"


def without_indexes(path: str) -> str:
    """The place in the document: `each/ask` for every item's `each[n]/ask`."""
    return _INDEX.sub("", path) if "[" in path else path


def top_block(path: str) -> str:
    """The block of the outermost flow that a path lies in."""
    return path.partition("/")[0].partition("[")[0]


def is_leaving(event: str) -> bool:
    return event.startswith(LEAVING)


def depth_of(path: str, event: str) -> int:
    """How many blocks a step lies in. An item's first step, and a leaving one, count as inside."""
    return path.count("/") + (path.endswith("]") or is_leaving(event))
