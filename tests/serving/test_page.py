"""The chat page, in Chromium."""

import json
import os
import shutil
import threading
from pathlib import Path

import pytest
from browsing import SIZES, Browser, Served
from building import asking_first, chain, flow
from PIL import Image
from providers import calling
from scripted import Plain, Stream
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.skipif(
    not shutil.which("chromedriver") and not os.environ.get("CI"), reason="needs chromedriver"
)
at_both_sizes = pytest.mark.parametrize("screen", SIZES)
STOPPED = "This reply was stopped before it was finished."
MARKDOWN = """| tea | price |\n|---|--:|\n| {wide} | 3 |\n
- one\n- **two**\n
```sh\necho "<b>" {wide}\n```\n
[shop](https://shop.invalid/a) [bad](javascript:alert(1)) ![pixel]({url}/pixel.png)
<img src={url}/raw.png onerror=alert(1)> <script>alert(1)</script> 你好"""


@pytest.fixture
def screen():
    return "desktop"


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def page(command, endpoint, saved, tmp_path, screen, chromium):
    browser = chromium
    browser.begin(screen, tmp_path)

    def open_(document, *options):
        browser.server = Served(command, document if isinstance(document, str) else saved(document), *options)
        browser.get(browser.server.url)
        return browser

    yield open_
    try:
        assert not browser.faults()
    finally:
        browser.reset()
        browser.server.kill()


def chatting(fields=(), prompt="{{InMessage}}", **more):
    blocks = {
        "in": ("InputMessage", {"fields": fields}),
        "ask": ("Basic", {"prompt": prompt, "history": 3}),
        "out": "OutMessage",
    }
    data = ["in.OutMessage -> ask.InMessage", "ask.OutMessage -> out.InMessage"]
    data += [f"in.{field['name']} -> ask.{field['name']}" for field in fields]
    return flow(blocks, "in.Output -> ask.Invoke, ask.Output -> out.Invoke", ",".join(data), name="Shop", **more)


def approving_twice():
    asking = {name: ("AskUser", {"question": f"{name}?", "approval": True, "draft": "{{InMessage}}"}) for name in "AB"}
    return flow(
        {"in": "InputMessage", **asking, "out": "OutMessage"},
        "in.Output -> A.Invoke, A.Approved -> B.Invoke, B.Approved -> out.Invoke",
        "in.OutMessage -> A.InMessage, A.OutMessage -> B.InMessage, B.OutMessage -> out.InMessage",
        name="Twice",
    )


@at_both_sizes
def test_conversations_and_the_name_outlive_a_reload_and_a_kill_and_can_be_resumed_and_deleted(page, endpoint, command):
    browser = page(chatting(suggestions=["one"]))
    browser.open_list()
    browser.control("What should we call you?").send_keys("Ann", Keys.ESCAPE)
    browser.press("one")
    browser.shows("one", "echo: one")
    browser.press("New chat")
    browser.shows()
    browser.say("other")
    browser.shows("other", "echo: other")
    browser.one("#message").send_keys("half a thought")
    browser.server.kill()
    browser.server.start()
    browser.refresh()
    browser.shows("other", "echo: other")
    assert browser.one("#message").get_property("value") == "half a thought"

    browser.open_list()
    browser.until(lambda: browser.texts("#conversations a span") == ["other", "one"])
    browser.all("#conversations a")[1].click()
    browser.shows("one", "echo: one")
    browser.say("two")
    browser.shows("one", "echo: one", "two", "echo: two")
    system, *history = [message["content"] for message in endpoint.requests[-1]["messages"]]
    assert "User: Ann\n" in system and history == ["one", "echo: one", "two"]

    browser.open_list()
    browser.press("Delete “one”")
    browser.press("Delete")
    browser.until(lambda: browser.texts("#conversations a span") == ["other"])
    assert not browser.lines()
    assert [run["message"] for run in json.loads(command("runs", "--json").stdout)] == ["other"]


def test_one_who_has_the_address_and_the_name_sees_nothing(page, endpoint):
    browser = page(chatting())
    browser.control("What should we call you?").send_keys("Ann")
    browser.say("my secret")
    browser.shows("my secret", "echo: my secret")
    assert browser.execute_script("return document.cookie") == ""
    browser.delete_all_cookies()
    browser.refresh()
    browser.say("hello")
    browser.shows("hello", "echo: hello")
    browser.until(lambda: browser.texts("#conversations a span") == ["hello"])
    assert "secret" not in str(endpoint.requests[-1]) and "User: Ann" in str(endpoint.requests[-1])


