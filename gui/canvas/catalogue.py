"""Every block that can be added to the shown flow: its own types, the user's library, and the installed types."""

from typing import NamedTuple

from ...common.errors import UserError
from ...flows import edits
from ...flows.document import Flow, Position
from ...nodes.tools.mcp import MCP, block_for
from ...runtime.block_library import BlockLibrary, shipped_entries
from ...tools.listing import ToolListing
from ..document import Document
from ..theme import family_colour, icon
from ..widgets.picker import Option

IN_LIBRARY, _SHIPPED, _ON_SERVER = "library/", "shipped/", "server/"  # no type's name has a slash


class Catalogue(NamedTuple):
    document: Document
    library: BlockLibrary
    tools: ToolListing

    def options(self) -> list[Option]:
        flow, registry = self.document.flow, self.document.registry

        def option(home: Flow, name: str, group: str, key: str) -> Option:
            kind, own = registry.class_of(home, name), home.types.get(name)
            about = (own and own.description) or (kind.summary() if kind else "")
            picture = icon(kind.icon, family_colour(kind.family)) if kind else icon("help-circle-outline")
            return Option(name, f"{group}: {about}", picture, key, group)

        unfit = ("entry",) if self.document.place else ("inputs", "outputs")
        installed = [
            kind for kind in registry.by_family() if kind.role not in unfit and kind.__name__ not in flow.types
        ]
        kept = self.library.entries()
        shipped = {name: entry for name, entry in shipped_entries().items() if name not in {*kept, *flow.types}}
        return [
            *(option(flow, name, "This flow", name) for name in flow.types),
            *(option(file.flow, name, "My library", IN_LIBRARY + name) for name, file in kept.items()),
            *(option(flow, kind.__name__, kind.family, kind.__name__) for kind in installed),
            *(option(entry, name, "Composites", _SHIPPED + name) for name, entry in shipped.items()),
            *(
                Option(
                    tool["name"],
                    f"{server}: {tool['description']}",
                    icon(MCP.icon, family_colour(MCP.family)),
                    f"{_ON_SERVER}{server}/{tool['name']}",
                    f"Server {server}",
                )
                for server, tools in self.tools.known().items()
                for tool in tools
            ),
        ]

    def added(self, key: str, position: Position) -> tuple[Flow, str]:
        if key.startswith((IN_LIBRARY, _SHIPPED)):
            return self.library.add_to(self.document.flow, key.partition("/")[2], position)
        if not key.startswith(_ON_SERVER):
            return edits.add_block(self.document.flow, key, position)
        server, _, wanted = key.removeprefix(_ON_SERVER).partition("/")
        tool = next((tool for tool in self.tools.known().get(server, ()) if tool["name"] == wanted), None)
        if tool is None:
            raise UserError(f"The server '{server}' no longer lists the tool {wanted}.")
        flow, name = edits.add_block(self.document.flow, wanted, position)
        return flow.changed(blocks=flow.blocks | {name: block_for(server, tool)}), name
