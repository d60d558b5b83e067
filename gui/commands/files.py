"""Opens, saves and closes flows, so that no work is lost and no file is overwritten unasked."""

import asyncio
import re
from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from ...common.errors import UserError
from ...common.files import file_stamp
from ...common.text import one_line
from ...flows.document.behaviour import same_behaviour
from ...flows.document.file import ChangedOnDiskError, FlowFile
from ...flows.document.flow import UNTITLED, Flow
from ...flows.engine.record import RunRecord
from ...flows.journal.run_file import import_run, is_run_file
from ...importers.reading import DIFY_SUFFIXES, FORDIAC_SUFFIXES
from ...lab.optimising.task_file import is_task_file
from ...resources import recorded_run
from ...runtime.flow_files import export_flow, is_example, open_flow
from ...runtime.plans import plans_in, saved_plan
from ..canvas.picture import export_picture
from ..dialogs.gallery import Gallery
from ..shell.frame import Frame
from ..shell.tab import FlowTab
from ..widgets.asking import accepted, choose, pick_file
from . import running
from .autosave import Autosave
from .importing import imported, report
from .lab import DATASET_SUFFIXES, TASK_SUFFIXES, LabCommands

_LAB_FILES = f"Datasets and task files ({' '.join(f'*{suffix}' for suffix in DATASET_SUFFIXES + TASK_SUFFIXES)})"
FLOWS = "Flows (*.json)"
_WATCH_MS = 1500


