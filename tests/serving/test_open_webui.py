"""Requests as Open WebUI 0.12 sends them. The prompts are our own, in the outline of its defaults."""

import json
import re
import shlex
from pathlib import Path

import httpx2
import pytest
from building import asking_first, chain, listing_messages
from scripted import Plain

from promptblocks.runtime.flow_files import shipped

CHAT = "<chat_history>\nUSER: My bike is at the library.\n</chat_history>"
# By the field that Open WebUI reads from the reply.
JSON_CHORES = {
    **{
        field: f'### Task:\nDo it.\nJSON format: {{ "{field}": "..." }}\n{CHAT}'
        for field in ("title", "tags", "follow_ups", "queries", "text")
    },
    "prompt": f'### Task:\nDo it.\n{{\n    "prompt": "..."\n}}\n{CHAT}',
}
OTHER_CHORES = [
    [("user", "### Task:\nShorten it.\n### Previous Summary:\n\n### Messages Being Compacted:\nUSER: Hi.")],
    [("user", "Your task is to reflect the speaker's mood.\n\nMessage: ```Hi.```")],
    [("user", "You have been provided with a set of replies.\n\nResponses from models: Hi.")],
    [("system", "Be brief.\nAvailable Tools: []"), ("user", "Query: Hi.")],
    [("system", "Only JSON."), ("user", 'Review the completed conversation turn.\n{"operations":[]}')],
]


def with_passages(message, passage="A passage."):
    return f"### Task:\nUse these.\n\n<context>\n<source>{passage}</source>\n</context>\n\n{message}"


def sent_for(user, chat="c1", name="Ann"):
    return {"X-OpenWebUI-User-Id": user, "X-OpenWebUI-User-Name": name, "X-OpenWebUI-Chat-Id": chat}


async def say(client, *said, headers=None, **more):
    """Each is a role and a text, or a text of the user and the assistant in turn."""
    pairs = [each if isinstance(each, tuple) else (("user", "assistant")[i % 2], each) for i, each in enumerate(said)]
    body = {"model": "m", "messages": [{"role": role, "content": text} for role, text in pairs], **more}
    reply = await client.post("/v1/chat/completions", json=body, headers=headers)
    assert reply.status_code == 200, reply.text
    return reply.json()["choices"][0]["message"]["content"]


async def test_chores_reach_the_model_and_nothing_else(serve, endpoint):
    client = await serve(shipped("recall"))
    await say(client, "My key is under the mat.")
    endpoint.reply_with("as asked")
    for field, prompt in JSON_CHORES.items():
        assert await say(client, prompt) == "as asked"
        request = endpoint.requests[-1]
        assert request["messages"] == [{"role": "user", "content": prompt}] and request["max_tokens"] <= 500
        assert request["response_format"]["json_schema"]["schema"]["required"] == [field]
    for messages in OTHER_CHORES:
        assert await say(client, *messages) == "as asked"
        assert endpoint.prompts[-1] == "\n\n".join(text for _, text in messages)
    assert (await client.openai.responses.create(model="m", input=JSON_CHORES["title"])).output_text == "as asked"
    assert [fact.text for fact in client.service.workspace.memory.facts("host")] == ["My key is under the mat."]
    assert len(client.journal.runs()) == 1


async def test_a_sample_list_is_put_in_words_but_not_where_the_chat_has_one(serve, endpoint):
    sample = '{ "queries": ["a", "b"] }'
    endpoint.reply_with("{}")
    await say(await serve(shipped("recall")), f"### Task:\nGive {sample}.\n<chat_history>\n{sample}")
    assert endpoint.prompts[0].endswith(f'"queries" is a list of strings.\n<chat_history>\n{sample}')


async def test_a_chore_is_answered_by_an_endpoint_that_takes_no_schema(serve, endpoint):
    endpoint.reply_with(Plain(400, {"error": "response_format is not supported"}), '{"title": "Bike"}')
    assert await say(await serve(shipped("recall")), JSON_CHORES["title"]) == '{"title": "Bike"}'


