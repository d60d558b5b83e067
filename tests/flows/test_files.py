import json

import jsonschema
import pytest
from building import Piped, chain, flow, registry
from hypothesis import given
from hypothesis import strategies as st
from pydantic import SecretStr

from promptblocks.common.errors import UserError
from promptblocks.flows.blocks.settings import BlockSettings
from promptblocks.flows.checking.check import check
from promptblocks.flows.document.file import (
    MAX_FILE_BYTES,
    ChangedOnDiskError,
    FlowFile,
    flow_schema,
    format_flow,
    parse_flow,
)
from promptblocks.resources import examples
from promptblocks.runtime.flow_files import export_flow

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize("name", examples())
def test_examples_are_clean_canonical_and_fit_the_schema(name):
    text = examples()[name].read_text("utf-8")
    assert format_flow(parse_flow(text)) == text
    assert check(parse_flow(text), registry()) == []
    jsonschema.validate(json.loads(text), flow_schema())


@given(st.dictionaries(st.text(max_size=5), JSON, max_size=3), st.text())
def test_any_settings_survive_a_save(settings, name):
    original = flow({"a": ("absent.Thing", settings)}, "a.X -> a.Y", name=name, layout={"a": [1.5, -2]})
    text = format_flow(original)
    assert parse_flow(text.encode()).model_dump() == original.model_dump()
    assert format_flow(parse_flow(text)) == text


@given(st.dictionaries(st.sampled_from(["blocks", "events", "data", "layout", "format", "budgets", "x"]), JSON))
def test_any_json_opens_or_is_refused_with_a_message(raw):
    try:
        assert isinstance(check(parse_flow(json.dumps(raw)), registry()), list)
    except UserError as error:
        assert str(error).startswith("The flow")


def test_the_file_is_written_for_code_review():
    lines = format_flow(chain(你好=("Basic", {"prompt": "翻译 {{InMessage}}"}))).splitlines()
    assert '    "in.Output -> 你好.Invoke",' in lines
    assert '        "prompt": "翻译 {{InMessage}}"' in lines


def test_saving_an_unchanged_flow_changes_no_byte(tmp_path):
    path = tmp_path / "typed.json"
    path.write_bytes(content := b'\xef\xbb\xbf{ "blocks":{"a":{"type":"Basic"}},\r\n "events":["a.Output->a.Invoke"]}')
    file = FlowFile.open(path)
    file.save(file.flow)
    assert path.read_bytes() == content
    assert file.flow.events == ("a.Output -> a.Invoke",)


def test_a_file_that_changed_on_disk_is_not_overwritten_unasked(saved):
    path = saved(chain())
    first, second = FlowFile.open(path), FlowFile.open(path)
    first.save(first.flow.changed(name="first"))
    with pytest.raises(ChangedOnDiskError):
        second.save(second.flow.changed(name="second"))
    assert FlowFile.open(path).flow.name == "first"


def test_a_failed_save_leaves_the_old_file_and_no_litter(saved, tmp_path):
    file = FlowFile.open(saved(chain()))
    before = file.path.read_bytes()
    with pytest.raises(UserError, match="too large"):
        file.save(file.flow.changed(description="x" * MAX_FILE_BYTES))
    with pytest.raises(UserError, match="Cannot write"):
        FlowFile.create(tmp_path / "missing" / "a.json", chain())
    assert (file.path.read_bytes(), list(tmp_path.iterdir())) == (before, [file.path])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b'{\n"blocks": {\n"a": {"type": "Bas', "line 3, column 15: it ends too early"),
        (b'{\n"blocks": {} "x"}', "line 2, column 14"),
        (b'{"format": 3, "nodes": []}', "newer promptblocks"),
        (b'{"format": "2", "blocks": {}}', "format: must be the number 1 or 2"),
        (b"[1]", "is not a flow"),
        (b'{"blocks": {"a": {"type": "X"}, "a": {"type": "Y"}}}', "'a' appears twice"),
        (b'{"blocks": {"ask": {"typ": "X"}}}', "blocks.ask.type: missing\n  blocks.ask.typ: unknown key"),
        (b'{"blocks": {}, "layout": {"a": [NaN, 0]}}', "not a JSON number"),
        (b'{"blocks": {},\n"name": "caf\xe9"}', r"not UTF-8 text \(line 2\)"),
        pytest.param(b"[" * 100_000, "nests more than 64", id="deep"),
        pytest.param(b" " * (MAX_FILE_BYTES + 1), "limit is 20 MB", id="large"),
    ],
)
def test_a_bad_file_names_the_cause_and_the_place(tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(UserError, match=message) as refusal:
        FlowFile.open(tmp_path / "bad.json")
    assert "bad.json" in str(refusal.value)


class SecretSettings(BlockSettings):
    phrase: SecretStr | None = None
    url: str = ""


class Vault(Piped):
    Settings = SecretSettings

    def handle(self, step):
        self.passing(step, "")


def test_an_export_holds_no_secret(tmp_path):
    settings = {"phrase": "CANARY1", "url": "https://me:CANARY2@db.invalid"}
    document = chain(a=("Vault", settings), b=("Basic", {"parameters": {"api_key": "CANARY3"}}))
    document = document.changed(description="See https://me:CANARY4@db.invalid")
    notices = export_flow(document, registry(Vault), tmp_path / "shared.json")
    text = (tmp_path / "shared.json").read_text()
    assert "CANARY" not in text + str([*map(str, check(document, registry(Vault)))])
    assert ("https://me:{{#secret.password#}}@db.invalid" in text, len(notices)) == (True, 4)
