"""A program as one was written for commit 1bf4407's `promptblocks.api`. It must work unchanged, so do not edit it."""

import asyncio
import json

from promptblocks.api import (
    AsyncRunner,
    Block,
    BlockSettings,
    DataPin,
    Event,
    EventPin,
    Flow,
    LongText,
    Pins,
    Prompt,
    Question,
    Run,
    RunError,
    Runner,
    Step,
    UserError,
    events,
)


class TallySettings(BlockSettings):
    heading: Prompt = "Total"
    notes: LongText = ""


class Tally(Block[TallySettings]):
    """Counts words, a moment later."""

    Settings = TallySettings
    family = "Text"
    icon = "counter"
    can_fail = True

    def interface(self) -> Pins:
        done = (EventPin("Output", ("OutMessage",)),)
        return Pins(events("Invoke"), done, (DataPin("InMessage", "text", needed=True),), (DataPin("OutMessage"),))

    async def handle(self, step: Step) -> None:
        if step.event == "Due":
            step.set("OutMessage", f"{self.settings.heading}: {step.state['words']}")
            step.fire("Output")
            return
        if not step.inputs["InMessage"]:
            raise UserError("There are no words.")

        async def count(_):
            return len(step.inputs["InMessage"].split())

        step.state["words"] = await step.effect("count", {"at": step.now().year > 2000}, count)
        step.warn(f"Random: {0 <= step.random() < 1}")
        step.wake_after(0, "Due")


seen = {}
translate = (
    Flow("Translate")
    .add("in", "InputMessage", fields=[{"name": "language", "default": "French"}])
    .add("ask", "Basic", prompt="Put into {{language}}: {{InMessage}}")
    .add("out", "OutMessage")
    .chain("in", "ask", "out")
    .wire("in.language -> ask.language")
)
translate.save("translate.json")
tally = Flow("Tally").add("in", "InputMessage").add("ask", "AskUser", question="Which words?", choices=["a b", ""])
tally.add("tally", Tally, heading="Words").add("out", "OutMessage").chain("in", "ask", "tally", "out")
failing = Flow().add("in", "InputMessage").add("tally", Tally).add("out", "OutMessage").chain("in", "tally", "out")
seen["check"] = translate.check() + tally.check()

with Runner() as runner:
    run = runner.run(Flow.load("translate.json"), "Good day", inputs={"language": "German"}, user="ann")
    step = run.to_json()["steps"][1]
    seen["run"] = [isinstance(run, Run), run.status, run.output, run.results, run.error, run.to_json()["user"]]
    seen["step"] = [step["block"], step["inputs"], step["outputs"], step["fired"], step["calls"][0]["reply"]]
    streamed = list(runner.stream(translate, "Hello", after=run))
    seen["stream"] = [all(isinstance(event, Event) for event in streamed), [event.kind for event in streamed]]
    seen["text"] = ["".join(e.data["text"] for e in streamed if e.kind == "text"), streamed[-1].run.output]
    waiting = runner.run(tally, "Count")
    seen["question"] = [waiting.status, waiting.questions == [Question("ask", "Which words?", ["a b", ""])]]
    seen["asked"] = [event.data for event in runner.stream(tally, "Count") if event.kind == "question"]
    try:
        runner.run(failing, "")
    except RunError as error:
        seen["failure"] = [isinstance(error, UserError), error.run.status, error.run.error]
    seen["recall"] = runner.run(Flow.load("recall"), "My bike is red.", user="ann").status


async def later() -> None:
    async with AsyncRunner() as runner:
        answered = await runner.answer(waiting.id, "a b", flow=tally)
        seen["answered"] = [answered.output, answered.to_json()["steps"][3]["warnings"]]


asyncio.run(later())
print(json.dumps(seen, indent=1))
