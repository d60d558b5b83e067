from pathlib import Path
from typing import Annotated

import typer

from ..common.errors import UserError
from ..common.text import counted
from ..flows.diagram.arrange import arranged, fully_placed
from ..flows.diagram.diagram import Diagram
from ..flows.document.flow import View
from ..flows.document.own_types import body_of, home_of, inner_type
from ..runtime.flow_files import open_flow
from .editing import Elsewhere, write_edited
from .options import AsJson, FlowArgument, Force
from .session import installed_blocks
from .terminal import report, say_json

Pins = Annotated[
    bool | None, typer.Option("--pins/--cards", help="With every pin, or as cards. Left out, as the flow opens.")
]


def draw(
    flow: FlowArgument,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="An .svg or a .png.")] = None,
    pins: Pins = None,
    inside: Annotated[str | None, typer.Option(metavar="BLOCK", help="Draw the blocks inside this one.")] = None,
    dark: Annotated[bool, typer.Option("--dark", help="Use the dark theme.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write the canvas as a picture, or with --json print where its cards and wires are. It needs no display."""
    document, registry = open_flow(flow).flow, installed_blocks()
    if output is None and not as_json:
        raise UserError("Name a picture with -o FILE.svg or -o FILE.png, or ask for --json.")
    view = _view(pins, document.view)
    if inside:
        home, name = home_of(document, inside)
        if (inner := inner_type(home, home.blocks[name])) is None:
            raise UserError(f"'{inside}' has no blocks inside it.")
        document = body_of(document, inner)
    document, diagram = fully_placed(document, registry, view), Diagram(view)
    diagram.show(document, registry)
    if plain := diagram.plain_wires:
        report(f"warning: too tangled to route in full, so {counted(len(plain), 'wire')} may pass behind blocks.")
    if output:
        from ..gui.drawing_files import write_picture

        write_picture(document, registry, view, "dark" if dark else "light", output, is_body=bool(inside))
    if as_json:
        say_json(diagram.to_json())


def arrange(flow: FlowArgument, pins: Pins = None, output: Elsewhere = None, force: Force = False) -> None:
    """Lay a flow out from left to right, as the editor's Arrange does."""
    file = open_flow(flow)
    write_edited(file, arranged(file.flow, installed_blocks(), _view(pins, file.flow.view)), output, force)


def _view(pins: bool | None, its_own: View) -> View:
    return its_own if pins is None else "pins" if pins else "cards"
