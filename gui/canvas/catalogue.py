"""Lists the blocks that can be added to the shown flow: its own types, the user's library and the installed types."""

from typing import NamedTuple

from ...common.errors import UserError
from ...flows.blocks.block import AnyBlock
from ...flows.blocks.card import Starter
from ...flows.blocks.protocols import HasStarters
from ...flows.blocks.titles import type_label
from ...flows.document.flow import BlockSpec, Flow, Position, free_name
from ...flows.editing import edits
from ...flows.values.json_values import Values, copied
from ...nodes.tools.mcp import block_for
from ...runtime.block_library import BlockLibrary
from ...services.tools.listing import ToolListing
from ..document import Document
from ..theme import family_colour, icon
from ..widgets.picker import Option

# These prefixes cannot clash with a type's name, which has no slash.
IN_LIBRARY, _ON_SERVER, _STARTER = "library/", "server/", "starter/"


class BlockCatalogue(NamedTuple):
    document: Document
    library: BlockLibrary
    tools: ToolListing

    def options(self) -> list[Option]:
        flow, registry = self.document.flow, self.document.registry

        def option(home: Flow, name: str, group: str, key: str) -> Option:
            kind, own = registry.class_of(home, name), home.types.get(name)
            about = (own and own.description) or (kind.summary() if kind else "")
            picture = icon(kind.icon, family_colour(kind.family)) if kind else icon("help-circle-outline")
            words = (name, *(kind.keywords if kind and not own else ()))
            return Option(type_label(home, registry, name), f"{about} ({name})", picture, key, group, words)

        def of_type(kind: type[AnyBlock]) -> list[Option]:
            plain = option(flow, kind.__name__, kind.family, kind.__name__)
            starters = (
                plain._replace(name=starter.label, key=f"{_STARTER}{kind.__name__}/{index}", words=starter.keywords)
                for index, starter in enumerate(_starters_of(kind))
            )
            return [plain, *starters]

        def of_tool(server: str, tool: Values) -> Option:
            plain = option(
                flow, block_for(server, tool).type, f"Server {server}", f"{_ON_SERVER}{server}/{tool['name']}"
            )
            return Option(tool["name"], f"{server}: {tool['description']}", *plain[2:5])

        unfit = ("entry",) if self.document.place else ("inputs", "outputs")
        installed = [
            kind for kind in registry.by_family() if kind.role not in unfit and kind.__name__ not in flow.types
        ]
        kept = self.library.entries()
        return [
            *(option(flow, name, "This flow", name) for name in flow.types),
            *(option(file.flow, name, "My library", IN_LIBRARY + name) for name, file in kept.items()),
            *(option for kind in installed for option in of_type(kind)),
            *(of_tool(server, tool) for server, tools in self.tools.known().items() for tool in tools),
        ]

    def added(self, key: str, position: Position, flow: Flow) -> tuple[Flow, str]:
        if key.startswith(IN_LIBRARY):
            return self.library.add_to(flow, key.partition("/")[2], position)
        if key.startswith(_STARTER):
            _, kind, index = key.split("/")
            starter = _starters_of(self.document.registry.types[kind])[int(index)]
            name = free_name(starter.label, flow.blocks)
            spec = BlockSpec(type=kind, settings=copied(dict(starter.settings)))
            return edits.move(flow.changed(blocks=flow.blocks | {name: spec}), {name: position}), name
        if not key.startswith(_ON_SERVER):
            return edits.add_block(flow, key, position)
        server, _, wanted = key.removeprefix(_ON_SERVER).partition("/")
        tool = next((tool for tool in self.tools.known().get(server, ()) if tool["name"] == wanted), None)
        if tool is None:
            raise UserError(f"The server '{server}' no longer lists the tool {wanted}.")
        flow, name = edits.add_block(flow, wanted, position)
        return flow.changed(blocks=flow.blocks | {name: block_for(server, tool)}), name


def _starters_of(kind: type[AnyBlock]) -> tuple[Starter, ...]:
    return kind.starters if issubclass(kind, HasStarters) else ()
