"""Lists the experts that can run for this user, and is the one way to run them."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from ...common.errors import UserError
from ..models.chat import OnProgress
from ..settings.experts import ExpertChoice
from .answers import Arguments, ExpertOutput
from .catalogue import Entry, ExpertCatalogue, Place
from .local import workers
from .remote import run_remote
from .tasks import TASKS

_TURN_ON = "Remote experts are off. Turn them on under File > Experts, or with: promptblocks experts set --remote"


@dataclass(frozen=True)
class ExpertOffer:
    entry: Entry
    # This is None if the expert cannot run, and then `obstacle` says why.
    place: Place | None
    obstacle: str = ""


class Experts:
    def __init__(self, home: Path, settings: ExpertChoice, on_progress: OnProgress) -> None:
        self.settings = settings
        self.catalogue = ExpertCatalogue(home)
        self.workers = workers.ExpertWorkers(on_progress)

    @property
    def _cap(self) -> int:
        return int(self.settings.memory_gb * 1000)

    def listing(self) -> list[ExpertOffer]:
        """Return an offer for every entry, the most downloaded first."""
        installed = workers.installed()
        return [self._offer(entry, installed) for entry in self.catalogue.entries()]

    def by_task(self) -> list[ExpertOffer]:
        return sorted(self.listing(), key=lambda offer: list(TASKS).index(offer.entry.task))

    def offers(self, task: str) -> list[ExpertOffer]:
        """Return the task's experts that can run. If there are none, raise an error that says what is in the way."""
        listed = [offer for offer in self.listing() if offer.entry.task == task]
        if usable := [offer for offer in listed if offer.place]:
            return usable
        reason = listed[0].obstacle if listed else "The catalogue lists none; `promptblocks experts refresh` adds some."
        raise UserError(f"No expert for {task} can run here. {reason}")

    def available(self) -> tuple[list[str], str]:
        """Return the tasks that can run, with advice to install the extra if only the chat model can run any."""
        places = {(offer.entry.task, offer.place) for offer in self.listing() if offer.place}
        bare = all(place == "chat" for _, place in places) and not workers.installed()
        return [task for task in TASKS if any(task == name for name, _ in places)], workers.INSTALL * bare

    async def run(self, task: str, name: str, given: Arguments) -> ExpertOutput:
        offer = next((offer for offer in await asyncio.to_thread(self.offers, task) if offer.entry.name == name), None)
        if offer is None:
            raise UserError("It has left the catalogue, or cannot run here.")
        if offer.place == "local":
            return await self.workers.run(offer.entry, given, self._cap)
        return await run_remote(offer.entry, given, self.settings)

    async def close(self) -> None:
        await self.workers.close()

    def _offer(self, entry: Entry, installed: bool) -> ExpertOffer:
        task, obstacle = TASKS[entry.task], ""
        if "chat" in entry.runs and task.arguments[0] == "text" and task.gives == ("text",):
            return ExpertOffer(entry, "chat")
        if "local" in entry.runs and task.local and bool(entry.voice) == (task.name == "text-to-speech"):
            needed = workers.megabytes_for(entry)
            if installed and needed <= self._cap:
                return ExpertOffer(entry, "local")
            too_large = f"It needs {needed / 1000:.1f} GB, and the memory cap is {self.settings.memory_gb:g} GB."
            obstacle = too_large if installed else workers.INSTALL
        if "remote" in entry.runs and task.remote and not entry.voice:
            return (
                ExpertOffer(entry, "remote") if self.settings.remote else ExpertOffer(entry, None, obstacle or _TURN_ON)
            )
        return ExpertOffer(entry, None, obstacle or "It can run neither here nor remotely.")
