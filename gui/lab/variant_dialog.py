"""Asks what to compare the flow with."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from PySide6.QtWidgets import QDialog, QWidget

from ...common.errors import UserError
from ...common.text import one_line
from ...flows.blocks.titles import paths_by_words
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...flows.editing.readable_values import offers_for
from ...flows.editing.settings_edits import Retyping
from ...flows.values.templates import BUILT_IN
from ...lab.evaluating.applying import model_blocks, subject_at, unfilled_variables
from ...lab.evaluating.evaluation import Variant
from ...lab.evaluating.variants import varied
from ..inspector.prompt_editor import Completion, PromptEdit, PromptHelp
from ..widgets.asking import accepted, ask_text, pick_from
from ..widgets.basics import button, column, label, row
from .host import Host, choice_box, offer


@dataclass(frozen=True)
class VariantChoice:
    """Describes one variant that the flow is compared with."""

    # This makes the variant from the flow as it stands when the evaluation starts.
    make: Callable[[Flow], Variant]
    # This asks for the variant again, so that the user can change it.
    edit: Callable[[], Awaitable["VariantChoice | None"]]


async def another_prompt(parent: QWidget, host: Host, path: str, typed: str | None = None) -> VariantChoice | None:
    workspace, flow, registry = host.backend.workspace, host.document.state.flow, host.document.registry
    if not (paths := paths_by_words(flow, registry, model_blocks(flow, registry))):
        raise UserError("The flow asks no model, so it has no prompt to vary.")
    dialog, block, fault = QDialog(parent), choice_box("Block", width=24), label(role="error")
    offer(block, list(paths), next((words for words, each in paths.items() if each == path), ""))

    def completions() -> list[Completion]:
        home, name = home_of(flow, paths[block.currentText()])
        offers = offers_for(home, registry, name, lambda _: {})
        return [*(Completion(each.label, f"{each.block}.{each.output}") for each in offers), *map(Completion, BUILT_IN)]

    def show_prompt() -> None:
        home, name = home_of(flow, paths[block.currentText()])
        prompt = subject_at(workspace, flow, paths[block.currentText()]).prompt
        text.setPlainText(Retyping(home, registry, name).shown(home, prompt))

    def chosen() -> VariantChoice:
        words, prompt = block.currentText(), text.text
        target = f"{paths[words]}.{subject_at(workspace, flow, paths[words]).setting}"
        return VariantChoice(
            lambda now: replace(varied(workspace, now, target, prompt), title=f"{words}: {one_line(prompt, 40)}"),
            lambda: another_prompt(parent, host, paths[words], prompt),
        )

    def submit() -> None:
        try:
            if unfilled := next(unfilled_variables(chosen().make(flow).flow, registry), None):
                raise UserError(unfilled)
        except UserError as error:
            fault.setText(str(error))
        else:
            dialog.accept()

    text = PromptEdit(PromptHelp(completions, is_chip=lambda name: any(each.text == name for each in completions())))
    text.set_line_range(12, 20)
    show_prompt()
    if typed is not None:
        text.setPlainText(typed)
    block.currentIndexChanged.connect(show_prompt)
    dialog.setWindowTitle("Compare with another prompt")
    buttons = row(
        None, button("Cancel", dialog.reject), button("Add" if typed is None else "Change", submit, "primary")
    )
    head, hint = row(label("The prompt of", wrap=False), block, None), label("Type {{ to pick a value.", "hint")
    dialog.setLayout(column(head, text, hint, fault, None, buttons, margin=14))
    dialog.resize(680, 380)
    text.setFocus()
    return chosen() if await accepted(dialog) else None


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


async def another_model(parent: QWidget, host: Host, _: str) -> VariantChoice | None:
    name = await ask_model(parent, host)
    return (
        VariantChoice(lambda flow: Variant(name, flow, name), lambda: another_model(parent, host, "")) if name else None
    )


async def another_flow(parent: QWidget, host: Host, _: str) -> VariantChoice | None:
    flows = host.open_flows()
    title = await pick_from(parent, "Compare with a flow", "An open flow, as it stands now:", list(flows))
    return (
        VariantChoice(lambda _: Variant(title, flows[title]), lambda: another_flow(parent, host, "")) if title else None
    )
