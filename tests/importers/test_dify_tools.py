import json
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
from acting import set_tools, workshop
from building import errors_of
from dify import MODEL, answer, code, imported, said
from scripted import Stream
from website import Reply

from promptblocks.flows.document.file import format_flow
from promptblocks.importers.reading import placeholders_in

WORDS = "Green tea is steeped for two minutes, in water that has cooled a little after boiling."


@pytest.fixture
def web(bench, site):
    set_tools(bench, hosts=[site.host], searxng=site.url, servers=[workshop()])
    site.routes["/search"] = Reply(
        {"results": [{"title": f"T{n}", "url": f"u{n}", "content": f"c{n}"} for n in range(9)]}
    )
    page = f"<html><title>Tea</title><body><article><p>{WORDS}</p></article></body></html>"
    site.routes |= {"/tea": Reply(page, headers={"Content-Type": "text/html"}), "/gone": Reply("", 404)}
    return site


def tool(which, configurations=None, **parameters):
    provider, name = which.split()
    given = {
        key: {"type": "variable" if isinstance(value, list) else "mixed", "value": value}
        for key, value in parameters.items()
    }
    identity = {"type": "tool", "provider_id": f"langgenius/{provider}/{provider}", "tool_name": name}
    return identity | {"tool_configurations": configurations or {}, "tool_parameters": given}


def read_by_code(node, variable, expression):
    reader = code(expression, it=f"tool.{variable}")
    reader["code"] = f"import json\n{reader['code']}"
    return imported({"tool": node, "read": reader, "say": answer("{{#read.out#}}")})


@pytest.mark.parametrize(
    ("which", "variable", "expression"),
    [
        ("duckduckgo ddgo_search", "json", "it[-1]['href']"),
        ("searxng searxng_search", "json", "it[-1]['url']"),
        ("tavily tavily_search", "json", "it[0]['results'][-1]['url']"),
        ("google google_search", "json", "it[0]['organic_results'][-1]['link']"),
        ("bing bing_web_search", "json", "it[0]['organic'][-1]['url']"),
        ("jina jina_search", "text", "json.loads(it)['data'][-1]['url']"),
        ("brave brave_search", "text", "it.split()[-2]"),
    ],
)
async def test_code_finds_a_search_in_its_providers_shape(bench, web, which, variable, expression):
    node = tool(which, {"max_results": {"type": "constant", "value": 2}}, query=["sys", "query"])
    assert await said(bench, read_by_code(node, variable, expression)) == "u1"


async def test_a_search_keeps_its_sites_and_needs_no_further_block_for_an_answer(bench, web):
    options = {"include_domains": "a.org, b.org", "topic": "news", "time_range": "week", "include_images": 1}
    result = imported(
        {"tool": tool("tavily tavily_search", options, query="new {{#sys.query#}}"), "say": answer("{{#tool.text#}}")}
    )
    assert (await said(bench, result, "tea")).startswith("1. T0\nu0\nc0")
    asked = parse_qs(urlsplit(web.seen[0].target).query)
    assert (asked["q"], asked["categories"], asked["time_range"]) == (
        ["new tea site:a.org OR site:b.org"],
        ["news"],
        ["week"],
    )
    assert "left out: include_images." in str(result.notices) and "Python" not in format_flow(result.flow)


@pytest.mark.parametrize(
    ("which", "variable", "expression"),
    [
        ("jina jina_reader", "text", "json.loads(it)['data']['content']"),
        ("webscraper webscraper", "text", "it.split('TEXT:')[1].strip()"),
        ("firecrawl scrape", "json", "it[0]['data']['markdown']"),
        ("firecrawl scrape", "text", "it"),
        ("tavily tavily_extract", "json", "it[0]['results'][0]['raw_content']"),
    ],
)
async def test_code_finds_a_page_in_its_providers_shape_and_a_dead_link_stops_nothing(
    bench, web, which, variable, expression
):
    result = read_by_code(tool(which, url=web.url + "/{{#sys.query#}}"), variable, expression)
    assert await said(bench, result, "tea") == WORDS
    assert "404" in await said(bench, result, "gone")


async def test_a_tool_that_fails_takes_its_branch(bench, web):
    node = tool("jina jina_reader", url=["sys", "query"]) | {"error_strategy": "fail-branch"}
    nodes = {"tool": node, "use": code("it", it="tool.text"), "sorry": answer("{{#tool.error_message#}}")}
    assert "starts with http" in await said(bench, imported(nodes, "start tool, tool use, tool sorry fail-branch"))


@pytest.mark.parametrize(
    ("options", "time"),
    [
        ({}, "2026-03-01 23:30:00 UTC"),
        ({"format": "%-m月%d日 %H:%M %A", "timezone": "Asia/Shanghai"}, "3月02日 07:30 Monday"),
    ],
)
async def test_the_time_is_told_in_its_format_and_zone(bench, options, time):
    flow = imported({"now": tool("time current_time", options), "say": answer("{{#now.text#}}{{#now.files#}}")}).flow
    request = replace(bench.conversation().request("hi"), frozen_at="2026-03-02T00:30:00+01:00")
    assert (await bench.prepare(flow, request).run()).output == time


