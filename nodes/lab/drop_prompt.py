from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from . import FAMILY
from .trial import Trial
from .values import Candidate


class DropPrompt(Block[BlockSettings]):
    """Makes a candidate that asks no model: the block learns from examples alone, as Check does by meaning.

    No prompt has to hold the examples, so it gets every labelled row that neither scores it nor is kept back.
    """

    label = "Learn from examples"
    family = FAMILY
    icon = "school-outline"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin("Trial", "json", needed=True), DataPin("Best", "json", needed=True))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin("Candidate", "json"),))

    def card(self) -> Card:
        return Card("Tries it with no model")

    def handle(self, step: Step) -> None:
        trial, best = Trial.on(step, "Trial"), Candidate.on(step, "Best")
        change = f"Learned from {counted(len(trial.pool), 'example')}, with no model."
        candidate = Candidate(prompt=best.prompt, examples=trial.pool, without_model=True, change=change)
        step.set("Candidate", candidate.to_json())
        step.fire("Output")
