import json
import os
from pathlib import Path
from random import Random
from xml.etree import ElementTree

import pytest
from building import chain, counting_loop, flow, registry
from hypothesis import given
from hypothesis import strategies as st
from pictures import faults_in
from PIL import Image

from promptblocks.api import Block, BlockSettings, Card, DataPin, Pins, Prompt, events
from promptblocks.flows.diagram.arrange import arranged, fully_placed
from promptblocks.flows.diagram.diagram import Diagram
from promptblocks.flows.diagram.event_order import event_order
from promptblocks.flows.document.own_types import body_of, composites
from promptblocks.flows.editing.edits import move
from promptblocks.importers.reading import import_file
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import shipped

REGISTRY = registry()
EXITS = {"Template": ["Output"], "Check": ["Ask", "Statement", "Request", "Error"], "If": ["Then", "Else"]}


def drawn(document, view="cards", blocks=REGISTRY):
    diagram = Diagram(view)
    diagram.show(fully_placed(document, blocks, view), blocks)
    return diagram


def tangle(rng, count, wires, side):
    kinds = {f"b{n}": rng.choice(list(EXITS)) for n in range(count)}
    pairs = [(rng.choice(list(kinds)), rng.choice(list(kinds))) for _ in range(wires)]
    return flow(
        kinds,
        ",".join({f"{a}.{rng.choice(EXITS[kinds[a]])} -> {b}.Invoke": None for a, b in pairs}),
        ",".join({f"{a}.OutMessage -> {b}.InMessage": None for a, b in pairs[::2] if kinds[a] != "If"}),
        layout={name: [rng.randrange(side), rng.randrange(side)] for name in kinds},
    )


@given(st.integers(0, 10_000), st.integers(1, 14), st.sampled_from([1, 400, 1500]), st.sampled_from(["cards", "pins"]))
def test_wherever_blocks_are_put_none_covers_another_or_a_wire(seed, count, side, view):
    document = tangle(Random(seed), count, count + 3, side)
    assert faults_in(drawn(document, view).to_json()) == []
    assert faults_in(drawn(arranged(document, REGISTRY, view), view).to_json()) == []


@given(st.integers(0, 10_000))
def test_a_picture_that_followed_edits_is_the_one_drawn_afresh(seed):
    rng = Random(seed)
    diagram = drawn(document := tangle(rng, 12, 14, 2500))
    for _ in range(3):
        name, place = rng.choice(list(document.blocks)), (rng.randrange(2500), rng.randrange(2500))
        diagram.route([name], {name: place})
        diagram.show(document := move(document, {name: place}), REGISTRY)
        assert diagram.to_json() == drawn(document).to_json()


def test_blocks_that_have_room_stay_where_they_were_put():
    layout = {"in": (5, 7), "ask": (700, -300), "out": (240, 7)}
    cards = drawn(chain(ask="Basic").changed(layout=layout)).to_json()["cards"]
    assert {name: tuple(box[:2]) for name, box in cards.items()} == layout


def test_a_crowded_row_is_spread_in_its_order():
    document = chain(**{f"b{n}": "Template" for n in range(30)})
    cards = drawn(document.changed(layout={name: (160 * n, 0) for n, name in enumerate(document.blocks)})).to_json()[
        "cards"
    ]
    assert sorted(cards, key=cards.get) == list(document.blocks) and {box[1] for box in cards.values()} == {0}


def test_branches_stand_side_by_side_in_the_order_of_their_exits_and_a_loop_goes_back_below():
    branches = flow(
        {"in": "InputMessage", "sort": "Check", "c": "Basic", "b": "Basic", "a": "Basic"},
        "in.Output -> sort.Invoke, sort.Request -> c.Invoke, sort.Ask -> a.Invoke, sort.Statement -> b.Invoke",
    )
    layout = arranged(branches, REGISTRY, "cards").layout
    assert layout["in"][0] < layout["sort"][0] < layout["a"][0] == layout["b"][0] == layout["c"][0]
    assert layout["a"][1] < layout["b"][1] < layout["c"][1]
    picture = drawn(counting_loop(3)).to_json()
    back = next(wire for wire in picture["wires"] if wire["from"] == "done.EO0")
    assert max(y for _, y in back["points"]) > max(
        picture["cards"][n][1] + picture["cards"][n][3] for n in ("count", "done")
    )


