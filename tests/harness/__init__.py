"""Starts real Redis, Tidings and nginx or Apache on loopback, and talks to them.

    with Stack("--ttl", "5s") as stack:
        stack.api.post("/boards/57/events", {"hello": "world"}).expect(201)

TEST_PROGRAM       the program under test (build/tidings)
TEST_WEB           nginx or apache
TEST_REDIS         single or cluster, for the shared stack
TEST_TLS           if set, Tidings reaches every Redis and sentinel by TLS
TEST_REDIS_SERVER  the Redis program (redis-server), such as valkey-server
"""

from .acl import as_least_privileged
from .client import Client, Pending
from .clock import Clock
from .fastcgi import FastCgi
from .process import ROOT, Process, Server, free_port, scratch_dir
from .redis_server import REDIS_SERVER, Redis
from .relay import Relay
from .reply import Reply, strict_json
from .sse import Message, Stream
from .stack import TOPOLOGY, Stack, shared_redis
from .tidings import IS_SANITIZED, PROGRAM, Tidings, run_tidings
from .wait import PATIENCE, wait_until
from .web import WEB, Web

__all__ = [
    "Client",
    "Clock",
    "FastCgi",
    "IS_SANITIZED",
    "Message",
    "PATIENCE",
    "PROGRAM",
    "Pending",
    "Process",
    "REDIS_SERVER",
    "ROOT",
    "Redis",
    "Relay",
    "Reply",
    "Server",
    "Stack",
    "Stream",
    "TOPOLOGY",
    "Tidings",
    "WEB",
    "Web",
    "as_least_privileged",
    "free_port",
    "run_tidings",
    "scratch_dir",
    "shared_redis",
    "strict_json",
    "wait_until",
]
