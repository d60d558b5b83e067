"""Short ways to write flows, and blocks that use the parts of the engine which no built-in block does."""

import asyncio
import itertools
import json

from promptblocks.flows.blocks.block import Block
from promptblocks.flows.blocks.pins import DataPin, Pins, events
from promptblocks.flows.blocks.registry import Registry
from promptblocks.flows.blocks.request import Request
from promptblocks.flows.blocks.settings import BlockSettings
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.file import parse_flow
from promptblocks.flows.document.flow import Flow
from promptblocks.flows.engine.network import Network
from promptblocks.flows.engine.run import Engine
from promptblocks.nodes import BLOCKS


def flow(blocks, events="", data="", **more):
    """A block is a type, or (type, settings), or (type, settings, inputs). Wires are split at commas."""
    specs = {
        name: dict(zip(("type", "settings", "inputs"), [spec] if isinstance(spec, str) else spec, strict=False))
        for name, spec in blocks.items()
    }
    wires = {
        kind: [w.strip() for w in text.split(",") if w.strip()] for kind, text in (("events", events), ("data", data))
    }
    return parse_flow(json.dumps({"blocks": specs, **wires, **more}))


def chain(**middle):
    """in -> each block in turn -> out, with the message passed along."""
    names = ["in", *middle, "out"]
    pairs = list(itertools.pairwise(names))
    return flow(
        {"in": "InputMessage", **middle, "out": "OutMessage"},
        ",".join(f"{a}.Output -> {b}.Invoke" for a, b in pairs),
        ",".join(f"{a}.OutMessage -> {b}.InMessage" for a, b in pairs),
    )


def counting_loop(rounds, **more):
    return flow(
        {"in": "InputMessage", "count": ("E_CTU", {}, {"PV": rounds}), "done": "E_SWITCH", "out": "OutMessage"},
        "in.Output -> count.CU, count.CUO -> done.EI, done.EO0 -> count.CU, done.EO1 -> out.Invoke",
        "count.Q -> done.G, count.CV -> out.InMessage",
        **more,
    )


class World:
    """What the test blocks act on."""

    def __init__(self):
        self.acts = []
        self.broken = set()


class Piped(Block):
    can_fail = True

    def interface(self):
        return Pins(events("Invoke"), events("Output"), (DataPin("InMessage"),), (DataPin("OutMessage"),))

    def passing(self, step, value):
        step.set("OutMessage", value)
        step.fire("Output")


class ActSettings(BlockSettings):
    seconds: float = 0
    times: int = 1
    adds: dict = {}
    repeatable: bool = True


class Act(Piped):
    """Waits, acts on the world, and passes its input on."""

    Settings = ActSettings

    async def handle(self, step):
        value = step.inputs.get("InMessage", "")
        for turn in range(self.settings.times):

            async def perform(effect, turn=turn):
                world = step.service(World)
                await asyncio.sleep(self.settings.seconds)
                if step.path in world.broken:
                    raise RuntimeError("it broke")
                world.acts.append((step.path, value, step.number, turn))
                return value

            await step.effect("act", {"value": value, "turn": turn}, perform, repeatable=self.settings.repeatable)
        for key, added in self.settings.adds.items():
            step.add_to_environment(key, added)
        self.passing(step, value)


class Dice(Piped):
    def handle(self, step):
        self.passing(step, f"{step.random()} {step.now()}")


class Timer(Piped):
    Settings = ActSettings

    def interface(self):
        pins = super().interface()
        return Pins(events("Invoke", "Cancel"), pins.events_out, pins.data_in, pins.data_out)

    def handle(self, step):
        if step.event == "Invoke":
            step.wake_after(self.settings.seconds, "Due")
        elif step.event == "Cancel":
            step.cancel_wakeup("Due")
        else:
            self.passing(step, step.inputs.get("InMessage", ""))


class Question(Piped):
    def handle(self, step):
        if step.event == "Invoke":
            step.wake_on_answer("Sure?", "Answered")
        else:
            self.passing(step, step.inputs["Answer"])


class EachSettings(BlockSettings):
    body: Flow
    split: str = " "


class Each(Piped):
    """Runs its body at once for each word of the message."""

    Settings = EachSettings

    async def handle(self, step):
        words = str(step.inputs.get("InMessage", "")).split(self.settings.split)
        runs = [step.run_flow(self.settings.body, label=f"[{i}]", message=word) for i, word in enumerate(words)]
        self.passing(step, self.settings.split.join(result.output for result in await asyncio.gather(*runs)))


def each(body, **settings):
    return ("Each", {"body": body.model_dump(mode="json"), **settings})


def registry(*more):
    return Registry([*BLOCKS, Act, Dice, Timer, Question, Each, *more])


