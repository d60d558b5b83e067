from random import Random
from typing import Literal

from pydantic import Field

from ...common.errors import UserError
from ...common.text import counted
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text, convert
from ...flows.values.templates import placeholders
from ..answer_matching import TextMetric
from ..prompting import OUT_MESSAGE, required
from . import FAMILY
from .split import Split, split
from .subject import Subject
from .trial import Kind, Trial
from .values import Candidate, TrialQuestion, Verdict


class RoundsSettings(BlockSettings):
    rounds: int = Field(default=10, ge=1, le=1000, description="The first only runs the starting prompt.")
    max_calls: int | None = Field(default=None, ge=1, description="No round starts that would pass this many calls.")
    max_tokens: int | None = Field(default=None, ge=1, description="The same, for tokens.")
    by: Literal["auto", "labels", "judge"] = Field(
        default="auto", description="Auto scores by labels if the expected answers are short, and else asks the judge."
    )
    metric: TextMetric = Field(default="label", description="How an answer is marked against its label.")
    questions: int | None = Field(
        default=None, ge=1, le=1000, description="How many a round asks. Empty means 30 with labels, and 3 without."
    )
    votes: int = Field(default=3, ge=1, le=99, description="The least number of comparisons, each in both orders.")
    unseen: float = Field(default=0.3, ge=0, le=0.9, description="The share of labelled rows that is kept back.")
    max_words: int | None = Field(default=None, ge=1, description="The longest that a rewritten prompt may be.")
    learn: bool = Field(default=False, description="Have one round try the block with no model, if it can do without.")
    seed: int = Field(default=0, description="Decides which questions and examples are drawn.")


class Rounds(Block[RoundsSettings]):
    """Leads the search for a better prompt: draws each round's questions, keeps the best so far, and ends on budget.

    Questions are texts, or objects with `question` and `answer`. Round fires with a Trial and its Kind: `start`,
    `rewrite`, `examples`, `learn`, or at last `unseen`. In that one the starting prompt is the Leader, and meets the
    Finalist. Answer it with Decided. Each answer gives a Record, and a line of OutMessage.
    """

    Settings = RoundsSettings
    label = "Lead the search"
    family = FAMILY
    icon = "podium-gold"
    chooses = False
    can_fail = True

    def interface(self) -> Pins:
        task = (
            *(DataPin("Prompt", needed=True), DataPin("Questions", "list", needed=True), DataPin("Requirements")),
            *(DataPin("Block", "json"), DataPin("Unseen", "list")),
        )
        return Pins(
            (EventPin("Start", tuple(pin.name for pin in task)), EventPin("Decided", ("Best", "Verdict"))),
            events("Report", "Round"),
            (*task, DataPin("Best", "json"), DataPin("Verdict", "json")),
            (
                *(DataPin(OUT_MESSAGE), DataPin("Record", "json"), DataPin("Trial", "json"), DataPin("Kind")),
                *(DataPin("Leader", "json"), DataPin("LeaderPrompt"), DataPin("Rules"), DataPin("Finalist", "json")),
            ),
        )

    def card(self) -> Card:
        return Card("Keeps the best prompt")

    def handle(self, step: Step) -> None:
        _Search(self.settings, step).go_on()


