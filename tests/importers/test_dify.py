import asyncio
import json
import runpy
from email import message_from_string
from pathlib import Path

import pytest
from building import errors_of, order, registry, run
from dify import MODEL, answer, choice, code, condition, imported, published, said, written
from hypothesis import given, settings
from hypothesis import strategies as st
from website import Reply, Website

from promptblocks.common.errors import UserError
from promptblocks.flows.document.file import FlowFile, format_flow
from promptblocks.importers.reading import import_file, placeholders_in


async def test_the_published_files_import_and_those_without_placeholders_run(tmp_path):
    measure = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "dify_files.py"))["measure"]
    for name, path in published().items():
        flow = import_file(path, registry()).flow
        file = FlowFile.create(tmp_path / "flow.json", flow)
        assert format_flow(FlowFile.open(file.path).flow).encode() == file.content
        assert len(errors_of(flow)) == len(placeholders_in(flow)), name
    results = await measure(list(published().values()), tmp_path)
    assert [result for result in results if result.stage == "checked"] == []
    assert sum(result.stage == "ran" for result in results) >= 23


@st.composite
def graphs(draw):
    """For each node, the handles that it has and the one it takes; and the edges, which only lead forwards."""
    nodes, edges = {"start": (["source"], "source")}, set()
    for number in range(draw(st.integers(2, 14))):
        for source in draw(st.lists(st.sampled_from(list(nodes)), min_size=1, max_size=4)):
            edges.add((source, f"n{number}", draw(st.sampled_from(nodes[source][0]))))
        handles = draw(st.sampled_from([["source"], ["a", "false"], ["a", "b", "false"]]))
        nodes[f"n{number}"] = (handles, draw(st.sampled_from(handles)))
    return nodes, sorted(edges), draw(st.lists(st.integers(0, 3), min_size=15, max_size=15))


@settings(max_examples=150)
@given(graphs())
def test_the_same_nodes_run_as_under_difys_rule_and_none_too_early(graph):
    nodes, edges, delays = graph
    data = {
        name: choice(**{h: condition("sys.query", "contains", f"[{name}{h}]") for h in handles[:-1]})
        if handles[1:]
        else {"type": "variable-aggregator"}
        for name, (handles, _) in list(nodes.items())[1:]
    }
    flow = imported(data, ",".join(map(" ".join, edges))).flow
    slow = {
        name: spec.model_copy(update={"type": "Act", "settings": {"seconds": delay / 1000}})
        for (name, spec), delay in zip(flow.blocks.items(), delays * 9, strict=False)
        if spec.type == "FirstOf" and delay
    }
    record = asyncio.run(
        run(flow.changed(blocks=flow.blocks | slow), "".join(f"[{n}{h}]" for n, (_, h) in nodes.items()))
    )
    # The rule itself, with the nodes whose ends settle each node's edges.
    runs, after = ["start"], {"start": set()}
    for name in list(nodes)[1:]:
        into = [(source, handle) for source, target, handle in edges if target == name]
        after[name] = set().union(*({source} if source in runs else after[source] for source, _ in into))
        runs += [name] * any(source in runs and nodes[source][1] == handle for source, handle in into)
    assert sorted(name for name in order(record) if name in nodes) == sorted(runs)
    steps = {step.block: step for step in record.steps}
    assert all(steps[first].end.tick < steps[name].start.tick for name in runs for first in after[name])
    assert not any(step.outcome.waiting_for for step in steps.values())


