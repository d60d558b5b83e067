"""Defines the text experts. Each function opens a model, and returns what runs it."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from semantic_text_splitter import TextSplitter

from ....common.errors import UserError
from .. import answers
from ..answers import Arguments, ExpertOutput
from .loading import model, piped, pretrained

Run = Callable[[Arguments], ExpertOutput]
# These are in characters. A longer text is taken in parts, since the models read 512 or 1,024 tokens.
_SORTED_PART, _SUMMARISED_PART, _TRANSLATED_PART = 1200, 3000, 300
_LONGEST_ANSWER = 40


def sentiment(folder: Path) -> Run:
    classify = piped("text-classification", folder)
    return lambda given: _averaged(
        given["text"], lambda part: {s["label"]: s["score"] for s in classify(part, top_k=None, truncation=True)}
    )


def categories(folder: Path) -> Run:
    classify = piped("zero-shot-classification", folder)

    def scores(part: str, labels: str) -> dict[str, float]:
        found = classify(part, answers.labels_in(labels))
        return dict(zip(found["labels"], found["scores"], strict=True))

    return lambda given: _averaged(given["text"], lambda part: scores(part, given["labels"]))


def entities(folder: Path) -> Run:
    find = piped("token-classification", folder)
    return lambda given: answers.entities(given["text"], find(given["text"], aggregation_strategy="first", stride=64))


def summary(folder: Path) -> Run:
    write, prefixes = _writer(folder)

    def summarised(part: str) -> str:
        # The model's own least length would pad a short text's summary with things that it made up.
        return write(prefixes.get("summarization", "") + part, min_length=min(40, len(part) // 25), max_length=160)

    return lambda given: ExpertOutput(" ".join(map(summarised, TextSplitter(_SUMMARISED_PART).chunks(given["text"]))))


def translation(folder: Path) -> Run:
    write, prefixes = _writer(folder)
    by_language = {
        match[1]: prefix for prefix in prefixes.values() if (match := re.match(r"translate \w+ to (\w+)", prefix))
    }

    def run(given: Arguments) -> ExpertOutput:
        language = given["language"].strip().capitalize()
        if by_language and language not in by_language:
            raise UserError(f"It translates only from English into {', '.join(by_language)}, and not into {language}.")
        parts = TextSplitter(_TRANSLATED_PART).chunks(given["text"])
        return ExpertOutput(" ".join(write(by_language.get(language, "") + part, max_length=400) for part in parts))

    return run


def answering(folder: Path) -> Run:
    tokenizer = pretrained(transformers.AutoTokenizer, folder)
    reader = model(transformers.AutoModelForQuestionAnswering, folder)

    def best_span(question: str, part: str) -> tuple[float, str]:
        encoded = tokenizer(question, part, truncation=True, return_offsets_mapping=True, return_tensors="pt")
        offsets = encoded.pop("offset_mapping")[0].tolist()
        outside, found = torch.tensor([side != 1 for side in encoded.sequence_ids()]), reader(**encoded)
        starts, ends = (logits[0].masked_fill(outside, -1e4) for logits in (found.start_logits, found.end_logits))
        sums = starts[:, None] + ends[None, :]
        sums = sums.masked_fill(~torch.ones_like(sums).bool().triu().tril(_LONGEST_ANSWER), -1e9)
        first, last = divmod(int(sums.argmax()), len(ends))
        return float(sums.max()), part[offsets[first][0] : offsets[last][1]]

    splitter = TextSplitter(_SORTED_PART, overlap=200)
    return lambda given: ExpertOutput(max(best_span(given["question"], p) for p in splitter.chunks(given["text"]))[1])


def likeness(folder: Path) -> Run:
    tokenizer, encoder = pretrained(transformers.AutoTokenizer, folder), model(transformers.AutoModel, folder)

    def embedding(text: str) -> torch.Tensor:
        parts = (tokenizer(p, truncation=True, return_tensors="pt") for p in TextSplitter(_SORTED_PART).chunks(text))
        return torch.cat([encoder(**part).last_hidden_state[0] for part in parts]).mean(0)

    return lambda given: answers.similarity(
        float(torch.cosine_similarity(embedding(given["text"]), embedding(given["other"]), dim=0))
    )


def _averaged(text: str, scores_of: Callable[[str], dict[str, float]]) -> ExpertOutput:
    parts, totals = TextSplitter(_SORTED_PART).chunks(text), Counter[str]()
    length = sum(map(len, parts))
    for part in parts:
        totals.update({label: score * len(part) / length for label, score in scores_of(part).items()})  # pyright: ignore[reportArgumentType, reportCallIssue]
    return answers.ranked(totals.items())


def _writer(folder: Path) -> tuple[Callable[..., str], dict[str, str]]:
    """Return a function that generates text, and the prefix for each task that a model such as T5 needs."""
    tokenizer = pretrained(transformers.AutoTokenizer, folder)
    writer = model(transformers.AutoModelForSeq2SeqLM, folder)
    tasks = getattr(writer.config, "task_specific_params", None) or {}

    def write(text: str, **limits: Any) -> str:
        tokens = writer.generate(**tokenizer(text, truncation=True, return_tensors="pt"), **limits)
        return tokenizer.decode(tokens[0], skip_special_tokens=True).strip()

    return write, {task: options.get("prefix", "") for task, options in tasks.items()}
