import shlex
import sys

import pytest
from acting import error_of, set_tools, single, stored
from guarded_server import browse, guarded
from pydantic import ValidationError
from website import Reply

from promptblocks.common.errors import UserError

WHOAMI = single("MCP", {"server": "shop", "tool": "whoami"})
BOTH = pytest.mark.parametrize("sse", [False, True], ids=["streamable", "sse"])


async def opened(address):
    browse(address)


@BOTH
async def test_an_address_with_a_query_works_by_either_transport(bench, home, monkeypatch, sse):
    monkeypatch.setenv("SHOP_KEY", "CANARY/key")
    with guarded(sse=sse) as server:
        entry = {"name": "shop", "url": server.url + "?read_only=true&apiKey={secret}", "secret": "shop"}
        set_tools(bench, servers=[entry], secrets=[{"name": "shop", "variable": "SHOP_KEY"}])
        assert (await bench.run(WHOAMI)).end.output == "I got nothing"
    assert server.queries[0] == "read_only=true&apiKey=CANARY%2Fkey"
    assert "cannot be reached" in error_of(await bench.run(WHOAMI)) and b"CANARY" not in stored(home)


def test_a_key_is_not_saved_in_an_address(bench):
    with pytest.raises(ValidationError, match=r"write tavilyApiKey=\{secret\}"):
        set_tools(bench, servers=[{"name": "shop", "url": "https://shop.test/mcp?tavilyApiKey=tvly-12345678"}])


@pytest.mark.parametrize("status", [403, 404, 429, 503])
async def test_a_server_that_refuses_the_connection_is_named_with_its_status(bench, site, status):
    site.routes["/mcp"] = Reply("", status)
    set_tools(bench, servers=[{"name": "shop", "url": f"{site.url}/mcp"}])
    assert f"it answered {status}" in error_of(await bench.run(WHOAMI))


@BOTH
@pytest.mark.parametrize(("status", "in_doubt"), [(403, False), (429, False), (502, True)])
async def test_a_refused_call_has_its_status_and_the_next_one_works(bench, sse, status, in_doubt):
    with guarded(sse=sse) as server:
        set_tools(bench, servers=[{"name": "shop", "url": server.url}])
        server.refusing = lambda _: (status,)
        error = error_of(await bench.run(WHOAMI))
        assert (f"it answered {status}" in error, "may have taken effect" in error) == (True, in_doubt)
        server.refusing = lambda _: None
        assert (await bench.run(WHOAMI)).end.output == "I got nothing"


@BOTH
async def test_a_sign_in_is_kept_refreshed_and_ended(bench, open_bench, home, sse):
    with guarded(oauth=True, sse=sse) as server:
        set_tools(bench, servers=[{"name": "shop", "url": server.url}])
        assert "tools login shop" in error_of(await bench.run(WHOAMI))
        await bench.servers.sign_in("shop", opened)
        assert (await bench.run(WHOAMI)).end.output == "I got Bearer [secret]"

        server.accounts.access.clear()
        later = open_bench()
        assert (await later.run(WHOAMI)).end.output == (await bench.run(WHOAMI)).end.output == "I got Bearer [secret]"
        await later.close()
        assert len(server.accounts.issued) == 2 and b"CANARY" not in stored(home)

        await bench.servers.sign_out("shop")
        assert (server.accounts.refresh, list((home / "sign-ins").iterdir())) == ({}, [])
        assert "tools login shop" in error_of(await bench.run(WHOAMI))


async def test_a_sign_in_that_is_declined_or_has_lapsed_says_so(bench):
    with guarded(oauth=True) as server:
        set_tools(bench, servers=[{"name": "shop", "url": server.url}])
        server.accounts.agrees = False
        with pytest.raises(UserError, match="sign-in to 'shop' failed"):
            await bench.servers.sign_in("shop", opened)
        assert not bench.servers.is_signed_in("shop")
        server.accounts.agrees = True
        await bench.servers.sign_in("shop", opened)
        await server.accounts.revoke_token(None)
        error = error_of(await bench.run(WHOAMI))
        assert "tools login shop" in error and "taken effect" not in error


async def test_the_next_sign_in_asks_for_the_rights_that_a_call_lacked(bench):
    lacking = (403, {"WWW-Authenticate": 'Bearer error="insufficient_scope", scope="write"'})
    with guarded(oauth=True) as server:
        set_tools(bench, servers=[{"name": "shop", "url": server.url}])
        server.refusing = lambda token: None if "write" in token.scopes else lacking
        await bench.servers.sign_in("shop", opened)
        assert "more rights" in error_of(await bench.run(WHOAMI))
        await bench.servers.sign_in("shop", opened)
        assert (await bench.run(WHOAMI)).status == "done"


def test_a_terminal_signs_in_and_removing_the_server_signs_out(command, home, monkeypatch):
    visit = "import httpx2, sys; httpx2.get(sys.argv[1], follow_redirects=True, trust_env=False)"
    monkeypatch.setenv("BROWSER", shlex.join([sys.executable, "-c", visit, "%s"]))
    with guarded(oauth=True) as server:
        assert "tools login shop" in command("tools", "add", "shop", "--url", server.url, status=2).stderr
        assert "whoami" in command("tools", "login", "shop").stdout
        assert "whoami" in command("tools", "list", "shop").stdout
        command("tools", "remove", "server", "shop")
        assert (server.accounts.refresh, (home / "keys.json").read_text()) == ({}, "{}")
