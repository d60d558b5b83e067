from itertools import combinations

import pytest
from building import chain, counting_loop, flow, registry
from hypothesis import given
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.diagram.arrange import arranged
from promptblocks.flows.diagram.layered import Link, layered
from promptblocks.flows.document.flow import parse_wire
from promptblocks.flows.editing import edits
from promptblocks.flows.editing.auto_wiring import obvious_data_wire


def test_a_rename_touches_that_block_only_and_keeps_the_order():
    renamed = edits.rename(chain(Ask="Basic", Ask1="Basic"), "Ask", "Draft")
    assert renamed == chain(Draft="Basic", Ask1="Basic")
    assert list(renamed.blocks) == ["in", "Draft", "Ask1", "out"]


@pytest.mark.parametrize("name", ["", "out", "a.b", "a/b", "a -> b", " a"])
def test_a_bad_name_is_refused(name):
    with pytest.raises(UserError, match="Cannot rename"):
        edits.rename(chain(), "in", name)


def test_retyping_a_variable_keeps_its_wire_and_deleting_it_does_not_lose_the_wire():
    document = chain(t="Template")
    retyped = edits.set_settings(document, registry(), "t", {"text": "{{Topic}}"})
    assert "in.OutMessage -> t.Topic" in retyped.data
    assert edits.set_settings(document, registry(), "t", {"text": "{{InMessage}"}).data == document.data


def test_inserting_a_flow_into_itself_gives_fresh_names_and_its_own_wires():
    document = edits.move(chain(), {"in": (0, 0), "out": (100, 0)})
    doubled, keys = edits.insert(document, registry(), document, (5, 200))
    assert (keys, doubled.layout["out2"]) == (["in2", "out2"], (105, 200))
    assert doubled.events == ("in.Output -> out.Invoke", "in2.Output -> out2.Invoke")


@pytest.mark.parametrize(
    ("event", "expected"),
    [
        ("a.Output -> out.Invoke", "a.OutMessage -> out.InMessage"),
        ("a.Error -> out.Invoke", "a.ErrorMessage -> out.InMessage"),
        ("n.CUO -> s.EI", "n.Q -> s.G"),
        ("a.Output -> s.EI", None),
    ],
)
def test_the_obvious_data_wire(event, expected):
    document = flow({"a": "Basic", "out": "OutMessage", "n": "E_CTU", "s": "E_SWITCH"})
    assert obvious_data_wire(document, registry(), parse_wire(event)) == (expected and parse_wire(expected))


def test_a_loop_is_arranged_from_left_to_right():
    positions = arranged(counting_loop(3), registry(), "cards").layout
    assert sorted(positions, key=positions.get) == ["in", "count", "done", "out"]


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=20))
def test_arranged_blocks_never_overlap(wires):
    links = [Link(a, 10 + 4 * b, b, 10) for a, b in sorted(wires) if a < b]
    for (x1, y1), (x2, y2) in combinations(layered([(100, 60)] * 10, links, 1, 1), 2):
        assert abs(x1 - x2) >= 100 or abs(y1 - y2) >= 60
