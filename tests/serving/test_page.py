"""The chat page, in Chromium."""

import os
import shutil

import pytest
from building import asking_first, flow
from scripted import Plain, Stream
from selenium import webdriver
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver") and not os.environ.get("CI"), reason="needs chromedriver"
)


@pytest.fixture
def page(command, endpoint, saved, tmp_path):
    options = webdriver.ChromeOptions()
    for flag in (
        "headless",
        "no-sandbox",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    browser, servers = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))), []
    browser.until = lambda condition: WebDriverWait(browser, 30, 0.05).until(lambda _: condition())
    browser.all = lambda css: browser.find_elements("css selector", css)
    browser.one = lambda css: browser.until(lambda: next((e for e in browser.all(css) if e.is_displayed()), None))
    browser.lines = lambda: browser.execute_script(
        "return [...document.querySelectorAll('#log p')].map(p => p.textContent)"
    )

    def open_(document):
        servers.append(command.start("serve", saved(document), "--port", 0))
        browser.get(servers[0].stderr.readline().split(" at ")[1].split()[0])
        return browser

    yield open_
    browser.quit()
    for server in servers:
        server.kill()
        server.communicate()


def test_a_chat_streams_as_text_keeps_its_history_and_can_be_stopped(page, endpoint):
    fields = [{"name": "tone", "choices": ["dry", "warm"], "default": "warm"}]
    blocks = {
        "in": ("InputMessage", {"fields": fields}),
        "ask": ("Basic", {"prompt": "{{tone}} {{InMessage}}", "history": 3}),
        "out": "OutMessage",
    }
    data = "in.OutMessage -> ask.InMessage, in.tone -> ask.tone, ask.OutMessage -> out.InMessage"
    browser = page(
        flow(blocks, "in.Output -> ask.Invoke, ask.Output -> out.Invoke", data, opening_statement="<b>Hi</b>")
    )
    markup = "<img src=x onerror=alert(1)>\n你好"
    endpoint.reply_with(markup, Stream(["so far"], stall=True), Plain(400, {"error": "out of order"}))
    browser.one("#message").send_keys("one", Keys.ENTER)
    browser.one(".run")
    assert browser.lines() == ["<b>Hi</b>", "one", markup] and not browser.all("#log img, #log b")
    browser.one("#message").send_keys("two", Keys.ENTER)
    browser.until(lambda: browser.lines()[-1] == "so far")
    assert [m["content"] for m in endpoint.requests[1]["messages"][1:]] == ["one", markup, "warm two"]
    browser.one("#stop").click()
    assert endpoint.hung_up.wait(20)
    browser.one("#message").send_keys("three", Keys.ENTER)
    browser.until(lambda: "out of order" in browser.lines()[-1])


def test_the_page_asks_for_the_key_answers_a_question_and_saves_the_run(page, monkeypatch, tmp_path):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    browser = page(asking_first())
    browser.one("#key").send_keys("barley", Keys.ENTER)
    assert browser.one(".error").text == "The key is wrong."
    browser.one("#key").clear()
    browser.one("#key").send_keys("sesame", Keys.ENTER)
    browser.one("#message").send_keys("it", Keys.ENTER)
    browser.one("#offers button").click()
    browser.until(lambda: browser.lines() == ["it", "One moment.", "Send it?", "yes", "echo: it"])
    browser.one(".run").click()
    browser.until(lambda: list(tmp_path.glob("*.run.json")))
