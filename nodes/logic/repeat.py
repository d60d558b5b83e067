from collections.abc import Iterator
from typing import Any

from pydantic import Field

from ...common.errors import UserError
from ...common.text import counted
from ...flows.document.block import Block, BlockSettings
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, EventPin, Pins, events
from ...flows.document.step import Step
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from ..sandbox.reading import Source, code_faults
from .conditions import condition_pins, first_that_holds, gist_of

_AGAIN, _BODY, _DONE, _GAVE_UP = "Again", "Body", "Done", "GaveUp"
_RESULT, _ROUND, _MET = "Result", "Round", "Met"


class RepeatSettings(BlockSettings):
    times: int = Field(default=3, ge=1, le=1_000_000, title="At most", description="The most rounds to run.")
    until: Source = Field(
        default="",
        description="A Python expression that ends the loop, such as `'ready' in Result`. It may read Result and "
        "Round, and each other name in it is an input pin. Empty runs all the rounds.",
    )
    give_up: bool = Field(default=False, description="Fire GaveUp, and not Done, if the condition never held.")


class Repeat(Block[RepeatSettings]):
    """Runs some blocks round after round, until a condition holds, at most a number of times.

    Wire Body ("Each round") to the first block of the loop, and the last one back to Again. Result takes what the
    round made. OutMessage is the last result, and in the first round the InMessage that the loop began with.
    Round counts from 1, and Met says whether the condition held. An Invoke during a loop starts it afresh.
    """

    Settings = RepeatSettings
    label = "Repeat"
    keywords = ("loop", "until", "while", "retry", "again", "iterate", "revise")
    family = "Logic"
    icon = "repeat-variant"
    can_fail = True

    @property
    def _conditions(self) -> list[str]:
        return [self.settings.until] if self.settings.until.strip() else []

    def interface(self) -> Pins:
        read = condition_pins(self._conditions, given=(IN_MESSAGE, _RESULT, _ROUND))
        # A condition that does not count rounds is about what they made.
        judges = bool(self._conditions) and _ROUND not in [pin.name for pin in condition_pins(self._conditions)]
        arrivals = (EventPin("Invoke", (IN_MESSAGE,)), EventPin(_AGAIN, (_RESULT, *(pin.name for pin in read))))
        exits = events(_BODY, _DONE, _GAVE_UP) if self.settings.give_up else events(_BODY, _DONE)
        inputs = (DataPin(IN_MESSAGE, "json"), DataPin(_RESULT, "json", needed=judges), *read)
        outputs = (DataPin(OUT_MESSAGE, "json"), DataPin(_ROUND, "integer"), DataPin(_MET, "boolean"))
        return Pins(arrivals, exits, inputs, outputs)

    def card(self) -> Card:
        times = counted(self.settings.times, "time")
        words = {_BODY: "Each round"}
        return (
            Card(f"Until {gist_of(self.settings.until)}", f"At most {times}", words)
            if self._conditions
            else Card(times, "", words)
        )

    def faults(self) -> Iterator[str]:
        for text in self._conditions:
            yield from code_faults("The condition", text, expression=True)

    async def handle(self, step: Step) -> None:
        if step.event != _AGAIN:
            self._leave(step, _BODY, 1, step.inputs.get(IN_MESSAGE, ""))
            return
        number, result = step.state.get("round"), step.inputs.get(_RESULT, "")
        if not number:
            raise UserError(f"{_AGAIN} came while no round was under way. Wire only the end of the loop to it.")
        if await self._holds(step, number, result):
            self._leave(step, _DONE, number, result, met=True)
        elif number < self.settings.times:
            self._leave(step, _BODY, number + 1, result)
        else:
            self._leave(step, _GAVE_UP if self.settings.give_up and self._conditions else _DONE, number, result)

    async def _holds(self, step: Step, number: int, result: Any) -> bool:
        if not self._conditions:
            return False
        names = {pin.name: required(step, pin.name) for pin in self.pins.data_in if pin.needed and pin.name != _RESULT}
        names |= {IN_MESSAGE: step.inputs.get(IN_MESSAGE, ""), _RESULT: result, _ROUND: number}
        return await first_that_holds(step, self._conditions, names) == 0

    def _leave(self, step: Step, event: str, number: int, last: Any, *, met: bool = False) -> None:
        step.state["round"] = number if event == _BODY else 0
        step.set(OUT_MESSAGE, last)
        step.set(_ROUND, number)
        step.set(_MET, met)
        step.fire(event)