@pytest.mark.parametrize("name", examples())
def test_each_example_is_titled_noted_arranged_and_clear_in_both_views(name):
    document = shipped(name)
    assert document.notes and all(spec.title for spec in document.blocks.values())
    for part in (document, *(body_of(document, kind) for kind in composites(document))):
        assert {key: box[:2] for key, box in drawn(part).boxes.items()} == part.layout
        assert faults_in(drawn(part).to_json()) == faults_in(drawn(part, "pins").to_json()) == []


@pytest.mark.skipif("PROMPTBLOCKS_TEST_DATA" not in os.environ, reason="needs the outside data")
def test_imported_flows_are_clear():
    data = Path(os.environ["PROMPTBLOCKS_TEST_DATA"])
    files = sorted((data / "dify/workflows").glob("*.yml"))
    assert files
    for path in files:
        document = import_file(path, REGISTRY).flow
        for part in (document, *(body_of(document, kind) for kind in composites(document))):
            assert (document.view, faults_in(drawn(part).to_json())) == ("cards", []), path.name
    network = import_file(next((data / "iec61499/types").rglob("E_R_TRIG.fbt")), REGISTRY).flow
    assert network.view == "pins"


def test_a_tangle_gets_plain_wires_and_says_so(command, saved):
    done = command("draw", saved(tangle(Random(1), 400, 1500, 6000)), "--json")
    wires = json.loads(done.stdout)["wires"]
    assert "too tangled" in done.stderr and len(wires) > 1400 and not all(wire["routed"] for wire in wires)


@pytest.mark.parametrize("seed", range(20))
def test_arranged_blocks_have_room_and_only_a_wire_that_closes_a_loop_runs_backwards(seed):
    rng = Random(seed)
    document = tangle(rng, rng.randrange(2, 60), rng.randrange(80), 100)
    laid_out = arranged(document, REGISTRY, "cards")
    assert {key: box[:2] for key, box in drawn(laid_out).boxes.items()} == laid_out.layout
    order = event_order(document)
    onwards = [wire for wire in document.wires("events") if order.index(wire.source) < order.index(wire.target)]
    assert all(laid_out.layout[wire.source][0] < laid_out.layout[wire.target][0] for wire in onwards)


def test_a_chain_is_arranged_with_straight_wires():
    document = arranged(chain(a="Basic", b="Template", c="Basic"), REGISTRY, "cards")
    assert all(len({y for _, y in wire["points"]}) == 1 for wire in drawn(document).to_json()["wires"])


def test_a_plugin_supplies_its_own_card_or_gets_one_from_its_prompt():
    class Wording(BlockSettings):
        wording: Prompt = "Rhyme with {{word}}"

    class Plain(Block):
        """Rhymes."""

        Settings = Wording

        def interface(self):
            return Pins(events("Invoke"), events("Hit", "Miss"), (DataPin("word"),))

        def handle(self, step): ...

    class Own(Plain):
        label = "Find a rhyme"

        def card(self):
            return Card("For {{word}}", "by ear", {"Miss": "None found"})

    document = flow({"in": "InputMessage", "plain": "Plain", "own": "Own"}, data="in.OutMessage -> own.word")
    plain, own = (drawn(document, blocks=registry(Plain, Own)).figures[name] for name in ("plain", "own"))
    assert (plain.gist, own.gist, own.title) == ("Rhyme with {{word}}", "For in", "Find a rhyme")
    assert (list(own.words.values()), own.lines[-1][0].text) == (["Hit", "None found"], "by ear")


def test_draw_writes_pictures_with_no_display(command, tmp_path):
    bare = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "QT_QPA_PLATFORM")}
    picture = json.loads(command("draw", "triage", "-o", "t.svg", "--json", env=bare).stdout)
    words = {text.text for text in ElementTree.parse(tmp_path / "t.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert {"Sort it", "Approved", "Ticket"} <= words and picture["cards"].keys() == shipped("triage").blocks.keys()
    command("draw", "interlock", "--inside", "interlock", "--pins", "--dark", "-o", "t.png", env=bare)
    assert len(Image.open(tmp_path / "t.png").getcolors(1_000_000)) > 50
    assert ".png or .svg" in command("draw", "triage", "-o", "t.gif", status=2).stderr
    assert "-o FILE" in command("draw", "triage", status=2).stderr


def test_arrange_on_the_command_line_moves_blocks_and_nothing_else(command, saved):
    document = chain(ask="Basic").changed(layout={"in": (900, 0), "ask": (0, 0), "out": (0, 0)})
    command("arrange", path := saved(document))
    after = json.loads(path.read_bytes())
    assert sorted(after["layout"], key=after["layout"].get) == ["in", "ask", "out"]
    assert (after["events"], after["data"]) == (list(document.events), list(document.data))
