"""Finds the unmet needs of a tab's flow, and offers a way to supply each."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from ...flows.blocks.block import Need
from ...runtime.needs import UnmetNeed, needs_of, unmet_needs
from ...services.settings.named_models import let_stand_in
from ..backend import Backend
from ..document import Document
from ..runner import RunController
from ..widgets.asking import pick_from
from .permission import chosen_folder

_DEFAULT = "my default model, whichever that is"


class Needs(QObject):
    changed = Signal()
    tools_wanted = Signal()
    documents_wanted = Signal(str)

    def __init__(self, parent: QWidget, backend: Backend, document: Document, runner: RunController) -> None:
        super().__init__(parent)
        self._parent, self._backend, self._document, self._runner = parent, backend, document, runner
        self.unmet: list[UnmetNeed] = []
        runner.may_send = self._has_its_models
        for signal in (backend.settings_changed, backend.data_changed):
            signal.connect(self.look_again)

    def look_again(self) -> None:
        self._backend.spawn(self._looked())

    async def supply(self, need: Need) -> None:
        backend, file = self._backend, self._backend.workspace.settings_file
        if need.kind == "model":
            await self._choose_stand_in(need.name)
        elif need.kind == "host":
            await backend.change_settings(lambda: file.change_tools(lambda tools: {"hosts": (*tools.hosts, need.name)}))
        elif need.kind == "folder":
            if folder := await chosen_folder(self._parent, self._document.flow_to_run.run_name):
                await backend.call(lambda: backend.workspace.folders.remember(str(self._document.source), folder))
                backend.reload_settings()
                self.look_again()
        elif need.kind == "collection":
            self.documents_wanted.emit(need.name)
        else:
            self.tools_wanted.emit()

    async def _looked(self) -> None:
        workspace, user = self._backend.workspace, self._runner.conversation.user
        needs, source = needs_of(self._document.state.flow, self._document.registry), str(self._document.source)
        unmet = await self._backend.call(lambda: unmet_needs(workspace, needs, user, source)) if needs else []
        if unmet != self.unmet and isValid(self):  # The tab may have been closed meanwhile.
            self.unmet = unmet
            self.changed.emit()

    async def _has_its_models(self) -> bool:
        needs = [need for need in needs_of(self._document.state.flow, self._document.registry) if need.kind == "model"]
        for missing in unmet_needs(self._backend.workspace, needs, ""):
            if not await self._choose_stand_in(missing.need.name):
                return False
        return True

    async def _choose_stand_in(self, alias: str) -> bool:
        backend = self._backend
        question = f"The flow asks a model named '{alias}', which you do not have. Which of yours stands in for it?"
        name = await pick_from(self._parent, "A missing model", question, [_DEFAULT, *backend.settings.model_names])
        if name:
            chosen = "" if name == _DEFAULT else name
            await backend.change_settings(lambda: let_stand_in(backend.workspace.settings_file, alias, chosen))
        return name is not None
