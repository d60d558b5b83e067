"""Finds the block that the lab works on, and changes it."""

from collections.abc import Iterator

from ...common.errors import UserError, suggest
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.registry import Registry
from ...flows.blocks.titles import path_words
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of, inner_type
from ...flows.values.json_values import Values
from ...flows.values.templates import variables
from ...nodes.lab.subject import Subject
from ...runtime.changes import with_setting
from ...runtime.workspace import Workspace


def paths_in(flow: Flow) -> dict[str, str]:
    """Return each block's type, by its path. A composite that is used twice is entered once."""
    found, pending, entered = {}, [("", flow.blocks)], set[str]()
    for prefix, blocks in pending:
        for name, spec in blocks.items():
            found[prefix + name] = spec.type
            if (inner := inner_type(flow, spec)) and inner not in entered:
                entered.add(inner)
                pending.append((f"{prefix}{name}/", flow.types[inner].blocks))
    return found


def model_blocks(flow: Flow, registry: Registry) -> list[str]:
    kinds = {path: registry.class_of(flow, name) for path, name in paths_in(flow).items()}
    return [path for path, kind in kinds.items() if kind and kind.Settings.asks_model()]


def choosing_blocks(flow: Flow, registry: Registry) -> list[str]:
    """Return the paths of the blocks whose answer is the exit that they take."""
    blocks = {path: registry.build(*home_of(flow, path)).block for path in paths_in(flow)}
    return [path for path, block in blocks.items() if block and block.chooses and block.choices()]


def only_model_block(flow: Flow, registry: Registry) -> str:
    if len(paths := model_blocks(flow, registry)) != 1:
        raise UserError(f"Choose a block with --block: {', '.join(paths)}." if paths else "The flow asks no model.")
    return paths[0]


def block_at(flow: Flow, registry: Registry, path: str) -> AnyBlock:
    built = registry.build(*home_of(flow, path))
    if built.block is None or built.faults:
        raise UserError(f"{path}: {built.faults[0]}")
    return built.block


def subject_at(workspace: Workspace, flow: Flow, path: str, setting: str | None = None) -> Subject:
    return Subject.of(block_at(flow, workspace.registry, path), setting)


def with_settings(workspace: Workspace, flow: Flow, path: str, settings: Values) -> Flow:
    for name, value in settings.items():
        flow = with_setting(workspace, flow, path, name, value)
    return flow


def unfilled_variables(flow: Flow, registry: Registry) -> Iterator[str]:
    """Describe each variable of a model's prompts that would be sent as it is typed."""
    for path in model_blocks(flow, registry):
        home, name = home_of(flow, path)
        if (block := registry.build(home, name).block) is None or not block.settings.has_plain_templates:
            continue
        filled = {*home.blocks[name].inputs, *(wire.input for wire in home.wires("data") if wire.target == name)}
        prompts = (str(getattr(block.settings, setting)) for setting in block.Settings.prompt_names())
        for variable in variables(*prompts):
            if variable not in filled and (pin := block.pins.data(variable, "in")) and pin.initial is None:
                hint, words = suggest(variable, filled), path_words(flow, registry, path)
                yield f"Nothing fills {{{{{variable}}}}} in '{words}'. Give it a wire or a value.{hint}"
