import asyncio
import json
import threading

import pytest
from acting import set_tools, workshop
from building import Act, chain, composite, errors_of, order, piped, python, registry, until, with_types
from providers import NO_TOOLS, TOO_LONG, calling, refusal, results_in
from pydantic import SecretStr
from scripted import Stream, last_message, options_of
from website import Reply

from promptblocks.api import BlockSettings
from promptblocks.flows.document.own_types import renamed_types, without_unused_types
from promptblocks.flows.engine.breakpoints import Breakpoint
from promptblocks.flows.engine.pausing import Gate
from promptblocks.flows.engine.pending import open_questions
from promptblocks.flows.sharing.removing_keys import without_secrets
from promptblocks.runtime import time_travel
from promptblocks.runtime.changes import Changes
from promptblocks.runtime.flow_files import open_flow
from promptblocks.runtime.turn import Turn, begin_turn


def tool(name, spec, **more):
    return {"name": name, "description": f"The tool {name}.", "type": spec[0], "settings": spec[1], **more}


DOUBLE = tool("double", python("2 * n", "n: int"), arguments={"n": "A number."})


def agent(*tools, **settings):
    return chain(agent=("Agent", {"tools": list(tools), **settings}))


async def test_streamed_calls_run_at_once_and_each_is_a_step(bench, endpoint, site):
    both = threading.Barrier(2, timeout=20)
    site.routes["/w"] = lambda seen: (both.wait(), Reply(f"sunny in {seen.target[-4:]}"))[1]
    set_tools(bench, hosts=[site.host])
    weather = tool("weather.now", ("HTTP", {"url": site.url + "/w?city={{city}}"}))
    endpoint.reply_with(calling(("weather_now", {"city": "Oslo"}), ("weather_now", {"city": "Lima"})), "Sunny.")
    record = await bench.run(agent(weather, DOUBLE))
    assert record.end.output == "Sunny."
    assert order(record) == ["in", "agent", "agent", "agent[0]/weather_now", "agent[1]/weather_now", "agent", "out"]
    first, second = endpoint.requests
    assert first["tools"][1]["function"] == {
        "name": "double",
        "description": "The tool double.",
        "parameters": {
            "type": "object",
            "properties": {"n": {"type": "integer", "description": "A number."}},
            "required": ["n"],
        },
    }
    assert [call["id"] for call in second["messages"][-3]["tool_calls"]] == ["id0", "id1"]
    assert [(m["tool_call_id"], m["content"]) for m in second["messages"][-2:]] == [
        ("id0", "sunny in Oslo"),
        ("id1", "sunny in Lima"),
    ]
    again = await time_travel.replay(bench, bench.journal.load(record.id)).run()
    assert (again.output, len(endpoint.requests), len(site.seen)) == ("Sunny.", 2, 2)


