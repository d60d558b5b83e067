"""Numbers list items and headings."""

from ..numerals import numeral
from ..package import Element, attribute, children, tag


def list_label(style: Element | None, counts: dict[int, int], depth: int, restart: str = "") -> str:
    """Count an item in `counts`, and return its number or bullet. `restart` is the number to start again from."""
    levels = {int(attribute(each, "level", "1")) - 1: each for each in children(style)}

    def start(at: int) -> int:
        return int(attribute(levels.get(at), "start-value", "1"))

    counts[depth] = int(restart) if restart else counts.get(depth, start(depth) - 1) + 1
    for deeper in [at for at in counts if at > depth]:
        del counts[deeper]
    level = levels.get(depth)
    if level is None or tag(level) not in ("list-level-style-number", "outline-level-style"):
        return "-"
    first = max(depth + 1 - int(attribute(level, "display-levels", "1")), 0)
    shown = (
        numeral(counts.setdefault(at, start(at)), attribute(levels.get(at), "num-format"))
        for at in range(first, depth + 1)
    )
    return attribute(level, "num-prefix") + ".".join(filter(None, shown)) + attribute(level, "num-suffix")
