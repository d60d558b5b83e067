import json
from pathlib import Path

from building import chain


def needy():
    request = {"url": "https://api.shop.test/orders", "headers": {"Authorization": "Bearer {{#secret.shop#}}"}}
    return chain(
        ask=("Basic", {"model": "strong"}),
        find=("Retrieve", {"collection": "terms"}),
        search="WebSearch",
        agent=(
            "Agent",
            {"tools": [{"type": "HTTP", "settings": request}, {"type": "MCP", "settings": {"server": "crm"}}]},
        ),
    )


def test_check_lists_what_a_flow_needs_with_the_commands_that_supply_it(command, saved, endpoint, monkeypatch):
    path = saved(needy())
    told = command("check", path).stdout
    for supplying in (
        *("models stand-in strong", "tools allow api.shop.test", "tools secret shop", "tools add crm"),
        *("tools searxng", "documents add --collection terms"),
    ):
        assert f"promptblocks {supplying}" in told
    monkeypatch.setenv("SHOP_KEY", "key")
    command("models", "add", "mine", "--url", endpoint.url, "--model", "big", "--no-default")
    command("models", "stand-in", "strong", "mine")
    command("tools", "allow", "api.shop.test")
    command("tools", "secret", "shop", "--variable", "SHOP_KEY")
    assert command("check", path).stdout.count("Supply it with") == 3
    ran = command("run", saved(chain(ask=("Basic", {"model": "strong"})), "ask.json"), "-m", "hi")
    assert (endpoint.requests[0]["model"], ran.stderr) == ("big", "")


def test_export_takes_the_cases_along_when_asked(command, saved):
    path = saved(chain())
    Path("flow.cases.yaml").write_text("- message: hi\n  expect: {exact: hi}\n")
    assert "--with-cases" in command("export", path, "-o", "bare.json").stderr
    command("export", path, "-o", "whole.json", "--with-cases")
    assert sorted(each.name for each in Path().glob("*.yaml")) == ["flow.cases.yaml", "whole.cases.yaml"]


def test_an_evaluation_pays_only_for_the_variant_that_changed(command, saved, endpoint):
    Path("rows.csv").write_text("message,expected\na,echo: B a\nb,echo: B b\n")
    scoring = ("eval", saved(chain(ask=("Basic", {"prompt": "A {{InMessage}}"}))), "rows.csv", "--json")
    command(*scoring, "--vary", "ask.prompt=C {{InMessage}}")
    finishing = ("--table", "table.csv", "--only-differing", "--best", "best.json")
    first, second = json.loads(command(*scoring, "--vary", "ask.prompt=B {{InMessage}}", *finishing).stdout)["variants"]
    assert sorted(endpoint.prompts) == ["A a", "A b", "B a", "B b", "C a", "C b"]
    assert (first["reused"], second["reused"], first["tokens"]) == (2, 0, second["tokens"])
    assert "echo: a b,false,echo: b b,true" in Path("table.csv").read_text("utf-8-sig").lower()
    assert json.loads(Path("best.json").read_text())["blocks"]["ask"]["settings"]["prompt"] == "B {{InMessage}}"
    command(*scoring, "--restart")
    assert (len(endpoint.requests), command("runs", "--no-rows").stdout) == (8, "")
