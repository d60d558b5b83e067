"""A served flow in Chromium, used by mouse and keys."""

import shutil

from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.common.action_chains import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

SIZES = {"desktop": (1366, 768), "phone": (375, 667)}
_FLAGS = (
    "headless",
    "no-sandbox",
    "disable-background-networking",
    "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
# Asking the browser for each control's name is slow.
_LIKELY = """return [...document.querySelectorAll("button, textarea, input, select")].reverse().filter(
    (e) => e.checkVisibility() && [e.ariaLabel, e.textContent, e.labels[0]?.textContent].includes(arguments[0]))"""


class Served:
    """`promptblocks serve`, which comes back on the same port after a kill."""

    def __init__(self, command, *arguments):
        self._command, self._arguments, self._port = command, arguments, 0
        self.start()

    def start(self):
        self._process = self._command.start("serve", *self._arguments, "--port", self._port)
        self.url = next(line for line in self._process.stderr if line.startswith("Serving")).split(" at ")[1].split()[0]
        self._port = self.url.rpartition(":")[2]

    def kill(self):
        if self._process.returncode is None:
            self._process.kill()
            assert "Traceback" not in self._process.communicate()[1]


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        for flag in _FLAGS:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(options, webdriver.ChromeService(shutil.which("chromedriver")))

    def begin(self, size, downloads):
        self.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        self.is_phone, (width, height) = size == "phone", SIZES[size]
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": self.is_phone}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": self.is_phone})

    def reset(self):
        """Leave only a new, empty tab, and nothing that the page has stored."""
        used = self.window_handles
        self.execute_cdp_cmd("Storage.clearDataForOrigin", {"origin": self.server.url, "storageTypes": "all"})
        self.switch_to.new_window()
        fresh = self.current_window_handle
        for handle in used:
            self.switch_to.window(handle)
            self.close()
        self.switch_to.window(fresh)
        self.execute_cdp_cmd("Network.clearBrowserCookies", {})
        self.faults()

    def until(self, condition, seconds=30):
        try:
            return WebDriverWait(self, seconds, 0.03, [StaleElementReferenceException]).until(lambda _: condition())
        except TimeoutException:
            raise AssertionError(f"It did not happen. The page reads: {self.all('body')[0].text!r}") from None

    def all(self, css):
        return self.find_elements("css selector", css)

    def one(self, css):
        return self.until(lambda: next((each for each in self.all(css) if each.is_displayed()), None))

    def texts(self, css):
        return self.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", css)

    def lines(self):
        return self.texts("#turns :is(.mine, .prose, .error span)")

    def shows(self, *lines):
        """Waits for the conversation to be just this, and at rest."""
        self.until(lambda: self.lines() == list(lines) and not self.all("[data-status=running]"))

    def control(self, name):
        """By the name that a screen reader gives it, once the page takes a new gesture."""
        self.until(lambda: not self.all(".resting"))
        return self.until(
            lambda: next((e for e in self.execute_script(_LIKELY, name) if e.accessible_name == name), None)
        )

    def press(self, name):
        self.control(name).click()

    def centre_of(self, element):
        box = self.execute_script("return arguments[0].getBoundingClientRect()", element)
        return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}

    def click_at(self, spot, count=1):
        for kind in ("mousePressed", "mouseReleased"):
            event = spot | {"type": kind, "button": "left", "clickCount": count}
            self.execute_cdp_cmd("Input.dispatchMouseEvent", event)

    def click_twice(self, name, meanwhile):
        """The second click comes on the same spot, when the first has had its effect."""
        spot = self.centre_of(self.control(name))
        for clicks in (1, 2):
            self.click_at(spot, clicks)
            self.until(meanwhile)
        return self.execute_script("return document.elementFromPoint(arguments[0].x, arguments[0].y).textContent", spot)

    def keys(self, *keys):
        ActionChains(self).send_keys(*keys).perform()

    def say(self, text):
        self.one("#send[aria-disabled=false]")
        self.one("#message").send_keys(text)
        self.press("Send") if self.is_phone else self.keys(Keys.ENTER)

    def open_list(self):
        if self.is_phone and not self.all(".listing"):
            self.press("Your conversations")

    def faults(self):
        """Errors of scripts, and whatever the page's policy had to block."""
        return [entry["message"] for entry in self.get_log("browser") if entry["source"] != "network"]
