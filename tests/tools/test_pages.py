from urllib.parse import parse_qs, urlsplit

import pytest
from acting import error_of, outputs_of, set_tools, single
from website import Reply, redirect

STORY = "The bees of the valley café make their honey from lime blossom, and rest all through the winter. " * 4
PAGE = f"""<html><head><meta charset="windows-1252"><title>On bees</title><script>track()</script></head><body>
<nav><a href="/">Menu</a></nav><article><p>{STORY}</p></article><footer>Imprint</footer></body></html>"""
SEARCH = single("WebSearch", {"count": 2}, {"InMessage": "bees & honey"})


def reading(url):
    return single("ReadPage", {}, {"Url": url})


async def test_a_page_becomes_its_main_text(allowed, site):
    site.routes["/"] = Reply(PAGE.encode("cp1252"), headers={"Content-Type": "text/html"})
    assert outputs_of(await allowed.run(reading(site.url))) == {
        "OutMessage": STORY.strip(),
        "Title": "On bees",
        "Address": site.url,
    }


async def test_what_is_not_an_article_is_passed_on_warned_of_or_refused(allowed, site, other_site):
    site.routes = {
        "/notes": Reply("a <b>", headers={"Content-Type": "text/plain"}),
        "/empty": Reply(""),
        "/photo": Reply(b"\x89PNG", headers={"Content-Type": "image/png"}),
        "/gone": Reply("", 404),
    }
    assert (await allowed.run(reading(f"{site.url}/notes"))).end.output == "a <b>"
    assert "no text" in (await allowed.run(reading(f"{site.url}/empty"))).step(2).outcome.warnings[0]
    assert "image/png" in error_of(await allowed.run(reading(f"{site.url}/photo")))
    assert error_of(await allowed.run(reading(f"{site.url}/gone"))) == "The server answered 404"
    assert "may not reach" in error_of(await allowed.run(reading(other_site.url)))


async def test_a_search_asks_the_instance_in_the_settings(bench, site):
    assert "No SearXNG instance" in error_of(await bench.run(SEARCH))
    set_tools(bench, searxng=f"{site.url}/searx/")
    hits = [{"title": "no address"}, {"url": "u1", "title": "One", "content": "first"}, {"url": "u2"}, {"url": "u3"}]
    site.routes["/searx/search"] = Reply({"results": hits})
    outputs = outputs_of(await bench.run(SEARCH))
    assert outputs["Results"] == [
        {"title": "One", "url": "u1", "snippet": "first"},
        {"title": "", "url": "u2", "snippet": ""},
    ]
    assert outputs["OutMessage"].startswith("1. One\nu1\nfirst\n\n2.")
    assert parse_qs(urlsplit(site.seen[0].target).query) == {"q": ["bees & honey"], "format": ["json"]}


@pytest.mark.parametrize(
    ("reply", "says"),
    [
        (Reply("", 403), "search.formats"),
        (Reply("<html>"), "not valid JSON"),
        (Reply([]), "no list of results"),
        (Reply({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}), "google: CAPTCHA"),
    ],
)
async def test_an_instance_that_gives_no_results_is_explained(bench, site, reply, says):
    set_tools(bench, searxng=site.url)
    site.routes["/search"] = reply
    assert says in error_of(await bench.run(SEARCH))


async def test_an_instance_cannot_redirect_a_search_elsewhere(bench, site, other_site):
    set_tools(bench, searxng=site.url)
    site.routes["/search"] = redirect(other_site.url)
    assert "redirected to another place" in error_of(await bench.run(SEARCH))
    assert other_site.seen == []
