"""Makes, opens, unpacks, replaces and keeps composites."""

from ...common.errors import UserError
from ...flows.document.flow import free_name
from ...flows.document.own_types import inner_type, without_unused_types
from ...flows.editing import edits, grouping, looping
from ...flows.editing.patch import with_a_body
from ...flows.editing.replacing import replace_block
from ..shell.tab import FlowTab
from ..widgets.asking import ask_text, choose
from ..widgets.picker import Picker
from .running import selected_block


async def pack(tab: FlowTab) -> None:
    document, keys = tab.document, tab.canvas.selected
    wanted = free_name("MyBlock", {*document.flow.types, *document.registry.types})
    # This trial refuses a selection that cannot be packed before the user is asked for a name.
    grouping.pack(document.flow, document.registry, keys, wanted)

    def make(type_name: str) -> None:
        flow, name = grouping.pack(document.flow, document.registry, keys, type_name)
        document.apply(f"Make {type_name}", flow)
        tab.canvas.select([name])

    await ask_text(tab, "Make a composite block", "The name of its type:", wanted, make)
    tab.canvas.setFocus()


def wrap(tab: FlowTab) -> None:
    document = tab.document
    flow, name = looping.wrap(document.flow, document.registry, tab.canvas.selected)
    document.apply("Run for each item", flow)
    tab.canvas.select([name])
    tab.canvas.setFocus()


def unpack(tab: FlowTab) -> None:
    name, document = selected_block(tab), tab.document
    warning = grouping.unpacking_warning(document.state.flow, document.registry, document.path_of(name))
    flow, keys = grouping.unpack(document.state.flow, document.registry, document.path_of(name))
    document.apply_to_whole(f"Unpack {name}", document.placed(flow))
    tab.canvas.select(keys, reveal=True)
    if warning:
        tab.banner.tell(warning)


def replace(tab: FlowTab) -> None:
    name, document, canvas = selected_block(tab), tab.document, tab.canvas
    catalogue = canvas.adding.catalogue

    def put(key: str) -> None:
        flow, added = catalogue.added(key, (0, 0), document.flow)
        flow, notices = replace_block(edits.remove(flow, [added]), document.registry, name, flow.blocks[added])
        document.apply(f"Replace {name}", flow)
        canvas.select([name])
        canvas.setFocus()
        if notices:
            tab.banner.tell(" ".join(notices))

    at = canvas.mapToGlobal(canvas.cursor_position())
    Picker(canvas, f"Replace {name} with…", catalogue.options(), lambda key: tab.backend.attempt(lambda: put(key)), at)


def open_inside(tab: FlowTab) -> None:
    """Open the selected block's body, chart or plan. A block that takes a body and has none gets an empty one."""
    name, document = selected_block(tab), tab.document
    flow = document.flow
    if not tab.can_open:
        raise UserError(f"'{name}' has no blocks or states inside it.")
    if document.has_chart(name):
        document.go_to(document.place, chart=name)
        return
    if document.runs_plan(name):
        if document.path_of(name) not in document.plans:
            raise UserError(f"'{name}' has run no plan yet. Send a message, and its plan opens here.")
    elif not inner_type(flow, flow.blocks[name]):
        document.apply(f"Give {name} a body", with_a_body(flow, document.registry, name))
    document.go_to(document.path_of(name))


def go_out(tab: FlowTab) -> None:
    document = tab.document
    outer, _, name = (document.place, "", document.chart) if document.chart else document.place.rpartition("/")
    if name:
        document.go_to(outer)
        tab.canvas.select([name], reveal=True)


def give_own_type(tab: FlowTab) -> None:
    name, document = selected_block(tab), tab.document
    flow, spec = document.flow, document.flow.blocks[name]
    if spec.type not in flow.types:
        raise UserError(f"'{name}' is of an installed type, so its settings are its own already.")
    copy = free_name(spec.type, {*flow.types, *document.registry.types})
    blocks = flow.blocks | {name: spec.model_copy(update={"type": copy})}
    document.apply(f"Copy {spec.type}", flow.changed(types=flow.types | {copy: flow.types[spec.type]}, blocks=blocks))


def remove_unused_types(tab: FlowTab) -> None:
    whole = tab.document.state.flow
    if (lean := without_unused_types(whole)).types.keys() == whole.types.keys():
        raise UserError("Each of the flow's types is in use.")
    tab.document.apply_to_whole("Remove unused types", lean)


async def keep_in_library(tab: FlowTab) -> None:
    block, library, document = selected_block(tab), tab.backend.workspace.library, tab.document
    path, flow = document.path_of(block), document.state.flow

    def keep(name: str, replace: bool = False) -> None:
        notices = library.keep(flow, path, name, replace=replace)
        tab.backend.library_changed.emit()
        tab.banner.tell("\n".join([f"{name} is in your library, in the palette of every flow.", *notices]))

    name = library.type_name_for(flow, path)
    if name is None:
        await ask_text(tab, "Keep in my library", "A name for this block with its settings:", block.capitalize(), keep)
    elif name not in library.entries() or await choose(tab, f"Your library has a {name} already.", "Replace it"):
        keep(name, replace=True)
