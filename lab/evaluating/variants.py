"""Makes the variants that an evaluation compares."""

from collections.abc import Sequence

from ...common.errors import UserError, suggest
from ...common.text import one_line
from ...flows.document.flow import Flow
from ...flows.document.own_types import home_of
from ...runtime.changes import with_typed_setting
from ...runtime.workspace import Workspace
from .applying import paths_in, with_settings
from .evaluation import Variant


def varied(workspace: Workspace, flow: Flow, target: str, text: str) -> Variant:
    """Return a variant of the flow in which `target`, written as `BLOCK.SETTING`, is set to `text`."""
    path, _, name = target.partition(".")
    block = workspace.registry.build(*home_of(flow, path)).block
    settings = block.settings.model_dump() if block else {}
    if name not in settings:
        raise UserError(f"Cannot vary {target}: '{path}' has no setting '{name}'.{suggest(name, settings)}")
    changed = with_typed_setting(workspace, flow, path, name, text)
    return Variant(f"{target}: {one_line(text, 40)}", changed)


def as_flow(workspace: Workspace, variant: Variant) -> Flow:
    """Return the flow that does what the variant did. Its model goes into each block that asked the default."""
    flow = variant.flow
    if variant.model:
        workspace.models.settings.require_model(variant.model)
        for path in paths_in(flow):
            block = workspace.registry.build(*home_of(flow, path)).block
            wanted = block.Settings.with_model(variant.model) if block else {}
            unset = {name: model for name, model in wanted.items() if block and not getattr(block.settings, name)}
            flow = with_settings(workspace, flow, path, unset)
    return flow


def on_each_model(variants: Sequence[Variant], models: Sequence[str]) -> list[Variant]:
    """Return each variant once for each model. An empty name stands for the default model."""
    return [
        Variant(f"{variant.title} on {model}" if len(variants) > 1 else model, variant.flow, model)
        if model
        else variant
        for variant in variants
        for model in models
    ] or list(variants)
