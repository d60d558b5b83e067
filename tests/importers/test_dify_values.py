"""What imported nodes send and say, against what Dify's engine does with the same values."""

import json
from email import message_from_bytes
from io import BytesIO

import pytest
from dify import MODEL, answer, choice, code, condition, imported, said
from PIL import Image
from website import Reply

from promptblocks.flows.journal.files import Upload
from promptblocks.runtime.turn import Turn, begin_turn

LONG = 9123456789012345671
PDF = b"%PDF-1.4\n\xe2\xe3\xcf\xd3\n"


@pytest.fixture
def server(bench, site):
    bench.access.allow([site.host])
    return site


def sending(url, kind="none", text="", **more):
    body = {"type": kind, "data": text if isinstance(text, list) else [{"type": "text", "value": text}]}
    request = {"type": "http-request", "method": "post", "url": url, "body": body, **more}
    return {"send": request, "say": answer("{{#send.status_code#}}")}


def asking(text, parameters=None, **more):
    model = MODEL | {"completion_params": parameters or {}}
    return {"type": "llm", "model": model, "prompt_template": [{"role": "user", "text": text}], **more}


@pytest.mark.parametrize(
    ("template", "text", "sent"),
    [
        ('{"order": X}', '{"cups": 2}', {"order": {"cups": 2}}),
        ('{"order": X}', '```json\n[1, "a"]\n```', {"order": [1, "a"]}),
        ('{"order": X}', "{'hot': True}", {"order": {"hot": True}}),
        ('{"order": X}', str(LONG), {"order": LONG}),
        ('{"order": X}', '1, "admin": true', {"order": '1, "admin": true'}),
        ('{"note": "<X>"}', 'say "hi"\n\\n', {"note": '<say "hi"\n\\n>'}),
        ("X", '{"cups": 2}', {"cups": 2}),
        ("{'note': 'a\nX', n: X,}", "2", {"note": "a\n2", "n": 2}),
    ],
)
async def test_a_json_body_holds_what_its_author_meant(bench, server, template, text, sent):
    await said(bench, imported(sending(server.url, "json", template.replace("X", "{{#sys.query#}}"))), text)
    assert (json.loads(server.seen[0].body), server.seen[0].headers["content-type"]) == (sent, "application/json")


@pytest.mark.parametrize(
    ("path", "params", "text", "target"),
    [
        ("/repos/X/issues", "", "ada/tea", "/repos/ada/tea/issues"),
        ("/X", "", "https://a.invalid/b c?d=1#e", "/https://a.invalid/b%20c?d=1%23e"),
        ("/?q=X", "", "a%20b & 100%", "/?q=a%20b%20%26%20100%25"),
        ("/?X", "", "a=1&b=2", "/?a=1&b=2"),
        ("/?a=1", "q:X", "a%20b/c", "/?a=1&q=a%2520b%2Fc"),
    ],
)
async def test_a_value_may_be_a_piece_of_the_address(bench, server, path, params, text, target):
    path, params = (each.replace("X", "{{#sys.query#}}") for each in (path, params))
    await said(bench, imported(sending(server.url + path, params=params)), text)
    assert server.seen[0].target == target


async def test_a_value_cannot_climb_the_path(bench, server):
    record = await bench.run(imported(sending(server.url + "/a/{{#sys.query#}}")).flow, "b/%2e%2e/../c")
    assert ("would change the address's path" in record.end.error.message, server.seen) == (True, [])


@pytest.mark.parametrize(
    ("statuses", "retries", "strategy", "output", "requests"),
    [
        ([500], 0, None, "500", 1),
        ([500, 503, 200], 3, None, "200", 3),
        ([500], 2, None, "500", 3),
        ([500], 1, "default-value", "7", 2),
    ],
)
async def test_a_status_passes_on_after_the_retries(bench, server, statuses, retries, strategy, output, requests):
    server.routes["/"] = lambda _: Reply("", statuses[min(len(server.seen), len(statuses)) - 1])
    retry = {"retry_enabled": bool(retries), "max_retries": retries or 3, "retry_interval": 1}
    default = [{"key": "status_code", "type": "number", "value": 7}]
    nodes = sending(server.url, retry_config=retry, error_strategy=strategy, default_value=default)
    assert (await said(bench, imported(nodes)), len(server.seen)) == (output, requests)


