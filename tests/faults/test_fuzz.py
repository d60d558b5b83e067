"""Damaged files and replies are read or refused with a message, under a cap on memory and time."""

import asyncio
import copy
import json
import re
import resource
from contextlib import suppress
from pathlib import Path

import dify
import fordiac
import psutil
import pytest
import yaml
from building import chain, registry, run
from hypothesis import given, settings
from hypothesis import strategies as st

from promptblocks.common.errors import UserError
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.file import FlowFile, format_flow, parse_flow
from promptblocks.flows.document.flow import BlockSpec, Flow
from promptblocks.flows.engine.network import Network
from promptblocks.flows.journal.run_file import exported, import_run
from promptblocks.flows.values.templates import fill, variables
from promptblocks.importers.reading import import_file
from promptblocks.resources import examples
from promptblocks.runtime.run_json import run_json
from promptblocks.services.models.reasoning import ReasoningSplitter
from promptblocks.services.models.structured_replies import choice_schema, read_json
from promptblocks.services.sandbox.jinja import jinja_variables

pytestmark = pytest.mark.timeout(3600)
BLOCKS = registry()
ODD = [
    None,
    True,
    0,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "a.b",
    "{{",
    "\0",
    "é" * 5000,
    [],
    {},
    [[]],
    [None],
    {"": None},
    ["sys"],
]
MARKS = [
    "{",
    "}",
    "[",
    "]",
    '"',
    "\\",
    "{{",
    "}}",
    "{%",
    "%}",
    "#",
    "(",
    ")",
    "<",
    ">",
    "```",
    "<think>",
    "-",
    "9",
    "\0",
    ";",
    ":=",
    "\n",
    ",",
]


@pytest.fixture
def fuzz(size):
    """Each input may take 20 s, and all of them 1 GB."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 1_000_000_000, before[1]))

    def feed(inputs, read, use=lambda _: None):
        """`read` may refuse an input. What it has accepted, `use` must not."""

        @settings(max_examples=size(120, 4000), deadline=20_000)
        @given(inputs)
        def attempt(value):
            try:
                accepted = read(value)
            except UserError:
                return
            use(accepted)

        attempt()

    yield feed
    resource.setrlimit(resource.RLIMIT_DATA, before)


@st.composite
def damaged_text(draw, originals):
    text, rng = draw(st.sampled_from(originals)), draw(st.randoms(use_true_random=True))
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 5, 60])
        piece = rng.choice(["", rng.choice(MARKS), text[start:end] * 2, rng.choice(MARKS) * rng.choice([3, 300, 5000])])
        text = text[:start] + piece + text[end:]
    return text


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


@st.composite
def damaged_tree(draw, originals):
    rng = draw(st.randoms(use_true_random=True))
    tree = copy.deepcopy(rng.choice(originals))
    for _ in range(rng.randint(1, 3)):
        if found := list(places(tree)):
            (holder, key), (other, other_key) = rng.choice(found), rng.choice(found)
            holder[key] = copy.deepcopy(rng.choice([rng.choice(ODD), other[other_key]]))
            if rng.random() < 0.2:
                del holder[key]
    return tree


def use_flow(flow):
    problems = check(flow, BLOCKS)
    FlowFile.create(Path("saved.json"), flow)
    assert FlowFile.open(Path("saved.json")).flow == parse_flow(format_flow(flow)) == flow
    if all(problem.severity == "warning" for problem in problems):
        Network(flow, BLOCKS)


def imported(name, content):
    Path(name).write_text(content, errors="replace")
    return import_file(Path(name), BLOCKS).flow


def test_a_flow_that_cannot_be_read_back_fails_these_tests(fuzz):
    too_deep = json.loads("[" * 70 + "]" * 70)
    with pytest.raises(UserError, match="nests"):
        fuzz(st.just(too_deep), lambda value: Flow(blocks={"a": BlockSpec(type="Act", inputs={"x": value})}), use_flow)


def test_flows(fuzz):
    texts = [path.read_text() for path in examples().values()]
    trees = damaged_tree([json.loads(text) for text in texts]).map(json.dumps)
    fuzz(trees | trees | damaged_text(texts), parse_flow, use_flow)


def test_exported_runs(fuzz):
    def read(tree):
        Path("run.json").write_text(json.dumps(tree))
        return import_run(Path("run.json"))

    fuzz(damaged_tree([json.loads(exported(asyncio.run(run(chain(a="Act", b="Dice"))), BLOCKS))]), read, run_json)


def test_a_date_that_no_calendar_holds_is_refused():
    tree = json.loads(exported(asyncio.run(run(chain(a="Dice"))), BLOCKS))
    tree["start"]["started_at"] = 1e308
    Path("run.json").write_text(json.dumps(tree))
    with pytest.raises(UserError, match="'started_at' is out of range"):
        import_run(Path("run.json"))


def test_a_number_that_python_cannot_read_is_a_fault_of_the_template():
    assert "too long" in jinja_variables("{{ " + "9" * 5000 + " }}")


def test_templates(fuzz):
    def use(text):
        jinja_variables(text)
        assert not variables(fill(text, lambda _: "x")) or "{{{" in re.sub(r"\s", "", text) or "}}}" in text

    fuzz(damaged_text(["{{a}} {{ b }} {{#query#}} {x}", "{% for a in b if a %}{{ a.c | upper }}{% endfor %}"]), use)


def test_replies(fuzz):
    def use(text):
        (splitter := ReasoningSplitter(None)).add_content(text)
        answer, _ = splitter.finish()
        with suppress(UserError):
            assert read_json(answer, choice_schema("type", ["a", "b"]))["type"] in "ab"
        assert isinstance(read_json(answer, {"type": "object"}), dict)

    fuzz(
        damaged_text(
            ['<think>{"n": 1}</think>So: ```json\n{"type": "a", "x": [1, {"y": "\\u00e9"}]}\n```', "{type: 'b',}"]
        ),
        use,
    )


def test_4diac_files(fuzz):
    algorithm = (
        "VAR_TEMP i : INT; END_VAR FOR i := 0 TO 2 DO IF A[i] > 16#1 THEN Q := MAX(Q, -i ** 2); END_IF; END_FOR;"
    )
    wired = fordiac.network(
        '<FB Name="a" Type="E_SPLIT" x="1" y="2"/><FB Name="b" Type="E_CTU"><Parameter Name="PV" Value="2"/></FB>',
        "a.EO1->b.CU",
        "b.CV->b.PV",
    )
    fuzz(
        damaged_text([algorithm]),
        lambda text: imported("T.fbt", fordiac.simple_type("T", text, "A:INT[3]", "Q:INT=1")),
        use_flow,
    )
    files = [fordiac.simple_type("T", algorithm, "A:INT[3]", "Q:INT=1"), fordiac.system(wired)]
    fuzz(damaged_text(files), lambda text: imported("T.sys" if "System" in text else "T.fbt", text), use_flow)


def test_dify_files(fuzz):
    def without_noise(path):
        raw = yaml.load(path.read_bytes(), yaml.CSafeLoader)
        raw["workflow"]["graph"]["edges"] = [edge | {"data": None} for edge in raw["workflow"]["graph"]["edges"]]
        return raw

    originals = [without_noise(path) for _, path in sorted(dify.published().items()) if path.stat().st_size < 50_000]
    fuzz(damaged_tree(originals), lambda tree: imported("app.yml", yaml.dump(tree, Dumper=yaml.CSafeDumper)), use_flow)
