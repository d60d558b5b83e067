"""Joins a tab to its prompt lab, which is made when it is first wanted."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.errors import UserError
from ...flows.document.file import FlowFile
from ...flows.document.flow import free_name
from ...flows.engine.record import RunRecord
from ...lab.dataset.table import Dataset
from ...lab.evaluating.applying import block_at, model_blocks
from ...lab.optimising.task_file import read_task
from ..lab import generate_dialog
from ..lab.host import Host
from ..shell.frame import Frame
from ..shell.tab import FlowTab
from ..widgets.asking import pick_folder
from ..widgets.basics import button

if TYPE_CHECKING:
    from ...flows.document.flow import Flow
    from ..lab.lab import Lab

DATASET_SUFFIXES, TASK_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl"), (".yaml", ".yml")


class LabCommands:
    def __init__(
        self,
        window: Frame,
        show_file: Callable[[FlowFile], None],
        show_run: Callable[[RunRecord], None],
        save: Callable[[FlowTab], Awaitable[bool]],
    ) -> None:
        self._save = save
        self._window, self._show_file, self._show_run = window, show_file, show_run

    async def toggle(self, tab: FlowTab) -> None:
        await self._lab(tab)
        tab.show_lab(not tab.in_lab)

    async def generate(self, tab: FlowTab) -> None:
        await generate_dialog.generate(self._window, self._host(tab), _chosen_block(tab))

    async def evaluate(self, tab: FlowTab) -> None:
        lab, document = await self._lab(tab), tab.document
        if tab.inspector.block:
            path = document.path_of(tab.inspector.block)
            lab.evaluate.aim_at(path, by_event=bool(block_at(document.state.flow, document.registry, path).choices()))
        lab.setCurrentWidget(lab.evaluate if lab.dataset.model.dataset.rows else lab.dataset)
        tab.show_lab(True)

    async def show_cases(self, tab: FlowTab) -> None:
        lab = await self._lab(tab)
        lab.setCurrentWidget(lab.cases)
        tab.show_lab(True)

    async def optimise(self, tab: FlowTab) -> None:
        lab = await self._lab(tab)
        lab.optimise.aim_at(_chosen_block(tab))
        lab.setCurrentWidget(lab.optimise)
        tab.show_lab(True)

    async def add_row(self, tab: FlowTab, record: RunRecord) -> None:
        lab = await self._lab(tab)
        see = {"See it": lambda: (lab.setCurrentWidget(lab.dataset), tab.show_lab(True))}
        tab.banner.tell(f"The run is row {lab.dataset.add(record):,} of the dataset, with its output as expected.", see)

    async def open_dataset(self, tab: FlowTab, path: Path) -> None:
        lab = await self._lab(tab)
        lab.setCurrentWidget(lab.dataset)
        tab.show_lab(True)
        await lab.dataset.open(path)

    async def open_folder(self, tab: FlowTab) -> None:
        if path := await pick_folder(self._window, "The folder whose files are the rows"):
            await self.open_dataset(tab, path)

    async def open_task(self, path: Path) -> None:
        """Open a task file as a flow of one block, with the questions as its dataset."""
        task = read_task(path)
        tab = self._window.add_tab(task.flow, None)
        lab, rows = await self._lab(tab), [{"message": each.text, "expected": each.expected} for each in task.questions]
        lab.dataset.model.load(Dataset(["message", "expected"], rows, path.name), path.with_suffix(".csv"))
        lab.optimise.requirements.setText(" ".join(task.requirements.split()))
        lab.optimise.numbers["max_words"].setValue(task.max_words or 0)
        lab.optimise.work.tell(" ".join(task.notices), "warning")
        await self.optimise(tab)

    async def _lab(self, tab: FlowTab) -> "Lab":
        if tab.lab is None:
            from ..lab.lab import Lab  # The editor starts faster without this import.

            tab.take_lab(lab := Lab(self._host(tab)))
            lab.setCornerWidget(button("Back to the canvas", lambda: tab.show_lab(False), "link"))
            self._window.undo_group.addStack(lab.dataset.model.undo_stack)
        assert tab.lab is not None
        await asyncio.shield(tab.lab.restored)
        return tab.lab

    def _host(self, tab: FlowTab) -> Host:
        window, backend = self._window, self._window.backend

        def open_flows() -> dict[str, "Flow"]:
            flows: dict[str, Flow] = {}
            for each in window.all_tabs:
                flows[free_name(each.document.title, flows)] = each.document.flow_to_run
            return flows

        async def show_run(run: str, on_canvas: bool) -> None:
            record = await backend.call(lambda: backend.workspace.journal.load(run))
            if on_canvas or tab.could_show(record):
                self._show_run(record)
                window.tab.show_lab(not on_canvas)

        def show_step(record: RunRecord, number: int | None) -> None:
            self._show_run(record)
            window.tab.show_lab(False)
            if number:
                window.tab.view.go_to(number)

        return Host(
            *(backend, tab.document, open_flows, self._show_file),
            show_run=lambda run, on_canvas: backend.spawn(show_run(run, on_canvas)),
            user=lambda: tab.runner.conversation.given_name,
            cases=tab.cases,
            notebook=tab.notebook,
            show_case=lambda result, on_canvas: backend.spawn(tab.open_case(result, on_canvas=on_canvas)),
            show_step=show_step,
            save=lambda: self._save(tab),
        )


def _chosen_block(tab: FlowTab) -> str:
    document = tab.document
    paths = model_blocks(document.state.flow, document.registry)
    if tab.inspector.block:
        block_at(document.state.flow, document.registry, path := document.path_of(tab.inspector.block))
        if len(paths) != 1 or path in paths:
            return path
    if len(paths) != 1:
        raise UserError("Select a block that asks a model first.")
    return paths[0]