@at_both_sizes
def test_a_double_click_approves_once_and_an_edited_draft_outlives_a_reload_and_a_kill(page):
    browser = page(approving_twice())
    browser.say(f"Dear{Keys.SHIFT}{Keys.ENTER}{Keys.NULL}" * 30)
    draft = browser.control("Draft. You can edit it before you approve.")
    draft.clear()
    draft.send_keys("Dear Bo")
    browser.server.kill()
    browser.server.start()
    browser.refresh()
    assert browser.one("textarea.draft").get_property("value") == "Dear Bo"
    under_the_mouse = browser.click_twice("Approve", lambda: browser.texts(".question .prose") == ["B?"])
    assert under_the_mouse == "Approve"
    browser.refresh()
    browser.until(lambda: browser.lines()[1:] == ["A?", "Approved, with changes", "B?"])
    browser.press("Approve")
    browser.until(lambda: browser.lines()[3:] == ["B?", "Approved", "Dear Bo"])


def test_an_answer_from_a_stale_tab_does_not_reach_the_next_question(page):
    browser = page(approving_twice())
    browser.say("it")
    browser.shows("it", "A?")
    first, address = browser.current_window_handle, browser.current_url
    browser.switch_to.new_window()
    browser.get(address)
    browser.press("Approve")
    browser.shows("it", "A?", "Approved", "B?")
    browser.switch_to.window(first)
    browser.press("Approve")
    assert browser.one("#notice").text == "That question has been answered already."
    browser.shows("it", "A?", "Approved", "B?")


@at_both_sizes
def test_a_reply_goes_on_through_a_double_click_and_a_reload_and_can_be_stopped(page, endpoint):
    go_on = threading.Event()
    endpoint.reply_with(Stream(["so", lambda: go_on.wait(60), " far"], stall=True), "whole")
    browser = page(chatting())
    browser.one("#message").send_keys("one")
    assert browser.click_twice("Send", lambda: browser.lines() == ["one", "so"]) == "Stop"
    browser.refresh()
    browser.until(lambda: browser.lines() == ["one", "so"])
    go_on.set()
    browser.until(lambda: browser.lines() == ["one", "so far"])
    browser.press("Stop")
    browser.shows("one", "so far", STOPPED)
    assert endpoint.hung_up.wait(20) and len(endpoint.requests) == 1
    browser.press("Try again")
    browser.shows("one", "whole")


def test_a_double_tap_has_no_count_and_is_one_action_too(page, endpoint):
    browser = page(asking_first())
    browser.say("it")
    endpoint.reply_with(Stream(["so far"], stall=True))
    yes = browser.control("Yes")
    # Both in one script, so that no slow machine draws them apart.
    browser.execute_script("arguments[0].click(); document.getElementById('stop').click()", yes)
    browser.until(lambda: browser.lines()[-1] == "so far")
    assert not browser.execute_script("return performance.getEntries().filter(e => e.name.endsWith('/stop')).length")


@at_both_sizes
def test_markdown_is_rendered_and_loads_nothing(page, endpoint):
    browser = page(chatting(opening_statement="**Hi** <b>"))
    wide = "w" * 200
    endpoint.reply_with(Stream([MARKDOWN.format(url=browser.server.url, wide=wide)], finish="length"))
    browser.say("<i>menu</i>")
    assert "cut off" in browser.one(".warning").text
    assert browser.texts("#greeting strong, .mine, th, li strong") == ["Hi", "<i>menu</i>", "tea", "price", "two"]
    links = [link.get_attribute("href") for link in browser.all(".reply a")]
    assert links == ["https://shop.invalid/a", f"{browser.server.url}/pixel.png"]
    assert not browser.all("#log :is(img, script, b, i)") and "<script>alert(1)</script> 你好" in browser.lines()[-1]
    assert "png" not in str(browser.execute_script("return performance.getEntries().map(e => e.name)"))
    assert browser.execute_script("return scroller.scrollWidth <= scroller.clientWidth")
    browser.press("Copy the code")
    browser.until(lambda: browser.texts("[data-copy]") == ["Copied"])
    browser.one("#message").send_keys(Keys.CONTROL, "v")
    assert browser.one("#message").get_property("value") == f'echo "<b>" {wide}'