async def test_a_translation_is_asked_of_the_model(bench, endpoint):
    node = tool("google_translate translate", {"dest": "fr"}, content="{{#sys.query#}}")
    assert await said(bench, imported({"tool": node, "say": answer("{{#tool.text#}}")}), "tea") == "echo: tea"
    assert "'fr'" in endpoint.requests[0]["messages"][0]["content"]


async def test_knowledge_comes_from_the_collections_that_the_import_names(bench, endpoint, command):
    find = {"type": "knowledge-retrieval", "dataset_ids": ["aaaa-1111-x", "bbbb-2222-x"], "retrieval_mode": "multiple"}
    find |= {"query_variable_selector": ["sys", "query"], "multiple_retrieval_config": {"top_k": 2}}
    ask = {"type": "llm", "model": MODEL, "prompt_template": [{"role": "user", "text": "<{{#context#}}>"}]}
    ask["context"] = {"enabled": True, "variable_selector": ["find", "result"]}
    titles = code("[hit['title'] for hit in hits]", hits="find.result")
    plain = imported({"find": find, "ask": ask, "say": answer("{{#ask.text#}}")})
    shaped = imported({"find": find, "ask": ask, "titles": titles, "say": answer("{{#ask.text#}} {{#titles.out#}}")})
    empty = await bench.run(shaped.flow, "green tea")
    assert empty.end.output == "echo: <> " and "'knowledge-aaaa1111' is empty" in empty.steps[1].outcome.warnings[0]
    for name, text, collection in (
        ("a.txt", "Black tea.", "knowledge-aaaa1111"),
        ("b.txt", "Green tea.", "knowledge-bbbb2222"),
    ):
        assert f'documents add --collection "{collection}"' in str(plain.notices)
        Path(name).write_text(text)
        assert f"Added {name}" in command("documents", "add", "--collection", collection, name, "--user", "ann").stdout
    assert await said(bench, plain, "green tea") == "echo: <Green tea.\nBlack tea.>"
    assert await said(bench, shaped, "green tea") == "echo: <Green tea.\nBlack tea.> - b.txt\n- a.txt"


def agent(strategy, *tools, **more):
    given = {"model": {"model": "gpt-4o", "completion_params": {"temperature": "0.5"}}, "tools": list(tools)}
    given |= {"instruction": "Be brief.", "query": "Q: {{#sys.query#}}", **more}
    parameters = {key: {"type": "constant", "value": value} for key, value in given.items()}
    node = {"type": "agent", "agent_strategy_name": strategy, "agent_parameters": parameters}
    return imported({"agent": node, "say": answer("{{#agent.text#}}")})


def listed(provider, name, enabled=True, **more):
    return {"provider_name": provider, "tool_name": name, "enabled": enabled, **more}


@pytest.mark.parametrize("strategy", ["function_calling", "ReAct"])
async def test_an_agent_calls_its_tools_and_answers_in_its_last_round(bench, endpoint, web, strategy):
    call = {"index": 0, "id": "c", "function": {"name": "ddgo_search", "arguments": '{"InMessage": "tea"}'}}
    endpoint.script = lambda body: Stream([{"tool_calls": [call]}], "tool_calls") if "tools" in body else "Two minutes."
    search = listed("langgenius/duckduckgo/duckduckgo", "ddgo_search", parameters={"query": {"auto": 1, "value": None}})
    search["settings"] = {"max_results": {"value": {"type": "constant", "value": 1}}}
    tools = (search, listed("time", "current_time"), listed("openweather", "weather", enabled=False))
    assert await said(bench, agent(strategy, *tools, maximum_iterations=3)) == "Two minutes."
    first, _, last = endpoint.requests
    assert [entry["function"]["name"] for entry in first["tools"]] == ["ddgo_search", "current_time"]
    assert ([message["content"] for message in first["messages"]], first["temperature"]) == (
        ["Be brief.", "Q: hi"],
        0.5,
    )
    assert "c0" in json.dumps(last) and "c1" not in json.dumps(last)


async def test_mcp_servers_are_named_and_their_addresses_left_out(bench, endpoint, web):
    servers = json.dumps({"shop": {"url": "https://tools.invalid/sse?key=CANARY"}})
    result = agent("mcp_sse_ReAct", mcp_servers_config=servers)
    assert "tools.invalid" not in format_flow(result.flow) and "tools add shop" in str(result.notices)
    await said(bench, result)
    assert endpoint.requests[0]["tools"]


async def test_an_mcp_tool_node_calls_the_server_of_its_name(bench, web):
    node = tool("x add", a=["sys", "query"]) | {"provider_type": "mcp", "provider_id": "shop"}
    node["paramSchemas"] = [{"name": name, "type": "number"} for name in "ab"]
    assert await said(bench, imported({"tool": node, "say": answer("{{#tool.text#}}")}), "41") == "42"


def test_an_agents_unknown_tool_is_a_placeholder_within_it():
    weather = listed(
        "openweather", "weather", schemas=[{"name": "city", "form": "llm"}], extra={"description": "Forecasts."}
    )
    flow = agent("function_calling", weather, listed("time", "current_time")).flow
    (line,) = placeholders_in(flow)
    assert "Its tool weather: It was the tool weather of openweather: Forecasts. It took city, and gave text." in line
    assert (flow.blocks["agent"].type, len(errors_of(flow))) == ("Agent", 1)
