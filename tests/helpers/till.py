"""A plugin as one was written for commit 1bf4407. It must work unchanged, so do not edit it."""

import asyncio
import os
from pathlib import Path

from promptblocks.api import Block, BlockSettings, DataPin, Flow, Pins, Runner, Step, events


class ChargeSettings(BlockSettings):
    cents: int = 100


class Charge(Block[ChargeSettings]):
    """Charges a customer, by adding a line to the file `charges`."""

    Settings = ChargeSettings
    can_fail = True

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), (DataPin("InMessage"),), (DataPin("OutMessage"),))

    async def handle(self, step: Step) -> None:
        async def charge(_):
            with Path("charges").open("a") as charges:
                charges.write(f"{self.settings.cents}\n")
            if os.environ.get("DIE_AFTER_CHARGING"):
                os._exit(9)
            await asyncio.sleep(0)
            return "receipt"

        receipt = await step.effect("charge", {"customer": step.inputs["InMessage"]}, charge)
        step.set("OutMessage", str(receipt))
        step.fire("Output")


def checkout() -> Flow:
    flow = Flow("Checkout").add("in", "InputMessage").add("pay", Charge, cents=250).add("out", "OutMessage")
    return flow.chain("in", "pay", "out")


if __name__ == "__main__":
    with Runner() as runner:
        print(runner.run(checkout(), "killed in a plugin", user="ann").output)