async def test_prompts_keep_their_roles_their_window_and_their_own_braces(bench, endpoint):
    roles = [("system", "Be {{ brief }}. {{#context#}}"), ("user", "a {{#start.topic#}}"), ("assistant", "b")]
    prompts = [{"role": role, "text": text} for role, text in roles]
    llm = {
        "type": "llm",
        "prompt_template": prompts,
        "context": {"enabled": True, "variable_selector": ["env", "rule"]},
    }
    llm |= {"model": MODEL | {"completion_params": {"temperature": 0.2, "top_p": 0.5, "enable_search": True}}}
    jinja = [
        {"role": "user", "edition_type": "jinja2", "jinja2_text": "{{ x | upper }}"},
        {"role": "assistant", "text": "```"},
    ]
    config = {"jinja2_variables": [{"variable": "x", "value_selector": ["sys", "query"]}]}
    result = imported(
        {
            "start": {"type": "start", "variables": [{"variable": "topic", "type": "text-input"}]},
            "one": llm | {"memory": {"window": {"enabled": True, "size": 1}}},
            "two": {"type": "llm", "model": MODEL, "prompt_template": jinja, "prompt_config": config},
            "say": answer("{{#one.text#}} {{#gone.text#}}"),
        },
        environment_variables=[{"name": "rule", "value": "Be kind.", "value_type": "string"}],
        features={"opening_statement": "Hello", "suggested_questions": ["Why?"]},
    )
    conversation = bench.conversation("ann")
    conversation.turns = {str(n): {"user": f"u{n}", "assistant": f"a{n}"} for n in range(2)}
    record = await bench.prepare(result.flow, conversation.request("hi")).run_recorded()
    sent = [[f"{m['role']}: {m['content']}" for m in body["messages"]] for body in endpoint.requests]
    assert sent[0] == [
        "system: Be {{ brief }}. Be kind.",
        "user: a ",
        "assistant: b",
        "user: u1",
        "assistant: a1",
        "user: hi",
    ]
    assert sent[1] == ["user: HI", "assistant: ```"]
    assert (endpoint.requests[0]["top_p"], record.end.output) == (0.5, "echo: hi gone.text")
    assert (result.flow.opening_statement, result.flow.suggestions) == ("Hello", ("Why?",))
    assert all(word in str(result.notices) for word in ("gpt-4o", "enable_search", "gone.text"))


@pytest.mark.parametrize(
    ("value", "operator", "expected", "holds"),
    [
        *(("'abc'", "contains", "b", True), ("None", "contains", "b", False), ("['a']", "not contains", "a", False)),
        *(("'abc'", "start with", "ab", True), ("'abc'", "end with", "ab", False), ("'a'", "is not", "b", True)),
        *(("None", "is not", "b", False), ("3", "≥", "3", True), ("2.5", "<", "2.5", False), ("None", ">", "1", False)),
        *(("3", "≠", "4", True), ("[]", "empty", "", True), ("0", "not null", "", True), ("'a'", "in", ["a"], True)),
        *(
            ("'hi!'", "is", "{{#sys.query#}}!", True),
            ("'x'", "is", "' or True or '", False),
            ("True", "is", True, True),
        ),
        ("['a', 'b']", "all of", ["a", "c"], False),
    ],
)
async def test_a_condition_holds_when_it_would_in_dify(bench, value, operator, expected, holds):
    nodes = {
        "值": code(value),
        "if": choice(yes=condition("值.out", operator, expected)),
        "y": answer("y"),
        "n": answer("n"),
    }
    assert await said(bench, imported(nodes, "start 值, 值 if, if y yes, if n false")) == "ny"[holds]


@pytest.mark.parametrize("marked", [True, False])
@pytest.mark.parametrize(
    ("items", "mode", "wanted"),
    [
        ("[1, 2]", "terminated", [0, "hi", 1, "hihi"]),
        ("[1, None]", "continue-on-error", [[0, "hi"], None]),
        ("[None, 1]", "remove-abnormal-output", [1, "hi"]),
        ("[]", "terminated", []),
    ],
)
async def test_an_iteration_of_either_shape_collects_in_order(bench, marked, items, mode, wanted):
    each = {"type": "iteration", "iterator_selector": ["list", "out"], "output_selector": ["body", "out"]}
    each |= {"start_node_id": "mark" if marked else "body", "error_handle_mode": mode, "is_parallel": True}
    body = code("[at, text * count]", "array[object]", "each", at="each.index", count="each.item", text="sys.query")
    nodes = {
        "list": code(items),
        "each": each,
        "body": body,
        "say": {"type": "end", "outputs": [{"variable": "all", "value_selector": ["each", "output"]}]},
    }
    nodes |= {"mark": {"type": "iteration-start", "parent": "each"}} if marked else {}
    assert json.loads(await said(bench, imported(nodes, "start list, list each, each say, mark body"))) == wanted


async def test_both_shapes_of_assigner_change_the_conversation(bench):
    changes = [
        ("list", "append", ["sys", "query"]),
        ("count", "+=", 2),
        ("gone", "clear", None),
        ("short", "remove-first", None),
    ]
    items = [
        {
            "variable_selector": ["conversation", name],
            "operation": how,
            "value": value,
            "input_type": "constant" if value == 2 else "variable",
        }
        for name, how, value in changes
    ]
    older = {"assigned_variable_selector": ["conversation", "last"], "input_variable_selector": ["sys", "query"]}
    values = {"list": ["a"], "count": 1, "gone": "x", "short": [1, 2, 3], "last": ""}
    flow = imported(
        {
            "new": {"type": "assigner", "version": "2", "items": items},
            "old": {"type": "assigner", "write_mode": "over-write", **older},
            "say": answer("|".join(f"{{{{#conversation.{name}#}}}}" for name in values) + "|{{#sys.dialogue_count#}}"),
        },
        conversation_variables=[
            {"name": name, "value": value, "value_type": "string"} for name, value in values.items()
        ],
    ).flow
    record = None
    for message in "bc":
        record = await bench.prepare(flow, bench.conversation("ann", record).request(message)).run_recorded()
    assert record.end.output == "- a\n- b\n- c|5||- 3|c|2"


