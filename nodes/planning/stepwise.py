"""Planning by small questions: the model names the task of each phrase, and code wires the tasks by their kinds."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from ...common.errors import UserError
from ...flows.document.attachments import medium_of
from ...flows.document.step import Step
from ...flows.document.values import Values
from ...services.experts.tasks import MEDIA, TASKS, Task, kind_of
from ...services.models.chat import message
from ..asking import ask, object_schema
from ..sorting import Category, sort
from .phrases import Phrase, phrases_of
from .plan import reference
from .shortlist import shortlisted

NO_TASK = "none"
_MAX_PHRASES = 24
_MENTIONS = {
    "image": re.compile(r"\b(picture|photo|image|screenshot)s?\b|图片|照片", re.IGNORECASE),
    "audio": re.compile(r"\b(recording|audio|clip)s?\b|录音|音频", re.IGNORECASE),
}
_CALLED = {"image": "a picture", "audio": "a recording"}
# The task that turns a medium into text, for a text task that has no other.
_TO_TEXT = {"audio": ("automatic-speech-recognition",), "image": ("image-to-text", "text-recognition")}
# Their text is an instruction, so the phrase itself belongs in it.
_INSTRUCTED = ("text-generation", "conversational", "image-editing")
_DESCRIBED = ("text-to-image", "text-to-video")
_NEEDS_A_GIVEN_TEXT = ("question-answering", "sentence-similarity", "tabular-classification")
_COPYING = {
    "language": ("the language to translate into", ("Put this text in Dutch", "Dutch"), ("把它译成日语", "日语")),
    "labels": (
        "the labels to choose from",
        ("Is this text about cars or boats?", "cars, boats"),
        ("Sort it as urgent, normal or spam", "urgent, normal, spam"),
    ),
    "text": (
        "the text to work on",
        ("Say good night everyone out loud", "good night everyone"),
        ("what is the tone of the soup was cold again", "the soup was cold again"),
    ),
}


@dataclass(frozen=True)
class Asking:
    system: str
    copying_system: str
    model: str
    shortlist: int
    prompt: str = "{{InMessage}}"


class Stepwise:
    def __init__(self, step: Step, asking: Asking, examples: Sequence[Category], available: Collection[str]) -> None:
        self._step, self._asking, self._available = step, asking, available
        self._categories = _categories(examples, available)
        self._attached = [str(file["name"]) for file in step.request.files]
        self._plan: list[Values] = []
        # What the next task would work on, by kind; and the latest findings, which only some tasks work on.
        self._latest: dict[str, list[str]] = {k: [n for n in self._attached if medium_of(n) == k] for k in MEDIA}
        self._findings: list[str] = []
        self._texts: list[str] = []

    async def plan(self, request: str) -> list[Values]:
        phrases = phrases_of(request, self._attached)
        chosen = await self._sorted(phrases)
        whole = phrases_of(request, self._attached, lead_in=False)
        if self._attached and not any(chosen) and whole != phrases:
            phrases, chosen = whole, await self._sorted(whole)
        if not any(chosen) and (task := await self._task_for_the_file(phrases)):
            chosen[-1] = task
        self._texts = [text for phrase in phrases for text in phrase.texts]
        self._latest["text"] = self._texts[:1]
        unasked = ". ".join(phrase.words for phrase, task in zip(phrases, chosen, strict=True) if not task)
        for phrase, task in zip(phrases, chosen, strict=True):
            if task and (not self._plan or self._plan[-1]["task"] != task.name or phrase.texts or phrase.files):
                await self._add(task, phrase, request, unasked)
        return self._plan

    async def _sorted(self, phrases: list[Phrase]) -> list[Task | None]:
        """A task is offered only if what it works on is there, or is spoken of."""
        if len(phrases) > _MAX_PHRASES:
            self._step.warn(
                f"Only the first {_MAX_PHRASES} phrases were searched for tasks. Put a long text in quotes."
            )
        kinds: set[str] = {medium_of(name) or "" for name in self._attached}
        kinds |= {medium_of(name) or "" for phrase in phrases for name in phrase.files}
        kinds |= {"text" for phrase in phrases if phrase.texts}
        chosen: list[Task | None] = []
        for phrase in phrases[:_MAX_PHRASES]:
            there = kinds | {kind for kind, words in _MENTIONS.items() if words.search(phrase.words)}
            offered = [c.name for c in self._categories if c.name == NO_TASK or _can_work(TASKS[c.name], there)]
            if sum(len(each.texts) for each in phrases) + sum(map(bool, chosen)) < 2:
                offered = [name for name in offered if name != "sentence-similarity"]
            task = await self._chosen(phrase.words, offered)
            kinds |= set(task.gives if task else ())
            chosen.append(task)
        return chosen + [None] * (len(phrases) - len(chosen))

    async def _task_for_the_file(self, phrases: list[Phrase]) -> Task | None:
        """Plain chat cannot see a picture or hear a recording, and would make up what it holds."""
        media = {medium_of(name) for name in self._attached}
        offered = [name for name in self._available if TASKS[name].arguments[0] in media]
        if not (phrases and offered):
            return None
        return await self._chosen(". ".join(phrase.words for phrase in phrases), offered)

    async def _chosen(self, words: str, offered: Collection[str]) -> Task | None:
        categories = [each for each in self._categories if each.name in offered]
        few = await shortlisted(self._step, words, categories, self._asking.shortlist, NO_TASK)
        if len(few) == 1:
            return TASKS.get(few[0])
        return TASKS.get(await sort(self._step, words, self._asking, self._categories, NO_TASK, few))

    async def _add(self, task: Task, phrase: Phrase, request: str, unasked: str) -> None:
        main, *others = task.arguments
        if main == "text":
            sources = await self._text_for(task, phrase, request, unasked)
        else:
            sources = [name for name in phrase.files if medium_of(name) == main] or self._latest[main]
        if not sources:
            raise UserError(f"That needs {_CALLED[main]}, and none is attached to this message.")
        further = {name: await self._further(name, phrase, request, sources) for name in others}
        self._append(task, [{main: source} | further for source in sources])

    def _append(self, task: Task, arguments: list[Values]) -> None:
        ids = range(len(self._plan), len(self._plan) + len(arguments))
        self._plan += [{"task": task.name, "id": n, "args": args} for n, args in zip(ids, arguments, strict=True)]
        if task.gives[0] == "text" and task.finding:
            self._findings = [reference(number) for number in ids]
        else:
            self._latest[task.gives[0]], self._findings = [reference(number) for number in ids], []

    async def _text_for(self, task: Task, phrase: Phrase, request: str, unasked: str) -> list[str]:
        own = phrase.texts[:1] if task.arguments == ("text",) or not self._plan else []
        if task.name in _INSTRUCTED:
            return ["\n\n".join([phrase.words, *(own or self._findings or self._latest["text"])])]
        if task.name in _DESCRIBED or task.name == "text-to-speech":
            own = own or self._findings
        if found := own or self._latest["text"] or self._findings:
            return found
        for medium, names in _TO_TEXT.items():
            if (name := next((n for n in names if n in self._available), None)) and self._latest[medium]:
                self._append(TASKS[name], [{medium: source} for source in self._latest[medium]])
                return self._latest["text"]
        if task.name in _DESCRIBED:
            return [phrase.words]
        self._latest["text"] = [unasked or await self._copied("text", request) or request]
        return self._latest["text"]

    async def _further(self, name: str, phrase: Phrase, request: str, used: list[str]) -> str:
        spare = [text for text in (*phrase.texts, *self._texts) if text not in used]
        if name == "other":
            return next(iter(spare), self._findings[0] if self._findings else "")
        if name in ("question", "text"):
            return next((text for text in spare if text.endswith("?")), phrase.words + "?" * (name == "question"))
        if name == "labels":
            whole = ", ".join(each.words for each in phrases_of(request, self._attached))
            return ", ".join(spare) if len(spare) > 1 else await self._copied(name, whole)
        return await self._copied(name, phrase.words) or "English"

    async def _copied(self, name: str, request: str) -> str:
        """Empty unless the request holds what the model gives."""
        wanted, *examples = _COPYING[name]
        messages = [message("system", f"{self._asking.copying_system} {wanted}.")]
        for asked, answer in examples:
            messages += [message("user", asked), message("assistant", json.dumps({name: answer}, ensure_ascii=False))]
        messages.append(message("user", request))
        schema = object_schema({name: {"type": "string", "maxLength": min(len(request), 500)}})
        parts = (await ask(self._step, messages, model=self._asking.model, schema=schema))[name].split(",")
        return ",".join(part for part in parts if part.strip().casefold() in request.casefold()).strip()


def _can_work(task: Task, kinds: set[str]) -> bool:
    kind = kind_of(task.arguments[0])
    return kind in kinds or (kind == "text" and task.name not in _NEEDS_A_GIVEN_TEXT)


def _categories(examples: Sequence[Category], available: Collection[str]) -> list[Category]:
    """The same for every request, so that the model reads them once."""
    known = {each.name: each for each in examples}
    tasks = [
        Category(
            name=task.name,
            word=(own := known.get(task.name, Category())).word or task.word,
            description=own.description or task.does,
            examples=own.examples,
        )
        for task in TASKS.values()
        if task.name in available
    ]
    return [*tasks, known.get(NO_TASK, Category(name=NO_TASK))]
