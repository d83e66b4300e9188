"""Headless Chromium."""

import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from harness import PATIENCE, scratch_dir

from .window import Browser

FLAGS = (
    "--headless=new",
    "--no-sandbox",  # The sandbox refuses root, and most containers refuse the sandbox.
    "--disable-dev-shm-usage",
    "--disable-gpu",
    # Pages of the browser's own, which double the cost of opening a window.
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess",
    "--ignore-certificate-errors",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1200,900",
    "--lang=en-US",
)
# The driver waits for the start page, and on a busy machine the usual one may not finish loading.
START_BLANK = {"session.restore_on_startup": 4, "session.startup_urls": ["about:blank"]}


class Chromium(Browser):
    def start(self):
        options = webdriver.ChromeOptions()
        for flag in (*FLAGS, f"--user-data-dir={scratch_dir()}"):
            options.add_argument(flag)
        options.add_experimental_option("prefs", START_BLANK)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(
            service=Service(shutil.which("chromedriver")), options=options
        )
        self.driver.set_page_load_timeout(3 * PATIENCE)
        self.first_window = self.selected = self.driver.current_window_handle
        return self

    def stop(self):
        if self.driver:
            self.driver.quit()

    def errors(self):
        """Uncaught exceptions and breaches of the Content-Security-Policy since the last call."""
        log = self.driver.get_log("browser")
        return [entry["message"] for entry in log if entry.get("source") != "network"]

    def paste(self, text):
        self.driver.execute_cdp_cmd("Input.insertText", {"text": text})
