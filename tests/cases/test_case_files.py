import json
from pathlib import Path

import pytest
import yaml
from building import chain, flow, piped
from casework import beside, desk, report_of, results_of, verdicts
from hypothesis import given
from hypothesis import strategies as st
from labwork import write_csv
from scripted import last_message, sensible

from promptblocks.common.errors import UserError
from promptblocks.common.yaml_places import Placed, yaml_text
from promptblocks.flows.document.flow import Flow
from promptblocks.runtime.flow_files import shipped

ECHO = chain(copy=("Template", {"text": "{{InMessage}}"}))


@pytest.mark.parametrize(
    ("met", "missed"),
    [
        ("contains: [answer, WHERE]", "contains: [answer, why]"),
        ("not_contains: why", "not_contains: where"),
        ("exact: 'echo: Answer: Where?'", "exact: echo"),
        ("regex: ^echo", "regex: ^Answer"),
        ("label: where", "label: why"),
        ("fired: [sort.Ask, approve.approved, out]", "fired: sort.Statement"),
        ("fired: {sort: Ask}", "fired: thanks"),
        ("not_fired: [sort.Statement, thanks]", "not_fired: approve.Approved"),
        ("event: sort.Ask", "event: {sort: Request}"),
        ("outputs: {sort.OutMessage: 'Where?'}", "outputs: {sort: {OutMessage: Why}}"),
        ("outputs: {draft.OutMessage: {contains: echo}}", "outputs: {draft.ErrorMessage: {not_contains: x}}"),
        ("inputs: {approve.InMessage: {regex: ^echo}}", "inputs: {draft.InMessage: Why}"),
        ("max_calls: 2", "max_calls: 1"),
        ("max_tokens: 1000", "max_tokens: 1"),
        ("status: done", "status: waiting"),
        ("judge: it is fine", "judge: it is poor"),
        ("python: long.py", "python: {file: long.py, expected: 900}"),
        ("Max-Calls: 2", "error: anything"),
    ],
)
async def test_each_expectation_can_pass_and_can_fail(bench, endpoint, met, missed):
    def script(body):
        text = last_message(body)
        return ("right" if "is fine" in text else "wrong") if "Expected:" in text else sensible(body)

    endpoint.script = script
    Path("long.py").write_text("def main(output, expected):\n    return len(output) > int(expected or 3)\n")
    cases = "".join(
        f"- name: c{n}\n  message: Where?\n  answers: yes\n  expect:\n    {e}\n" for n, e in enumerate((met, missed))
    )
    passed, failed = await results_of(bench, desk(), cases)
    assert (passed.status, failed.status) == ("passed", "failed")
    assert [miss.line for miss in failed.failures] == [10]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("expect: {fired: srot.Ask}", "line 3: There is no block 'srot'. Did you mean 'sort'"),
        ("expect: {not_fired: sort.Aks}", "line 3: 'sort' has no exit 'Aks'. Did you mean 'Ask'"),
        ("expect:\n    contians: x", "line 4: There is no key 'contians' in expect. Did you mean 'contains'"),
        ("expcet: {contains: x}", "line 3: .* Did you mean 'expect'"),
        ("expect: {outputs: {draft.OutMesage: x}}", "no output 'OutMesage'. Did you mean 'OutMessage'"),
        ("expect: {outputs: {draft.OutMessage: {contans: x}}}", "Did you mean 'contains'"),
        ("stubs:\n    darft: x", "line 4: There is no block 'darft'. Did you mean 'draft'"),
        ("stubs: {draft: {OutMesage: x}}", "line 3: The stub for 'draft' .* Did you mean 'OutMessage'"),
        ("stubs: {sort: {OutMessage: x}}", "Say which exit it takes"),
        ("answers: {aprove: yes}", "Did you mean 'approve'"),
        ("inputs: {tone: x}", "line 3: The flow has no input 'tone'"),
        ("expect: {contains: ''}", "would check nothing"),
        ("expect:\n    fired:", "would check nothing"),
        ("expect: {regex: '('}", "line 3: .* not a regular expression"),
        ("expect: {max_calls: few}", "line 3: max_calls must be a whole number"),
        ("expect: {status: dnoe}", "Did you mean 'done'"),
        ("expect: {contains: a, contains: b}", "appears twice"),
        ("files: ../secret.txt", "line 3: .* outside the folder"),
        ("files: gone.txt", "line 3: There is no file"),
        ("now: 3/4/2026", "line 3: Write now as 2026-03-31"),
        ("turns: [a]", "either a message, or"),
        ("user: x\n- name: first\n  message: again", "line 4: The case on line 1 is named 'first' too"),
        ("user: x\n- message: nameless", "line 4: This case has no name"),
        ("expect: [", r"line \d"),
    ],
)
async def test_a_fault_is_refused_with_its_line_before_any_call(bench, endpoint, text, fault):
    with pytest.raises(UserError, match=fault):
        await report_of(bench, desk(), f"- name: first\n  message: Where?\n  {text}\n")
    assert endpoint.requests == []


