"""Implements the commands of the Run menu."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ...common.errors import UserError
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.forms import box_for
from ...flows.blocks.outcome import Outcome
from ...flows.blocks.titles import Sources, input_words
from ...flows.document.behaviour import same_behaviour
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...flows.document.paths import is_leaving, without_indexes
from ...flows.engine.breakpoints import Breakpoint
from ...flows.engine.record import RunRecord, StepRecord
from ...flows.values.json_values import Values
from ...flows.values.templates import BUILT_IN
from ...lab.running.rows import held_line
from ...runtime.changes import Changes, with_setting, with_typed_setting
from ...runtime.time_travel import Unsure, UnsureActionsError, step_for_all_items
from ..debugger.dialogs import BreakpointDialog, ForkDialog, InputsDialog, TrialDialog
from ..inspector.block_page import BlockPage
from ..inspector.form import Form, FormContext
from ..inspector.prompt_dialog import PromptDialog
from ..inspector.prompt_editor import Completion, PromptHelp
from ..runner import Stepping
from ..shell.tab import FlowTab
from ..theme import icon
from ..widgets.asking import accepted, choose
from ..widgets.basics import show_text
from ..widgets.picker import Option, Picker

# The fork dialog offers these kinds of setting.
_FORKED_BOXES = ("prompt", "model", "code")


def run(tab: FlowTab) -> None:
    if tab.runner.busy:
        tab.runner.go_on()
    else:
        tab.chat.send(again=True)


def step(tab: FlowTab, how: Stepping) -> None:
    """Step forward through the recorded steps, and after the last of them step the live run."""
    view = tab.view
    if view.step_forward(how):
        return
    if tab.runner.busy:
        tab.runner.step(how)
    elif view.record and view.cursor and view.cursor < len(view.record.steps):
        view.go_to(None)
    else:
        tab.chat.send(again=True, paused=True)


async def resume(tab: FlowTab, run: str) -> None:
    try:
        await tab.runner.resume(run)
    except UnsureActionsError as error:
        choices: dict[str, Unsure] = {"It happened: go on": "done", "It did not: act again": "again"}
        if choice := await choose(tab, str(error), *choices):
            await tab.runner.resume(run, unsure=choices[choice])


async def _ask_about_held(tab: FlowTab) -> None:
    """Ask once about all the actions that a fork held back because they changed after their reused approval."""
    choices: dict[str, Unsure] = {"Do not send: go on": "done", "Send it": "again"}
    choice = None
    while (record := tab.runner.record) and (line := held_line(record)):
        choice = choice or await choose(tab, f"{line}\n\nThis answer is for every such action of the run.", *choices)
        if choice is None:
            return
        await tab.runner.resume(record.id, unsure=choices[choice])


def run_to_here(tab: FlowTab) -> None:
    path = tab.document.path_of(selected_block(tab))
    if tab.runner.busy:
        tab.runner.go_on(until=path)
    else:
        tab.chat.send(again=True, until=path)


def fire_here(tab: FlowTab) -> None:
    block, document = selected_block(tab), tab.document
    side = "out" if document.registry.role_of(document.flow, block) == "inputs" else "in"
    events = document.registry.build(document.flow, block).pins.names("events", side)

    def fire(event: str) -> None:
        tab.chat.send(fire=f"{document.path_of(block)}.{event}")

    if len(events) > 1:
        options = [Option(event, "", icon("flash-outline")) for event in events]
        Picker(tab, "Start with the event…", options, fire, tab.canvas.mapToGlobal(tab.canvas.cursor_position()))
    else:
        fire(next(iter(events), ""))


def toggle_breakpoint(tab: FlowTab) -> None:
    place = _selected_place(tab)
    tab.document.set_breakpoint(place, None if tab.document.breakpoint_at(place) else Breakpoint(place))


async def edit_breakpoint(tab: FlowTab) -> None:
    place, document = _selected_place(tab), tab.document
    point = document.breakpoint_at(place) or Breakpoint(place)
    dialog = BreakpointDialog(
        tab, point, tab.view.words_for(point.block), _inputs_at(tab, document.state.flow, point.block)
    )
    if await accepted(dialog):
        document.set_breakpoint(place, dialog.point)


async def edit_next_inputs(tab: FlowTab) -> None:
    paused = tab.runner.record.paused if tab.runner.record else None
    if not paused or not paused.pending:
        raise UserError("Inputs can be changed only while the run is paused before a step.")
    event, flow = paused.pending[0], tab.runner.start_state.flow
    pins = _inputs_at(tab, flow, event.block)
    dialog = InputsDialog(tab, f"Inputs of {tab.view.words_for(event.block)}", event.inputs, pins, "Apply")
    if await accepted(dialog):
        await tab.runner.edit_inputs(dialog.changed)


async def fork(tab: FlowTab, *, all_items: bool = False, afresh: bool = False) -> None:
    """Fork from the shown step, or with `all_items` from where its list began, with the flow as it stands."""
    record, shown = _shown_step(tab, or_current=all_items)
    number = step_for_all_items(record, shown.number) if all_items else shown.number
    await tab.runner.fork(record, number, replace(_as_it_stands(tab), afresh=afresh))
    await _ask_about_held(tab)


async def fork_with_changes(tab: FlowTab) -> None:
    record, shown = _shown_step(tab)
    workspace, flow, name = tab.backend.workspace, tab.document.state.flow, tab.view.name_now(shown.block)
    block = _block_at(tab, flow, name)
    edited: Values = {}
    form = None
    defaults = block.Settings.model_fields if block else {}
    offered = [setting for setting, field in defaults.items() if box_for(field) in _FORKED_BOXES]
    if block and offered:
        variables = [Completion(name) for name in (*block.pins.names("data", "in"), *BUILT_IN)]

        def note(values: Values, setting: str) -> None:
            edited[setting] = values.get(setting, defaults[setting].default)

        form = Form(
            block.Settings,
            block.settings.model_dump(mode="json", exclude_unset=True),
            FormContext(tab.backend.settings.model_names, PromptHelp(lambda: variables)),
            note,
            offered,
        )
    pins = {} if is_leaving(shown.start.event) else _inputs_at(tab, flow, name)
    title = tab.view.words_for(shown.block)
    dialog = ForkDialog(tab, shown, title, pins, form, flow_differs=not same_behaviour(flow, record.start.flow))

    def changed(base: Flow, path: str, setting: str, value: object) -> Flow:
        if isinstance(value, str):
            return with_typed_setting(workspace, base, path, setting, value)
        return with_setting(workspace, base, path, setting, value)

    async def start() -> None:
        changes, base, block_name = _as_it_stands(tab), flow, name
        if dialog.as_recorded.isChecked():
            changes, base, block_name = Changes(), record.start.flow, shown.block
        reply = dialog.reply.text if dialog.own_reply.isChecked() else None
        try:
            for setting, value in edited.items():
                base = changed(base, block_name, setting, value)
            await tab.runner.fork(record, shown.number, replace(changes, flow=base, inputs=dialog.changed, reply=reply))
        except UserError as error:
            show_text(dialog.fault, str(error))
            return
        if edited and _block_at(tab, tab.document.state.flow, name):
            tab.banner.tell(f"This fork ran with changed settings of {title}.", {"Keep them in the flow": keep})

    def keep() -> None:
        kept = tab.document.state.flow
        for setting, value in edited.items():
            kept = changed(kept, name, setting, value) if _block_at(tab, kept, name) else kept
        tab.document.apply_to_whole(f"Change {name}", kept)

    # The dialog closes only once the fork has started, so that a refusal loses nothing that was typed.
    dialog.on_submit = lambda: tab.backend.spawn(start())
    tab.runner.started.connect(dialog.accept)
    await accepted(dialog)


async def try_alone(tab: FlowTab) -> None:
    record, shown = _shown_step(tab)
    name = tab.view.name_now(shown.block)
    tab.banner.tell(f"Trying {tab.view.words_for(shown.block)} alone…")
    trial = await _trial(tab, record, shown)
    tab.banner.hide()
    await accepted(
        TrialDialog(
            tab,
            trial,
            tab.view.words_for(shown.block),
            lambda: tab.document.set_pinned(without_indexes(name), _pinnable(trial, trial.steps[0])),
        )
    )


async def open_prompt(tab: FlowTab) -> None:
    name, settings = selected_block(tab), tab.inspector.settings
    if not isinstance(settings, BlockPage) or not settings.has_long_texts or tab.document.in_plan:
        raise UserError(f"{tab.view.words_for(tab.document.path_of(name))} has no prompt or code to edit.")

    async def try_again() -> StepRecord:
        return (await _trial(tab, *_shown_step(tab))).steps[0]

    goes_on = await accepted(PromptDialog(tab, tab.backend, settings, tab.inspector.steps.step, try_again))
    tab.inspector.rebuild()
    if goes_on:
        await fork(tab)


async def _trial(tab: FlowTab, record: RunRecord, step: StepRecord) -> RunRecord:
    trial = await tab.runner.try_block(record, step.number, _as_it_stands(tab))
    if not trial.steps:
        raise UserError(str(trial.end and trial.end.error))
    return trial


def toggle_pin(tab: FlowTab) -> None:
    if tab.inspector.block in tab.document.shown.pinned:
        tab.document.set_pinned(tab.document.path_of(selected_block(tab)), None)
        return
    record, shown = _shown_step(tab)
    name, document = tab.view.name_now(shown.block), tab.document
    block = _block_at(tab, document.state.flow, name)
    if block is None or block.role == "exit" or name.endswith("]"):
        raise UserError(f"{tab.view.words_for(shown.block)} has no output that could be pinned.")
    document.set_pinned(without_indexes(name), _pinnable(record, shown))


def _block_at(tab: FlowTab, flow: Flow, path: str) -> AnyBlock | None:
    with suppress(UserError):
        return tab.document.registry.build(*home_of(flow, path)).block
    return None


def _inputs_at(tab: FlowTab, flow: Flow, path: str) -> dict[str, str]:
    """Return each input's label. A wired input is named after its source, as its chip is."""
    if (block := _block_at(tab, flow, path)) is None:
        return {}
    home, name = home_of(flow, path)
    sources = Sources(home, tab.document.registry).labels(name)
    return {pin: sources.get(pin, input_words(pin)) for pin in block.pins.names("data", "in")}