def test_the_reader_can_scroll_up_while_a_reply_streams(page, endpoint):
    go_on = threading.Event()
    endpoint.reply_with(Stream(["line\n\n" * 60, lambda: go_on.wait(60), "more\n\n" * 60 + "end"]))
    browser = page(chatting())
    browser.say("one")
    left = "return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight"
    browser.until(lambda: len(browser.all(".reply p")) == 60 and browser.execute_script(left) < 4)
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(browser.one("#scroller")), 0, -5000).perform()
    browser.until(lambda: browser.execute_script("return scroller.scrollTop") == 0)
    go_on.set()
    browser.until(lambda: browser.all("[data-status=done]"))
    browser.control("Go to the latest")
    assert browser.execute_script("return scroller.scrollTop") == 0
    browser.press("Go to the latest")
    browser.until(lambda: browser.execute_script(left) < 4)


def test_a_failure_and_a_lost_connection_are_told_plainly_and_need_no_retyping(page, endpoint):
    endpoint.reply_with(
        Plain(400, {"error": "out of order"}), "first", Stream(["so far"], stall=True), "second", "third"
    )
    browser = page(chatting())
    browser.say("one")
    assert browser.one(".error span").text == "Something went wrong, and this message was not answered."
    assert "out of order" not in browser.one("body").text
    browser.one(".technical summary").click()
    assert "out of order" in browser.one(".technical").text
    browser.press("Try again")
    browser.shows("one", "first")

    browser.say("two")
    browser.until(lambda: browser.lines()[-1] == "so far")
    browser.server.kill()
    assert browser.one("#notice").text == "The connection was lost. Trying to reconnect…"
    browser.server.start()
    browser.shows("one", "first", "two", STOPPED)
    assert browser.texts("#notice") == [""]
    browser.press("Try again")
    browser.shows("one", "first", "two", "second")

    browser.server.kill()
    browser.say("three")
    assert browser.one("#notice span").text == "The server cannot be reached. Check your connection."
    browser.server.start()
    browser.press("Try again")
    browser.shows("one", "first", "two", "second", "three", "third")
    assert browser.one("#message").get_property("value") == ""


@at_both_sizes
def test_the_form_has_labels_names_what_is_missing_and_folds_away(page):
    fields = [
        {"name": "order", "type": "integer", "required": True, "label": "Order number", "help": "On your receipt."},
        {"name": "reply_tone", "choices": ["dry", "warm"], "default": "warm"},
    ]
    browser = page(chatting(fields, "{{order}} {{reply_tone}} {{InMessage}}"))
    assert browser.control("Reply tone").get_property("value") == "warm"
    browser.say("where")
    assert browser.one("#notice").text == "Order number is missing."
    order = browser.switch_to.active_element
    assert order.accessible_name == "Order number (required)"
    described = [browser.one(f"#{key}").text for key in order.get_attribute("aria-describedby").split()]
    assert described == ["On your receipt.", "Order number is missing."]
    order.send_keys("12")
    browser.press("Send")
    browser.shows("where", "echo: 12 warm where")
    browser.execute_script("sessionStorage.clear()")
    browser.refresh()
    browser.until(lambda: browser.texts("#filled") == ["Order number: 12 · Reply tone: warm"])
    assert not browser.one("#form").get_property("open")


@at_both_sizes
def test_attachments_are_shown_and_removed_and_an_answer_has_its_sources(page, tmp_path):
    for name, text in {"hours.md": "The shop opens at nine.", "private.md": "no", "huge.md": "x" * 90_000}.items():
        Path(name).write_text(text)
    Image.new("RGB", (8, 8)).save("door.png")
    browser = page("documents", "--max-body", 0.1)
    browser.control("Attach files")
    browser.all("#files")[0].send_keys(
        "\n".join(str(tmp_path / n) for n in ("hours.md", "private.md", "huge.md", "door.png"))
    )
    assert browser.one("#notice").text.startswith("huge.md was left out")
    browser.one("#chosen img")
    browser.press("Remove private.md")
    assert browser.texts("#chosen span") == ["hours.md", "door.png"]
    browser.say("When does the shop open?")
    browser.one(".sources")
    assert not browser.texts("#chosen li")
    browser.refresh()
    browser.one(".sources summary").click()
    assert browser.one(".sources li").text == "hours.md\nThe shop opens at nine."
    assert browser.texts(".sent button") == ["hours.md", "door.png"] and browser.one(".sent img")


