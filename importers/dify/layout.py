"""Dify's picture on our canvas. Blocks are larger than its nodes, so it is stretched, and keeps its order."""

import json
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

from ...flows.document import Flow, Note, Position, note_key
from ...flows.registry import Registry
from ..sizes import block_size, text_width
from .app import Node
from .parts import Part

_SCALE_X, _SCALE_Y = 0.9, 1.7
_GAP_X, _GAP_Y = 56, 52
_LABEL_LETTER, _LABEL_MARGIN = 6.2, 30
_STACKED, _FARTHEST = 100, 1e6
Box = tuple[float, float, float, float]


def laid_out(flow: Flow, registry: Registry, parts: list[Part], notes: list[Node]) -> Flow:
    """A data wire that passes other blocks is drawn as a label at each end."""
    follows = {wire[::2] for wire in flow.wires("events")}
    labelled = [wire for wire in flow.wires("data") if wire[::2] not in follows]
    left, right, senders = defaultdict(float), defaultdict(float), defaultdict(list)
    readers = Counter(wire[:2] for wire in labelled)
    for wire in labelled:
        left[wire.target] = max(left[wire.target], _label_width(*wire[:2]))
        text = wire[2:] if readers[wire[:2]] == 1 else ("10", "readers")
        right[wire.source] = max(right[wire.source], _label_width(*text))
    for source, target in follows:
        senders[target].append(source)
    rows = [(part.node, [*part.joins, *part.blocks]) for part in parts] + [(node, []) for node in notes]
    rows.sort(key=lambda row: row[0].position)
    origin = {name: node.position[0] for node, names in rows for name in names}
    boxes: dict[str, Box] = {}
    layout: dict[str, Position] = {}
    made: dict[str, Note] = {}
    shift = 0.0
    for node, names in rows:
        x, y = (max(-_FARTHEST, min(value, _FARTHEST)) for value in node.position)
        x, y = x * _SCALE_X + shift, y * _SCALE_Y
        if not names:
            made[key := str(len(made) + 1)] = note = _note(node)
            layout[note_key(key)] = (x, y)
        for index, name in enumerate(names):
            width, height = block_size(name, flow.blocks[name].type, registry.build(flow, name).pins)
            # A node that stood under its sender stays there.
            beside = [
                s for s in senders[name] if s in boxes and (s in names or node.position[0] - origin[s] > _STACKED)
            ]
            clear = max((boxes[sender][2] + _GAP_X + left[name] for sender in beside), default=x)
            shift, x = shift + max(0, clear - x) * (index == 0), max(x, clear)
            boxes[name] = _free((x - left[name], y, x + width + right[name], y + height), boxes)
            layout[name] = (x, y := boxes[name][1])
    for key, note in made.items():  # after the blocks, so that a note never pushes one out of its row
        x, y = layout[note_key(key)]
        box = boxes[note_key(key)] = _free((x, y, x + note.width, y + note.height), boxes)
        layout[note_key(key)] = box[:2]
    placed = {key: (round(x), round(y)) for key, (x, y) in layout.items()}
    return flow.changed(labels=tuple(map(str, labelled)), notes=made, layout=placed)


def _label_width(block: str, pin: str) -> float:
    return text_width(f"{block}.{pin}", _LABEL_LETTER) + _LABEL_MARGIN


def _free(box: Box, boxes: dict[str, Box]) -> Box:
    """Moved down until it covers no other."""
    left, top, right, bottom = box
    for _, other_top, _, other_bottom in sorted(
        (b for b in boxes.values() if b[0] < right and left < b[2]), key=lambda b: b[1]
    ):
        if top < other_bottom + _GAP_Y and other_top < bottom + _GAP_Y:
            top, bottom = other_bottom + _GAP_Y, other_bottom + _GAP_Y + bottom - top
    return left, top, right, bottom


def _note(node: Node) -> Note:
    text = str(node.data.get("text", ""))
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        text = _plain(json.loads(text)["root"]).strip()
    if node.data.get("showAuthor") and node.data.get("author"):
        text = f"{text}\n— {node.data.get('author')}".strip()
    width = int(max(200, min(node.size[0], 700)))
    lines = sum(1 + int(text_width(line, 7.5) // (width - 30)) for line in text.split("\n"))
    return Note(text=text, width=width, height=min(24 + 20 * lines, 100_000))


def _plain(element: dict[str, Any]) -> str:
    """Of the rich text that Dify's note editor saves."""
    inner = element.get("text") or "".join(map(_plain, element.get("children", ())))
    ending = {
        "paragraph": "\n",
        "listitem": "\n",
        "linebreak": "\n",
        "link": f" ({element.get('url')})" * (element.get("url") != inner),
    }
    return "• " * (element.get("type") == "listitem") + inner + ending.get(element.get("type", ""), "")
