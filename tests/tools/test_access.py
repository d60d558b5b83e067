import json
import logging

import pytest
from acting import error_of, http, outputs_of, set_tools, stored
from website import Reply, redirect

from promptblocks.common.errors import UserError
from promptblocks.services.settings.store import SettingsFile
from promptblocks.services.settings.tools import Server, checked, host_entry
from promptblocks.services.tools.access import is_public, listed

KEY = "k3y/with+odd&chars=="
SECRET = "{{#secret.shop#}}"


@pytest.fixture
def keyed(bench, site, other_site, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    secret = {"name": "shop", "variable": "SHOP_KEY", "hosts": [site.host]}
    set_tools(bench, hosts=[site.host, other_site.host], secrets=[secret])
    return bench


def test_public_leaves_out_loopback_and_private_addresses():
    private = ["127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.20", "100.64.0.1", "0.0.0.0", "224.0.0.1", "::1"]
    private += ["fd00::1", "fe80::1%eth0", "::ffff:192.168.1.20", "64:ff9b::10.0.0.1", "2002:c0a8:114::"]
    public = ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::93.184.216.34"]
    assert list(filter(is_public, private + public)) == public


def test_a_host_is_matched_whole_in_any_spelling():
    entries = [host_entry(text) for text in (" https://Shop.Test./cart ", "localhost:8080", "bücher.test", "[::1]:90")]
    assert entries == ["shop.test", "localhost:8080", "xn--bcher-kva.test", "[::1]:90"]
    places = [("shop.test", 8443), ("localhost", 8080), ("::1", 90), ("a.shop.test", 443), ("localhost", 8081)]
    assert [listed(*place, entries) for place in places] == [True, True, True, False, False]
    for text in ("", "*.shop.test", "shop.test:0", "shop.test:http", "a b"):
        with pytest.raises(ValueError, match="give a host"):
            host_entry(text)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"command": ["x"], "url": "http://shop.test"},
        {"command": ["x"], "secret": "key"},
        {"url": "http://shop.test", "variables": ["KEY"]},
        {"url": "http://shop.test:port"},
        {"url": "http://ann:Hunter22@shop.test"},
        {"command": ["x"], "variables": ["Hunter22"]},
    ],
)
def test_a_server_that_cannot_work_is_refused_without_quoting_a_key(given):
    with pytest.raises(UserError) as refusal:
        checked(Server, "It", **given)
    assert "Hunter22" not in str(refusal.value)


async def test_a_host_that_is_not_allowed_gets_no_request_even_by_redirect(allowed, site, other_site):
    site.routes["/"] = redirect(other_site.url)
    for url in (other_site.url, site.url):
        assert f"--allow-host {other_site.host}" in error_of(await allowed.run(http(url)))
    assert (len(site.seen), other_site.seen) == (1, [])


async def test_any_public_host_does_not_reach_loopback(allowed, site, other_site):
    allowed.access.public_blocks.add("act")
    site.routes["/"] = redirect(other_site.url)
    for url in (other_site.url, f"http://localhost:{other_site.server_port}", site.url):
        assert "loopback or private" in error_of(await allowed.run(http(url)))
    assert other_site.seen == []


async def test_leave_for_one_block_does_not_pass_to_a_changed_one(bench, site):
    async def grant(host, caller):
        return "public"

    bench.access.ask = grant
    assert "loopback or private" in error_of(await bench.run(http(site.url)))
    bench.access.ask = None
    bench.reload_settings()
    assert "loopback or private" in error_of(await bench.run(http(site.url)))
    assert "may not reach" in error_of(await bench.run(http(site.url, method="POST")))
    assert site.seen == []


def test_the_command_line_takes_a_flag_or_a_saved_host(command, saved, site, home):
    run = ("run", saved(http(site.url)), "-m", "x")
    assert command(*run, "--allow-host", site.host).stdout == "ok\n"
    assert "loopback or private" in command(*run, "--allow-public", "act", status=1).stderr
    command("tools", "allow", site.url)
    assert SettingsFile(home).load().tools.hosts == (site.host,)
    command("tools", "remove", "host", site.host)
    assert (SettingsFile(home).load().tools.hosts, len(site.seen)) == ((), 1)


@pytest.mark.parametrize(("status", "charset"), [(200, "utf-8"), (200, "utf-16"), (401, "utf-8")])
async def test_a_secret_that_a_server_echoes_reaches_no_output_journal_or_log(
    keyed, site, home, caplog, status, charset
):
    def echo(seen):
        text = json.dumps([seen.target, seen.headers["x-key"], seen.body]).replace("&", "\\u0026")
        headers = {"X-Echo": seen.headers["x-key"], "Content-Type": f"application/json; charset={charset}"}
        return Reply(text.encode(charset), status, headers)

    caplog.set_level(logging.DEBUG)
    site.routes["/"] = echo
    document = http(f"{site.url}/?key={SECRET}", method="POST", headers={"X-Key": SECRET}, body=f'["{SECRET}"]')
    record = await keyed.run(document)
    assert (site.seen[0].headers["x-key"], json.loads(site.seen[0].body)) == (KEY, [KEY])
    assert (record.end.output or error_of(record)).count("[secret]") == 3
    assert "k3y" not in repr(keyed.journal.load(record.id).steps) + caplog.text
    assert b"k3y" not in stored(home)


async def test_a_login_in_the_address_is_hidden_in_its_base64_too(keyed, site):
    site.routes["/"] = lambda seen: Reply(seen.headers["authorization"])
    assert outputs_of(await keyed.run(http(f"http://ann:{SECRET}@{site.host}/")))["OutMessage"] == "Basic [secret]"


async def test_a_secret_goes_only_to_its_own_hosts(keyed, site, other_site):
    headers = {"X-Key": SECRET, "Accept": "text/plain"}
    assert f"may not be sent to {other_site.host}" in error_of(await keyed.run(http(other_site.url, headers=headers)))
    site.routes = {"/": redirect(other_site.url, 307), "/on": lambda seen: redirect(other_site.url + seen.target)}
    for document in (http(site.url, method="POST", body=f'"{SECRET}"'), http(f"{site.url}/on?key={SECRET}")):
        assert "would take a secret" in error_of(await keyed.run(document))
    assert other_site.seen == []
    assert (await keyed.run(http(site.url, headers=headers))).end.output == "ok"
    assert (other_site.seen[0].headers["accept"], "x-key" in other_site.seen[0].headers) == ("text/plain", False)


async def test_a_secret_that_is_missing_is_named(keyed, site, monkeypatch):
    assert "Did you mean 'shop'" in error_of(await keyed.run(http(site.url + "/{{#secret.shops#}}")))
    monkeypatch.delenv("SHOP_KEY")
    assert "SHOP_KEY, which is not set" in error_of(await keyed.run(http(f"{site.url}/{SECRET}")))
    assert site.seen == []