async def test_a_download_is_sent_on_whole_in_both_ways(bench, server):
    server.routes["/a.pdf"] = Reply(PDF, headers={"Content-Type": "application/pdf"})
    entry = [{"key": "doc", "type": "file", "file": ["get", "files"]}]
    nodes = {
        "get": {"type": "http-request", "url": f"{server.url}/a.pdf"},
        "raw": sending(server.url, "binary", entry)["send"],
    }
    await said(bench, imported(nodes | sending(server.url, "form-data", entry)))
    _, raw, form = server.seen
    (part,) = message_from_bytes(
        f"Content-Type: {form.headers['content-type']}\n\n".encode() + form.content
    ).get_payload()
    assert (raw.content, raw.headers["content-type"]) == (PDF, "application/pdf")
    assert (part.get_filename(), part.get_payload(decode=True)) == ("a.pdf", PDF)


@pytest.mark.parametrize(
    ("value", "in_prompt", "in_answer"),
    [
        ("None", "", ""),
        ("[]", "", ""),
        ("['a', '茶']", '["a", "茶"]', "- a\n- 茶"),
        ("{'a': 1}", '{"a": 1}', '{\n  "a": 1\n}'),
        ("True", "True", "True"),
        ("0", "0", "0"),
    ],
)
async def test_a_value_is_worded_for_a_prompt_and_for_an_answer(bench, endpoint, value, in_prompt, in_answer):
    nodes = {
        "v": code(value),
        "ask": asking("<{{#v.out#}}>"),
        "one": answer("{{#v.out#}}"),
        "two": answer("<{{#v.out#}}>"),
    }
    record = await bench.run(imported(nodes).flow)
    assert endpoint.prompts == [f"<{in_prompt}>"]
    assert [step.outcome.said for step in record.steps[-2:]] == [in_answer, f"<{in_answer}>"]
    assert not any("{{" in warning for step in record.steps for warning in step.outcome.warnings or ())


@pytest.mark.parametrize("expected", [str(LONG), "{{#sys.query#}}"])
@pytest.mark.parametrize("value", [LONG, LONG + 1])
async def test_a_condition_keeps_a_long_numbers_digits(bench, value, expected):
    nodes = {
        "id": code(value),
        "if": choice(yes=condition("id.out", "=", expected)),
        "y": answer("y"),
        "n": answer("n"),
    }
    result = imported(nodes, "start id, id if, if y yes, if n false")
    assert await said(bench, result, str(LONG)) == "ny"[value == LONG]


SCHEMA = {"type": "object", "properties": {"cups": {"type": "integer"}}, "required": ["cups"]}


@pytest.mark.parametrize(
    ("parameters", "more"),
    [
        ({}, {"structured_output_enabled": True, "structured_output": {"schema": SCHEMA}}),
        ({"response_format": "json_schema", "json_schema": json.dumps({"name": "order", "schema": SCHEMA})}, {}),
    ],
)
async def test_structured_output_is_asked_for_checked_and_given_as_an_object(bench, endpoint, parameters, more):
    endpoint.reply_with('{"cups": "many"}', '```json\n{"cups": 2}\n```')
    nodes = {"ask": asking("hi", parameters, **more), "twice": code("order['cups'] * 2", order="ask.structured_output")}
    assert (
        await said(bench, imported(nodes | {"say": answer("{{#twice.out#}} {{#ask.structured_output.cups#}}")}))
        == "4 2"
    )
    assert endpoint.requests[0]["response_format"]["json_schema"]["schema"] == SCHEMA | {"additionalProperties": False}


