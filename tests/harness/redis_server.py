"""One real Redis."""

import contextlib
import os

import redis

from .certificates import loopback_identity
from .process import Process, free_port, scratch_dir
from .wait import PATIENCE

REDIS_SERVER = os.environ.get("TEST_REDIS_SERVER", "redis-server")


def usual_identity():
    """With TEST_TLS, the certificate of every server that is given no other; else None."""
    if not os.environ.get("TEST_TLS"):
        return None
    # OpenSSL takes this for the system's roots, so no command of a test needs --redis-ca.
    os.environ["SSL_CERT_FILE"] = str(loopback_identity().authority)
    return loopback_identity()


def tls_settings(identity, port):
    """For a server that also speaks TLS, on `port`, and uses it to reach its peers."""
    if not identity:
        return {}
    return {
        "tls-port": port,
        "tls-cert-file": identity.certificate,
        "tls-key-file": identity.key,
        "tls-ca-cert-file": identity.authority,
        "tls-auth-clients": "no",
        "tls-replication": "yes",
        "tls-cluster": "yes",
    }


class Redis(Process):
    """Redis("--maxmemory", "2mb") passes its flags on. `client` is a redis-py client of it.

    With persistent=True its data survives stop() and kill(); otherwise it restarts empty, or
    from the snapshot of the last SAVE. Replies are text, with other bytes as lone surrogates.

    `tls` is an Identity, or False to ignore TEST_TLS. `port` is always plain, and `client` uses it;
    `url` and the server's peers use `url_port`. With resend=True, `client` repeats a command once
    if its connection is closed before the reply. With a `clock`, TIME and expiry follow that.
    """

    def __init__(self, *flags, persistent=False, password=None, tls=None, resend=False, clock=None):
        self.dir = scratch_dir()
        self.persistent = persistent
        self.port = free_port()
        self.tls = usual_identity() if tls is None else tls
        self.url_port = free_port() if self.tls else self.port
        self.flags = ["--save", "", "--appendonly", "yes" if persistent else "no"]
        self.flags += ["--aof-load-truncated", "no"]
        for name, value in tls_settings(self.tls, self.url_port).items():
            self.flags += [f"--{name}", value]
        self.flags += flags
        if password:
            self.flags += ["--requirepass", password]
        self.url = f"{'rediss' if self.tls else 'redis'}://127.0.0.1:{self.url_port}"
        self.client = redis.Redis(
            "127.0.0.1",
            self.port,
            password=password,
            socket_timeout=PATIENCE,
            decode_responses=True,
            encoding_errors="surrogateescape",
            retry_on_error=[redis.ConnectionError] if resend else [],
        )
        super().__init__(self.dir / "redis.log", clock and os.environ | clock.redis_environment())

    def command(self):
        place = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.dir]
        return [REDIS_SERVER, *place, *self.flags]

    def is_ready(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def settle(self):
        """Returns once it has answered all that it was sent before, unless it is out of order."""
        for _ in range(3 if self.is_awake else 0):  # accepting, reading and writing: a turn each
            with contextlib.suppress(redis.ResponseError, redis.ConnectionError):
                self.client.ping()

    def calls(self, *commands):
        """How often these commands have run, such as calls("eval", "evalsha")."""
        stats = self.client.info("commandstats")
        return sum(stats.get(f"cmdstat_{name}", {}).get("calls", 0) for name in commands)

    def contents(self):
        """Each key's value and expiry. A read can change the order in which DUMP gives a hash."""
        client = self.client
        return {
            key: (
                client.hgetall(key) if client.type(key) == "hash" else client.dump(key),
                client.execute_command("PEXPIRETIME", key),
            )
            for key in client.keys()
        }
