"""Runs scripts in Node, against the installed package."""

import http.server
import json
import os
import subprocess
import threading
import uuid
from pathlib import Path

from browser.window import CLOCK
from harness import PATIENCE, Process, Server

PRELUDE = CLOCK + (Path(__file__).parent / "prelude.mjs").read_text()
# Debian 12 has Node 18, which has all that the client needs of Node 20 but hides `crypto`.
ENVIRONMENT = {"NODE_OPTIONS": "--experimental-global-webcrypto", "NO_COLOR": "1"}


class Project:
    def __init__(self, folder):
        self.dir = folder

    def call(self, *command, status=0):
        env = {**os.environ, **ENVIRONMENT}
        done = subprocess.run(
            command, cwd=self.dir, env=env, capture_output=True, text=True, timeout=3 * PATIENCE
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "MaxListenersExceededWarning" not in done.stderr, done.stderr
        return done.stdout

    def write(self, script, prelude=PRELUDE, **constants):
        path = self.dir / f"{uuid.uuid4().hex}.mjs"
        lines = [f"const {name} = {json.dumps(value)};" for name, value in constants.items()]
        path.write_text("\n".join([prelude, *lines, script]))
        return path

    def run(self, script, **constants):
        """The script must end by itself, so a timer or a request that is left over fails it."""
        return self.call("node", self.write(script, **constants))

    def background(self, script, **constants):
        return Script(self.write(script, **constants))


class Script(Process):
    """A script that runs beside the test."""

    def __init__(self, path):
        self.path = path
        super().__init__(path.with_suffix(".log"))

    def command(self):
        return ["node", ENVIRONMENT["NODE_OPTIONS"], self.path]

    def is_ready(self):
        return True

    def printed(self):
        return self.log().splitlines()


class ClockControl(Server):
    """Lets a script advance a server's clock, by a POST to `url`/MILLISECONDS."""

    def __init__(self, clock):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                clock.advance(int(self.path[1:]))
                self.send_response_only(204)
                self.end_headers()

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def start(self):
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
