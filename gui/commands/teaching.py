"""Gives a block labelled examples: from a dataset, or from a step that went wrong."""

import asyncio

from ...common.errors import UserError
from ...common.text import COMMON_ENCODINGS, one_line, titled_encoding
from ...flows.document.paths import without_indexes
from ...lab.optimising import teaching
from ..shell.tab import FlowTab
from ..theme import icon
from ..widgets.asking import choose, pick_file, pick_from
from ..widgets.picker import Option, Picker

_KINDS = "Datasets (*.csv *.tsv *.xlsx *.jsonl *.json)"


async def import_examples(tab: FlowTab) -> None:
    document, title = tab.document, "Import examples"
    paths = teaching.teachable_blocks(document.state.flow, document.registry)
    path = document.path_of(tab.inspector.block) if tab.inspector.block else paths[0] if len(paths) == 1 else None
    if path is None or document.in_plan:
        raise UserError("Select a block that sorts into classes first.")
    teaching.teachable_at(document.state.flow, document.registry, path)
    if (file := await pick_file(tab, title, _KINDS)) is None:
        return
    dataset = await asyncio.to_thread(teaching.read_examples, file)
    if guess := dataset.guessed_encoding:
        encodings = {titled_encoding(name): name for name in (guess, *COMMON_ENCODINGS)}
        question = "The file is not plain Unicode. Which encoding has it? The first is a guess."
        if (chosen := await pick_from(tab, title, question, list(encodings))) is None:
            return
        dataset = await asyncio.to_thread(teaching.read_examples, file, encodings={"": encodings[chosen]})
    message, label = teaching.columns_of(dataset)
    message = message or await pick_from(tab, title, "Which column has the messages?", dataset.columns)
    if message is None:
        return
    others = [name for name in dataset.columns if name != message]
    label = teaching.columns_of(dataset, message)[1] or await pick_from(tab, title, "Which has the labels?", others)
    if label is None:
        return

    def taught(afresh: bool) -> teaching.Lesson:
        flow = document.state.flow
        return teaching.teach_rows(tab.backend.workspace, flow, path, dataset, message, label, afresh=afresh)

    learned = taught(afresh=False)
    if learned[0] != taught(afresh=True)[0]:
        question = "The block has classes or examples already. Add to them, or replace them?"
        if (answer := await choose(tab, question, "Add", "Replace")) is None:
            return
        learned = taught(afresh=answer == "Replace")
    _apply(tab, title, learned)


def correct(tab: FlowTab) -> None:
    document, step = tab.document, tab.inspector.steps.step
    if step is None:
        raise UserError("Run the flow, and select the block that chose wrongly.")
    path = without_indexes(tab.view.name_now(step.block))
    choices = teaching.teachable_at(document.state.flow, document.registry, path).choices()

    def learn(choice: str) -> None:
        learned = teaching.correct(tab.backend.workspace, document.state.flow, path, step, choice)
        _apply(tab, f"Add an example of {one_line(choice, 30)}", learned)

    options = [Option(choice, "", icon("call-split")) for choice in choices]
    at = tab.inspector.tabs.mapToGlobal(tab.inspector.tabs.rect().topLeft())
    Picker(tab, "This was…", options, lambda choice: tab.backend.attempt(lambda: learn(choice)), at)


def _apply(tab: FlowTab, title: str, learned: teaching.Lesson) -> None:
    flow, notes = learned
    tab.document.apply_to_whole(title, flow)
    tab.banner.tell(" ".join(notes))
