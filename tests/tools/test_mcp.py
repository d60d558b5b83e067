import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from acting import WORKSHOP, error_of, outputs_of, set_tools, single, stored, workshop
from building import errors_of, until
from website import Reply

from promptblocks.common.errors import UnsureError, UserError
from promptblocks.nodes.tools.mcp import block_for
from promptblocks.runtime import time_travel

KEY = 'k3y-"of"-the-shop'


def calling(tool, inputs=None, server="shop"):
    settings = {"server": server, "tool": tool} if isinstance(tool, str) else block_for(server, tool).settings
    return single("MCP", settings, inputs)


@contextmanager
def serving(port=0):
    with subprocess.Popen([*WORKSHOP, str(port)], stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def is_running(process_id):
    try:
        os.kill(process_id, 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_tool_over_stdio_has_pins_from_its_schema_and_replays_without_its_server(bench):
    set_tools(bench, servers=[workshop()])
    add = (await bench.tool_listing.refresh("shop"))[0]
    assert (add["description"], add["read_only"], bench.tool_listing.known()["shop"][0]) == (
        "Add two numbers.",
        True,
        add,
    )
    pins = bench.registry.build(calling(add), "act").pins.data_in
    assert [(pin.name, pin.type) for pin in pins] == [("a", "integer"), ("b", "integer"), ("Arguments", "json")]
    assert (await bench.run(calling(add, {"a": " 4 "}))).end.output == "5"
    record = await bench.run(calling(add, {"Arguments": {"a": 1, "b": 2}, "b": 40}))
    assert outputs_of(record) == {"OutMessage": "41", "Result": {"result": 41}}
    assert record.step(2).start.inputs["Arguments"] == {"a": 1, "b": 2}
    assert "'a' is a required property" in error_of(await bench.run(calling(add)))
    assert "must be a JSON object" in error_of(await bench.run(calling(add, {"Arguments": [1]})))
    assert error_of(await bench.run(calling("refuse"))).endswith("the door is locked")
    assert "more than the limit" in error_of(await bench.run(calling("flood")))

    process = int((await bench.run(calling("process_id"))).end.output)
    await bench.servers.close()
    assert not is_running(process)
    assert (await time_travel.replay(bench, record).run()).output == "41"
    set_tools(bench, servers=[{"name": "shop", "command": ["another"]}])
    assert bench.tool_listing.known() == {}


async def test_a_server_that_stalls_or_dies_fails_only_the_call_that_it_had(bench):
    async def process():
        return int((await bench.servers.call("shop", "process_id", {}))["text"])

    set_tools(bench, servers=[workshop(timeout=2)])
    first = await process()
    stalled = [bench.servers.call("shop", "stall", {}, read_only=flag) for flag in (False, True)]
    acting, reading, meanwhile = await asyncio.gather(*stalled, process(), return_exceptions=True)
    assert (type(acting), type(reading), meanwhile) == (UnsureError, UserError, first)
    assert "did not answer within 2 s" in str(reading)
    os.kill(first, signal.SIGKILL)
    await until(lambda: not is_running(first))
    assert await process() != first
    with pytest.raises(UnsureError):
        await bench.servers.call("shop", "die", {})


async def test_a_server_over_http_gets_its_token_and_may_restart(bench, home, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    with serving() as port:
        server = {"name": "shop", "url": f"http://127.0.0.1:{port}/mcp", "secret": "shop"}
        set_tools(bench, servers=[server], secrets=[{"name": "shop", "variable": "SHOP_KEY"}])
        said = outputs_of(await bench.run(calling("bearer")))["OutMessage"]
        assert said == f"Bearer [secret], backwards {KEY[::-1]} reraeB"
    with serving(port):
        assert (await bench.run(calling("add", {"Arguments": {"a": 1}}))).end.output == "2"
        assert error_of(await bench.run(calling("die"))).endswith("It may have taken effect.")
    down = error_of(await bench.run(calling("add")))
    assert "cannot be reached" in down and "taken effect" not in down
    assert b"k3y" not in stored(home)


def test_a_server_added_in_a_terminal_gets_only_its_own_variables_and_leaks_none(command, saved, home, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "not for the shop")
    added = command("tools", "add", "shop", "--variable", "SHOP_KEY", "--", *WORKSHOP)
    assert "Add two numbers." in added.stdout
    path = saved(calling("variables", {"Arguments": {"names": ["SHOP_KEY", "OTHER_KEY"]}}))
    result = command("run", path, "-m", "x")
    assert (result.stdout, result.stderr) == ("[secret], unset\n", "")
    assert b"k3y" not in stored(home) and "k3y" not in added.stderr


async def test_a_server_that_cannot_start_is_explained(bench, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    dying = [sys.executable, "-c", "import os; exit('bad key ' + os.environ['SHOP_KEY'])"]
    servers = [{"name": "lost", "command": ["./absent"]}, {"name": "shop", "command": dying, "variables": ["SHOP_KEY"]}]
    set_tools(bench, servers=servers)
    assert error_of(await bench.run(calling("add"))).endswith("It said: bad key [secret]")
    assert "'lost' cannot be reached" in error_of(await bench.run(calling("add", server="lost")))
    assert "Did you mean 'shop'" in error_of(await bench.run(calling("add", server="shops")))


async def test_the_simulated_home_keeps_its_state_and_refuses_what_it_lacks(bench, home):
    light, cooler = await bench.tool_listing.refresh("home")
    (home / "simulated-home.json").write_text("{damaged")
    assert "simulation" in (await bench.run(calling(light, {"room": "kitchen", "state": "on"}, "home"))).end.output
    assert "$.room" in error_of(await bench.run(calling(light, {"room": "garage", "state": "on"}, "home")))
    assert "$.temperature" in error_of(await bench.run(calling(cooler, {"power": "on", "temperature": 90}, "home")))
    assert "21 °C" in (await bench.run(calling(cooler, {"power": "on", "temperature": "21"}, "home"))).end.output
    devices = json.loads((await bench.servers.state("home"))["Simulated devices"])
    assert [name for name, state in devices.items() if state["power"] == "on"] == ["kitchen light", "air conditioner"]
    assert json.loads((home / "simulated-home.json").read_text()) == devices
    (home / "tools" / "home.json").write_text('[{"name": 3}]')
    assert bench.tool_listing.known() == {}


@pytest.mark.parametrize("schema", [{"type": "thing"}, {"$schema": 7}, {"properties": []}])
def test_the_check_finds_a_faulty_schema(schema):
    assert "not a JSON Schema" in errors_of(single("MCP", {"server": "s", "tool": "t", "input_schema": schema}))[0]


async def test_a_schema_is_never_fetched(bench, site):
    schema = {"properties": {"a": {"$ref": f"{site.url}/a.json"}}}
    record = await bench.run(single("MCP", {"server": "s", "tool": "t", "input_schema": schema}, {"a": 1}))
    assert ("which is not in it" in error_of(record), site.seen) == (True, [])


async def test_a_result_with_no_text_of_its_own_still_says_what_it_holds(bench):
    set_tools(bench, servers=[workshop()])
    said = [(await bench.run(calling(tool))).end.output for tool in ("only_structured", "link")]
    assert said == ['{"stock": 3}', "plan: https://shop.test/plan.pdf"]


async def test_a_server_that_wants_a_key_says_so(bench, site):
    site.routes["/mcp"] = Reply("", 401)
    set_tools(bench, servers=[{"name": "shop", "url": f"{site.url}/mcp"}])
    assert "wants a sign-in or a key (401)" in error_of(await bench.run(calling("add")))
