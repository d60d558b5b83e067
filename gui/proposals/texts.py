"""Describes a proposal in the words of the canvas. Every text from a flow or a model is escaped."""

import html

from ...flows.blocks.titles import title_of
from ...flows.diagram.new_block_position import with_new_placed
from ...flows.document.flow import Flow, View
from ...flows.document.own_types import body_of, used_types
from ...flows.document.paths import top_block
from ...flows.editing import edits
from ...flows.review.merging import Unit
from ...lab.workbench.proposal import Proposal
from ...runtime.change_text import described
from ...runtime.compare import word_difference
from ..theme import theme

_LONGEST = 20_000


def mark_of(proposal: Proposal, unit: Unit) -> str:
    own = [each for each in proposal.units[unit] if each.subject == unit.subject and not each.path]
    return next((change.kind for change in own if change.kind in ("added", "removed", "renamed")), "edited")


def title_for(proposal: Proposal, unit: Unit) -> str:
    if unit.subject != "block":
        return {"flow": "The flow itself", "type": f"The type {unit.name}", "note": "A note"}[unit.subject]
    flows = [
        body_of(f, unit.inside) if unit.inside in f.types and unit.inside else f
        for f in (proposal.after, proposal.before)
    ]
    title = next(
        (title_of(flow, proposal.registry, unit.name) for flow in flows if unit.name in flow.blocks), unit.name
    )
    return f"{title}, in {unit.inside}" if unit.inside else title


def both_flows(proposal: Proposal, view: View) -> tuple[Flow, dict[str, str]]:
    """Return the new flow with the removed blocks still in it, and the mark of each block on the canvas."""
    before, flow, marks = proposal.before, proposal.after, dict[str, str]()
    holders = used_types(flow)
    for unit in proposal.units:
        if unit.subject == "block" and unit.inside is None:
            marks[unit.name] = mark_of(proposal, unit)
        elif path := holders.get(unit.inside or unit.name) if unit.inside or unit.subject == "type" else None:
            marks.setdefault(top_block(path), "edited")
    gone = {name: before.blocks[name] for name, mark in marks.items() if mark == "removed"}
    flow = flow.changed(blocks=flow.blocks | gone, types=before.types | flow.types)
    taken = set(flow.layout.values())
    kept = {name: before.layout[name] for name in gone if name in before.layout and before.layout[name] not in taken}
    return with_new_placed(edits.move(flow, kept), proposal.registry, gone.keys() - kept.keys(), view), marks


def changes_html(proposal: Proposal, unit: Unit) -> str:
    spans = []
    for text, style in described(proposal.units[unit], marks=False):
        look = ("font-weight:600;" if "bold" in style else "") + _look(
            "removed" if "red" in style else "added" if "green" in style else ""
        )
        gap, shown = text[: len(text) - len(text.lstrip("\n "))], text.lstrip("\n ")[:_LONGEST]
        spans.append(f"{gap}<span style='{look}'>{html.escape(shown)}</span>")
    return _paragraph("".join(spans).lstrip("\n"))


def case_html(proposal: Proposal, name: str) -> str:
    pieces = word_difference(*(each.text_of(name)[:_LONGEST] for each in (proposal.cases_before, proposal.cases_after)))
    return _paragraph("".join(f"<span style='{_look(kind)}'>{html.escape(text)}</span>" for kind, text in pieces))


def _look(kind: str) -> str:
    colours = theme.colours
    looks = {
        "removed": f"background:{colours.removed};text-decoration:line-through",
        "added": f"background:{colours.added}",
    }
    return looks.get(kind, "")


def _paragraph(content: str) -> str:
    return f"<p style='white-space:pre-wrap'>{content}</p>"
