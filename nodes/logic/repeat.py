from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import Field

from ...common.errors import UserError
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.protocols import BodyIsOptional, CountsRounds, Loops, RoundStep, WarmsUp
from ...flows.blocks.settings import BlockSettings, offering
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values
from ..code.python_source import Source, code_faults
from ..prompting import IN_MESSAGE, OUT_MESSAGE, required
from .conditions import condition_pins, first_that_holds, gist_of, warm_up_for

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
    body: Annotated[str, offering("composites")] = Field(
        default="", description="A composite to run in each round, in place of blocks that are wired to Each round."
    )
    check_first: bool = Field(default=False, description="With a body: run no round if the condition holds already.")


class Repeat(Block[RepeatSettings], BodyIsOptional, Loops, CountsRounds, WarmsUp):
    """Runs some blocks round after round, until a condition holds, at most a number of times.

    Wire Body ("Each round") to the first block of the loop, and the last one back to Again. Result takes what the
    round made. OutMessage is the last result, and in the first round the InMessage that the loop began with.
    Round counts from 1, and Met says whether the condition held. An Invoke during a loop starts it afresh.

    With a `body`, each round runs a fresh copy of that composite, whose pins are this block's. An output that is named
    like an input is that input in the next round, and the condition reads the body's values by their names.
    """

    Settings = RepeatSettings
    label = "Repeat"
    keywords = ("loop", "until", "while", "retry", "again", "iterate", "revise")
    family = "Logic"
    icon = "repeat-variant"
    can_fail = True
    works_in = "round"

    @property
    def _conditions(self) -> list[str]:
        return [self.settings.until] if self.settings.until.strip() else []

    def interface(self) -> Pins:
        if self.body:
            return self._pins_around(self.body)
        read = condition_pins(self._conditions, given=(IN_MESSAGE, _RESULT, _ROUND))
        # A condition that does not count rounds is about what they made.
        judges = bool(self._conditions) and _ROUND not in [pin.name for pin in condition_pins(self._conditions)]
        arrivals = (EventPin("Invoke", (IN_MESSAGE,)), EventPin(_AGAIN, (_RESULT, *(pin.name for pin in read))))
        exits = events(_BODY, _DONE, _GAVE_UP) if self.settings.give_up else events(_BODY, _DONE)
        inputs = (DataPin(IN_MESSAGE, "json"), DataPin(_RESULT, "json", needed=judges), *read)
        outputs = (DataPin(OUT_MESSAGE, "json"), DataPin(_ROUND, "integer"), DataPin(_MET, "boolean"))
        return Pins(arrivals, exits, inputs, outputs)

    def _pins_around(self, body: Pins) -> Pins:
        known = (*body.names("data", "in"), *body.names("data", "out"), _ROUND)
        inputs = (*(pin for pin in body.data_in if pin.name != _ROUND), *condition_pins(self._conditions, known))
        outputs = (*body.data_out, DataPin(_ROUND, "integer"), DataPin(_MET, "boolean"))
        return Pins(events("Invoke"), events(_DONE, _GAVE_UP)[: 1 + self.settings.give_up], inputs, outputs)

    def card(self) -> Card:
        times = counted(self.settings.times, "time")
        words = {_BODY: "Each round"}
        if self._conditions:
            return Card(f"Until {gist_of(self.settings.until)}", f"At most {times}", words)
        return Card(times, "", words)

    def round_step(self, event: str, inputs: Values, outcome: Outcome) -> RoundStep:
        return RoundStep(_BODY in outcome.fired, inputs.get(_RESULT) if event == _AGAIN else None)

    def faults(self) -> Iterator[str]:
        if (name := self.settings.body) and not (self.body and self.body.events_in):
            yield f"The body '{name}' must be a composite of this flow, with an input event."
        for text in self._conditions:
            yield from code_faults("The condition", text, expression=True)

    def warm_up(self, on_progress: Callable[[str], None]) -> None:
        warm_up_for(self._conditions, on_progress)

    async def handle(self, step: Step) -> None:
        if self.body:
            await self._run_body(step, self.body)
            return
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

    async def _run_body(self, step: Step, body: Pins) -> None:
        settings, values, number = self.settings, dict(step.inputs), 0
        read = [pin.name for pin in condition_pins(self._conditions, [_ROUND])]

        async def holds() -> bool:
            names: Values = {name: values.get(name) for name in read} | {_ROUND: number}
            return bool(self._conditions) and await first_that_holds(step, self._conditions, names) == 0

        met = settings.check_first and all(name in values for name in read) and await holds()
        while not met and number < settings.times:
            number += 1
            given = {pin: value for pin, value in (values | {_ROUND: number}).items() if body.data(pin, "in")}
            values = {pin: value for pin, value in values.items() if self.pins.data(pin, "in")}
            values |= await step.run_composite(settings.body, number - 1, given)
            met = await holds()
        for pin in body.data_out:
            step.set(pin.name, values.get(pin.name))
        step.set(_ROUND, number)
        step.set(_MET, met)
        step.fire(_GAVE_UP if settings.give_up and self._conditions and not met else _DONE)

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
