"""Makes a case's runs, sealed from the world, with a memory of their own, and on recorded replies."""

from contextlib import suppress
from dataclasses import replace

from ...common.errors import UserError
from ...flows.blocks.request import Request, new_id
from ...flows.document.flow import Flow
from ...flows.engine.record import RunRecord
from ...runtime.workspace import Workspace
from ..running.machines import ThisMachine
from ..scoring.case import Case
from .embeddings import RecordedEmbeddings
from .recording import Playback


class CaseStage:
    """Makes the runs for one play of one case."""

    def __init__(
        self,
        workspace: Workspace,
        machine: ThisMachine,
        flow: Flow,
        case: Case,
        playback: Playback,
        model: str,
        judge: str,
        *,
        any_model: bool,
    ) -> None:
        """With `any_model`, a recorded reply serves whichever model gave it."""
        self._any_model = any_model
        self._workspace, self._machine, self._flow, self._case, self.playback = workspace, machine, flow, case, playback
        self._model, self._judge = model, judge
        self._isolation = Request(shelf=new_id())
        self.gradings: list[RunRecord] = []

    async def turn(self, request: Request, number: int) -> RunRecord:
        setting = self._case.setting
        if number == 1 and setting.facts:
            assert setting.now is not None
            facts = [(text, kind, told_at or setting.now) for text, kind, told_at in setting.facts]
            self._workspace.isolated.of(self._isolation)[0].add_all(setting.user, facts)
        return await self._run(self._flow, replace(request, id=f"turn {number}"), self._model)

    async def grading(self, grader: Flow, request: Request, number: int) -> RunRecord:
        self.playback.is_judging = True
        try:
            self.gradings.append(await self._run(grader, replace(request, id="grading"), self._judge))
        finally:
            self.playback.is_judging = False
        return self.gradings[-1]

    def close(self, *, keep: bool) -> None:
        """Release the case's memory. With `keep` it stays on disk, so that a run in the journal can be forked."""
        self._workspace.isolated.release(self._isolation, delete=not keep)

    async def _run(self, flow: Flow, request: Request, model: str) -> RunRecord:
        """Run the flow with the same ids in every play, since a flow may put them in a prompt."""
        workspace, models = self._workspace, {"": model} if model else {}
        request = replace(request, conversation="case", shelf=self._isolation.shelf, sealed="world", models=models)
        engine = workspace.engine(workspace.network(flow), request)
        engine.recorded = self.playback

        async def model_now(alias: str) -> str:
            with suppress(UserError):  # Asking the model then fails too, and says why.
                return await workspace.models.model_id(alias, models)
            return ""

        # Unless a judge's model is named, its recorded verdict serves whichever model gave it.
        self.playback.model_now = None if self._any_model or (self.playback.is_judging and not model) else model_now
        engine.services = [RecordedEmbeddings(self.playback, workspace.models), *engine.services]
        return await self._machine.performed(engine, "")
