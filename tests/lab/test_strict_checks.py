"""A check that cannot tell does not pass."""

import json
from pathlib import Path

import pytest
from building import chain
from labwork import asking, write_csv
from scripted import Stream

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile
from promptblocks.flows.engine.events import RunEnded
from promptblocks.lab.cases.sidecar_files import SidecarFiles
from promptblocks.lab.cases.suite import Suite, SuiteOptions
from promptblocks.lab.evaluating.variants import varied
from promptblocks.lab.scoring.verdicts import verdict_of
from promptblocks.nodes.answer_matching import is_right
from promptblocks.runtime.flow_files import shipped


def verdict(output, **results):
    return tuple(verdict_of(RunEnded("done", output, results, None, 0)))


@pytest.fixture
def suite(bench, tmp_path):
    def make(document, cases, **options):
        path = FlowFile.create(tmp_path / "flow.json", document).path
        Path("flow.cases.yaml").write_text(cases, newline="")
        return Suite(bench, document, SidecarFiles(path), SuiteOptions(**options))

    return make


async def result_of(suite, expect, document=None):
    report = await suite(document or asking(), f"- name: it\n  message: hi\n  expect:\n    {expect}\n").run()
    return report.models[0].cases[0]


@pytest.mark.parametrize(
    ("output", "read"),
    [
        ("true", (True, None, "")),
        ("**Right.**", (True, None, "")),
        ("Verdict: wrong", (False, None, "")),
        ("Wrong - the right city is Paris.", (False, None, "the right city is Paris.")),
        ("right\nIt is not word for word.", (True, None, "It is not word for word.")),
        ('{"pass": false, "reason": "Too short"}', (False, None, "Too short")),
        ('```json\n{"Passed": "yes", "score": 0.9}\n```', (True, 0.9, "")),
    ],
)
def test_a_verdict_is_a_word_or_an_object(output, read):
    assert verdict(output) == read


def test_a_judges_named_results_are_a_verdict():
    assert verdict("Fine work", verdict="fail", score=2, reason="Rude") == (False, 2, "Rude")


@pytest.mark.parametrize(
    "output",
    [
        *("", "null", "1", "0.9", "[false]", "Not entirely correct", "Right answer would be Paris", "Correct: no"),
        *("Yes, it is wrong", "Right? Hardly.", '{"score": 1}', '{"pass": null}', '{"pass": true, "correct": false}'),
        *('{"pass": true, "score": "low"}', '{"reason": "right"}', '{"pass": False', '{"result": {"pass": false}}'),
    ],
)
def test_anything_else_is_not_understood(output):
    with pytest.raises(UserError, match="not understood"):
        verdict(output)


def test_a_python_grader_fails_a_case_and_a_row_with_its_reason_and_nonsense_is_an_error(command, endpoint, saved):
    Path("grade.py").write_text('def main(output):\n    return {"pass": False, "score": 0.2, "reason": "Too short"}')
    Path("flow.cases.yaml").write_text("- name: it\n  message: hi\n  expect: {python: grade.py}\n")
    assert "Too short Score: 0.2." in command("test", saved(asking()), status=1).stdout
    scoring = ("eval", "flow.json", write_csv([["message", "expected"], ["hi", "x"]]), "--metric", "python:grade.py")
    scored = json.loads(command(*scoring, "--json").stdout)
    assert (scored["score"], scored["variants"][0]["rows"][0]["marks"][0]["score"]) == (0, 0.2)
    Path("grade.py").write_text('def main(output):\n    return {"right_length": False}')
    assert "not understood" in command(*scoring, status=1).stderr


