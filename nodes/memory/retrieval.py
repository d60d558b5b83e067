"""Finds the facts that a model is shown for a message: the whole of a small memory, or the best of a large one."""

from dataclasses import asdict
from datetime import datetime

from ...common.text import WEEKDAYS, counted, well_formed
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import Values
from ...services.memory.facts import Fact
from ...services.memory.store import MemoryStore
from ..semantic_search import query_embedding

DEFAULT_COUNT = 40


async def facts_for(step: Step, text: str, count: int) -> list[Values]:
    """Return the facts for a message, oldest first and word for word."""
    user = step.request.user

    async def find(_: Effect) -> Values:
        store, notices = step.service(MemoryStore), []
        if (recalled := store.whole(user, count)) is None:
            embedding, notices = await query_embedding(step, store.search, user, well_formed(text))
            recalled = store.best(user, well_formed(text), count, embedding)
        return {"facts": list(map(_as_json, recalled.facts)), "left_out": recalled.left_out, "notices": notices}

    found = await step.effect("facts", {"user": user, "message": text, "count": count}, find, repeatable=True)
    for notice in found["notices"]:
        step.warn(notice)
    if left_out := found["left_out"]:
        step.warn(f"{counted(left_out, 'more fact')} may bear on this, and did not fit. {len(found['facts'])} did.")
        step.notify("The memory holds more on this than could be looked at, so the answer may be incomplete.")
    return found["facts"]


def _as_json(fact: Fact) -> Values:
    return asdict(fact) | {"weekday": WEEKDAYS[datetime.fromisoformat(fact.told_at).weekday()]}
