"""Asks what to compare the flow with."""

from collections.abc import Callable

from PySide6.QtWidgets import QDialog, QPlainTextEdit, QWidget

from ...common.errors import UserError
from ...flows.document.editing.retyping import Retyping
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...lab.applying import model_blocks, subject_at
from ...lab.evaluation import Variant
from ...lab.variants import varied
from ..widgets.asking import accepted, ask_text, pick_from
from ..widgets.basics import button, column, label, row
from .host import Host, choice_box, offer

# From the flow as it stands when the evaluation starts.
MakeVariant = Callable[[Flow], Variant]


async def another_prompt(parent: QWidget, host: Host, path: str) -> MakeVariant | None:
    workspace, flow = host.backend.workspace, host.document.state.flow
    if not (paths := model_blocks(flow, workspace.registry)):
        raise UserError("The flow asks no model, so it has no prompt to vary.")
    dialog, block, text = QDialog(parent), choice_box("Block"), QPlainTextEdit()
    offer(block, paths, path)

    def show_prompt() -> None:
        home, name = home_of(flow, block.currentText())
        prompt = subject_at(workspace, flow, block.currentText()).prompt
        text.setPlainText(Retyping(home, workspace.registry, name).shown(home, prompt))

    show_prompt()
    block.currentIndexChanged.connect(show_prompt)
    dialog.setWindowTitle("Compare with another prompt")
    buttons = row(None, button("Cancel", dialog.reject), button("Add", dialog.accept, "primary"))
    dialog.setLayout(column(row(label("The prompt of", wrap=False), block, None), text, buttons, margin=14))
    dialog.resize(560, 340)
    text.setFocus()
    if not await accepted(dialog):
        return None
    path, prompt = block.currentText(), text.toPlainText()
    target = f"{path}.{subject_at(workspace, flow, path).setting}"
    return lambda now: varied(workspace, now, target, prompt)


async def ask_model(parent: QWidget, host: Host) -> str | None:
    backend, typed = host.backend, "Another at OPENAI_BASE_URL…"
    name = await pick_from(
        parent, "Compare with another model", "In place of the default:", [*backend.settings.model_names, typed]
    )
    if name == typed:
        given: list[str] = []
        await ask_text(parent, "Model", "Its id:", "", lambda text: (backend.model_choice(text), given.append(text)))
        name = given[0] if given else None
    return name


async def another_model(parent: QWidget, host: Host, _: str) -> MakeVariant | None:
    name = await ask_model(parent, host)
    return (lambda flow: Variant(name, flow, name)) if name else None


async def another_flow(parent: QWidget, host: Host, _: str) -> MakeVariant | None:
    flows = host.open_flows()
    title = await pick_from(parent, "Compare with a flow", "An open flow, as it stands now:", list(flows))
    return (lambda _: Variant(title, flows[title])) if title else None