def test_by_keyboard_alone_a_question_is_answered_and_the_reply_marked_down(page, command):
    def tab_to(name):
        browser.until(lambda: not browser.all(".resting"))
        browser.until(lambda: browser.switch_to.active_element.accessible_name == name or browser.keys(Keys.TAB))

    browser = page(asking_first())
    browser.until(lambda: browser.switch_to.active_element.accessible_name == "Message")
    browser.keys("it", Keys.ENTER)
    browser.until(lambda: browser.texts("[role=status]") == ["One moment. Send it?"])
    tab_to("Yes")
    browser.keys(Keys.ENTER, Keys.ENTER)
    browser.shows("it", "One moment.", "Send it?", "Yes", "echo: it")
    assert browser.texts("[role=status]") == ["echo: it"]
    tab_to("Bad answer")
    browser.keys(Keys.SPACE)
    browser.until(lambda: browser.switch_to.active_element.accessible_name == "What was wrong? (optional)")
    browser.keys("Only an echo", Keys.TAB, Keys.ENTER)
    browser.one(".note:not(:empty)")
    browser.refresh()
    assert browser.control("Bad answer").get_attribute("aria-pressed") == "true"
    assert all(each.accessible_name for each in browser.all("a, button, input, textarea") if each.is_displayed())
    assert "Marked down: Only an echo" in command("runs", "--marked", "down").stdout


def test_the_page_asks_for_the_key_once_and_saves_a_run(page, monkeypatch, tmp_path):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    browser = page(chatting())
    browser.one("#key").send_keys("barley", Keys.ENTER)
    assert browser.one("#notice").text == "The key is wrong."
    browser.keys("sesame", Keys.ENTER)
    browser.say("it")
    browser.shows("it", "echo: it")
    browser.refresh()
    browser.one(".run").click()
    browser.until(lambda: list(tmp_path.glob("*.run.json")))


def test_an_open_page_needs_no_key_and_its_visitor_can_have_all_deleted(page, monkeypatch, command):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    browser = page(chatting(), "--open-page")
    browser.say("it")
    browser.shows("it", "echo: it")
    assert not browser.all(".run")
    browser.press("Delete all my data")
    browser.press("Delete")
    browser.shows()
    assert json.loads(command("runs", "--json").stdout) == []


def test_a_late_second_click_does_nothing_and_a_draft_is_shown_as_it_was_approved(page, command):
    asking = ("AskUser", {"question": "Send?", "approval": True, "draft": "{{InMessage}}"})
    events, data = (
        "in.Output -> A.Invoke, A.Approved -> out.Invoke",
        "in.OutMessage -> A.InMessage, A.OutMessage -> out.InMessage",
    )
    browser = page(flow({"in": "InputMessage", "A": asking, "out": "OutMessage"}, events, data))
    browser.say("it")
    draft = browser.control("Draft. You can edit it before you approve.")
    draft.clear()
    draft.send_keys("# 2*3*4 _is_ 24")
    # The page's timers are held, so that no slow machine lets the spot wake. Only the short rest is ended.
    approve = browser.control("Approve")
    browser.execute_script("const set = setTimeout; setTimeout = (work, wait) => wait > 1000 ? 0 : set(work, wait)")
    spot = browser.centre_of(approve)
    browser.click_at(spot)
    browser.shows("it", "Send?", "Approved, with changes", "# 2*3*4 _is_ 24")
    browser.until(lambda: not browser.execute_script("return import('./gestures.js').then(each => each.isResting())"))
    thumb = browser.one("[aria-label='Bad answer']")
    place = {"position": "fixed", "left": f"{spot['x'] - 9}px", "top": f"{spot['y'] - 9}px"}
    browser.execute_script("Object.assign(arguments[0].style, arguments[1])", thumb, place)
    browser.click_at(spot)
    assert json.loads(command("runs", "--marked", "down", "--json").stdout) == []
    ActionChains(browser).move_to_element(browser.one("#message")).click(thumb).perform()
    browser.one("[aria-pressed=true]")


def test_a_lit_thumb_opens_its_comment_and_a_mark_can_be_taken_back(page):
    browser = page(chatting())
    browser.say("it")
    browser.press("Bad answer")
    browser.control("What was wrong? (optional)").send_keys("Short", Keys.TAB, Keys.ENTER)
    browser.one(".note:not(:empty)")
    browser.refresh()
    browser.press("Bad answer")
    browser.control("What was wrong? (optional)").send_keys(" and dull", Keys.TAB, Keys.ENTER)
    browser.until(lambda: browser.texts(".note") == ["You wrote: Short and dull"])
    browser.press("Bad answer")
    browser.press("Take the mark back")
    browser.until(lambda: not browser.all("[aria-pressed=true]"))


