"""Handles instance paths such as `each[2]/review/ask`, which name a block after the blocks that it lies in."""

import re

_INDEX = re.compile(r"\[[^/]*")
# A composite takes a step of its own when an event leaves it. No pin's name has a dot or a bracket.
LEAVING = "inside."
FAILED_INSIDE = f"{LEAVING}[failed]"


def without_indexes(path: str) -> str:
    """Return a path's place in the document, such as `each/ask` for every item's `each[n]/ask`."""
    return _INDEX.sub("", path) if "[" in path else path


def top_block(path: str) -> str:
    """Return the block of the outermost flow that a path lies in."""
    return path.partition("/")[0].partition("[")[0]


def is_leaving(event: str) -> bool:
    return event.startswith(LEAVING)


def depth_of(path: str, event: str) -> int:
    """Return how many blocks a step lies in. An item's first step, and a leaving one, count as inside."""
    return path.count("/") + (path.endswith("]") or is_leaving(event))


def item_of(path: str) -> str:
    """Return the innermost item or round of a path, such as `each[2]` for `each[2]/review/ask`, or "" if none."""
    return path[: path.rfind("]") + 1]


def items_around(path: str) -> list[str]:
    """Return the items that a path lies in, innermost first. The last is "", which stands for the whole run."""
    items = [item_of(path)]
    while items[-1]:
        items.append(item_of(items[-1].rpartition("[")[0]))
    return items


def lies_in(path: str, item: str) -> bool:
    return path.startswith(item)


def indexes_in(path: str) -> list[int]:
    return [int(index) for index in re.findall(r"\[(\d{1,9})\]", path)]
