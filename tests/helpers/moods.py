"""A plugin that asks a model. It imports nothing of ours but `promptblocks.api`."""

from promptblocks.api import (
    Block,
    BlockSettings,
    Card,
    DataPin,
    ModelAlias,
    Pins,
    Prompt,
    ask,
    events,
    filled,
    variable_pins,
)


class MoodSettings(BlockSettings):
    instruction: Prompt = "Name the mood."
    reader: ModelAlias = ""
    shown: tuple[tuple[str, str], ...] = ()


class Mood(Block[MoodSettings]):
    """Names the mood of a message."""

    Settings = MoodSettings
    label = "Read the mood"
    can_fail = True

    def interface(self):
        inputs = variable_pins("{{InMessage}}", self.settings.instruction)
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin("Mood"),))

    def card(self):
        return Card("The mood of {{InMessage}}", self.settings.reader)

    def faults(self):
        if not self.settings.instruction.strip():
            yield "Give it an instruction."

    def with_examples(self, examples):
        return {"shown": [*map(list, self.settings.shown), *([each.message, each.answer] for each in examples)]}

    async def handle(self, step):
        messages = [{"role": "system", "content": filled(self.settings.instruction, step)}]
        for message, mood in self.settings.shown:
            messages += [{"role": "user", "content": message}, {"role": "assistant", "content": mood}]
        messages.append({"role": "user", "content": step.inputs["InMessage"]})
        step.set("Mood", await ask(step, messages, model=self.settings.reader))
        step.fire("Output")


BLOCKS = [Mood]