async def test_a_case_that_expects_nothing_is_no_pass(bench):
    report = await report_of(bench, ECHO, "- {name: a, message: x}\n- {name: b, message: x, expect: {}}")
    assert ([case.status for case in report.models[0].cases], report.passed) == (["unchecked"] * 2, False)


@pytest.mark.parametrize("typed", ["no", "007", "10:30", "1.10", "2026-01-02", "1e3", "Grüße 你好"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_values_stay_as_typed(bench, typed, encoding):
    cases = f"- name: a\r\n  message: {typed}\r\n  expect: {{regex: '^{typed}$'}}\r\n"
    Path("desk.cases.yaml").write_bytes(cases.encode(encoding))
    assert await verdicts(bench, ECHO) == ["passed"]


async def test_turns_share_a_conversation_and_lists_of_stubs_go_on(bench):
    document = chain(fetch="Act", ask="Question", tell=("Template", {"text": "{{#histories#}} / {{InMessage}}"}))
    cases = """
        - name: two turns
          history: [{user: hello, assistant: welcome}]
          stubs: {fetch: [one, two]}
          answers: {ask: [first, second]}
          turns:
            - message: a
              expect: {outputs: {fetch.OutMessage: one}, contains: [welcome, / first]}
            - b
          expect: {outputs: {fetch.OutMessage: two}, contains: ["User: a", / second]}
    """
    assert (await results_of(bench, document, cases))[0].reasons() == []


async def test_a_question_with_no_answer_fails_unless_that_is_expected(bench, endpoint):
    cases = """
        - {name: unanswered, message: Why?, expect: {fired: sort.Ask}}
        - {name: foreseen, message: Why?, expect: {status: waiting, contains: Send?}}
        - {name: not taken, message: Why?, answers: perhaps, expect: {fired: sort.Ask}}
    """.replace("Why?", "'Why?'").replace("Send?", "'Send?'")
    results = await results_of(bench, desk(), cases)
    assert [result.status for result in results] == ["failed", "passed", "failed"]
    assert results[0].error.startswith("approve: It asks 'Send?'")


async def test_a_spreadsheets_rows_are_cases(bench, endpoint):
    write_csv(
        [["Tickets"], ["Message", "Kind", "Expected"], ["Where?", "ask", "where"], ["Hm.", "Ask", ""], ["So.", "", ""]]
    )
    cases = """
        - defaults: {answers: yes}
        - rows: rows.csv
          metrics: [contains, "kind=event:sort"]
    """
    results = await results_of(bench, desk(), cases)
    assert [(each.name, each.status) for each in results] == [
        ("Where?", "passed"),
        ("Hm.", "failed"),
        ("So.", "unchecked"),
    ]


async def test_blocks_inside_a_composite_are_named_by_path_and_counted_for_coverage(bench):
    inner = piped(act="Act", copy=("Template", {"text": "<{{InMessage}}>"}))
    document = Flow.model_validate(chain(first="Wrap").model_dump() | {"types": {"Wrap": inner}})
    report = await report_of(bench, document, "- {name: a, message: x, stubs: {first/act: y}, expect: {exact: <y>}}")
    assert (report.passed, report.unreached_blocks, report.unreached_exits) == (True, [], [])
    report = await report_of(bench, document, "- {name: a, message: x, stubs: {first: y}, expect: {exact: y}}")
    assert report.passed and "Wrap/copy" in report.unreached_blocks


async def test_a_name_that_only_a_server_could_confirm_is_doubted(bench):
    cases = "- {name: a, message: x, stubs: {agent: y}, expect: {not_fired: [agent/refnud, agent/switch_light]}}"
    (warning,) = (await report_of(bench, shipped("agent"), cases)).warnings
    assert "Did you mean 'refund'?" in warning


async def test_inputs_are_read_as_their_fields_types(bench):
    fields = [{"name": "zip"}, {"name": "count", "type": "integer"}]
    document = flow(
        {"in": ("InputMessage", {"fields": fields}), "out": ("OutMessage", {"text": "{{zip}}"})},
        "in.Output -> out.Invoke",
        "in.zip -> out.zip",
    )
    beside(document, "- {name: a, inputs: {zip: 01067, count: 3}, expect: {regex: ^01067$, outputs: {in.count: 3}}}")
    assert await verdicts(bench, document) == ["passed"]


_JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-1e15, 1e15)
    | st.text()
    | st.sampled_from(["1e3", "no", "~"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(_JSON)
def test_what_is_written_is_read_back_the_same(value):
    node = yaml.compose(yaml_text([value]), yaml.CBaseLoader)
    assert json.dumps(Placed(node, Path(), "", 1).json()) == json.dumps([value])
