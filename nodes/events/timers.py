"""Defines the blocks that fire later. They set a wake-up and hold no step, so a run can stop and no replay waits."""

from pydantic import Field

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import convert
from .routing import EventBlock

_DUE = "Due"
_PINS = Pins((EventPin("START", ("DT",)), EventPin("STOP", ())), events("EO"), (DataPin("DT", "time", 0),))


class DelaySettings(BlockSettings):
    restart: bool = Field(default=False, description="A START while it waits begins the delay again, as in E_RDELAY.")


class E_DELAY(Block[DelaySettings]):
    """Fires EO once, DT after START, unless STOP comes first.

    DT is in seconds, or as in `250ms`, `1m30s` or `T#2s`. A START while it waits is ignored.
    """

    Settings = DelaySettings
    label = "Delay"
    keywords = ("wait", "sleep", "timer")
    family = EventBlock.family
    icon = "timer-sand"

    def interface(self) -> Pins:
        return _PINS

    def card(self) -> Card:
        return Card("Waits {{DT}}", events={"START": "Start", "STOP": "Stop"})

    def handle(self, step: Step) -> None:
        waiting, step.state["waiting"] = step.state.get("waiting"), step.event == "START"
        if step.event == _DUE:
            step.fire("EO")
        elif step.event == "STOP":
            step.cancel_wakeup(_DUE)
        elif self.settings.restart or not waiting:
            step.wake_after(convert(step.inputs["DT"], "time", "DT"), _DUE)


class E_CYCLE(EventBlock):
    """Fires EO every DT, from START until STOP.

    A START while it runs is ignored, but for its DT, which holds from the next round. Without a STOP, the run
    goes on until you stop it or it reaches its budget of steps.
    """

    label = "Timer"
    keywords = ("interval", "schedule")
    icon = "timer-sync-outline"

    def interface(self) -> Pins:
        return _PINS

    def card(self) -> Card:
        return Card("Fires every {{DT}}", events={"START": "Start", "STOP": "Stop"})

    def handle(self, step: Step) -> None:
        running, step.state["running"] = step.state.get("running"), step.event != "STOP"
        if step.event == "STOP":
            step.cancel_wakeup(_DUE)
        elif step.event == _DUE or not running:
            if (period := convert(step.inputs["DT"], "time", "DT")) <= 0:
                raise UserError("DT must be above 0. Give it a time, such as 500ms.")
            step.wake_after(period, _DUE)
        if step.event == _DUE:
            step.fire("EO")
