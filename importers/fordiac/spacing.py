"""Maps 4diac's positions to our canvas: the picture stays the same, and is enlarged until nothing overlaps."""

from collections.abc import Callable, Mapping

from ...flows.diagram.geometry import Size
from ...flows.document.flow import Position

SCALES = (0.25, 0.3, 0.36, 0.43, 0.52, 0.62, 0.75, 0.9)
_MAX_COMPARED = 400


def scale_for(places: Mapping[str, Position], size_of: Callable[[str], Size]) -> float:
    boxes = [(*place, *size_of(name)) for name, place in list(places.items())[:_MAX_COMPARED]]

    def needed(a: tuple[float, ...], b: tuple[float, ...]) -> float:
        gaps = ((b[axis] - a[axis], (a if a[axis] < b[axis] else b)[axis + 2]) for axis in (0, 1))
        return min((size / abs(gap) for gap, size in gaps if gap), default=0)

    wanted = max((needed(a, b) for index, a in enumerate(boxes) for b in boxes[:index]), default=0)
    return next((scale for scale in SCALES if scale >= wanted), SCALES[-1])


def scaled(places: Mapping[str, Position], scale: float) -> dict[str, Position]:
    return {name: (round(x * scale), round(y * scale)) for name, (x, y) in places.items()}


def spread(places: Mapping[str, Position], size_of: Callable[[str], Size]) -> dict[str, Position]:
    return scaled(places, scale_for(places, size_of))
