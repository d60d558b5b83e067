from collections.abc import Iterator

from pydantic import Field

from ...common.text import counted, one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import PairsValuesWithExits
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import ANSWER, Effect, Step
from ...flows.values.json_values import Values, as_text
from ...services.memory.store import MemoryStore
from ...services.models.chat import message
from ..asking import ModelAlias, ask, object_schema
from ..classification import Category, SortingPrompt, SortingSystem, sort, sorting_faults, sorting_pins
from ..prompting import IN_MESSAGE, OUT_MESSAGE, PASSED_ON, message_of
from ..tools.ask_user import yes_or_no
from . import FAMILY
from .retrieval import DEFAULT_COUNT, facts_for

# This event starts the block's own further step. It cannot clash with a pin, as no pin's name has a dot.
_ANSWERED = "forget.answer"
_MAX_QUOTED = 40
_TOPIC, _EVERYTHING, _OTHER = "Topic", "Everything", "Other"
_MEANINGS = (
    Category(
        name=_TOPIC,
        word="erase one topic",
        description="an order to erase what you remember about a topic that it names",
        examples=("Forget where I work.", "Please remove all I told you about the wedding.", "把我的地址忘掉"),
    ),
    Category(
        name=_EVERYTHING,
        word="erase all",
        description="an order to erase your whole memory",
        examples=("Wipe your memory.",),
    ),
    Category(
        name=_OTHER,
        word="other",
        description="a question, a statement, a reminder, or a way to say never mind",
        examples=("Nah, scrap that. How old is my nephew?", "Do not forget the rehearsal."),
    ),
)
_WHICH = (
    "These facts are stored:\n{facts}\n\nList the numbers of those that the user asks you to forget, and no others."
)
_HISTORY = "The messages that told it, and the answers that used it, stay in the run history until those are deleted."


class ForgetSettings(BlockSettings):
    commands: tuple[str, ...] = Field(
        default=("forget", "忘记", "忘掉"),
        description="Only a message with one of these words is put to the model, one a line. With none, each is.",
    )
    prompt: SortingPrompt = "Classify this sentence:\n{{InMessage}}"
    system: SortingSystem = "Sort the user's message into one class. Do not answer it."
    model: ModelAlias = ""


class Forget(Block[ForgetSettings], PairsValuesWithExits):
    """Deletes the facts that a message asks it to forget, once the user has seen them and said yes.

    The model says whether the message asks for that, and which facts it means. Report says what went. Any other
    message, such as a figure of speech, is passed on through Other.
    """

    Settings = ForgetSettings
    label = "Forget"
    keywords = ("memory", "delete", "erase")
    family = FAMILY
    reaches = "memory"
    icon = "database-remove-outline"
    can_fail = True
    revision = 1

    def interface(self) -> Pins:
        outputs = (PASSED_ON, DataPin("Report"))
        return Pins(events("Invoke"), events("Output", _OTHER), sorting_pins(self.settings), outputs)

    def faults(self) -> Iterator[str]:
        return sorting_faults(self.settings, _MEANINGS)

    def card(self) -> Card:
        return Card("What {{InMessage}} asks, after a yes", self.settings.model, {"Output": "Forgotten"})

    def value_with(self, event: str) -> str | None:
        return "Report" if event == "Output" else None

    async def handle(self, step: Step) -> None:
        waiting = step.state.setdefault("waiting", [])
        if step.event != _ANSWERED:
            await self._take_message(step, waiting)
        elif (answer := yes_or_no(as_text(step.inputs.get(ANSWER, "")))) is None:
            step.warn("The answer must be yes or no.")
        else:
            asked = waiting.pop(0)
            report = await _deleted(step, asked["ids"]) if answer == "yes" else "I have forgotten nothing."
            _report(step, asked["message"], report)
        if waiting:
            step.wake_on_answer({"text": waiting[0]["question"], "choices": ["yes", "no"]}, _ANSWERED)

    async def _take_message(self, step: Step, waiting: list[Values]) -> None:
        text = message_of(step)
        if (meant := await self._meant(step, text)) == _OTHER:
            step.set(OUT_MESSAGE, step.inputs.get(IN_MESSAGE, text))
            step.fire(_OTHER)
        elif facts := await (_all_facts(step) if meant == _EVERYTHING else self._named(step, text)):
            quoted = [f"- {one_line(fact['text'], 200)}" for fact in facts[:_MAX_QUOTED]]
            more = [f"- and {len(facts) - len(quoted):,} more"] if len(facts) > len(quoted) else []
            question = "\n".join([f"Forget {counted(len(facts), 'fact')} for good?", *quoted, *more])
            waiting.append({"message": text, "question": question, "ids": [fact["id"] for fact in facts]})
        else:
            _report(step, text, "I remember nothing, so there is nothing to forget.")

    async def _meant(self, step: Step, text: str) -> str:
        words = [word.strip().casefold() for word in self.settings.commands if word.strip()]
        if words and not any(word in text.casefold() for word in words):
            return _OTHER
        return await sort(step, text, self.settings, _MEANINGS, _OTHER)

    async def _named(self, step: Step, text: str) -> list[Values]:
        if not (facts := dict(enumerate(await facts_for(step, text, DEFAULT_COUNT), 1))):
            return []
        listing = "\n".join(f"{number}. {' '.join(fact['text'].split())}" for number, fact in facts.items())
        messages = [message("system", _WHICH.format(facts=listing)), message("user", text)]
        # The model must name a fact, as a small one often names none. The user sees its choice before any is deleted.
        numbers = {"type": "array", "items": {"type": "integer", "enum": list(facts)}, "minItems": 1}
        numbers["maxItems"] = len(facts)
        chosen = await ask(step, messages, model=self.settings.model, schema=object_schema({"forget": numbers}))
        return [fact for number, fact in facts.items() if number in chosen["forget"]]


async def _all_facts(step: Step) -> list[Values]:
    async def read(_: Effect) -> list[Values]:
        facts = step.service(MemoryStore).facts(step.request.user)
        # The journal gets the words of only those that are shown.
        return [{"id": fact.id, "text": fact.text if n < _MAX_QUOTED else ""} for n, fact in enumerate(facts)]

    return await step.effect("all facts", {"user": step.request.user}, read, repeatable=True)


async def _deleted(step: Step, ids: list[int]) -> str:
    user = step.request.user

    async def delete(_: Effect) -> None:
        # Some may have gone while the question was open.
        store = step.service(MemoryStore)
        store.forget(user, sorted({fact.id for fact in store.facts(user)}.intersection(ids)))

    await step.effect("forget", {"user": user, "facts": ids}, delete, repeatable=True)
    return f"I have forgotten {counted(len(ids), 'fact')}. {_HISTORY}"


def _report(step: Step, text: str, report: str) -> None:
    step.set(OUT_MESSAGE, text)
    step.set("Report", report)
    step.fire("Output")
