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


def item_of(path: str) -> str:
    """The innermost item or round that a path lies in: `each[2]` for `each[2]/review/ask`. Empty if there is none."""
    return path[: path.rfind("]") + 1]


def items_around(path: str) -> list[str]:
    """The items that a path lies in, innermost first, and last the empty one that stands for the whole run."""
    items = [item_of(path)]
    while items[-1]:
        items.append(item_of(items[-1].rpartition("[")[0]))
    return items


def lies_in(path: str, item: str) -> bool:
    return path.startswith(item)


def indexes_in(path: str) -> list[int]:
    return [int(index) for index in re.findall(r"\[(\d{1,9})\]", path)]
