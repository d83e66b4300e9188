"""A stack whose nginx also serves the tests' own page, and can fail as a proxy would."""

import contextlib
import threading
import time
from pathlib import Path

import jwt

from harness import ROOT, Clock, Relay, Server, Stack, wait_until

PAGES = Path(__file__).parent / "pages"
NPM = ROOT / "build/npm-tests/node_modules"
SECRET = "a secret of the browser tests, long enough"
MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"

NGINX_EXTRA = """
location /tests/ {{ alias "{pages}/"; include nginx/parts/pages.conf; }}
location /no-csp/tests/ {{ alias "{pages}/"; types {{ text/html html; text/javascript js; }} }}
location /no-csp/site/ {{ alias "{dir}/site/"; types {{ text/html html; text/javascript js; }} }}
location /npm/ {{ alias "{npm}/"; types {{ text/javascript js mjs; }} }}
if (-f {dir}/answer-502) {{ return 502 "<html><h1>Bad Gateway</h1></html>"; }}
if (-f {dir}/answer-200) {{ return 200 "<html><h1>Log in to use this network</h1></html>"; }}
"""


def token(scope, seconds=3600, **claims):
    return jwt.encode({"scope": scope, "exp": int(time.time()) + seconds, **claims}, SECRET)


class SlowClock(Clock, Server):
    """A server's clock that creeps, since the client proves a connection with a hold of 1 ms.

    It runs at a tenth of the real speed at most, so half a minute of it outlasts any test.
    """

    def __init__(self):
        self._shifting, self._stopped = threading.Lock(), threading.Event()
        super().__init__()

    def start(self):
        threading.Thread(target=self._creep, daemon=True).start()

    def stop(self):
        self._stopped.set()

    def shift(self, ms):
        with self._shifting:
            super().shift(ms)

    def _creep(self):
        while not self._stopped.wait(0.01):
            self.shift(1)


class Site(Stack):
    """Browsers that use `relayed_url` reach nginx through `network`, which can be broken.

    Pages that a test writes to `dir / "site"` are served at /no-csp/site/.
    """

    def __init__(self, *flags, web="nginx", **options):
        super().__init__(*flags, web=web, **options)
        extra = NGINX_EXTRA.format(pages=PAGES, npm=NPM, dir=self.dir)
        (self.dir / "nginx-extra.conf").write_text(extra)
        (self.dir / "site").mkdir()
        self.network = Relay(self.web.port)
        self.relayed_url = f"http://127.0.0.1:{self.network.port}"
        if options.get("secret"):
            self.api = self.api.with_token(token("admin"))

    def start(self):
        self.network.start()
        return super().start()

    def stop(self):
        self.network.stop()
        super().stop()

    @contextlib.contextmanager
    def without(self, part):
        """Takes away "tidings", "redis", "web" or "network" for the length of a block."""
        server = getattr(self, part)
        server.stop() if part == "network" else server.kill()
        yield
        server.start()

    @contextlib.contextmanager
    def answering_html(self, status):
        switch = self.dir / f"answer-{status}"
        switch.touch()
        yield
        switch.unlink()

    def await_health(self):
        wait_until(lambda: self.api.get("/healthz").status == 200, "Tidings to reach Redis")

    def held(self):
        """How many requests wait in Tidings."""
        return self.api.metric("tidings_held_requests")