async def test_a_persons_message_is_not_taken_for_a_chore(serve):
    client, title = await serve(listing_messages()), JSON_CHORES["title"]
    for said in (["### Task:\nWrite a title."], [with_passages("Well?", title)], ["a", "b", title], ["Query: x"]):
        assert json.loads(await say(client, *said)) == said[-1:]


async def test_a_chore_or_passages_do_not_disturb_an_open_question(serve, endpoint):
    endpoint.reply_with("{}")
    client = await serve(asking_first())
    question = await say(client, with_passages("it"))
    await say(client, JSON_CHORES["title"])
    assert await say(client, "it", question, with_passages("no")) == "Not sent."


async def test_its_users_are_kept_apart_without_the_flag_too_on_every_route(serve):
    client = await serve(shipped("recall"))
    await say(client, "My bike is at the library.", headers=sent_for("u1"))
    assert "has told you" not in await say(client, "Where is my bike?", headers=sent_for("u2"))
    run = (await client.post("/runs", json={"message": "Where is my bike?"}, headers=sent_for("u1"))).json()
    assert "library" in run["output"]
    assert (await client.get(f"/runs/{run['run']}", headers=sent_for("u2"))).status_code == 404
    await client.post("/Request", json={"Method": "SendMessage", "Message": "Where?"}, headers=sent_for("u3"))
    await say(client, "Where?", safety_identifier="u4")
    assert [run.user for run in client.journal.runs()] == ["u4", "u3", "u1", "u2", "u1"]
    signed = await client.post("/v1/responses", json={"input": "a"}, headers={"X-OpenWebUI-User-Jwt": "e30.e30.x"})
    assert signed.status_code == 400 and "JWT" in signed.text


async def test_a_named_chat_keeps_its_variables_though_its_history_is_cut_short(serve):
    client, own = await serve(listing_messages()), sent_for("u1", "c1")
    first = await say(client, "a", headers=own)
    second = await say(client, "a", first, "b", headers=own)
    assert await say(client, "b", second, "c", headers=own) == '["a", "b", "c"]'
    assert await say(client, "b", second, "c", headers=sent_for("u1", "c2")) == '["c"]'


async def test_trusted_headers_name_the_user_and_the_body_cannot(serve, endpoint):
    client = await serve(chain(ask="Basic"), trusts_open_webui=True)
    await say(client, "a", headers=sent_for("u1", name="Zo%C3%AB Li"), user="u2")
    assert client.journal.runs()[0].user == "u1" and "Zoë Li" in endpoint.requests[0]["messages"][0]["content"]
    unnamed = await client.post("/v1/responses", json={"input": "a", "user": "u1"})
    assert unnamed.status_code == 400 and "ENABLE_FORWARD_USER_INFO_HEADERS" in unnamed.text
    made = (await client.post("/v1/responses", json={"input": "a"}, headers=sent_for("u1"))).json()["id"]
    for user, statuses in (("u1", (200, 200)), ("u2", (404, 400))):
        got = await client.get(f"/v1/responses/{made}", headers=sent_for(user))
        body = {"input": "b", "previous_response_id": made}
        followed = await client.post("/v1/responses", json=body, headers=sent_for(user))
        assert (got.status_code, followed.status_code) == statuses


async def test_an_answer_reaches_the_question_of_its_own_chat(serve):
    client = await serve(asking_first(), trusts_open_webui=True)
    (question,) = {await say(client, "it", headers=sent_for("u1", chat)) for chat in ("c1", "c2")}
    await say(client, "it", question, "no", headers=sent_for("u1", "c2"))
    assert [run.status for run in client.journal.runs()] == ["done", "waiting"]