async def test_a_classifier_an_extractor_and_an_aggregator_in_list_order(bench, endpoint):
    classes = [{"id": "1", "name": "Other"}, {"id": "2", "name": "Travel / trips"}]
    wanted = [{"name": "days", "type": "array[number]"}, {"name": "city", "type": "string"}]
    result = imported(
        {
            "sort": {
                "type": "question-classifier",
                "model": MODEL,
                "classes": classes,
                "query_variable_selector": ["start", "sys.query"],
            },
            "other": code("'other'"),
            "read": {"type": "parameter-extractor", "model": MODEL, "parameters": wanted, "query": ["sys", "query"]},
            "first": {
                "type": "variable-aggregator",
                "variables": [["other", "out"], ["read", "days"], ["sys", "query"]],
            },
            "say": answer("{{#sort.class_name#}} {{#first.output#}} <{{#read.city#}}> {{#other.out#}}"),
        },
        "start sort, sort other 1, sort read 2, other first, read first, first say",
    )
    endpoint.reply_with(
        '{"type": "Travel / trips"}', '{"days": [1, 2], "city": null}', '{"type": "Travel / trips"}', "no"
    )
    assert [await said(bench, result) for _ in "ab"] == [
        f"Travel / trips {days} <> other.out" for days in ("- 1\n- 2", "")
    ]
    assert not any(spec.type == "Join" for spec in result.flow.blocks.values())


async def test_attached_files_are_filtered_ordered_and_read(bench):
    documents = {"key": "type", "comparison_operator": "in", "value": ["document"]}
    listing = {
        "type": "list-operator",
        "variable": ["sys", "files"],
        "filter_by": {"enabled": True, "conditions": [documents]},
    }
    listing |= {"order_by": {"enabled": True, "key": "size", "value": "desc"}, "limit": {"enabled": True, "size": 2}}
    nodes = {
        "if": choice(yes=condition("sys.files", "contains") | {"sub_variable_condition": {"conditions": [documents]}}),
        "list": listing,
        "read": {"type": "document-extractor", "variable_selector": ["list", "result"], "is_array_file": True},
        **{"say": answer("{{#read.text#}} {{#list.last_record.name#}}"), "none": answer("none")},
    }
    result = imported(nodes, "start if, if list yes, if none false, list read, read say")
    contents = {"a.txt": b"a", "big.png": b"p" * 9, "c.md": b"ccc", "b.txt": b"bb"}
    request = bench.conversation().request("", files=[bench.journal.files.keep(*file) for file in contents.items()])
    assert (await bench.prepare(result.flow, request).run()).output == "- ccc\n- bb b.txt"
    assert await said(bench, result) == "none"


async def test_a_failure_takes_its_branch_or_its_default(bench):
    nodes = {
        "a": code("1 / 0") | {"error_strategy": "fail-branch"},
        "b": code("1 / 0")
        | {"error_strategy": "default-value", "default_value": [{"key": "out", "type": "number", "value": "7"}]},
        **{"fine": answer("fine"), "say": answer("{{#b.out#}} {{#a.error_message#}}")},
    }
    output = await said(bench, imported(nodes, "start a, a fine, a b fail-branch, b say"))
    assert output.startswith("7 ") and "ZeroDivisionError" in output


