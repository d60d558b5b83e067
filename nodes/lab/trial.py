"""Defines one round of the search: what is asked in it, and the record that it leaves."""

from typing import Literal

from ...flows.values.json_values import Values
from ..answer_matching import TextMetric
from .subject import Build, Subject
from .values import Candidate, TrialQuestion, Value, Verdict

Kind = Literal["start", "rewrite", "examples", "learn", "unseen"]


class Trial(Value):
    round: int
    kind: Kind
    subject: Subject
    questions: list[TrialQuestion]
    # These questions may be chosen as examples.
    pool: list[TrialQuestion] = []
    # With None, a judge decides.
    metric: TextMetric | None = None
    labels: list[str] = []
    votes: int
    max_words: int | None = None
    seed: int

    def record(self, build: Build, best: Candidate, verdict: Verdict) -> Values:
        new, texts = verdict.challenger, {question.key: question.text for question in self.questions}
        # A rewrite that was refused has answered nothing.
        asked = [question for question in self.questions if question.key in new.answers]
        scored = bool(self.metric and asked)
        return {
            "round": self.round,
            "kind": self.kind,
            "prompt": new.prompt,
            "examples": [{"question": example.text, "answer": example.expected} for example in new.examples],
            "settings": self.subject.changes(build, new.prompt, new.examples, new.without_model),
            "change": new.change,
            "won": verdict.won,
            "reason": verdict.reason or (f"{new.score(asked)} of {len(asked)} right." if scored else ""),
            "asked": len(asked),
            "right": new.score(asked) if scored else None,
            "best_right": best.score(asked) if scored else None,
            "answers": [
                {
                    "question": question.text,
                    "expected": question.expected,
                    "answer": new.answers[question.key].text,
                    "right": new.answers[question.key].right,
                    "error": new.answers[question.key].error,
                    "best": best.answers[question.key].text,
                }
                for question in asked
            ],
            "votes": [{"question": texts[key], "chosen": chosen} for key, *chosen in verdict.votes],
        }
