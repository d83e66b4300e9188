"""Headless Firefox. Debian has no geckodriver, so Selenium's commands go straight to Marionette,
the WebDriver server inside Firefox."""

import json
import os
import socket

from selenium import webdriver
from selenium.webdriver.remote.command import Command

from harness import PATIENCE, Process, free_port, scratch_dir

from .window import Browser

# No name resolves, so only loopback can be reached; and nothing is tried in the background.
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "intl.locale.requested": "en-US",
}

COMMANDS = {
    Command.NEW_SESSION: "NewSession",
    Command.GET: "Navigate",
    Command.GO_BACK: "Back",
    Command.REFRESH: "Refresh",
    Command.SCREENSHOT: "TakeScreenshot",
    Command.NEW_WINDOW: "NewWindow",
    Command.SWITCH_TO_WINDOW: "SwitchToWindow",
    Command.CLOSE: "CloseWindow",
    Command.W3C_GET_CURRENT_WINDOW_HANDLE: "GetWindowHandle",
    Command.W3C_GET_WINDOW_HANDLES: "GetWindowHandles",
    Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
    Command.W3C_GET_ACTIVE_ELEMENT: "GetActiveElement",
    Command.W3C_ACTIONS: "PerformActions",
    Command.GET_ELEMENT_PROPERTY: "GetElementProperty",
    Command.CLICK_ELEMENT: "ElementClick",
    Command.SEND_KEYS_TO_ELEMENT: "ElementSendKeys",
}

# Runs with the browser's own rights.
TAKE_ERRORS = """
    const errors = Services.console.getMessageArray().filter((entry) =>
      entry instanceof Ci.nsIScriptError && entry.flags === Ci.nsIScriptError.errorFlag &&
      entry.sourceName.includes("//127.0.0.1"));
    Services.console.reset();
    return errors.map(String)"""


class Marionette:
    """Each message is its length in bytes, a colon, and JSON."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=3 * PATIENCE)
        self.input = self.socket.makefile("rb")
        self.last_id = 0
        self.receive()  # a greeting

    def receive(self):
        length = b""
        while (byte := self.input.read(1)) != b":":
            assert byte, "Firefox hung up"
            length += byte
        return json.loads(self.input.read(int(length)))

    def send(self, name, **parameters):
        """Gives the answer in the form that Selenium expects of a driver."""
        self.last_id += 1
        message = json.dumps([0, self.last_id, name, parameters]).encode()
        self.socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self.receive()
        if error:
            return {"status": error["error"], "value": {"message": error["message"]}}
        is_wrapped = isinstance(result, dict) and set(result) == {"value"}
        return result if is_wrapped else {"value": result}

    def execute(self, command, parameters):
        if command == Command.NEW_SESSION:
            parameters = {}
        return self.send(f"WebDriver:{COMMANDS[command]}", **parameters)


class Program(Process):
    def __init__(self):
        self.dir = scratch_dir()
        self.port = free_port()
        preferences = {**PREFERENCES, "marionette.port": self.port}
        lines = (f"user_pref({json.dumps(list(pair))[1:-1]});\n" for pair in preferences.items())
        (self.dir / "user.js").write_text("".join(lines))
        own = {"HOME": str(self.dir), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
        super().__init__(self.dir / "firefox.log", {**os.environ, **own})

    def command(self):
        flags = ["--headless", "--no-remote", "--marionette", "--remote-allow-system-access"]
        return ["firefox-esr", *flags, "--profile", self.dir]

    def is_ready(self):
        return f"Listening on port {self.port}" in self.log()


class Firefox(Browser):
    def __init__(self):
        self.program = Program()

    def start(self):
        self.marionette = Marionette(self.program.start().port)
        self.driver = webdriver.Remote(self.marionette, options=webdriver.FirefoxOptions())
        self.driver.file_detector = webdriver.remote.file_detector.UselessFileDetector()
        self.first_window = self.selected = self.driver.current_window_handle
        return self

    def stop(self):
        self.program.kill()

    def errors(self):
        """Uncaught exceptions and breaches of the Content-Security-Policy since the last call."""
        self.marionette.send("Marionette:SetContext", value="chrome")
        errors = self.driver.execute_script(TAKE_ERRORS)
        self.marionette.send("Marionette:SetContext", value="content")
        return errors

    def paste(self, text):
        self.driver.execute_script("document.execCommand('insertText', false, arguments[0])", text)