@pytest.mark.parametrize(
    ("task", "prompt", "is_chore"),
    [
        ("title_generation", "An admin's own prompt.", True),
        ("a_new_kind", "Anything.", True),
        ("", JSON_CHORES["title"], False),
        ("{{TASK}}", JSON_CHORES["title"], True),
        ("{{TASK}}", "Hello.", False),
    ],
    ids=["own prompt", "new kind", "typed by a person", "older version's chore", "older version's message"],
)
async def test_the_trusted_task_header_decides_what_is_a_chore(serve, endpoint, task, prompt, is_chore):
    endpoint.reply_with("{}")
    client = await serve(listing_messages(), trusts_open_webui=True)
    await say(client, prompt, headers=sent_for("u1") | {"X-OpenWebUI-Task": task})
    assert len(client.journal.runs()) == (not is_chore)


async def test_a_refused_host_is_told_the_flag_that_admits_it(serve, monkeypatch):
    docker = {"Host": "host.docker.internal:8000", "Authorization": "Bearer secret"}
    refused = await (await serve(listing_messages())).get("/v1/models", headers=docker)
    assert refused.status_code == 403 and "PROMPTBLOCKS_SERVE_KEY" in refused.text
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "secret")
    client = await serve(listing_messages(), origins=re.findall(r"--origin (\S+)", refused.text))
    assert (await client.get("/v1/models", headers=docker)).status_code == 200


async def test_the_recipe_in_the_docs(command, endpoint, monkeypatch):
    """The server is started as written. The container is played, from the variables that it is given."""
    docs = (Path(__file__).parents[2] / "docs" / "open-webui.md").read_text("utf-8")
    recipe = "".join(docs.split("```")[1:4:2]).replace("\\\n", "")
    lines = [shlex.split(line.replace("$PROMPTBLOCKS_SERVE_KEY", "secret")) for line in recipe.splitlines()]
    serving, docker = (next(line for line in lines if line[:1] == [name]) for name in ("promptblocks", "docker"))
    given = dict(docker[index + 1].split("=", 1) for index, word in enumerate(docker) if word == "-e")
    base = httpx2.URL(given["OPENAI_API_BASE_URL"])
    own_headers = json.loads(given["OPENAI_API_CONFIGS"])["0"]["headers"]

    def headers(user, task=""):
        forwarded = sent_for(user) if given["ENABLE_FORWARD_USER_INFO_HEADERS"] == "true" else {}
        return forwarded | {name: value.replace("{{TASK}}", task) for name, value in own_headers.items()}

    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "secret")
    with command.start(*serving[1:], "--port", 0) as process:
        try:
            url = process.stderr.readline().split(" at ")[1].split()[0]
            always = {"Host": base.netloc.decode(), "Authorization": f"Bearer {given['OPENAI_API_KEY']}"}
            async with httpx2.AsyncClient(base_url=url, headers=always, timeout=60, trust_env=False) as client:
                assert (await client.get(f"{base.path}/models")).json()["data"][0]["id"] == "recall"
                await say(client, "My bike is at the library.", headers=headers("u1"))
                endpoint.script, sensible = lambda _: '{"title": "Bike"}', endpoint.script
                assert "Bike" in await say(client, "Name this chat.", headers=headers("u1", "title_generation"))
                endpoint.script = sensible
                assert "has told you" not in await say(client, "Where is my bike?", headers=headers("u2"))
                await say(client, "Where is my bike?", headers=headers("u1"))
        finally:
            process.terminate()
    assert "library" in str(endpoint.requests[-1]) and "Name this" not in str(endpoint.requests[-1])
    assert len(json.loads(command("runs", "--json").stdout)) == 3


async def test_its_list_of_attached_files_is_no_part_of_the_message(serve, endpoint):
    listed = (
        '<attached_files>\n<file type="file" url="6f1c" content_type="text/plain" name="a.txt"/>\n</attached_files>\n\n'
    )
    client = await serve(chain(ask="Basic"))
    assert await say(client, listed + "What is in it?") == "echo: What is in it?"
