"""Checks the output of `draw --json`, with arithmetic of its own."""

from itertools import combinations, pairwise


def faults_in(picture):
    boxes = picture["cards"]
    faults = [
        f"{one} covers {other}"
        for (one, a), (other, b) in combinations(boxes.items(), 2)
        if a[0] < b[0] + b[2] and b[0] < a[0] + a[2] and a[1] < b[1] + b[3] and b[1] < a[1] + a[3]
    ]
    for wire in picture["wires"]:
        points = list(_along(wire["points"]))
        xs, ys = zip(*points, strict=True)
        for name, (x, y, width, height) in boxes.items():
            is_near = min(xs) < x + width and x < max(xs) and min(ys) < y + height and y < max(ys)
            if is_near and any(x + 0.5 < px < x + width - 0.5 and y < py < y + height for px, py in points):
                faults.append(f"{wire['from']} -> {wire['to']} passes behind {name}")
        source, target = (boxes[wire[end].partition(".")[0]] for end in ("from", "to"))
        if (points[0][0], points[-1][0]) != (source[0] + source[2], target[0]):
            faults.append(f"{wire['from']} -> {wire['to']} does not touch its blocks")
    return faults


def _along(points):
    for (x1, y1), (x2, y2) in pairwise(points):
        steps = int(max(abs(x2 - x1), abs(y2 - y1)) / 4) + 1
        yield from ((x1 + (x2 - x1) * n / steps, y1 + (y2 - y1) * n / steps) for n in range(steps))
    yield tuple(points[-1])