async def test_a_request_is_sent_as_dify_would_with_its_key_from_a_secret(bench, command, monkeypatch):
    with Website() as site:
        site.routes["/a"] = Reply("gone", 404)
        form = [{"key": "q", "type": "text", "value": "{{#sys.query#}}"}, {"key": "n", "type": "text", "value": "1 2"}]
        request = {
            "type": "http-request",
            "method": "post",
            "url": "{{#env.base#}}/a?x=1",
            "params": "q:{{#sys.query#}}",
        }
        request |= {"headers": "X-Trace: on", "body": {"type": "form-data", "data": form}}
        request |= {"authorization": {"type": "api-key", "config": {"type": "bearer", "api_key": "CANARY"}}}
        nodes = {"send": request, "say": answer("{{#send.status_code#}} {{#send.body#}}")}
        result = imported(nodes, environment_variables=[{"name": "base", "value": site.url}])
        assert not site.seen and "tools secret api_key" in result.notices[-1]
        monkeypatch.setenv("THE_KEY", "real")
        command("tools", "secret", "api_key", "--variable", "THE_KEY", "--host", site.host)
        bench.reload_settings()
        bench.access.allow([site.host])
        assert await said(bench, result, "a&b") == "404 gone"
    (seen,) = site.seen
    assert (seen.target, seen.headers["authorization"], seen.headers["x-trace"]) == (
        "/a?x=1&q=a%26b",
        "Bearer real",
        "on",
    )
    parts = message_from_string(f"Content-Type: {seen.headers['content-type']}\n\n{seen.body}").get_payload()
    assert [part.get_payload() for part in parts] == ["a&b", "1 2"]


def requesting(**data):
    return {"type": "http-request", "url": "https://example.invalid/", **data}


@pytest.mark.parametrize(
    "node",
    [
        requesting(url="https://me:CANARY@example.invalid/"),
        requesting(url="https://example.invalid/?a=1&key=CANARY"),
        requesting(headers="Accept:*/*\nX-Api-Key:CANARY"),
        requesting(headers="Authorization: Bearer CANARY"),
        requesting(params="access_token:CANARY"),
        requesting(headers="Authorization:Bearer {{#env.hidden#}}"),
        requesting(body={"type": "json", "data": '{"password": "CANARY"}'}),
        requesting(body={"type": "x-www-form-urlencoded", "data": "password:CANARY"}),
        requesting(body={"type": "form-data", "data": [{"key": "client_secret", "type": "text", "value": "CANARY"}]}),
        requesting(authorization={"type": "no-auth", "config": {"api_key": "CANARY"}}),
        {"type": "tool", "tool_configurations": {"aws_secret_access_key": "CANARY"}},
        {"type": "tool", "tool_parameters": {"api_key": {"type": "mixed", "value": "CANARY"}}},
        {"type": "agent", "agent_parameters": {"servers": {"value": '{"url": "https://x.invalid/sse?key=CANARY"}'}}},
        {"type": "code", "code": "def main():\n    API_KEY = 'CANARY'\n    return {}"},
        {"type": "llm", "prompt_template": [{"role": "system", "text": "Use sk-CANARY0123456789abcdefghij"}]},
        code("x", x="env.hidden"),
        requesting(url="https://example.invalid/send?hook_key=CANARY"),
        requesting(url="https://example.invalid/send?t=CANARY7f3Kq9Lm2Xw8Zp"),
        requesting(url="https://example.invalid/services/T01/CANARY7f3Kq9Lm2Xw8Zp/send"),
        requesting(params="n:1\nwho:CANARY7f3Kq9Lm2Xw8Zp"),
        requesting(headers="X-Tenant:CANARY7f3Kq9Lm2Xw8Zp"),
        requesting(body={"type": "json", "data": [{"type": "text", "value": '{"authorization_code": "CANARY"}'}]}),
        requesting(body={"type": "json", "data": '{"a": {"ticket": "CANARY7f3Kq9Lm2Xw8Zp"}}'}),
        requesting(body={"type": "raw-text", "data": "<login><password>CANARY</password></login>"}),
        requesting(body={"type": "raw-text", "data": "hookKey=CANARY1&n=1"}),
        requesting(body={"type": "form-data", "data": [{"key": "t", "type": "text", "value": "CANARY7f3Kq9Lm2Xw8Zp"}]}),
    ],
)
def test_a_key_is_left_out_and_named(node):
    hidden = [{"name": "hidden", "value": "CANARY", "value_type": "secret"}] * ("hidden" in str(node))
    result = imported({"node": node}, environment_variables=hidden)
    assert "CANARY" not in format_flow(result.flow) + str(result.notices) and "was left out" in str(result.notices)
    assert node["type"] != "http-request" or errors_of(result.flow) == []


def test_a_key_of_hexadecimal_digits_is_known_by_its_look():
    key, hook = "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "0b6c3a52-7d1e-4f90-8a3b-5c2d9e7f1a44"
    node = requesting(url=f"https://example.invalid/bot/hook/{hook}", headers="X-A:{{#env.weather#}}")
    saved = format_flow(imported({"node": node}, environment_variables=[{"name": "weather", "value": key}]).flow)
    assert key not in saved and hook not in saved and "{{#secret.weather#}}" in saved


