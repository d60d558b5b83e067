import pytest
from building import chain, flow, registry
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.flows.document.own_types import renamed_types
from promptblocks.flows.editing import edits
from promptblocks.flows.review.changes import flow_changes
from promptblocks.resources import examples
from promptblocks.runtime.change_text import described
from promptblocks.runtime.flow_files import shipped


def told(left, right):
    return "".join(text for text, _ in described(flow_changes(left, right, registry()))).splitlines()[1:]


def asking(**settings):
    return chain(ask=("Basic", settings))


def test_how_a_flow_is_drawn_or_ordered_in_its_file_is_no_change():
    left = asking().changed(notes=flow({}, notes={"n": {"text": "Hi"}}).notes)
    right = left.changed(
        layout={"ask": (1, 2)},
        view="pins",
        labels=left.data,
        notes=flow({}, notes={"n": {"text": "Hi", "width": 500}}).notes,
        blocks=dict(reversed(left.blocks.items())),
        events=left.events[::-1],
        data=left.data[::-1],
    )
    assert told(left, right) == []


def test_blocks_and_wires_that_came_went_or_changed_type():
    left = flow({"a": "Basic", "b": "E_SPLIT"}, "a.Output -> b.EI, broken")
    right = flow({"a": ("Agent", {}, {"n": 1}), "c": ("Template", {"text": "x\ny"})}, data="a.OutMessage -> c.x")
    assert told(left, right) == [
        "- block b (E_SPLIT)",
        "~ block a",
        '  ~ type: "Basic" → "Agent"',
        "  + inputs.n: 1",
        "+ block c (Template)",
        "  + settings.text:",
        "      x",
        "      y",
        "- event wire a.Output -> b.EI",
        "- event wire broken",
        "+ data wire a.OutMessage -> c.x",
    ]


@pytest.mark.parametrize("name", examples())
@given(st.randoms())
def test_renaming_any_blocks_changes_nothing_else(name, random):
    left = shipped(name)
    names = {block: f"new {block}" for block in left.blocks if random.random() < 0.5}
    changes = flow_changes(left, edits.renamed(left, names), registry())
    assert [(change.kind, change.left, change.right) for change in changes] == [("renamed", *n) for n in names.items()]


def test_a_block_that_was_renamed_and_edited_is_known_by_its_wires():
    assert told(asking(system="Be kind."), chain(reply=("Basic", {"system": "Be brief."}))) == [
        "~ block reply, renamed from ask",
        '  ~ settings.system: "Be kind." → "Be brief."',
    ]


def test_a_new_item_does_not_shift_the_rest_of_its_list():
    def sorting(*classes):
        return flow({"sort": ("Check", {"classes": list(classes)})})

    left = sorting({"name": "A", "examples": ["x", "y"]}, {"name": "B"})
    right = sorting({"name": "New"}, {"name": "A", "examples": ["w", "x", "y"]})
    assert told(left, right)[1:] == [
        '  + settings.classes[0]: {"name": "New"}',
        '  + settings.classes[1].examples[0]: "w"',
        '  - settings.classes[1]: {"name": "B"}',
    ]


@pytest.mark.parametrize(("left", "right"), [(1, True), ([0], [False]), (1, "1"), (None, {}), ("a", "a ")])
def test_values_that_look_alike_differ(left, right):
    assert len(flow_changes(*(flow({"a": ("X", {"v": v})}) for v in (left, right)), registry())) == 1


def test_a_setting_that_is_left_out_counts_as_its_default():
    assert told(asking(), asking(prompt="{{InMessage}}")) == []
    assert told(asking(), asking(prompt="Hi {{InMessage}}"))[1:] == [
        '  ~ settings.prompt: "{{InMessage}}" → "Hi {{InMessage}}"'
    ]


def test_a_long_prompt_shows_only_the_passages_that_changed():
    lines = [f"Rule {number} is to be kind." for number in range(1, 2001)]
    edited = [lines[0].replace("kind", "brief"), *lines[1:-1], lines[-1] + "\r\n"]
    assert told(asking(prompt="\n".join(lines)), asking(prompt="\n".join(edited)))[1:] == [
        "  ~ settings.prompt, from line 1:",
        "      Rule 1 is to be [-kind-]{+brief+}.",
        "      Rule 2 is to be kind.",
        "  ~ settings.prompt, from line 1999:",
        "      Rule 1999 is to be kind.",
        "      Rule 2000 is to be kind.{+␍↵+}",
    ]


def test_past_the_bound_on_matching_every_changed_item_is_still_told():
    items = list(range(20_000))
    edited = [-item if item % 2 else item for item in items]
    changes = flow_changes(*(flow({"a": ("X", {"v": v})}) for v in (items, edited)), registry())
    assert [change.right for change in changes] == edited[1::2]


def test_the_order_of_wires_is_told_where_a_run_depends_on_it():
    given = ("Inputs", {"data": [{"name": name, "type": "text", "initial": name} for name in "XY"]})
    blocks = {"in": "InputMessage", "in2": "InputMessage", "a": "E_CTU", "b": "E_CTU", "c": "Basic", "given": given}
    data = "given.X -> c.InMessage, given.Y -> c.InMessage, in.OutMessage -> a.PV, in2.OutMessage -> a.PV"
    left = flow(blocks, "in.Output -> a.CU, in.Output -> b.CU", data)
    right = left.changed(events=left.events[::-1], data=left.data[::-1], blocks=dict(reversed(left.blocks.items())))
    assert told(left, right) == [
        "~ flow",
        "  ~ order of starting blocks: in, in2 → in2, in",
        "~ output in.Output",
        "  ~ order of wires: a.CU, b.CU → b.CU, a.CU",
        "~ input c.InMessage",
        "  ~ order of wires: given.X, given.Y → given.Y, given.X",
    ]


def test_own_types_and_the_flows_own_settings():
    def version(system, text, **more):
        types = {
            "Pirate": {"base": "Basic", "settings": {"system": system}},
            "Inner": {"blocks": {"say": {"type": "Template", "settings": {"text": text}}}},
            "Outer": {"blocks": {"inner": {"type": "Inner"}}},
        }
        return flow({"a": "Outer"}, types=types, **more)

    left = version("Arr", "x")
    assert told(left, version("Ahoy", "y", name="N", opening_statement="Hi", budgets={"steps": 5})) == [
        "~ flow",
        '  ~ name: "Untitled" → "N"',
        '  ~ opening_statement: "" → "Hi"',
        "  ~ budgets.steps: 10000 → 5",
        "~ type Pirate",
        '  ~ settings.system: "Arr" → "Ahoy"',
        "~ block say in type Inner",
        '  ~ settings.text: "x" → "y"',
    ]
    assert told(left, renamed_types(left, {"Inner": "In", "Outer": "Out"})) == [
        "~ type In, renamed from Inner",
        "~ type Out, renamed from Outer",
    ]
    assert "+ block say in type Inner (Template)" in told(flow({}), left)
    assert "- type Inner" in told(left, flow({}))