class _Search:
    def __init__(self, settings: RoundsSettings, step: Step) -> None:
        self._settings, self._step, self._state = settings, step, step.state
        self._subject = Subject.read(step.inputs.get("Block") or {}, "The input Block")
        questions, unseen = (
            [TrialQuestion.read(item, f"Item {n} of {pin}") for n, item in enumerate(convert(items, "list", pin), 1)]
            for pin, items in (("Questions", required(step, "Questions")), ("Unseen", step.inputs.get("Unseen") or []))
        )
        self._split: Split = split(questions, unseen, settings.by, settings.questions, settings.unseen, settings.seed)
        self._first = Candidate(prompt=as_text(required(step, "Prompt")), change="The starting prompt.")
        self._spent = step.spent()

    def go_on(self) -> None:
        step, state = self._step, self._state
        if step.event == "Start":
            least, allowed = self._split.sample + 2 * len(self._split.unseen), self._settings.max_calls
            if allowed and allowed < least:
                raise UserError(f"A budget of {allowed:,} calls is too small: measuring alone takes {least:,}.")
            state.update(round=0, best_round=1, dearest=[0, 0], spent=self._spent)
            self._begin("start", self._first)
            return
        trial, best = self._trial(state["kind"]), Candidate.on(step, "Best")
        verdict = Verdict(challenger=best, won=True) if self._has_no_rival() else Verdict.on(step, "Verdict")
        cost = [now - then for now, then in zip(self._spent, state["spent"], strict=True)]
        record = trial.record(step.block, best, verdict)
        record |= {"calls": cost[0], "tokens": cost[1], "against": state["best_round"]}
        lines, ended = [line_of(record)], trial.kind == "unseen"
        state.update(spent=self._spent, dearest=list(map(max, cost, state["dearest"])))
        if verdict.won and not ended:
            best, state["best_round"] = verdict.challenger, trial.round
        if not ended and (reason := self._reason_to_end(best)):
            record["ended"], ended = reason, not self._split.unseen
            lines.append(reason)
            if not ended:
                self._begin("unseen", best)
        elif not ended:
            self._begin(self._next_kind(), best)
        if ended:
            winner = verdict.challenger if trial.kind == "unseen" else best
            lines.append(f"The best is that of round {state['best_round']}:\n{winner.prompt}")
        step.set("Record", record)
        step.set(OUT_MESSAGE, "\n".join(lines))
        step.fire("Report")

    def _has_no_rival(self) -> bool:
        return self._state["kind"] in ("start", "unseen") and self._state["best_round"] == 1

    def _next_kind(self) -> Kind:
        return "learn" if self._tries_learning() else "examples" if self._tries_examples() else "rewrite"

    def _tries_learning(self) -> bool:
        """Return whether the next round is the one that tries the block with no model.

        If there are enough rounds, the prompt gets examples first, so that the two meet on fair terms.
        """
        settings, subject, build = self._settings, self._subject, self._step.block
        if not (settings.learn and self._split.pool and subject.without_model(build)):
            return False
        return self._state["round"] == (1 if subject.ignores_prompt(build) else min(2, settings.rounds - 1))

    def _tries_examples(self) -> bool:
        """Return whether the next round tries examples.

        Every other round does, from the first after the start, as examples help a small model more than wording does.
        """
        is_its_turn = bool(self._split.pool) and self._state["round"] % 2 == 1
        return is_its_turn and self._subject.takes_examples(self._step.block)

    def _reason_to_end(self, best: Candidate) -> str | None:
        settings, split, (calls, tokens) = self._settings, self._split, self._spent
        if self._state["round"] >= settings.rounds:
            return f"The search has had its {counted(settings.rounds, 'round')}."
        if split.by_labels and best.score(split.asked) == len(split.asked):
            return f"All {len(split.asked)} scoring questions are right, so nothing could win. Score on more to go on."
        is_promptless = best.without_model or self._subject.ignores_prompt(self._step.block)
        if is_promptless and not self._tries_learning():
            return "The best learns from its examples alone, so there is no prompt to improve."
        judging = 0 if split.by_labels else split.sample + 2 * max(settings.votes, split.sample)
        round_calls, kept_back = max(self._state["dearest"][0], 1 + split.sample + judging), 2 * len(split.unseen)
        if settings.max_calls and calls + round_calls + kept_back > settings.max_calls:
            return f"Another round would pass the budget of {settings.max_calls:,} calls."
        round_tokens = self._state["dearest"][1] * (1 + kept_back / round_calls)
        if settings.max_tokens and tokens + round_tokens > settings.max_tokens:
            return f"Another round would pass the budget of {settings.max_tokens:,} tokens."
        return None

    def _begin(self, kind: Kind, best: Candidate) -> None:
        step = self._step
        self._state.update(round=self._state["round"] + 1, kind=kind)
        step.set("Trial", self._trial(kind).to_json())
        step.set("Kind", "start" if self._has_no_rival() else kind)
        step.set("Leader", (self._first if kind == "unseen" else best).to_json())
        step.set("LeaderPrompt", best.prompt)
        step.set("Rules", self._rules())
        if kind == "unseen":
            step.set("Finalist", best.to_json())
        step.fire("Round")

    def _trial(self, kind: Kind) -> Trial:
        settings, split, number = self._settings, self._split, self._state["round"]
        marked = split.by_labels or kind == "unseen"
        return Trial(
            round=number,
            kind=kind,
            subject=self._subject,
            questions=split.unseen if kind == "unseen" else split.drawn(Random(f"{settings.seed} {number}")),
            pool=split.pool if kind in ("examples", "learn") else [],
            metric=settings.metric if marked else None,
            labels=split.labels if marked else [],
            **settings.model_dump(include={"votes", "max_words", "seed"}),
        )

    def _rules(self) -> str:
        rules = [as_text(self._step.inputs.get("Requirements") or "").strip() or "Each answer is right and useful."]
        if names := placeholders(self._first.prompt):
            rules.append(f"The prompt keeps {', '.join('{{' + name + '}}' for name in names)}, and adds no variable.")
        if self._settings.max_words:
            rules.append(f"The prompt has at most {self._settings.max_words} words.")
        return "\n".join(rules)


def line_of(record: Values) -> str:
    if record["kind"] == "unseen":
        before, after, rows = record["best_right"], record["right"], record["asked"]
        return f"On {counted(rows, 'unseen row')}: {before / rows:.0%} right before, and {after / rows:.0%} after."
    outcome = "" if record["kind"] == "start" else " won" if record["won"] else " lost"
    return f"Round {record['round']}{outcome}. {record['change']} {record['reason']}".strip()
