"""Finds what a flow needs and this machine lacks, before anything runs."""

import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ..common.errors import UserError
from ..flows.blocks.block import Need
from ..flows.blocks.registry import Registry
from ..flows.document.flow import Flow
from ..flows.document.own_types import body_of, resolved, used_types
from .workspace import Workspace


class UnmetNeed(NamedTuple):
    need: Need
    message: str
    # This terminal command supplies the need.
    command: str

    def __str__(self) -> str:
        return f"{self.message} Supply it with: {self.command}"


def needs_of(flow: Flow, registry: Registry) -> list[Need]:
    needs = list(_plugins(flow, registry))
    for block, _ in registry.blocks_within(flow):
        with suppress(Exception):  # A plugin's fault shows when its block runs.
            needs += block.needs()
    supplied = {need._replace(supplies=False) for need in needs if need.supplies}
    return [need for need in dict.fromkeys(needs) if not need.supplies and need not in supplied]


def unmet_needs(workspace: Workspace, needs: list[Need], user: str, source: str = "") -> list[UnmetNeed]:
    """Return the unmet needs, without contacting anyone or opening a keyring. `source` is the flow file's path."""
    return [missing for need in needs if (missing := _lack(workspace, need, user, source))]


def _plugins(flow: Flow, registry: Registry) -> Iterator[Need]:
    for diagram in (flow, *(body_of(flow, name) for name in used_types(flow) if flow.types[name].base is None)):
        for spec in diagram.blocks.values():
            if registry.class_of(diagram, spec.type) is None:
                yield Need("plugin", resolved(diagram, spec).type)


def _lack(workspace: Workspace, need: Need, user: str, source: str) -> UnmetNeed | None:
    settings, name, typed = workspace.models.settings, need.name, shlex.quote(need.name)

    def missing(message: str, command: str) -> UnmetNeed:
        return UnmetNeed(need, message, f"promptblocks {command}")

    match need.kind:
        case "model" if settings.current_name(name) not in ("", *settings.model_names, _default_name(workspace)):
            return missing(f"There is no model named '{name}' here.", f"models stand-in {typed} MODEL")
        case "host" if not workspace.access.allows(name):
            return missing(f"The host {name} is not allowed here.", f"tools allow {typed}")
        case "secret":
            secret = next((each for each in settings.tools.secrets if each.name == name), None)
            if secret is None:
                return missing(f"The secret '{name}' is not set up here.", f"tools secret {typed} --host HOST")
            if secret.variable and not os.environ.get(secret.variable):
                return missing(
                    f"The secret '{name}' comes from {secret.variable}, which is not set.", f"tools secret {typed}"
                )
        case "server" if name not in workspace.servers.known:
            return missing(f"The MCP server '{name}' is not set up here.", f"tools add {typed} --url URL")
        case "search" if not settings.tools.searxng:
            return missing("No SearXNG instance is set up here.", "tools searxng URL")
        case "collection" if not workspace.documents.has_any(user, name):
            return missing(f"The collection '{name}' is empty here.", f"documents add --collection {typed} FILE")
        case "folder" if not workspace.folders.known(source):
            return missing("The flow has no folder for its files here.", "run FLOW --folder DIR")
        case "plugin":
            return UnmetNeed(need, f"No installed plugin has the block type {name}.", "pip install PLUGIN")
    return None


def _default_name(workspace: Workspace) -> str:
    with suppress(UserError):
        return workspace.models.choice().name
    return ""
