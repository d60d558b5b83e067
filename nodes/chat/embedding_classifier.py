"""Ranks classes by a message's embedding, as learned from their examples, in one recorded effect."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...common.text import one_line
from ...flows.blocks.step import Effect, Step
from ...flows.values.json_values import Values, digest
from ...services.models.classifiers import Classifiers
from ...services.models.pool import ModelPool
from ..classification import MAX_SORTED_LENGTH, Category

# Fitting so many takes about a gigabyte, and twice as many would take four times that.
MAX_EXAMPLES, MAX_CLASSES = 5000, 1000
_GUESSES, _NEAREST, _SHOWN_LENGTH = 3, 3, 200
_BEYOND_DOUBT = 0.9
_ENDPOINT_ADVICE = "To sort it by meaning, take the embeddings from an endpoint that knows its language."
_WHY_UNREAD = {
    "off": "Embeddings are off, or this machine has no build of them. They are set in the model settings.",
    "message": f"The built-in embeddings read English only, and cannot read this message. {_ENDPOINT_ADVICE}",
    "examples": f"The built-in embeddings read English only, and cannot read one of the classes. {_ENDPOINT_ADVICE}",
}


@dataclass(frozen=True)
class ClassRanking:
    # The likeliest guess comes first. Each has a `class`, a `confidence` and its `nearest` examples.
    guesses: list[Values]
    # This says why there are no guesses.
    unread: str = ""


class Learner:
    def __init__(self, categories: Sequence[Category]) -> None:
        self._categories = categories
        self._texts = [_texts_of(category) for category in categories]
        self._digest = digest([[category.name for category in categories], self._texts])[:20]

    async def rank(self, step: Step, text: str) -> ClassRanking:
        text = text[:MAX_SORTED_LENGTH]

        async def perform(_: Effect) -> Values:
            # This avoids the service Embeddings, with which a case would also record a vector for every example.
            if (embedder := await step.service(ModelPool).embedder()) is None:
                return {"unread": "off"}
            if not (vector := (await embedder.encode([text]))[0]):
                return {"unread": "message"}
            fitted = await step.service(Classifiers).fitted(embedder, self._digest, self._texts)
            if fitted.classifier is None:
                return {"unread": "examples"}
            guesses = fitted.classifier.guesses(vector, _GUESSES)
            # Jargon can look like another language, but then the examples have it too.
            if guesses[0].confidence < _BEYOND_DOUBT and not embedder.knows_language(text):
                return {"unread": "message"}
            return {
                "guesses": [
                    self._told(guess.label, guess.confidence, [fitted.texts[index] for index in guess.nearest])
                    for guess in guesses
                ]
            }

        result = await step.effect("sort", {"text": text, "examples": self._digest}, perform, repeatable=True)
        return ClassRanking(result.get("guesses", []), _WHY_UNREAD.get(result.get("unread", ""), ""))

    def _told(self, label: int, confidence: float, texts: list[str]) -> Values:
        category = self._categories[label]
        examples = set(category.examples)
        nearest = [one_line(text, _SHOWN_LENGTH) for text in [text for text in texts if text in examples][:_NEAREST]]
        return {"class": category.name, "confidence": round(confidence, 2), "nearest": nearest}


def _texts_of(category: Category) -> list[str]:
    """Return a class's examples, name and description. The last two help accuracy a little if examples are few."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", category.label).lower().strip() or category.label
    return [text for text in dict.fromkeys([name, category.description, *category.examples]) if text.strip()]
