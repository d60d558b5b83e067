"""Sets up the stubs and answers that stand in for the world and the user in an evaluation or an optimisation."""

import asyncio
import sys
from dataclasses import replace

from ..flows.blocks.protocols import ANY_NAME
from ..flows.document.flow import Flow
from ..flows.engine.events import Failure
from ..lab.cases.file import shared_setting
from ..lab.cases.names import Names
from ..lab.cases.sidecar_files import SidecarFiles
from ..lab.running.rows import RowOptions
from ..runtime.workspace import Workspace
from ..services.models.chat import Progress
from .session import Session
from .terminal import report


def staged(
    options: RowOptions, terminal: Session, flow: Flow, files: SidecarFiles | None, answers: list[str] | None, act: bool
) -> RowOptions:
    async def may_act(failure: Failure) -> bool:
        terminal.progress(Progress(""))
        report(str(failure))
        if not sys.stdin.isatty():
            report("Give it a stub among the defaults of the flow's cases, or add --act.")
            return False
        report("Let every row act on the world? [y/N] ", end="")
        return (await asyncio.to_thread(sys.stdin.readline)).strip().lower() in ("y", "yes")

    setting = shared_setting(terminal.workspace, flow, files)
    setting = replace(setting, answers=setting.answers | _by_block(terminal.workspace, flow, answers or []))
    return replace(options, setting=setting, may_act=None if act else may_act)


def _by_block(workspace: Workspace, flow: Flow, answers: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for given in answers:
        block, equals, text = given.partition("=")
        if equals:
            Names(flow, workspace.registry).block(block)
        found.setdefault(block if equals else ANY_NAME, []).append(text if equals else given)
    return found
