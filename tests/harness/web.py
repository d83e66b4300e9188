"""nginx or Apache, with the configuration that the project ships."""

import os
import shutil
import signal
import subprocess

from .process import ROOT, Process, accepts_connections, free_port

WEB = os.environ.get("TEST_WEB", "nginx")


def find_daemon(name):
    """Debian keeps daemons in /usr/sbin, which is not on an ordinary user's PATH."""
    return shutil.which(name) or f"/usr/sbin/{name}"


class Web(Process):
    """A web server in front of the Tidings sockets in run_dir. `config` may be edited before
    start() or restart()."""

    def __init__(self, run_dir, kind=WEB, base_path=""):
        self.dir = run_dir
        self.kind = kind
        self.port = free_port()
        self.tls_port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.tls_url = f"https://127.0.0.1:{self.tls_port}"
        self.config = run_dir / f"{kind}.conf"
        settings = {"PORT": str(self.port), "TLS_PORT": str(self.tls_port), "BASE_PATH": base_path}
        subprocess.run(
            [ROOT / "scripts/web-config.sh", kind, run_dir],
            env={**os.environ, **settings},
            check=True,
        )
        super().__init__(run_dir / f"{kind}-output.log")

    def command(self):
        if self.kind == "apache":
            return [find_daemon("apache2"), "-f", self.config, "-DFOREGROUND"]
        return [find_daemon("nginx"), "-p", self.dir, "-c", self.config, "-e", "stderr"]

    def stop(self):
        if self.kind == "apache":
            self.kill()  # It would wait 10 s for the threads of streams whose clients have left.
        return super().stop()

    def drain(self):
        """Ends it once every request is over. A request is logged only after its reply is sent,
        so stop() can lose the last lines of the access log."""
        self.signal(signal.SIGWINCH if self.kind == "apache" else signal.SIGQUIT)
        self.wait()

    def is_ready(self):
        return accepts_connections(self.port)