async def test_what_each_provider_needs_back_is_sent_back(bench, endpoint):
    signed = {"extra_content": {"google": {"thought_signature": "AY89"}}}
    gemini = [{"id": "", "function": {"name": "double", "arguments": f'{{"n": {n}}}'}} for n in (1, 2)]
    details = [
        {"type": "reasoning.text", "index": 0, **part} for part in ({"text": "a"}, {"text": "b", "signature": "S"})
    ]
    endpoint.reply_with(
        Stream([{"tool_calls": [gemini[0] | signed]}, {"tool_calls": [gemini[1]]}]),
        calling(("double", {"n": 3}), before=[{"reasoning_content": "Let "}, {"reasoning_content": "me."}]),
        calling(("double", {"n": 4}), before=[{"reasoning_details": [detail]} for detail in details]),
        "Done.",
    )
    assert (await bench.run(agent(DOUBLE))).end.output == "Done."
    one, two, three = (m for m in endpoint.requests[-1]["messages"] if m["role"] == "assistant")
    assert one["tool_calls"][0]["extra_content"] == signed["extra_content"]
    assert len({call["id"] for call in one["tool_calls"]} - {""}) == 2
    assert two["reasoning_content"] == "Let me."
    assert three["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "S"}]
    assert results_in(endpoint.requests[-1]) == ["2", "4", "6", "8"]


async def test_faults_go_back_to_the_model_to_mend(bench, endpoint):
    wrong = [("triple", {}), ("double", {"n": "many"}), ("double", '{"n": '), ("double", {"m": 1}), ("fail", {})]
    endpoint.reply_with(calling(*wrong), calling(("double", {"n": "21"})), "42")
    assert (await bench.run(agent(DOUBLE, tool("fail", python("1 / 0", ""))))).end.output == "42"
    words = ["no tool 'triple'", "not of type 'integer'", "must be a JSON object", "no argument 'm'", "division", "42"]
    assert [word in result for word, result in zip(words, results_in(endpoint.requests[-1]), strict=True)] == [True] * 6
    assert endpoint.requests[1]["messages"][2]["tool_calls"][2]["function"]["arguments"] == "{}"


async def test_it_ends_at_its_limit_and_says_so(bench, endpoint):
    endpoint.reply_with(calling(("double", {"n": 1})))
    record = await bench.run(agent(DOUBLE, max_rounds=3))
    assert (record.end.output, len(endpoint.requests)) == ("I stopped after 3 rounds, my limit, with no answer yet.", 3)


async def test_calls_that_were_cut_off_are_not_made(bench, endpoint):
    endpoint.reply_with(Stream(calling(("double", {"n": 1})).pieces, "length"))
    assert "cannot be trusted" in (await bench.run(agent(DOUBLE))).end.error.message


@pytest.mark.parametrize(("answer", "acts", "told"), [("yes", 1, "Ada"), ("no", 0, "not approved")])
async def test_an_approval_shows_the_arguments_and_survives_a_restart(bench, open_bench, endpoint, answer, acts, told):
    endpoint.reply_with(calling(("pay", {"InMessage": "Ada"}), ("double", {"n": 2})), "Over.")
    waiting = await bench.run(agent(tool("pay", ("Act", {}), approve=True), DOUBLE))
    (question,) = open_questions(waiting)
    assert (waiting.status, question.text, bench.world.acts) == ("waiting", 'Call pay with {"InMessage": "Ada"}?', [])
    later = open_bench()
    ended = await (await time_travel.resume(later, waiting.id, answers={question.block: answer})).run()
    await later.close()
    assert (ended.output, len(later.world.acts), len(endpoint.requests)) == ("Over.", acts, 2)
    assert told in results_in(endpoint.requests[1])[0] and results_in(endpoint.requests[1])[1] == "4"


async def test_a_servers_tools_are_offered_all_at_once_or_by_name(bench, endpoint):
    set_tools(bench, servers=[workshop()])
    endpoint.reply_with(calling(("add", {"a": 2, "b": 3})), "5", "none")
    await bench.run(agent({"type": "MCP", "settings": {"server": "shop"}}))
    offered = {each["function"]["name"]: each["function"] for each in endpoint.requests[0]["tools"]}
    assert offered["variables"]["parameters"]["properties"]["names"]["items"] == {"type": "string"}
    assert results_in(endpoint.requests[1]) == ["5"]
    await bench.run(agent({"type": "MCP", "settings": {"server": "shop", "tool": "add"}}))
    assert [each["function"]["description"] for each in endpoint.requests[2]["tools"]] == ["Add two numbers."]


async def test_a_composite_is_a_tool_and_travels_with_its_agent(bench, endpoint):
    shouting = piped(up=python("InMessage.upper()"))
    document = with_types(agent({"name": "shout", "type": "Shout"}), Shout=shouting, Unused=shouting)
    document = renamed_types(without_unused_types(document), {"Shout": "Loud"})
    endpoint.reply_with(calling(("shout", {"InMessage": "hi"})), "Said.")
    assert "agent[0]/shout/up" in order(await bench.run(document))
    assert (list(document.types), results_in(endpoint.requests[1])) == (["Loud"], ["HI"])


def test_the_check_looks_into_the_tools():
    tools = [{"name": "a", "type": "Pyton"}, tool("b", ("HTTP", {"url": "ftp://x"})), {"type": "InputMessage"}]
    assert errors_of(agent(*tools, {"type": "MCP", "settings": {"server": "home"}})) == [
        "agent: The tool a: Unknown block type 'Pyton'; a plugin may be missing. Did you mean 'Python'?",
        "agent: The tool b: The address must start with http:// or https://.",
        "agent: The tool InputMessage: A block of the type InputMessage cannot be a tool.",
    ]


async def test_a_breakpoint_and_a_fork_work_inside_it(bench, endpoint):
    endpoint.script = lambda body: f"Got {results_in(body)}" if results_in(body) else calling(("double", {"n": 2}))
    gate, seen = Gate(breakpoints=[Breakpoint("agent/double")]), []
    task = asyncio.ensure_future(bench.run(agent(DOUBLE), gate=gate, listeners=[seen.append]))
    await until(lambda: hasattr(seen and seen[-1], "pending"))
    assert (seen[-1].pending[0].block, seen[-1].pending[0].inputs) == ("agent[0]/double", {"n": 2})
    gate.resume()
    record = await task
    forked = await (await time_travel.fork(bench, record, 4, Changes(inputs={"n": 50}))).run()
    assert (record.end.output, forked.output, len(endpoint.requests)) == ("Got ['4']", "Got ['100']", 3)


@pytest.mark.parametrize("provider", NO_TOOLS)
async def test_with_no_function_calling_it_goes_on_by_plain_chat(bench, endpoint, provider):
    def script(body):
        said = last_message(body)
        if "tools" in body:
            return NO_TOOLS[provider]
        if "Which one is needed" in said:
            return json.dumps({"tool": options_of(body)["gave" in said]})
        return '{"calls": [{"n": 4}, {"n": 5}]}' if "response_format" in body else said

    endpoint.script = script
    first, second = await bench.run(agent(DOUBLE)), await bench.run(agent(DOUBLE))
    assert '- double {"n": 4}: 8\n- double {"n": 5}: 10' in first.end.output == second.end.output
    assert "by plain chat" in first.step(2).outcome.warnings[0] and not second.step(2).outcome.warnings
    assert (await time_travel.replay(bench, bench.journal.load(first.id)).run()).output == first.end.output


@pytest.mark.parametrize("rounds_before", [0, 1])
async def test_a_call_that_is_written_as_text_is_never_the_answer(bench, endpoint, rounds_before):
    written = '{"name": "double", "arguments": {"n": 4}}'

    def script(body):
        said = last_message(body)
        if "tools" in body:
            return calling(("double", {"n": 4})) if len(endpoint.requests) <= rounds_before else written
        if "Which one is needed" in said:
            return json.dumps({"tool": options_of(body)["gave" in said]})
        return '{"calls": [{"n": 4}]}' if "response_format" in body else said

    endpoint.script = script
    record = await bench.run(agent(DOUBLE))
    assert '- double {"n": 4}: 8' in record.end.output and order(record).count("agent[0]/double") == 1
    endpoint.script = lambda body: written
    assert "wrote a tool call as its answer" in (await bench.run(agent(DOUBLE, calling="functions"))).end.error.message


def test_killed_midway_it_resumes_and_repeats_no_recorded_call(command, endpoint, site, saved):
    arrived, pay = threading.Event(), tool("pay", ("HTTP", {"url": site.url + "/pay", "method": "POST"}))
    endpoint.reply_with(calling(("pay", {})), Stream([arrived.set], stall=True), "Paid.")
    with command.start("run", saved(agent(pay)), "-m", "go", "--allow-host", site.host) as process:
        assert arrived.wait(60)
        process.kill()
    assert command("resume", "last", "--allow-host", site.host).stdout == "Paid.\n"
    assert (len(site.seen), len(endpoint.requests)) == (1, 3)
    assert "pay({})" in command("show", "last").stdout


def test_a_block_is_made_a_tool_from_the_command_line(command, saved):
    document = agent()
    path = saved(document.changed(blocks=document.blocks | {"Twice": chain(it=python("2 * n", "n: int")).blocks["it"]}))
    assert "cannot take 'out'" in command("equip", path, "agent", "out", status=2).stderr
    command("equip", path, "agent", "Twice", "--approve")
    (added,) = open_flow(str(path)).flow.blocks["agent"].settings["tools"]
    assert (added["name"], added["type"], added["approve"]) == ("twice", "Python", True)


def test_export_leaves_out_a_tools_secret_settings():
    class VaultSettings(BlockSettings):
        phrase: SecretStr = SecretStr("")

    class Vault(Act):
        Settings = VaultSettings

    document = agent(
        tool("a", ("Vault", {"phrase": "CANARY"})), tool("b", ("HTTP", {"url": "https://me:CANARY@db.test"}))
    )
    shared, notices = without_secrets(document, registry(Vault))
    assert ("CANARY" in shared.model_dump_json(), len(notices)) == (False, 1)


async def test_after_an_action_in_doubt_the_next_call_of_that_tool_waits_for_a_person(allowed, endpoint, site):
    site.routes["/pay"] = Reply("late", 504)
    pay = tool("pay", ("HTTP", {"url": site.url + "/pay", "method": "POST", "body": "{{sum}}"}))
    look = tool("look", ("HTTP", {"url": site.url + "/paid"}))
    endpoint.reply_with(calling(("pay", {"sum": "9"})), calling(("look", {})), calling(("pay", {"sum": "9.0"})), "Ok.")
    record = await allowed.run(agent(pay, look))
    (question,) = open_questions(record)
    assert [seen.method for seen in site.seen] == ["POST", "GET"] and "may have taken effect" in question.text
    assert any("may have taken effect" in text for step in record.steps for text in step.outcome.warnings or ())
    site.routes["/pay"] = Reply("paid")
    record = await (await time_travel.resume(allowed, record.id, answers={question.block: "yes"})).run_recorded()
    assert (record.end.output, len(site.seen)) == ("Ok.", 3)
    assert (await time_travel.replay(allowed, allowed.journal.load(record.id)).run()).status == "done"


@pytest.mark.parametrize(("status", "posts"), [(504, 1), (400, 2)])
async def test_a_doubt_counts_though_the_tool_hides_it_and_a_refusal_is_none(allowed, endpoint, site, status, posts):
    site.routes["/pay"] = Reply("no", status)
    paying = {"pay": ("HTTP", {"url": site.url + "/pay", "method": "POST"})}
    hiding = composite(paying, "i.Invoke -> pay.Invoke, pay.Error -> o.Output", takes=(), gives=())
    endpoint.reply_with(calling(("pay", {})), calling(("pay", {})), "Sorry.")
    await allowed.run(with_types(agent(tool("pay", ("Hiding", {}))), Hiding=hiding))
    assert len(site.seen) == posts


@pytest.mark.parametrize("way", ["functions", "chat"])
async def test_its_history_holds_the_calls_and_their_results_after_a_restart_too(bench, endpoint, way):
    by_chat = ['{"tool": "ticket"}', '{"tool": "none"}', "Done.", '{"tool": "none"}', "Cancelled."]
    endpoint.reply_with(*(by_chat if way == "chat" else [calling(("ticket", {})), "Done.", "Cancelled."]))
    document = agent(tool("ticket", python("'K-481'", "")), history=2, calling=way)
    first = await bench.run(document, "Open a ticket")
    request = bench.conversation(after=bench.journal.load(first.id)).request("Cancel it")
    assert (await bench.prepare(document, request).run()).output == "Cancelled."
    sent = endpoint.requests[-1]["messages"]
    assert "K-481" in json.dumps(sent) and sent[-1] == {"role": "user", "content": "Cancel it"}
    assert (results_in(endpoint.requests[-1]) == ["K-481"]) == (way == "functions")


async def test_old_results_are_shortened_first_and_no_sooner_than_needed(bench, endpoint):
    replies = [calling(("page", {"n": 1})), calling(("page", {"n": 2})), "Done."]
    endpoint.script = lambda body: TOO_LONG["llama.cpp"] if len(json.dumps(body)) > 24_000 else replies.pop(0)
    record = await bench.run(agent(tool("page", python("str(n) * 18_000", "n: int"))))
    old, new = results_in(endpoint.requests[-1])
    assert (record.end.output, results_in(endpoint.requests[1]), new) == ("Done.", ["1" * 18_000], "2" * 18_000)
    assert 4000 < len(old) < 6000 and old.endswith("[The rest is left out.]")
    assert "earlier results of tools were shortened" in record.steps[-2].outcome.warnings[0]
    assert (await time_travel.replay(bench, bench.journal.load(record.id)).run()).output == "Done."


async def test_a_result_that_is_too_long_by_itself_is_cut_to_what_fits(bench, endpoint):
    replies = [calling(("page", {"n": 1})), "Done."]
    endpoint.script = lambda body: TOO_LONG["openai"] if len(json.dumps(body)) > 12_000 else replies.pop(0)
    record = await bench.run(agent(tool("page", python("str(n) * 18_000", "n: int"))))
    assert record.end.output == "Done." and 8000 < len(results_in(endpoint.requests[-1])[0]) < 12_000


async def test_a_tools_long_error_reaches_the_model_whole(bench, endpoint):
    set_tools(bench, servers=[workshop()])
    endpoint.reply_with(calling(("refuse", {"reason": "x" * 800 + " Use the side door."})), "Done.")
    await bench.run(agent({"type": "MCP", "settings": {"server": "shop", "tool": "refuse"}}))
    assert results_in(endpoint.requests[1])[0].endswith("x" * 800 + " Use the side door.")


async def test_earlier_turns_get_reasoning_content_where_it_is_wanted(bench, endpoint):
    wanted = refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
    replies = [calling(("double", {"n": 1}), before=[{"reasoning_content": "Hm."}]), "2", "Again 2."]

    def script(body):
        own = [each for each in body["messages"] if each["role"] == "assistant"]
        return replies.pop(0) if all(each.get("reasoning_content") for each in own) else wanted

    endpoint.script, conversation = script, bench.conversation("ann")
    for text, expected in (("Double 1.", "2"), ("And?", "Again 2.")):
        assert (await begin_turn(bench, agent(DOUBLE, history=4), conversation, Turn(text)).run()).output == expected


@pytest.mark.parametrize("in_stream", [False, True])
async def test_a_call_that_the_provider_itself_refuses_goes_back_to_the_model(bench, endpoint, in_stream):
    reason = "tool call validation failed: parameters for tool double did not match schema: `/n`: expected integer"
    failed = refusal(reason, code="tool_use_failed", failed_generation='<function=double>{"n": "one"}</function>')
    failed = Stream([f"event: error\ndata: {json.dumps(failed.body)}\n\n".encode()]) if in_stream else failed
    endpoint.reply_with(failed, calling(("double", {"n": 1})), "2", failed)
    assert (await bench.run(agent(DOUBLE))).end.output == "2"
    assert "expected integer" in endpoint.prompts[1] and '"one"' in endpoint.prompts[1]
    assert "expected integer" in (await bench.run(agent(DOUBLE))).end.error.message and len(endpoint.requests) == 6
