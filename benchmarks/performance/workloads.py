"""The flows that are measured, as the JSON of their files."""

from itertools import pairwise
from typing import Any

Document = dict[str, Any]
# Two branches of one second each, with their slow parts at opposite ends.
BRANCHES = ((0.1, 0.9), (0.9, 0.1))
CALL_SECONDS, CALLS = 0.2, 200


def counting_loop(steps: int) -> Document:
    """A round is two steps: count, and decide."""
    blocks = {"in": {"type": "InputMessage"}, "count": {"type": "E_CTU", "inputs": {"PV": steps // 2 - 1}}}
    return {
        "blocks": blocks | {"done": {"type": "E_SWITCH"}, "out": {"type": "OutMessage"}},
        "events": ["in.Output -> count.CU", "count.CUO -> done.EI", "done.EO0 -> count.CU", "done.EO1 -> out.Invoke"],
        "data": ["count.Q -> done.G", "count.CV -> out.InMessage"],
        "budgets": {"steps": steps},
    }


def chain(length: int) -> Document:
    """Each block passes the message on. It has one block and two wires for each of `length`, in rows of 25."""
    names = ["in", *(f"b{number}" for number in range(length - 2)), "out"]
    return {
        "blocks": {name: {"type": {"in": "InputMessage", "out": "OutMessage"}.get(name, "Template")} for name in names},
        "events": [f"{a}.Output -> {b}.Invoke" for a, b in pairwise(names)],
        "data": [f"{a}.OutMessage -> {b}.InMessage" for a, b in pairwise(names)],
        "layout": {name: [index % 25 * 260, index // 25 * 190] for index, name in enumerate(names)},
    }


def calls(branches: list[list[float]], pieces: int = 1, *, to_chat: bool = False) -> Document:
    """Branches that start at once. Each is a row of model calls, which take the given seconds."""
    blocks: Document = {"in": {"type": "InputMessage"}} | ({"out": {"type": "OutMessage"}} if to_chat else {})
    events, data = [], []
    for number, branch in enumerate(branches):
        names = [f"c{number}_{index}" for index in range(len(branch))]
        for name, seconds in zip(names, branch, strict=True):
            blocks[name] = {"type": "Basic", "settings": {"prompt": f"{seconds} {pieces}", "environment": False}}
        events += [f"{a}.Output -> {b}.Invoke" for a, b in pairwise(["in", *names, *(["out"] if to_chat else [])])]
        if to_chat:
            data.append(f"{names[-1]}.OutMessage -> out.InMessage")
    return {"blocks": blocks, "events": events, "data": data, "budgets": {"model_calls": 1000}}


def over_items(count: int) -> dict[str, Any]:
    """A For each over so many records, with one block in its body."""
    doors = {
        "i": {"type": "Inputs", "settings": {"events": [{"name": "Invoke"}], "data": [{"name": "Item"}]}},
        "o": {"type": "Outputs", "settings": {"events": [{"name": "Output"}], "data": [{"name": "Result"}]}},
    }
    body = {
        "blocks": doors | {"text": {"type": "Template", "settings": {"text": "Seen: {{InMessage}}"}}},
        "events": ["i.Invoke -> text.Invoke", "text.Output -> o.Output"],
        "data": ["i.Item -> text.InMessage", "text.OutMessage -> o.Result"],
    }
    records = [{"vendor": f"Vendor {number}", "total": number / 4} for number in range(count)]
    each = {"type": "ForEach", "settings": {"body": "Body"}, "inputs": {"Items": records}}
    blocks = {"in": {"type": "InputMessage"}, "each": each}
    return {"types": {"Body": body}, "blocks": blocks, "events": ["in.Output -> each.Invoke"]}