def engine(document, message="hi", *, world=None, blocks=(), request=None, **options):
    network = Network(document, registry(*blocks))
    return Engine(network, request or Request(message), services=[world or World()], **options)


async def run(document, message="hi", **options):
    return await engine(document, message, **options).run_recorded()


def order(record):
    return [step.block for step in record.steps]


def essence(record):
    return [(s.block, s.start.event, s.start.cause, s.start.inputs, s.status, s.outcome) for s in record.steps]


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.002)


def composite(
    blocks,
    events="",
    data="",
    *,
    takes=("InMessage",),
    gives=("OutMessage",),
    starts=("Invoke",),
    ends=("Output",),
):
    """A type whose doors are named `i` and `o`."""
    interfaces = {
        "i": ("Inputs", {"events": list(starts), "data": list(takes)}),
        "o": ("Outputs", {"events": list(ends), "data": list(gives)}),
    }
    return flow(interfaces | blocks, events, data).model_dump(include={"blocks", "events", "data"})


def piped(**middle):
    """A composite that passes its message through each block in turn."""
    outputs = [("i", "Invoke", "InMessage"), *((name, "Output", "OutMessage") for name in middle)]
    inputs = [*((name, "Invoke", "InMessage") for name in middle), ("o", "Output", "OutMessage")]
    pairs = list(zip(outputs, inputs, strict=True))
    return composite(middle, *(",".join(f"{a[0]}.{a[i]} -> {b[0]}.{b[i]}" for a, b in pairs) for i in (1, 2)))


def with_types(document, **types):
    return parse_flow(json.dumps(document.model_dump(mode="json") | {"types": types}))


def python(expression, parameters="InMessage", **settings):
    return ("Python", {"code": f"def main({parameters}):\n    return {expression}", **settings})


def over_list(body, items, **settings):
    """Runs the type `body` for each item, and answers with the list of results."""
    return flow(
        {"in": "InputMessage", "each": ("ForEach", {"body": body, **settings}, {"Items": items}), "out": "OutMessage"},
        "in.Output -> each.Invoke, each.Output -> out.Invoke",
        "each.OutMessage -> out.InMessage",
    )


def errors_of(document):
    return [str(problem) for problem in check(document, registry()) if problem.severity == "error"]


def asking_first():
    """Says a line, asks for approval, and then answers by the model or refuses."""
    return flow(
        {
            **{"in": "InputMessage", "first": ("OutMessage", {}, {"InMessage": "One moment."}), "model": "Basic"},
            "ask": ("AskUser", {"question": "Send {{InMessage}}?", "approval": True}),
            **{"out": "OutMessage", "no": ("OutMessage", {}, {"InMessage": "Not sent."})},
        },
        "in.Output -> first.Invoke, first.Output -> ask.Invoke, ask.Approved -> model.Invoke,"
        "model.Output -> out.Invoke, ask.Rejected -> no.Invoke",
        "in.OutMessage -> ask.InMessage, in.OutMessage -> model.InMessage, model.OutMessage -> out.InMessage",
    )


def asking_twice():
    """Asks for one approval, answers by the model, and asks for another."""
    return flow(
        {
            **{"in": "InputMessage", "model": "Basic", "out": "OutMessage"},
            **{name: ("AskUser", {"question": f"{name}?", "approval": True}) for name in ("First", "Second")},
            "end": ("OutMessage", {}, {"InMessage": "Both."}),
        },
        "in.Output -> First.Invoke, First.Approved -> model.Invoke, model.Output -> out.Invoke,"
        "out.Output -> Second.Invoke, Second.Approved -> end.Invoke",
        "in.OutMessage -> model.InMessage, model.OutMessage -> out.InMessage",
    )


def listing_messages():
    """Answers with all of the conversation's messages, which it keeps in a variable."""
    return flow(
        {
            **{"in": "InputMessage", "add": ("SetVariable", {"name": "all", "mode": "append"})},
            **{"get": ("GetVariable", {"name": "all"}), "out": "OutMessage"},
        },
        "in.Output -> add.Invoke, add.Output -> get.Invoke, get.Output -> out.Invoke",
        "in.OutMessage -> add.InMessage, get.OutMessage -> out.InMessage",
    )


def with_fields():
    fields = [
        {"name": "times", "type": "integer", "required": True},
        {"name": "tone", "choices": ["dry", "warm"], "default": "dry"},
    ]
    return flow(
        {"in": ("InputMessage", {"fields": fields}), "out": ("OutMessage", {"results": ["times", "tone"]})},
        "in.Output -> out.Invoke",
        "in.OutMessage -> out.InMessage, in.times -> out.times, in.tone -> out.tone",
    )
