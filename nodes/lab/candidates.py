"""Defines two blocks that make a new candidate, one from a model's rewrite and one by choosing examples."""

import re
from collections import Counter, defaultdict
from itertools import zip_longest
from random import Random

from pydantic import Field

from ...common.text import counted, one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.templates import placeholders
from ..answer_matching import plain
from ..prompting import IN_MESSAGE, message_of
from . import FAMILY
from .tidy_prompt import unfenced
from .trial import Trial
from .values import Candidate, TrialQuestion, Verdict

_GIVEN = (DataPin("Trial", "json", needed=True), DataPin("Best", "json", needed=True))
_CHANGE = re.compile(r"<change>(.*?)</change>", re.DOTALL)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")


class ReadRewrite(Block[BlockSettings]):
    """Reads a model's rewrite of the best prompt, from `<change>` and `<prompt>` tags.

    Refused fires, with a Verdict, if the prompt is empty, cut off, unchanged or too long, or has other variables.
    """

    label = "Read a rewrite"
    family = FAMILY
    icon = "text-box-check-outline"
    can_fail = True

    def interface(self) -> Pins:
        outputs = (DataPin("Candidate", "json"), DataPin("Verdict", "json"))
        return Pins(events("Invoke"), events("Output", "Refused"), (DataPin(IN_MESSAGE, needed=True), *_GIVEN), outputs)

    def card(self) -> Card:
        return Card("Takes the new prompt out", events={"Output": "Usable"})

    def handle(self, step: Step) -> None:
        trial, best, reply = Trial.on(step, "Trial"), Candidate.on(step, "Best"), message_of(step)
        change = _CHANGE.search(reply)
        before, opened, inside = _CHANGE.sub("", reply, 1).partition("<prompt>")
        whole, closed, _ = inside.rpartition("</prompt>")
        prompt = unfenced(whole if closed else inside if opened else before)
        summary = one_line(change[1], 300) if change else ""
        candidate = Candidate(prompt=prompt, examples=best.examples, change=summary or "Rewrote the prompt.")
        if fault := "it was cut off" if opened and not closed else _fault(prompt, best.prompt, trial.max_words):
            step.set("Verdict", Verdict(challenger=candidate, reason=f"It was not tried, as {fault}.").to_json())
            step.fire("Refused")
        else:
            step.set("Candidate", candidate.to_json())
            step.fire("Output")


def _fault(prompt: str, best: str, max_words: int | None) -> str | None:
    if not prompt or prompt.split() == best.split():
        return "it is the same as the best" if prompt else "it is empty"
    old, new = placeholders(best), placeholders(prompt)
    for verb, names, others in (("drops", old, new), ("adds", new, old)):
        if odd := [name for name in names if name not in others]:
            return f"it {verb} the variable {{{{{odd[0]}}}}}"
    return f"it has more than {max_words} words" if max_words and len(_WORD.findall(prompt)) > max_words else None


class PickExamplesSettings(BlockSettings):
    each: int = Field(default=4, ge=1, le=100, description="How many examples of one label a round adds.")
    total: int = Field(default=96, ge=1, le=500, description="The most in all. Where no label repeats, a twelfth.")
    characters: int = Field(default=6000, ge=100, description="The most text in all, to fit a small model's context.")


class PickExamples(Block[PickExamplesSettings]):
    """Makes a candidate of the best prompt with labelled examples, which are never among the questions that score it.

    The labels get equal shares. If the best has examples already, rounds take turns: one adds more of each label,
    and the next draws those of the labels that it got wrong again.
    """

    Settings = PickExamplesSettings
    label = "Pick examples"
    family = FAMILY
    icon = "format-list-checks"
    can_fail = True

    def interface(self) -> Pins:
        return Pins(events("Invoke"), events("Output"), _GIVEN, (DataPin("Candidate", "json"),))

    def card(self) -> Card:
        return Card("Adds labelled examples")

    def handle(self, step: Step) -> None:
        settings, trial, best = self.settings, Trial.on(step, "Trial"), Candidate.on(step, "Best")
        order = Random(f"{trial.seed} {trial.round}")
        repeating = 2 * len({plain(question.expected) for question in trial.pool}) <= len(trial.pool)
        most = settings.total if repeating else max(1, settings.total // 12)
        grows = trial.round % 4 == 0 and len(best.examples) < min(most, len(trial.pool))
        share = max(Counter(plain(example.expected) for example in best.examples).values(), default=0)
        share += settings.each if grows or not share else 0
        missed = {plain(q.expected) for q in trial.questions if not best.answers[q.key].right}
        kept = [example for example in best.examples if grows or (missed and plain(example.expected) not in missed)]
        by_label: dict[str, dict[str, TrialQuestion]] = defaultdict(dict)
        for question in (*kept, *order.sample(trial.pool, len(trial.pool))):
            by_label[plain(question.expected)][question.key] = question
        groups = [list(group.values())[:share] for group in by_label.values()]
        # Where answers do not repeat, a missed one says nothing about which example to change.
        if most < len(groups):
            order.shuffle(groups)
        chosen, room = [], settings.characters
        for question in (question for layer in zip_longest(*groups) for question in layer if question):
            if len(chosen) < most and (size := len(question.text) + len(question.expected)) <= room:
                chosen.append(question)
                room -= size
        order.shuffle(chosen)
        new = len({question.key for question in chosen} - {example.key for example in best.examples})
        added = grows or not best.examples
        change = f"Added {counted(new, 'example')}." if added else f"Changed {new} of the examples."
        step.set("Candidate", Candidate(prompt=best.prompt, examples=chosen, change=change).to_json())
        step.fire("Output")
