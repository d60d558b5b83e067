"""Imports a whole Dify file as a flow. Nothing in it is run, and nothing that it names is called."""

from pathlib import Path

from ...common.errors import UserError
from ...common.yaml_files import read_yaml
from ...flows.blocks.registry import Registry
from ...flows.document.flow import Budgets, Flow
from ...flows.document.own_types import without_unused_types
from ...flows.sharing.finding_keys import mark_of
from ...flows.values.json_values import as_text
from ..result import Imported
from .app import App, app_of, require_workflow
from .diagram import Conversion, DiagramBuilder
from .keys import DifyScrubber

# Dify sets no limit on the calls of an iteration.
_WITH_ITERATIONS = Budgets(steps=100_000, model_calls=2000)


def import_dify(path: Path, registry: Registry) -> Imported:
    require_workflow(raw := read_yaml(path), path)
    keys = DifyScrubber()
    try:
        conversion = Conversion(app := app_of(keys.taken_out_of(raw)), registry)
        flow = _described(without_unused_types(DiagramBuilder(conversion).built()), app, path)
    except UserError as error:
        raise UserError(f"Cannot import {path}. {error}") from None
    return Imported(flow, [*_about_models(flow), *conversion.notices, *_about_secrets(flow, keys)])


def _described(flow: Flow, app: App, path: Path) -> Flow:
    features = app.workflow.part("features")
    return flow.changed(
        name=app.about.text("name").strip() or path.stem.strip(),
        description=app.about.text("description"),
        opening_statement=features.text("opening_statement"),
        suggestions=tuple(filter(None, features.texts("suggested_questions"))),
        budgets=_WITH_ITERATIONS if flow.types else Budgets(),
    )


def _about_models(flow: Flow) -> list[str]:
    specs = (spec for diagram in (flow, *flow.types.values()) for spec in diagram.blocks.values())
    names = ", ".join(dict.fromkeys(filter(None, (spec.settings.get("model") for spec in specs))))
    return (
        [f"It asks for {names}. Until your settings have a model of that name, the default one answers."]
        if names
        else []
    )


def _about_secrets(flow: Flow, keys: DifyScrubber) -> list[str]:
    specs = [entry for diagram in (flow, *flow.types.values()) for entry in diagram.blocks.items()]
    texts = [(name, spec.type, as_text([spec.settings, spec.inputs])) for name, spec in specs] if keys.names else []
    notices = []
    for key in keys.names:
        holders = [(name, kind) for name, kind, text in texts if mark_of(key) in text]
        if any(kind == "HTTP" for _, kind in holders):
            notices.append(
                f"A key or password was left out. Set it as the secret '{key}': "
                f"promptblocks tools secret {key} --host HOST"
            )
        if others := ", ".join(name for name, kind in holders if kind != "HTTP"):
            notices.append(
                f"The key or password '{key}' was left out of {others}. Only an HTTP block can use a secret."
            )
        if not holders:
            notices.append(f"The key or password '{key}' was left out. No request of the flow uses it.")
    return notices
