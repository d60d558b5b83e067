import re
from itertools import cycle, islice

from ...common.errors import UserError
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, EventPin, Pins, events
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.values.json_values import Values, as_text, convert
from ..answer_matching import plain
from ..prompting import required
from . import FAMILY
from .trial import Trial
from .values import Candidate, TrialQuestion, Verdict

_CHOICE = re.compile(r"<better>\s*(?:answer\s+)?([AB])\s*</better>", re.IGNORECASE)


class CompareAnswers(Block[BlockSettings]):
    """Decides whether a challenger beats the best prompt, on the same questions.

    With labels, it must get more of them right. Without, Judge fires with Pairs, each with `question`, `wanted`, `a`
    and `b`; give Judged a reply to each that holds `<better>A</better>` or `<better>B</better>`. Each pair comes in
    both orders, and is a win only if the challenger is chosen in both. It must win most of the comparisons.
    """

    label = "Compare answers"
    family = FAMILY
    icon = "scale-balance"
    can_fail = True

    def interface(self) -> Pins:
        sides = tuple(DataPin(name, "json", needed=True) for name in ("Trial", "Best", "Challenger"))
        return Pins(
            (EventPin("Invoke", tuple(pin.name for pin in sides)), EventPin("Judged", ("Replies",))),
            events("Judge", "Output"),
            (*sides, DataPin("Replies", "list")),
            (DataPin("Pairs", "list"), DataPin("Verdict", "json")),
        )

    def card(self) -> Card:
        return Card("Is the challenger better?", events={"Output": "Decided"})

    def handle(self, step: Step) -> None:
        trial, best, new = Trial.on(step, "Trial"), Candidate.on(step, "Best"), Candidate.on(step, "Challenger")
        differing = [q for q in trial.questions if best.answers[q.key].text != new.answers[q.key].text]
        compared = list(islice(cycle(differing), max(trial.votes, len(differing))))
        if trial.metric:
            ours, theirs = new.score(trial.questions), best.score(trial.questions)
            reason = f"{ours} of {len(trial.questions)} right, against {theirs}."
            verdict = Verdict(challenger=new, won=ours > theirs, reason=reason)
        elif not compared:
            verdict = Verdict(challenger=new, reason="Its answers are the same as the best's.")
        elif step.event == "Invoke":
            step.set("Pairs", [_pair(q, *sides) for q in compared for sides in ((best, new), (new, best))])
            step.fire("Judge")
            return
        else:
            verdict = _counted(new, compared, convert(required(step, "Replies"), "list", "Replies"))
        step.set("Verdict", verdict.to_json())
        step.fire("Output")


def choice_in(reply: str) -> str:
    """Return "a" or "b", or "" for a reply that chose neither."""
    word = plain([reply, *_CHOICE.findall(reply)][-1]).removeprefix("answer ")
    return word if word in ("a", "b") else ""


def _pair(question: TrialQuestion, first: Candidate, second: Candidate) -> Values:
    a, b = (side.answers[question.key].text or "(no answer)" for side in (first, second))
    return {"question": question.text, "wanted": question.expected or "(not given)", "a": a, "b": b}


def _counted(new: Candidate, compared: list[TrialQuestion], replies: list[object]) -> Verdict:
    if len(replies) != 2 * len(compared):
        raise UserError(f"There were {2 * len(compared)} pairs, but Replies has {len(replies)} items.")
    choices = [choice_in(as_text(reply)) for reply in replies]
    votes = [
        (question.key, {"a": "best", "b": "new"}.get(first, ""), {"a": "new", "b": "best"}.get(second, ""))
        for question, first, second in zip(compared, choices[::2], choices[1::2], strict=True)
    ]
    wins, losses = (sum(first == second == side for _, first, second in votes) for side in ("new", "best"))
    reason = f"The judge chose it in both orders {wins} of {len(votes)} times, and the best {losses}."
    if unread := choices.count(""):
        reason += f" {unread} of the {len(choices)} replies chose neither."
    return Verdict(challenger=new, won=2 * wins > len(votes), reason=reason, votes=votes)
