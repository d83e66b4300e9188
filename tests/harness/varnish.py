"""Varnish in front of a stack, configured as the recipe for a CDN says."""

from .client import Client
from .manual import examples
from .process import Process, accepts_connections, free_port, scratch_dir
from .web import find_daemon


class Varnish(Process):
    def __init__(self, stack):
        self.dir = scratch_dir()
        self.port = free_port()
        self.api = Client(f"http://127.0.0.1:{self.port}")
        backend = {"127.0.0.1:8080": f"127.0.0.1:{stack.web.port}"}
        (configuration,) = examples("recipes/cdn.md", "vcl", names=backend)
        (self.dir / "site.vcl").write_text(configuration)
        super().__init__(self.dir / "varnish.log")

    def command(self):
        return [
            *(find_daemon("varnishd"), "-F", "-j", "none", "-T", "none", "-s", "malloc,64m"),
            *("-n", self.dir / "work", "-f", self.dir / "site.vcl", "-a", f"127.0.0.1:{self.port}"),
            *("-p", "listen_depth=4096", "-p", "timeout_idle=60", "-p", "thread_queue_limit=5000"),
        ]

    def stop(self):
        self.kill()  # It has nothing to save, and would take a second.

    def is_ready(self):
        return accepts_connections(self.port)
