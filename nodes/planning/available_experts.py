"""Lists the experts that can run here. That is a recorded effect, so a run replays on a machine with others."""

import asyncio

from ...common.errors import UserError
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import Values
from ...services.experts.pool import Experts


async def offers_for(step: Step, task: str, most: int, wanted: tuple[str, ...] = ()) -> Values:
    """Return the `wanted` experts that can run, or else the top `most` by downloads. With none, return the reason."""

    async def look(_: Effect) -> Values:
        try:
            offers = {offer.entry.name: offer for offer in await asyncio.to_thread(step.service(Experts).offers, task)}
        except UserError as error:
            return {"offers": [], "obstacle": str(error)}
        names = [name for name in wanted if name in offers] or list(offers)[:most]
        found = ((name, offers[name]) for name in names)
        return {"offers": [{"name": n, "place": o.place, "description": o.entry.description} for n, o in found]}

    return await step.effect("catalogue", {"task": task, "most": most, "wanted": list(wanted)}, look, repeatable=True)