def test_a_key_in_a_variable_or_a_default_is_never_sent_as_its_mark():
    start = {"type": "start", "variables": [{"variable": "token", "type": "text-input", "default": "CANARY1"}]}
    kept = [{"name": "api_key", "value": "CANARY2", "value_type": "string"}]
    nodes = {"start": start, "node": requesting(headers="A:{{#conversation.api_key#}}\nB:{{#start.token#}}")}
    blocks = imported(nodes, conversation_variables=kept).flow.blocks
    assert blocks["node"].settings["headers"] == {"A": "{{#secret.api_key#}}", "B": "{{token}}"}
    assert blocks["start"].settings["fields"] == [{"name": "token", "type": "text", "required": True}]


def test_what_only_names_something_is_no_key():
    fields = {
        "model": "Qwen2.5-72B-Instruct-128K",
        "order": "9123456789012345671",
        "key": "colour",
        "at": "2024-07-18T10:00",
    }
    fields |= {
        "page_id": "0b6c3a52-7d1e-4f90-8a3b-5c2d9e7f1a44",
        "action": "DescribeInstances2024",
        "file": "Q3Report2024v2a1.pdf",
    }
    url = "https://example.invalid/v1/pages/0b6c3a527d1e4f908a3b5c2d9e7f1a44/text2image-v2?sort_key=name&lang=zh-CN"
    result = imported({"node": requesting(url=url, body={"type": "json", "data": json.dumps(fields)})})
    settings = result.flow.blocks["node"].settings
    assert (settings["url"], json.loads(settings["body"]), result.notices) == (url, fields, [])


def test_a_placeholder_fails_the_check_until_it_is_replaced(command):
    tool = {
        "type": "tool",
        "tool_name": "search",
        "tool_description": "Finds orders.",
        "tool_parameters": {"q": {"type": "mixed", "value": "{{#sys.query#}}"}},
    }
    script = code("text * 2", text="find.text") | {"code_language": "javascript", "code": "const main = () => fetch()"}
    lacking = code("text + '!'", text="js.out")
    lacking["code"] = f"import requests\n{lacking['code']}"
    path = written({"find": tool, "js": script, "py": lacking, "say": answer("{{#py.out#}}")})
    report = command("import", path, "-o", "flow.json").stderr.splitlines()
    assert [line.split(":")[0].strip() for line in report[-3:]] == ["find", "js", "py"] and "'requests'" in report[-1]
    assert FlowFile.open(path.with_name("flow.json")).flow.blocks["find"].settings["original"]["tool_name"] == "search"
    assert "search: Finds orders. It took query, and gave text. Replace it with HTTP" in report[-3]
    assert "3 errors" in command("check", "flow.json", status=2).stdout
    assert "text is now OutMessage" in command("replace", "flow.json", "find", "Template").stderr
    command("replace", "flow.json", "js", "Template", "--settings", '{"text": "<{{x}}>"}')
    assert "'requests'" in command("replace", "flow.json", "py", "Python").stderr
    (file := path.with_name("flow.json")).write_text(file.read_text().replace("import requests", ""))
    assert command("run", "flow.json", "-m", "tea").stdout == "<tea>!\n"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        *(("", "it is empty"), ("- a", "it is a list"), ("words", "plain text"), ("a: [", "not valid YAML: line")),
        ("prompt: x\nqa: []", "a task file"),
        ("name: x\nother: y", "no `app` and `workflow`, but name, other"),
        ("app: {mode: agent-chat}\nmodel_config: {}", "a Dify agent, which has no graph"),
        ("app: {mode: workflow}\nworkflow: {graph: {nodes: []}}", "no graph"),
        ("app: {}\nworkflow: {graph: {nodes: [{id: 1, data: 3}]}}", "Node 1: `data` must be a mapping"),
        ("app: !!python/object/apply:os.mkdir [made]", "not valid YAML"),
        *((BOMB, "aliases written out"), ("[" * 200_000, "nests more than"), ("&a [*a]", "no value before it")),
    ],
    ids=lambda value: value[:20],
)
def test_another_kind_of_file_is_told_for_what_it_is(text, words, tmp_path):
    (path := tmp_path / "other.yml").write_text(text)
    with pytest.raises(UserError, match=words):
        import_file(path, registry())
    assert not (tmp_path / "made").exists()


def test_a_ring_of_edges_is_refused():
    with pytest.raises(UserError, match="form a ring"):
        imported({"a": answer("a"), "b": answer("b")}, "start a, a b, b a")
