import json
from difflib import ndiff

import jsonschema
import pytest
from building import chain, flow
from hypothesis import example, given
from hypothesis import strategies as st

from promptblocks import api
from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile, flow_schema, format_flow, parse_flow

TEXTS = st.lists(st.sampled_from(["\n", "\r\n", "\r", "\u2028", " ", "a", '"', "\\n", "茶"])).map("".join) | st.text()
KEYS = st.sampled_from(["lines", "lines_", "lines__", "text", "settings", "blocks"])
VALUES = st.recursive(
    TEXTS | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=8,
)
SCHEMA = jsonschema.Draft202012Validator(flow_schema())
PROMPT = "First line.\nSecond line.\n\nLast: {{InMessage}}\n"


@given(st.dictionaries(KEYS, VALUES, max_size=2), TEXTS, KEYS)
@example({"lines": ["a", "b"]}, "x\ny", "lines")
@example({"text": {"lines": ["a", "b"]}}, "x\ny", "lines")
@example({"text": {"lines": ["a", "b"]}}, "one line", "lines")
@example({"text": {"lines_": ["a\r\n\r\nb\n", {"lines": []}, {"lines": "c\nd"}]}}, "", "text")
def test_any_text_and_any_lookalike_survive_a_save(values, text, name):
    inside = {"blocks": {name: {"type": "X", "inputs": values}}, "notes": {name: {"text": text}}, "description": text}
    original = flow(
        {name: ("X", values, values)},
        types={name: inside, "Preset": {"base": "X", "settings": values}},
        **dict.fromkeys(("name", "description", "opening_statement"), text),
        suggestions=[text],
        layout={name: [1, 2]},
    )
    saved = format_flow(original)
    assert parse_flow(saved.encode()) == original
    assert format_flow(parse_flow(saved)) == format_flow(original)
    SCHEMA.validate(json.loads(saved))
    SCHEMA.validate(json.loads(format_flow(original)))


def test_an_edit_to_one_line_of_a_prompt_changes_one_line_of_the_file():
    before, after = (format_flow(chain(a=("Basic", {"prompt": p}))) for p in (PROMPT, PROMPT.replace("Second", "Next")))
    changed = [line.split() for line in ndiff(before.splitlines(), after.splitlines()) if line[0] in "+-"]
    assert changed == [["-", '"Second', 'line.",'], ["+", '"Next', 'line.",']]


@pytest.mark.parametrize("text", ["one", "\n\n", "one\n", "one\ntwo"])
def test_every_file_is_of_format_2_and_only_a_text_of_several_lines_is_split(text):
    written = json.loads(format_flow(chain(a=("Template", {"text": text}))))
    assert written["format"] == 2
    assert written["blocks"]["a"]["settings"]["text"] == ({"lines": ["one", "two"]} if "two" in text else text)


@pytest.mark.parametrize("top", [{}, {"format": 1}])
def test_format_1_is_read_as_it_is(top):
    values = {"a": {"lines": ["x", "y"]}, "b": {"lines_": []}}
    assert flow({"a": ("X", values)}, **top).blocks["a"].settings == values


def test_a_line_that_is_not_text_is_refused_with_its_place():
    with pytest.raises(UserError, match=r"blocks\.a\.settings\.prompt\.lines\.1: a line must be text"):
        flow({"a": ("Basic", {"prompt": {"lines": ["x", 2]}})}, format=2)
    assert not SCHEMA.is_valid({"format": 2, "blocks": {}, "description": {"lines": [2]}})


def test_a_flow_that_lines_would_take_past_a_limit_still_saves(tmp_path):
    deep = "a\nb"
    for _ in range(60):
        deep = [deep]
    original = flow({"a": ("X", {"deep": deep})})
    assert FlowFile.open(FlowFile.create(tmp_path / "deep.json", original).path).flow == original


def test_a_format_1_file_keeps_its_bytes_until_it_is_edited(tmp_path, command):
    old = tmp_path / "old.json"
    old.write_bytes(format_flow(chain(a=("Basic", {"prompt": PROMPT}))).encode())
    command("arrange", old)
    assert json.loads(old.read_bytes())["format"] == 2
    old.write_bytes(content := format_flow(FlowFile.open(old).flow).encode())
    command("arrange", old)
    command("arrange", old, "-o", "arranged.json")
    api.Flow.load(old).save("copy.json")
    assert {path.read_bytes() for path in tmp_path.glob("*.json")} == {content}