def _pinnable(record: RunRecord, step: StepRecord) -> Outcome:
    """Return the outcome to pin. A composite or a chart answers in a later step than the one its event began."""
    later = (s for s in islice(record.steps, step.number, None) if s.block == step.block)
    while not step.outcome.fired and (following := next(later, None)) and "." in following.start.event:
        step = following
    if step.status != "done":
        raise UserError(f"Step {step.number} is {step.status}, so it has no output to pin.")
    return Outcome(step.outcome.outputs, step.outcome.fired, added=step.outcome.added)


def _as_it_stands(tab: FlowTab) -> Changes:
    return Changes(tab.document.flow_to_run, tab.view.new_path)


def _shown_step(tab: FlowTab, *, or_current: bool = False) -> tuple[RunRecord, StepRecord]:
    record, shown = tab.view.record, tab.inspector.steps.step or (tab.view.step if or_current else None)
    if record is None or shown is None:
        raise UserError("Pick a step first: click one below the canvas, or a block that has run.")
    return record, shown


def selected_block(tab: FlowTab) -> str:
    if tab.inspector.block is None:
        raise UserError("Select one block first.")
    return tab.inspector.block


def _selected_place(tab: FlowTab) -> str:
    wires = [text for kind, text in tab.canvas.selected_wires if kind == "events"]
    if tab.inspector.block is None and len(wires) != 1:
        raise UserError("Select one block or one event wire first.")
    return tab.document.path_of(tab.inspector.block or wires[0])
