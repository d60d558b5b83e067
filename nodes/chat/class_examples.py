"""Adds labelled examples to classes, and picks the examples that a prompt has room for."""

from collections.abc import Sequence
from itertools import zip_longest

from ...common.errors import UserError
from ...common.text import counted, one_line
from ...flows.blocks.pins import ERROR
from ...flows.blocks.protocols import Example
from ...flows.document.flow import free_name
from ...flows.editing.name_lists import as_name
from ..answer_matching import plain
from ..classification import MAX_SORTED_LENGTH, Category
from .embedding_classifier import MAX_CLASSES, MAX_EXAMPLES

# This exit carries every class that has no wire of its own.
ANY_OTHER = "Output"
# A small model's context holds this many characters of examples beside the list of classes.
_PROMPT_CHARACTERS = 6000
_LIKE_THE_MESSAGE, _SHOWN_LENGTH = 12, 200


def names_by_label(categories: Sequence[Category]) -> dict[str, str]:
    """Return each class's name by its labels. A label may be the class's name or its word, in any letter case."""
    return {plain(each.label): each.name for each in categories} | {plain(each.name): each.name for each in categories}


def with_labelled(categories: Sequence[Category], examples: Sequence[Example]) -> tuple[list[Category], list[str]]:
    """Return the classes with the examples added, and notes for the user.

    A new label makes a class. A message that is already an example of another class moves.
    """
    classes, names = {category.name: category for category in categories}, names_by_label(categories)
    for answer in sorted(dict.fromkeys(example.answer for example in examples), key=plain):
        if (label := plain(answer)) not in names:
            if len(classes) >= MAX_CLASSES:
                raise UserError(f"That would make more than {MAX_CLASSES:,} classes. Are those the right labels?")
            category = _new_class(answer, [*classes, ERROR, ANY_OTHER])
            classes[category.name], names[label] = category, category.name
    labelled: dict[str, tuple[str, str]] = {}
    disputed = []
    for example in examples:
        text, name = " ".join(example.message.split())[:MAX_SORTED_LENGTH], names[plain(example.answer)]
        if labelled.get(plain(text), (text, name))[1] != name:
            disputed.append(text)
        labelled[plain(text)] = (text, name)
    texts = {
        name: [text for text in category.examples if labelled.get(plain(text), (text, name))[1] == name]
        for name, category in classes.items()
    }
    moved = sum(len(category.examples) - len(texts[name]) for name, category in classes.items())
    known = {plain(text) for kept in texts.values() for text in kept}
    offered: dict[str, list[str]] = {name: [] for name in classes}
    for key, (text, name) in labelled.items():
        offered[name] += [] if key in known else [text]
    # Each class takes its turn, so that the limit leaves none without examples.
    turns = zip_longest(*([(name, text) for text in new] for name, new in offered.items()))
    fresh = [pair for turn in turns for pair in turn if pair]
    room = max(0, MAX_EXAMPLES - sum(map(len, texts.values())))
    for name, text in fresh[:room]:
        texts[name].append(text)
    notes = [f"Added {counted(len(fresh[:room]), 'example')}. Classes: {len(classes):,}."]
    if moved:
        notes.append(f"Took {counted(moved, 'example')} out of another class.")
    if disputed:
        notes.append(
            f"Kept the last label of {counted(len(set(disputed)), 'message')} with several, "
            f"such as '{one_line(disputed[0], 40)}'."
        )
    if len(fresh) > room:
        notes.append(f"Left out {counted(len(fresh) - room, 'example')}, as a block holds at most {MAX_EXAMPLES:,}.")
    return [category.model_copy(update={"examples": tuple(texts[name])}) for name, category in classes.items()], notes


def fit_a_prompt(categories: Sequence[Category]) -> bool:
    return sum(len(text) + len(each.label) for each in categories for text in each.examples) <= _PROMPT_CHARACTERS


def for_a_prompt(categories: Sequence[Category], message: str) -> Sequence[Category]:
    """Return every class, with only the examples spelt most like the message if they are too many for a prompt.

    Comparing the spelling needs no embeddings.
    """
    if fit_a_prompt(categories):
        return categories
    wanted = _letter_pairs(message[:MAX_SORTED_LENGTH])

    def likeness(text: str) -> float:
        pairs = _letter_pairs(text)
        return len(wanted & pairs) / len(wanted | pairs)

    texts = sorted((text for category in categories for text in category.examples), key=likeness, reverse=True)
    kept = set(texts[:_LIKE_THE_MESSAGE])
    return [
        each.model_copy(update={"examples": tuple(one_line(t, _SHOWN_LENGTH) for t in each.examples if t in kept)})
        for each in categories
    ]


def _letter_pairs(text: str) -> set[str]:
    spaced = f" {text.casefold()} "
    return {spaced[start : start + 2] for start in range(len(spaced) - 1)}


def _new_class(label: str, taken: list[str]) -> Category:
    """Return a class for a label. One that cannot name an exit becomes its word, and is still the value of Class."""
    label = " ".join(label.split())
    name = as_name(label) or "Class"
    name = free_name(name[:70].strip(), taken) if name in taken else name
    return Category(name=name, word="" if name == label else label)
