import re

from pydantic import Field

from ...common.text import counted, one_line, well_formed
from ...flows.document.block import Block, BlockSettings
from ...flows.document.card import Card
from ...flows.document.pins import DataPin, Pins, events
from ...flows.document.step import Effect, Step
from ...flows.document.values import Values
from ...services.memory.questions import Question
from ...services.memory.store import MemoryStore
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, day_of, message_of
from .recall import recall

_POLITE = (
    r"(?:(?:please|ok|okay|now|just|actually|(?:can|could|would|will) you|i want you to|you can)[ ,]+|请你?|帮我)*"
)
_EVERYTHING = re.compile(
    r"(?:everything|all)(?: (?:that )?(?:you know|you remember|i(?:'ve| have)? (?:told you|said)))?(?: about me)?"
    r"|(?:关于我的)?(?:一切|所有)的?(?:事情?|信息|内容)?"
)
_MAX_QUOTED = 5
_HISTORY = (
    "The messages that told it, and the prompts and answers that used it, remain in the run history. Delete those "
    "runs in the Runs panel, or find them with `promptblocks runs --search`."
)


class ForgetSettings(BlockSettings):
    commands: tuple[str, ...] = Field(
        default=("forget", "忘记", "忘掉"), description="The words that such a message starts with, one a line."
    )


class Forget(Block[ForgetSettings]):
    """Deletes facts when a message starts with "Forget", and says what went and what remains.

    It deletes the facts that have every keyword of the rest, with those that they replaced. It never deletes by
    meaning, and asks no model. Any other message is passed on through Other.
    """

    Settings = ForgetSettings
    label = "Forget"
    keywords = ("memory", "delete", "erase")
    family = "Memory"
    reaches = "memory"
    icon = "database-remove-outline"
    can_fail = True

    def interface(self) -> Pins:
        pins = (DataPin(IN_MESSAGE, needed=True),), (PASSED_ON, DataPin("Report"))
        return Pins(events("Invoke"), events("Output", "Other"), *pins)

    def card(self) -> Card:
        return Card("If {{InMessage}} asks to forget", events={"Output": "Forgotten"})

    def value_with(self, event: str) -> str | None:
        return "Report" if event == "Output" else super().value_with(event)

    async def handle(self, step: Step) -> None:
        text, user = message_of(step), step.request.user
        step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
        if (subject := self._subject(well_formed(text))) is None:
            step.fire("Other")
            return

        async def forget(_: Effect) -> Values:
            store, today = step.service(MemoryStore), day_of(step)
            facts = store.facts(user) if _EVERYTHING.fullmatch(subject) else store.about(user, subject, today)
            store.forget(user, [fact.id for fact in facts])
            question = Question.read(subject, today)
            near = (await recall(step, question, None, 3))[0] if question.words and not facts else None
            shown = near.facts if near and near.relevant else facts[-_MAX_QUOTED:]
            return {"deleted": len(facts), "shown": [one_line(fact.text, 200) for fact in shown]}

        done = await step.effect("forget", {"user": user, "subject": subject}, forget, repeatable=True)
        step.set("Report", _report(done["deleted"], done["shown"]))
        step.fire("Output")

    def _subject(self, text: str) -> str | None:
        commands = "|".join(re.escape(word.strip().casefold()) for word in self.settings.commands if word.strip())
        plain = text[:2000].casefold().replace("’", "'").strip()
        match = commands and re.match(rf"{_POLITE}(?:{commands})(?![a-z-])(.*)", plain, re.DOTALL)
        return re.sub(r"(?:,? ?please|吧)$", "", match[1].strip(" :,.!?。！？：")) if match else None


def _report(deleted: int, shown: list[str]) -> str:
    quoted = "".join(f"\n- {text}" for text in shown)
    if deleted:
        return (
            f"I have forgotten {counted(deleted, 'fact')}{', among them' * (deleted > len(shown))}:{quoted}\n{_HISTORY}"
        )
    if shown:
        return f"I have forgotten nothing: no fact has all those words. To forget one of these, use its words:{quoted}"
    return "I have forgotten nothing, as I found no such fact. Name it, as in: Forget where my bike is."