def test_a_number_may_have_a_decimal_comma_unless_it_could_mean_thousands(page):
    browser = page(chatting([{"name": "price", "type": "number", "required": True}], "{{price}}"))
    box = browser.one("#field-price")
    for typed, told in (("1,250", "Write 1250 or 1.250"), ("1.234,50", "must be a number"), ("12,50", "")):
        box.clear()
        box.send_keys(typed)
        browser.press("Send")
        browser.until(lambda told=told: told in browser.texts("#notice")[0])
    browser.shows("12.5", "echo: 12.5")


def test_a_flow_that_reads_no_file_has_no_paper_clip(page):
    browser = page(chain(say="Template"))
    browser.one("#send")
    assert not browser.all("#attach")[0].is_displayed()


def test_a_file_field_is_a_picker_and_no_chosen_file_is_dropped_unsaid(page, tmp_path, monkeypatch):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    for season in ("spring", "autumn"):
        (tmp_path / season).mkdir()
        (tmp_path / season / "bill.txt").write_text(season)
    entry = ("InputMessage", {"files": [{"name": "bills", "label": "Your bills", "several": True, "required": True}]})
    browser = page(
        flow(
            {"in": entry, "read": ("ReadFiles", {"chosen": True}), "out": "OutMessage"},
            "in.Output -> read.Invoke, read.Output -> out.Invoke",
            "in.bills -> read.Files, read.OutMessage -> out.InMessage",
        ),
        "--open-page",
    )
    browser.say("Sum up")
    assert browser.one("#notice").text == "Your bills is missing."
    browser.one("#field-bills").send_keys(str(tmp_path / "spring" / "bill.txt"))
    browser.one("#chosen li")
    browser.refresh()
    assert "attach again: bill.txt" in browser.one("#notice").text
    for season in ("spring", "autumn"):
        browser.one("#field-bills").send_keys(str(tmp_path / season / "bill.txt"))
    assert browser.texts("#chosen span") == ["Your bills: bill.txt", "Your bills: bill (2).txt"]
    browser.press("Send")
    browser.until(lambda: browser.texts(".reply p") == ["spring", "autumn"])


def test_a_visitor_waits_for_the_owner_and_then_gets_the_reply(page, endpoint, command, monkeypatch):
    monkeypatch.setenv("PROMPTBLOCKS_SERVE_KEY", "sesame")
    endpoint.reply_with(calling(("refund", {"order": 1002})), "Refunded.")
    browser = page("agent", "--open-page", "--visitor-messages", 1)
    browser.say("Refund 1002")
    assert "people who run this chat" in browser.one(".pending").text and not browser.all(".question")
    command("resume", "last", "--answer", "agent[0]/approve=yes")
    browser.shows("Refund 1002", "Refunded.")
    browser.say("Again")
    assert "come back tomorrow" in browser.one("#notice").text and not browser.all("#notice button")


def test_a_long_conversation_opens_at_its_end_and_shows_earlier_turns_in_place(page):
    browser = page(chain())
    browser.say("0")
    browser.shows("0", "0")
    browser.execute_async_script(
        """const [done] = arguments, call = (path, body) => fetch(`chat/${path}`,
            { method: body ? "POST" : "GET", headers: { "X-Chat-Page": "1" }, body: JSON.stringify(body) });
        (async () => {
            const path = `conversations/${(await (await call("conversations")).json())[0].id}`;
            let after = (await (await call(path)).json()).turns[0].run;
            for (let n = 1; n < 65; n++) {
                after = (await (await call(path, { after, message: `${n}` })).json()).run;
                await (await call(`${path}/runs/${after}/events`)).text();
            }
        })().then(done);"""
    )
    browser.refresh()
    for first in (35, 5):
        browser.shows(*(str(number) for number in range(first, 65) for _ in "qa"))
        browser.execute_script("document.getElementById('scroller').scrollTop = 0")
        oldest = browser.all("#turns > *")[0]
        place = oldest.rect["y"]
        browser.press("Show earlier messages")
        browser.until(lambda oldest=oldest: browser.all("#turns > *")[0] != oldest)
        assert oldest.rect["y"] == pytest.approx(place, abs=2)
    browser.say("65")
    browser.shows(*(str(number) for number in range(66) for _ in "qa"))
    assert not browser.all("#earlier")[0].is_displayed()