class FileCommands(QObject):
    def __init__(self, window: Frame) -> None:
        super().__init__(window)
        self._window, self._preferences = window, window.preferences
        self.lab = LabCommands(window, self.show, self.show_run, self.save)
        self.autosave = Autosave(window.backend.workspace.home / "unsaved")
        self._stamps: dict[str, object] = {}
        self.timer = QTimer(self, interval=_WATCH_MS)
        self.timer.timeout.connect(self.watch)

    def start(self, opening: FlowFile | RunRecord | None) -> None:
        window, recovered = self._window, list(self.autosave.abandoned())
        for draft in recovered:
            tab = self._add(draft.flow, draft.file, draft.file and draft.file.path)
            tab.take_id(draft.id)
            tab.document.mark_unsaved()
            tab.banner.tell("This unsaved work was recovered from an editor that did not close properly.")
        notices = [*self.autosave.unreadable, *window.backend.registry.load_failures]
        if isinstance(opening, RunRecord):
            self.show_run(opening, as_recorded=True)
        elif opening:
            self.show(opening)
        else:
            for path in self._preferences.read("open", []):
                try:
                    self.show(open_flow(path))
                except UserError as error:
                    notices.append(str(error))
        if not window.all_tabs:
            self.show(open_flow("recall"))
        if recovered and not opening:
            window.tabs.setCurrentIndex(0)
        if notices := [*notices, *window.backend.workspace.library.unreadable]:
            window.tab.banner.fail("\n".join(notices))
        window.tab.chat.message.setFocus()
        self.timer.start()

    def new(self) -> None:
        self._add(Flow(), None, None)

    def show_run(self, record: RunRecord, resume: bool = False, *, as_recorded: bool = False) -> None:
        """Show a run on its flow's canvas if that flow is open, and otherwise in a tab of its own."""
        window, recorded = self._window, record.start.flow
        fitting = [] if as_recorded else [t for t in (window.tab, *window.all_tabs) if t.could_show(record)]
        tab = fitting[0] if fitting else self._add(recorded, None, None)
        window.tabs.setCurrentWidget(tab)
        window.raise_dock("Steps")
        tab.view.show(record)
        tab.inspector.show_details()
        window.docks.give_room("Inspector")
        remark = one_line(str(record.feedback or ""), 400)
        if not same_behaviour(tab.document.state.flow, recorded):
            reopen = {"Open it as recorded": lambda: self.show_run(record, as_recorded=True)}
            tab.banner.tell(f"The flow has changed since this run. {remark}".strip(), reopen)
        elif remark:
            tab.banner.tell(remark, {})
        if resume:
            window.backend.spawn(running.resume(tab, record.id))

    def show(self, file: FlowFile) -> None:
        file.path = file.path.absolute()
        if tab := self._tab_of(file.path):
            self._window.tabs.setCurrentWidget(tab)
        elif is_example(file):
            self._add(file.flow, None, file.path).show_recorded(import_run(recorded_run(file.path)))
        else:
            self._add(file.flow, file, file.path)
        if not is_example(file):
            self._preferences.note_recent(file.path)

    async def open(self) -> None:
        if path := await pick_file(self._window, "Open", f"{FLOWS};;{_LAB_FILES}"):
            await self.open_paths([path])

    async def open_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            suffix = path.suffix.lower()
            if path.is_dir():
                await self.lab.open_dataset(self._window.tab, path)
            elif suffix in TASK_SUFFIXES and await asyncio.to_thread(is_task_file, path):
                await self.lab.open_task(path)
            elif suffix in (*FORDIAC_SUFFIXES, *DIFY_SUFFIXES):
                await self._import(path)
            elif suffix in DATASET_SUFFIXES:
                await self.lab.open_dataset(self._window.tab, path)
            elif is_run_file(path):
                self.show_run(await asyncio.to_thread(import_run, path))
            else:
                self.show(await asyncio.to_thread(FlowFile.open, path))

    async def import_(self) -> None:
        kinds = f"Dify and 4diac files ({' '.join(f'*{suffix}' for suffix in DIFY_SUFFIXES + FORDIAC_SUFFIXES)})"
        if path := await pick_file(self._window, "Import", kinds):
            await self._import(path)

    async def _import(self, path: Path) -> None:
        if result := await imported(self._window, path, self._window.backend.registry):
            tab = self._add(result.flow, None, None)
            tab.document.mark_unsaved()
            report(tab, path, result)

    async def open_example(self) -> None:
        gallery = Gallery(self._window, self._window.backend.registry)
        if await accepted(gallery):
            self.show(gallery.chosen)

    async def save(self, tab: FlowTab) -> bool:
        tab.inspector.commit_name()
        document, file = tab.document, tab.document.file
        if file is None:
            return await self.save_as(tab)
        try:
            file.save(document.flow_to_save)
        except ChangedOnDiskError as error:
            choice = await choose(tab, str(error), "Save mine as…", "Overwrite it")
            if choice != "Overwrite it":
                return choice is not None and await self.save_as(tab)
            file.save(document.flow_to_save, overwrite=True)
        self._saved(tab, file)
        return True

    async def save_as(self, tab: FlowTab) -> bool:
        tab.inspector.commit_name()
        path = await pick_file(tab, "Save flow", FLOWS, save_as=self._suggested(tab, ".json"))
        if path and tab.document.state.flow.name == UNTITLED and tab.document.file is None:
            tab.document.apply_to_whole("Name the flow", tab.document.state.flow.changed(name=path.stem))
        if path:
            self._saved(tab, FlowFile.create(path, tab.document.flow_to_save, tab.document.file))
        return path is not None

    async def save_plan(self, tab: FlowTab) -> None:
        if record := tab.view.record:
            places = {tab.view.name_now(place): place for place in plans_in(record)}
            flow = saved_plan(record, places.get(tab.document.place))
            if path := await pick_file(tab, "Save plan", FLOWS, save_as=self._suggested(tab, ".plan.json")):
                self.show(FlowFile.create(path, flow))

    async def export(self, tab: FlowTab) -> None:
        tab.inspector.commit_name()
        if path := await pick_file(tab, "Export flow as JSON", FLOWS, save_as=self._suggested(tab, ".export.json")):
            notices = export_flow(tab.document.flow_to_save, tab.document.registry, path)
            files = tab.cases.files
            question = "Take its cases along? They and their recordings hold the messages and the replies of real runs."
            if (
                files
                and files.cases.is_file()
                and await choose(tab, question, "Take the cases", "The flow alone") == "Take the cases"
            ):
                copied = ", ".join(each.name for each in files.copy_beside(path))
                notices.append(f"Its cases came with it: {copied}." if copied else "There are cases beside it already.")
            tab.banner.tell("\n".join([f"Exported to {path}.", *notices]))

    async def export_picture(self, tab: FlowTab, suffix: str) -> None:
        if path := await pick_file(
            tab, "Export picture", f"Pictures (*{suffix})", save_as=self._suggested(tab, suffix)
        ):
            export_picture(tab.canvas.drawing, path)
            tab.banner.tell(f"Exported to {path}.")

    async def may_close(self, tab: FlowTab) -> bool:
        tab.inspector.commit_name()
        if tab.lab and not await tab.lab.may_close():
            return False
        if not tab.document.modified:
            return True
        self._window.tabs.setCurrentWidget(tab)
        choice = await choose(tab, f"Save the changes to {tab.document.title}?", "Save", "Discard")
        return choice == "Discard" or (choice == "Save" and await self.save(tab))

    async def close(self, tab: FlowTab) -> None:
        if await self.may_close(tab):
            await tab.stopped()
            self.autosave.discard(tab.id)
            if len(self._window.all_tabs) == 1:
                self.new()
            self._window.remove_tab(tab)

    def leave(self, *, keep_drafts: bool) -> None:
        self.watch()
        self.timer.stop()
        tabs = self._window.all_tabs
        for tab in () if keep_drafts else tabs:
            self.autosave.discard(tab.id)
        self.autosave.close()

    def watch(self) -> None:
        """Autosave, and look for files that another program has changed."""
        tabs = self._window.all_tabs
        self._preferences.write("open", [str(t.origin) if t.document.file else t.origin.stem for t in tabs if t.origin])
        for tab in tabs:
            if tab.isVisible():
                tab.cases.look_again()
            try:
                self._notice_change(tab)
                if tab.document.modified:
                    self.autosave.keep(tab.id, tab.document.state.flow, tab.document.file)
                else:
                    self.autosave.discard(tab.id)
            except UserError as error:
                tab.banner.fail(f"Autosave failed. {error}")

    def _notice_change(self, tab: FlowTab) -> None:
        file = tab.document.file
        if file is None:
            return
        stamp = file_stamp(file.path)
        if self._stamps.get(tab.id, ()) == stamp:
            tab.proposals.look_at_cases()
            return
        self._stamps[tab.id] = stamp
        if stamp is None:
            tab.document.mark_unsaved()
            tab.banner.tell(f"{file.path.name} is gone from the disk. Save to write it again.")
        elif file.changed_on_disk():
            try:
                tab.proposals.take_outside(FlowFile.open(file.path))
            except UserError as error:
                tab.banner.fail(f"Another program has changed {file.path.name}, and it cannot be read now. {error}")
        elif tab.proposals.is_from_outside:
            tab.proposals.close()

    def _add(self, flow: Flow, file: FlowFile | None, origin: Path | None) -> FlowTab:
        tab = self._window.add_tab(flow, file)
        if origin:
            tab.set_origin(origin)
            self._preferences.restore_marks(tab.document, origin)
        tab.document.changed.connect(lambda: self._store_marks(tab))
        return tab

    def _saved(self, tab: FlowTab, file: FlowFile) -> None:
        if tab.document.file is None and tab.origin is None:
            backend, draft = tab.backend, tab.document.draft
            backend.spawn(backend.call(lambda: backend.workspace.move_source(draft, file.path)))
        tab.document.mark_saved(file)
        if tab.proposals.is_from_outside:
            tab.proposals.close()
        tab.banner.hide()
        self.autosave.discard(tab.id)
        self._preferences.note_recent(file.path)
        if file.path != tab.origin:
            self._take_along(tab, file.path)

    def _take_along(self, tab: FlowTab, path: Path) -> None:
        try:
            if copied := tab.cases.files and tab.cases.files.copy_beside(path):
                tab.banner.tell(f"Its cases were copied along: {', '.join(each.name for each in copied)}.")
        except UserError as error:
            tab.banner.fail(f"The flow is saved. {error}")
        tab.set_origin(path)

    def _store_marks(self, tab: FlowTab) -> None:
        if tab.origin:
            self._preferences.store_marks(tab.document, tab.origin)

    def _tab_of(self, path: Path) -> FlowTab | None:
        return next((tab for tab in self._window.all_tabs if tab.origin == path), None)

    def _suggested(self, tab: FlowTab, suffix: str) -> Path:
        if file := tab.document.file:
            return file.path.with_suffix(suffix)
        folder = Path(self._preferences.recent[0]).parent if self._preferences.recent else Path.cwd()
        return folder / ((re.sub(r"\W+", "-", tab.document.state.flow.name.lower()).strip("-")[:60] or "flow") + suffix)
