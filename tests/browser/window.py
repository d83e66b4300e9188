"""A browser's windows, as a test drives them."""

import contextlib
from pathlib import Path

from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
    WebDriverException,
)
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from harness import Server, wait_until

CLOCK = (Path(__file__).parent / "clock.js").read_text()


class Browser(Server):
    """Subclasses define errors() and paste(), and a start() that sets these three."""

    driver = first_window = selected = None

    def select(self, handle):
        if handle != self.selected:
            self.driver.switch_to.window(handle)
            self.selected = handle
        return self.driver

    def open(self, kind):
        """A new "window", or a "tab" that hides the one before it."""
        self.driver.switch_to.new_window(kind)
        self.selected = self.driver.current_window_handle
        return Window(self, self.selected)

    def close_windows(self):
        for handle in set(self.driver.window_handles) - {self.first_window}:
            self.select(handle).close()
        self.select(self.first_window)


class Window:
    """Elements are named by CSS selectors, and whatever acts on one first waits for it to show."""

    def __init__(self, browser, handle):
        self.browser = browser
        self.handle = handle

    @property
    def driver(self):
        return self.browser.select(self.handle)

    def visit(self, url):
        self.driver.get(url)
        return self

    def run(self, script, *arguments):
        """Runs the body of a function, and awaits what it returns."""
        return self.driver.execute_script(script, *arguments)

    def devtools(self, command, **parameters):
        """For Chromium alone, like the methods that use it."""
        return self.driver.execute_cdp_cmd(command, parameters)

    def take_clock(self):
        """Puts the pages that it loads from now on under clock.js."""
        self.devtools("Page.addScriptToEvaluateOnNewDocument", source=CLOCK)
        return self

    @contextlib.contextmanager
    def clock_stopped(self):
        """Within the block the page's time moves only by advance()."""
        self.run("clock.isRunning = false")
        self.expect(lambda: self.run("return clock.isQuiet()"), True)
        yield
        self.run("clock.isRunning = true")

    def advance(self, ms):
        self.run("clock.advance(arguments[0])", ms)

    def set_offline(self, offline):
        self.devtools("Network.enable")
        speed = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        self.devtools("Network.emulateNetworkConditions", offline=offline, **speed)

    def set_token(self, token):
        """Changes the token of one of the three pages, without its dialog."""
        self.run("return import('/token.js').then((page) => page.setToken(arguments[0]))", token)

    def become_phone(self, width=375, height=740):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": True}
        self.devtools("Emulation.setDeviceMetricsOverride", **screen)
        self.devtools("Emulation.setTouchEmulationEnabled", enabled=True)
        self.expect(lambda: self.run("return document.documentElement.clientWidth"), width)

    def warns_before_leaving(self):
        """The driver would accept the browser's own question unseen, so this asks the page."""
        return self.run("return !dispatchEvent(new Event('beforeunload', { cancelable: true }))")

    def prefer(self, scheme):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.devtools("Emulation.setEmulatedMedia", features=features)

    def expect(self, observe, wanted):
        """Waits until observe() gives what is wanted, or what a function of it accepts."""
        seen = None

        def matches():
            nonlocal seen
            try:
                seen = observe()
            except WebDriverException as error:  # The page may be in the middle of a reload.
                seen = error
                return False
            return wanted(seen) if callable(wanted) else seen == wanted

        try:
            wait_until(matches)
        except AssertionError:
            page = self.run("return document.body.innerText")[:2000].replace("\n", " | ")
            raise AssertionError(f"wanted {wanted!r}, saw {seen!r} in:\n{page}") from None
        return seen

    def shown(self, selector, then=""):
        matches = "[...document.querySelectorAll(arguments[0])]"
        return self.run(f"return {matches}.filter((e) => e.checkVisibility()){then}", selector)

    def texts(self, selector):
        return self.shown(selector, ".map((e) => e.textContent.trim())")

    def shows(self, selector, *texts):
        """Waits until the visible matches have exactly these texts."""
        self.expect(lambda: self.texts(selector), list(texts))

    def says(self, selector, words):
        """Waits until a visible match contains these words."""
        self.expect(lambda: " ".join(self.texts(selector)), lambda text: words in text)

    def find(self, selector, text=None):
        def matches():
            found = self.shown(selector, ".map((e) => [e, e.textContent.trim()])")
            return [element for element, its_text in found if text in (None, its_text)]

        return self.expect(matches, bool)[0]

    def click(self, selector, text=None):
        def attempt():
            # A live list may be drawn again before the click, or a passing notice cover it.
            passing = (StaleElementReferenceException, ElementClickInterceptedException)
            with contextlib.suppress(*passing):
                self.find(selector, text).click()
                return True

        wait_until(attempt, f"{selector} to stay still, uncovered")

    def type(self, selector, *keys):
        self.find(selector).send_keys(*keys)

    def fill(self, selector, text):
        """Pastes over a field's text, which is much quicker than typing."""
        self.run("arguments[0].focus(); arguments[0].select()", self.find(selector))
        self.browser.paste(text)

    def submit(self, selector, text):
        self.fill(selector, text)
        self.press(Keys.ENTER)

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)

    def hold_enter(self):
        key = {"key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"}
        for repeat in (False, True):
            self.devtools("Input.dispatchKeyEvent", type="keyDown", autoRepeat=repeat, **key)
        self.devtools("Input.dispatchKeyEvent", type="keyUp", **key)

    def has_focus_on(self, selector):
        """Waits until the focus is on a match."""
        self.expect(
            lambda: self.run("return document.activeElement.matches(arguments[0])", selector), True
        )

    def value(self, selector):
        return self.find(selector).get_property("value")