@pytest.mark.parametrize(
    ("metric", "expected", "right", "wrong"),
    [
        ("contains", "42", ["It is 42.", "$42.00", "41,42,43", "no42"], ["420", "142", "42.5", "1.42", "42,000"]),
        ("contains", "order 100", ["Order 100, sent"], ["order 1002"]),
        ("contains", "12.5", ["12.50"], ["12.55"]),
        ("label", "spam", ["Spam", "No, this is spam"], ["This is not spam", "It isn't really spam", "non-spam"]),
        ("exact", "{}", ["{}"], ['{"a": 1}']),
    ],
)
def test_a_text_does_not_pass_for_one_that_says_something_else(metric, expected, right, wrong):
    assert [text for text in (*right, *wrong) if is_right(metric, text, expected, ["spam", "ham"])] == right


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("expect", "words"),
    [
        ("contains: order #1002", "line 4: YAML reads '#1002' as a comment"),
        ("contains: 订单 # 1002", "'# 1002' as a comment"),
        ("contains:\n      - a\n      - go #team", "line 6"),
        ("contains: !urgent order", "as a tag"),
        ("regex: '\\d*'", "matches any text"),
        ("regex: 'yes|'", "matches any text"),
    ],
)
def test_what_would_check_less_than_it_says_is_refused(suite, expect, words, ending):
    with pytest.raises(UserError, match=words):
        suite(asking(), f"- name: it\n  message: hi\n  expect:\n    {expect}\n".replace("\n", ending))


@pytest.mark.parametrize("expect", ["contains: '#1' # why", "contains: order  # 2 tries", "regex: '^(?!.*x)'"])
async def test_a_quoted_text_and_a_plain_comment_are_read(suite, endpoint, expect):
    endpoint.reply_with("order #1")
    assert (await result_of(suite, expect)).status == "passed"


async def test_an_empty_reply_and_an_unknown_count_pass_nothing(suite, endpoint):
    endpoint.reply_with(Stream([" ", b'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\n'], finish=None))
    result = await result_of(suite, "{not_contains: secret, max_tokens: 100}")
    assert [(miss.check, miss.got) for miss in result.failures] == [
        ("not_contains", "(nothing)"),
        ("max_tokens", "(unknown)"),
    ]
    assert (await result_of(suite, "exact: ''")).status == "passed"


async def test_a_mistyped_tool_of_a_server_does_not_pass_as_not_fired(suite, endpoint):
    for name, status in (("switch_light", "passed"), ("switch_lihgt", "failed")):
        assert (await result_of(suite, f"not_fired: agent/{name}", shipped("agent"))).status == status


def test_a_variant_may_name_a_value_as_the_canvas_does_and_one_that_nothing_fills_costs_no_call(command, endpoint):
    scoring = ("eval", "starter", write_csv([["message", "expected"], ["tea", "tea"]]), "--metric", "contains")
    for variable in ("Mesage", "My message"):
        assert "Nothing fills" in command(*scoring, "--vary", f"ask.prompt=Say {{{{{variable}}}}}", status=2).stderr
    assert not endpoint.requests
    command(*scoring, "--vary", "ask.prompt=Say {{Message}}", "--min-score", 1)
    assert endpoint.prompts == ["tea", "Say tea"]
    command("fork", "last", "--step", 2, "--set", "ask.prompt=Pour {{Message}}")
    assert endpoint.prompts[-1] == "Pour tea"


async def test_a_variant_that_names_an_earlier_block_gets_its_wire(bench, endpoint):
    document = chain(first=("Template", {"text": "{{InMessage}}!"}), ask="Basic")
    await bench.run(varied(bench, document, "ask.prompt", "{{in}} and {{first}}").flow)
    assert endpoint.prompts == ["hi and hi!"]


async def test_a_recording_says_whose_it_is_and_another_model_is_asked_online(suite, endpoint, monkeypatch):
    async def tested(model, **options):
        monkeypatch.setenv("PROMPTBLOCKS_MODEL", model)
        return await suite(asking(), "- name: it\n  message: hi\n  expect: {contains: good}\n", **options).run()

    def dated(body):
        text = "good" if body["model"] == "old" else "bad"
        frame = {"model": f"{body['model']}-2026", "choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}
        return Stream([f"data: {json.dumps(frame)}\n\n".encode()], finish=None)

    endpoint.script = dated
    assert (await tested("old")).passed and (await tested("old")).passed and len(endpoint.requests) == 1
    offline = await tested("new", offline=True)
    assert offline.notes == ["The replies are those of old. The default here, new, was not asked."]
    online = await tested("new")
    assert (online.passed, online.notes, len(endpoint.requests)) == (False, ["The replies are those of new."], 2)
