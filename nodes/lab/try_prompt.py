import asyncio
from dataclasses import replace

from pydantic import Field

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.block import Block
from ...flows.blocks.card import Card
from ...flows.blocks.pins import DataPin, Pins, events
from ...flows.blocks.protocols import ANY_NAME, BuildsFlows
from ...flows.blocks.settings import BlockSettings
from ...flows.blocks.step import Step
from ...flows.document.flow import BlockSpec, Flow
from ..answer_matching import is_right
from ..prompting import OUT_MESSAGE
from . import FAMILY
from .trial import Trial
from .values import Candidate, TrialAnswer

TRIED_BLOCK = "answer"
_MAX_SHOWN_LENGTH = 1500


class TryPromptSettings(BlockSettings):
    concurrency: int = Field(default=8, ge=1, le=500, description="How many questions may be under way at once.")
    shown: int = Field(default=3, ge=1, le=100, description="How many answers OutMessage shows, wrong ones first.")


class TryPrompt(Block[TryPromptSettings], BuildsFlows):
    """Gives a candidate's prompt to the block that is being improved, and asks it a trial's questions.

    Each question is a step inside this one. One that the candidate has answered before is not asked again. A reply
    that the block cannot read is a wrong answer; a call that fails is a failure of this block.
    """

    Settings = TryPromptSettings
    label = "Try a prompt"
    family = FAMILY
    icon = "test-tube"
    can_fail = True

    def interface(self) -> Pins:
        inputs = (DataPin("Trial", "json", needed=True), DataPin("Candidate", "json", needed=True))
        return Pins(events("Invoke"), events("Output"), inputs, (DataPin("Answered", "json"), DataPin(OUT_MESSAGE)))

    def card(self) -> Card:
        return Card("On this round's questions")

    def inner_blocks(self) -> dict[str, BlockSpec | None]:
        return {ANY_NAME: None}

    async def handle(self, step: Step) -> None:
        trial, candidate = Trial.on(step, "Trial"), Candidate.on(step, "Candidate")
        changes = trial.subject.changes(step.block, candidate.prompt, candidate.examples, candidate.without_model)
        settings = trial.subject.settings | changes
        flow = Flow(name="Candidate", blocks={TRIED_BLOCK: BlockSpec(type=trial.subject.type, settings=settings)})
        block = step.block(trial.subject.type, settings)
        if not block.Settings.asks_model():
            raise UserError(f"'{trial.subject.type}' is not a type of block that asks a model.")
        answers: dict[str, TrialAnswer] = {}
        pending = ((n, question) for n, question in enumerate(trial.questions) if question.key not in candidate.answers)

        async def work() -> None:
            for index, question in pending:
                context = question.model_dump(include={"message", "history", "environment"})
                outcome = await step.run_block(flow, index, question.inputs, replace(step.request, **context))
                text, right = "" if outcome.error else block.answer(outcome), None
                if trial.metric:
                    right = not outcome.error and is_right(trial.metric, text, question.expected, trial.labels)
                answers[question.key] = TrialAnswer(text=text, right=right, error=outcome.error or "")

        workers = [asyncio.ensure_future(work()) for _ in range(self.settings.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
        candidate = candidate.but(answers=candidate.answers | dict(sorted(answers.items())))
        step.set("Answered", candidate.to_json())
        step.set(OUT_MESSAGE, self._sample(trial, candidate))
        step.fire("Output")

    def _sample(self, trial: Trial, candidate: Candidate) -> str:
        # Labelled rounds all have the same questions, so each starts further on, to show other mistakes.
        start = trial.round * self.settings.shown % len(trial.questions)
        turned = trial.questions[start:] + trial.questions[:start]
        parts = []
        for question in sorted(turned, key=lambda q: bool(candidate.answers[q.key].right))[: self.settings.shown]:
            answer = candidate.answers[question.key]
            texts = {"Question": question.text, "Answer": answer.error or answer.text, "Wanted": question.expected}
            parts.append("\n".join(f"{name}: {one_line(t, _MAX_SHOWN_LENGTH)}" for name, t in texts.items() if t))
        return "\n\n".join(parts)