async def test_parameters_arrive_as_numbers_under_their_usual_names(bench, endpoint):
    given = {"temperature": "1", "presence_penalty": "0.5", "frequency_penalty": 0, "repetition_penalty": 1.1}
    await said(bench, imported({"ask": asking("hi", given | {"max_output_tokens": "64"}), "say": answer("ok")}))
    sent = endpoint.requests[0]
    assert [sent[key] for key in (*given, "max_tokens")] == [1, 0.5, 0, 1.1, 64]


def with_files(**kinds):
    entries = [
        {"variable": name, "type": "file", "required": True, "allowed_file_types": [kind]}
        for name, kind in kinds.items()
    ]
    return {"start": {"type": "start", "variables": entries}}


async def sent(bench, result, files, conversation=None, **inputs):
    turn = Turn("hi", inputs, [Upload(*file) for file in files.items()])
    return await begin_turn(bench, result.flow, conversation or bench.conversation(), turn).run_recorded()


async def test_each_file_input_gets_its_own_file_and_a_missing_one_is_told(bench):
    reading = {name: {"type": "document-extractor", "variable_selector": ["start", name]} for name in ("old", "new")}
    nodes = (
        with_files(old="document", new="document")
        | reading
        | {"say": answer("{{#old.text#}}>{{#new.text#}} {{#sys.files#}}")}
    )
    result, files, chat = imported(nodes), {"c.png": b"c", "a.txt": b"A", "b.txt": b"B"}, bench.conversation()
    in_order = await sent(bench, result, files, chat)
    assert in_order.end.output == "A>B c.png" and "a.txt went to 'old'" in in_order.steps[0].outcome.warnings[0]
    assert (await sent(bench, result, {}, chat)).end.output == "A>B "
    named = await sent(bench, result, files, old="b.txt")
    assert (named.end.output, named.steps[0].outcome.warnings) == ("B>A c.png", None)
    assert "'new' is required" in (await sent(bench, result, {"a.txt": b"A", "c.png": b"c"})).end.error.message
    assert "z.txt, which is not attached" in (await sent(bench, result, files, old="z.txt")).end.error.message


def picture(width, height):
    Image.new("RGB", (width, height)).save(content := BytesIO(), "PNG")
    return content.getvalue()


async def test_a_model_sees_only_the_images_that_were_chosen(bench, endpoint):
    def seeing(*selector):
        return asking("hi", vision={"enabled": True, "configs": {"variable_selector": list(selector)}})

    nodes = {
        "a": seeing("start", "front"),
        "b": seeing("start", "back"),
        "c": seeing("sys", "files"),
        "d": asking("hi"),
    }
    nodes |= {"e": asking("See {{#start.back#}}"), "say": answer("ok")}
    files = {"1.png": picture(8, 8), "2.png": picture(9, 9)}
    record = await sent(bench, imported(with_files(front="image", back="image") | nodes), files)
    effects = [effect for step in record.steps for effect in step.effects.values()]
    seen = [[image["name"] for image in effect.start.request.get("images", ())] for effect in effects]
    assert seen == [["1.png"], ["2.png"], [], [], ["2.png"]] and endpoint.prompts[-1][0]["text"] == "See "


@pytest.mark.parametrize(("version", "count"), [("0.1.2", "1"), ("0.1.5", "0"), ("0.3.1", "0"), ("0.4.0", "1")])
async def test_the_first_message_is_counted_as_that_version_of_dify_did(bench, version, count):
    assert await said(bench, imported({"say": answer("{{#sys.dialogue_count#}}")}, None, version)) == count


async def test_a_model_that_comes_from_a_variable_and_its_reasoning(bench, endpoint):
    ask = asking("Hi.", model_selector=["env", "shared"], reasoning_format="separated")
    shared = {"name": "shared", "value_type": "llm", "value": {"name": "gpt-5", "provider": "openai", "mode": "chat"}}
    nodes = {"ask": ask, "say": answer("{{#ask.reasoning_content#}}|{{#ask.text#}}")}
    result = imported(nodes, environment_variables=[shared])
    endpoint.reply_with("<think>Hm.</think>Hello.")
    assert (result.flow.blocks["ask"].settings["model"], await said(bench, result)) == ("gpt-5", "Hm.|Hello.")
