"""Single Redis, Sentinel and Cluster, each node behind a relay that faults can break.

No replica is ever promoted unless a fault asks for it. A slow machine could otherwise cause a
failover, and with it a loss of data that the history does not know of.
"""

import contextlib
import re
import shutil
import subprocess
import time

import redis

from harness import Redis, Server, free_port, wait_until
from harness.topologies import Cluster, Sentinels, is_in_sync, is_master

from .history import REVOCATIONS
from .network import Network

HANDOVER_SECONDS = 5  # Redis then gives a CLUSTER FAILOVER up
REDIS_FLAGS = (
    # Every write reaches the kernel before its reply, and so outlives kill -9. With `everysec`,
    # Redis holds writes back while a slow disk is busy.
    *("--appendfsync", "no"),
    *("--auto-aof-rewrite-min-size", "8mb"),
    *("--hz", 50),
)


def move_behind_relay(node):
    """Leaves the node's port, the one that everybody else is told, to a relay."""
    hidden_port, kind = free_port(), "tls-port" if node.tls else "port"
    node.flags += [f"--{kind}", hidden_port, "--replica-announce-port", node.url_port]
    node.flags += [f"--cluster-announce-{kind}", node.url_port]
    if node.tls:
        node.flags += ["--cluster-announce-port", node.port]
    else:
        node.client.connection_pool.connection_kwargs["port"] = hidden_port
    return node.url_port, hidden_port


def until_accepted(command, what):
    """Repeats a command that Redis refuses while something else is under way."""

    def is_accepted():
        with contextlib.suppress(redis.ResponseError, redis.ConnectionError):
            command()
            return True

    wait_until(is_accepted, what)


def replication(node):
    return node.client.info("replication")


def has_whole_log(node):
    """A replica that has just been given a snapshot has yet to write its append-only file."""
    facts = node.client.info("persistence")
    return not facts["aof_rewrite_in_progress"] and not facts["aof_rewrite_scheduled"]


def newest_log(node):
    manifest = node.dir / "appendonlydir/appendonly.aof.manifest"
    return manifest.with_name(manifest.read_text().splitlines()[-1].split()[1])


def mend_log(node):
    command = ["redis-check-aof", "--fix", newest_log(node)]
    subprocess.run(command, input=b"y\n", stdout=subprocess.DEVNULL, check=True)


class Shard:
    """A master and its replica, if it has one. Their roles are clear only between faults."""

    def __init__(self, nodes, holds=lambda name: True):
        self.nodes = nodes
        self.holds = holds

    @property
    def master(self):
        (master,) = filter(is_master, self.nodes)
        return master

    @property
    def replica(self):
        (replica,) = (node for node in self.nodes if not is_master(node))
        return replica

    def is_settled(self):
        replicas = [node for node in self.nodes if not is_master(node)]
        in_step = len(replicas) == len(self.nodes) - 1 and all(map(is_in_sync, replicas))
        return in_step and all(map(has_whole_log, self.nodes))

    def replicated_until(self):
        """A time before which every write has reached the replica."""
        master, replica, now = self.master, self.replica, time.monotonic()
        goal = replication(master)

        def has_caught_up():
            copy = replication(replica)
            same_history = copy["master_replid"] == replication(master)["master_replid"]
            return same_history and copy["master_repl_offset"] >= goal["master_repl_offset"]

        wait_until(has_caught_up, "the replica to catch up")
        return now

    @contextlib.contextmanager
    def replication_broken(self):
        replica = self.replica
        replica.client.config_set("masterauth", "wrong")
        self.master.client.client_kill_filter(_type="slave")
        yield
        replica.client.config_set("masterauth", "")

    def snapshot(self):
        master = self.master
        until_accepted(master.client.save, "a snapshot")
        return (master.dir / "dump.rdb").read_bytes()

    def restore(self, snapshot):
        """Redis takes a snapshot for an append-only file of the old, single-file kind."""
        master = self.master
        master.kill()
        shutil.rmtree(master.dir / "appendonlydir")
        (master.dir / "appendonly.aof").write_bytes(snapshot)
        master.start()


class Backend(Server):
    persistent = True

    def __init__(self, group, nodes):
        self.group = group
        self.url = group.url.replace("127.0.0.1", "localhost") if nodes[0].tls else group.url
        self.network = Network([move_behind_relay(node) for node in nodes])
        self.shards = [Shard(nodes)]
        self.processes = list(nodes)

    def start(self):
        self.network.start()
        self.group.start()

    def stop(self):
        self.group.stop()
        self.network.stop()

    def is_settled(self):
        return all(shard.is_settled() for shard in self.shards)

    def settle(self):
        def is_settled():
            with contextlib.suppress(redis.ConnectionError):  # one that is loading, or demoted
                return self.is_settled()

        wait_until(is_settled, "Redis to have one master a shard, and its replicas in step")

    def forget_everything(self):
        """Keeps a long run from slowing down, and the relays from hoarding dead connections."""
        for shard in self.shards:
            shard.master.client.flushall()
        self.network.cut_everything()
        self.settle()


class SingleBackend(Backend):
    def __init__(self, tls):
        node = Redis(*REDIS_FLAGS, persistent=True, tls=tls)
        super().__init__(node, [node])


class SentinelBackend(Backend):
    def __init__(self, tls):
        group = Sentinels(*REDIS_FLAGS, persistent=True, tls=tls)
        super().__init__(group, group.nodes)
        self.sentinels = group.sentinels
        self.processes += self.sentinels
        for sentinel in self.sentinels:
            with (sentinel.dir / "sentinel.conf").open("a") as settings:
                print(f"sentinel down-after-milliseconds {group.NAME} 3600000", file=settings)
                print(f"sentinel failover-timeout {group.NAME} 15000", file=settings)

    def start(self):
        super().start()
        flags = self.group.nodes[1].flags  # it must come back as a master if it died as one
        del flags[flags.index("--replicaof") : flags.index("--replicaof") + 3]
        for sentinel in self.sentinels:
            self.hurry(sentinel)

    def hurry(self, sentinel):
        """By default it takes 10 s and more to demote an old master, and 30 s after a stall.

        A sentinel demotes a second master after four publish periods. Only the leader's are
        short, or another could undo a promotion that it has yet to hear of.
        """
        publish_ms = 200 if sentinel is self.sentinels[0] else 60000
        periods = "info-period", 300, "publish-period", publish_ms, "tilt-period", 1000
        sentinel.client.execute_command("sentinel", "debug", *periods)

    def promote(self, replica):
        """One sentinel leads, and is not asked again while it is at work."""
        leader = self.sentinels[0].client

        def is_promoted():
            if leader.sentinel_master(self.group.NAME)["port"] == replica.url_port:
                return True
            with contextlib.suppress(redis.ResponseError):
                leader.execute_command("sentinel", "failover", self.group.NAME)

        wait_until(is_promoted, "the replica's promotion")

    def is_settled(self):
        views = [sentinel.client.sentinel_master(self.group.NAME) for sentinel in self.sentinels]
        agreed = len({view["port"] for view in views}) == 1
        at_rest = all("failover_in_progress" not in view["flags"] for view in views)
        named = self.group.node_at(views[0]["port"])
        return agreed and at_rest and is_master(named) and super().is_settled()


class ClusterBackend(Backend):
    def __init__(self, tls):
        by_request = (
            "--cluster-replica-no-failover",
            "yes",
            "--cluster-allow-replica-migration",
            "no",
        )
        group = Cluster(*REDIS_FLAGS, *by_request, replicas=True, persistent=True, tls=tls)
        super().__init__(group, group.nodes)
        self.shards = [self._shard(pair) for pair in zip(group.masters, group.replicas)]

    def _shard(self, nodes):
        return Shard(nodes, lambda name: self.group.master_of(self._slot(name)) in nodes)

    def _slot(self, name):
        if name == REVOCATIONS:
            return self.group.slot_of("all", REVOCATIONS)
        return self.group.slot_of(name, "queue" if name.startswith("queue-") else "board")

    def promote(self, replica):
        """Lets the cluster find that the master is gone, and hold an election."""
        replica.client.config_set("cluster-replica-no-failover", "no")
        wait_until(lambda: is_master(replica), "the replica's election")
        replica.client.config_set("cluster-replica-no-failover", "yes")

    def hand_over(self, shard):
        replica = shard.replica
        asked = 0

        def is_promoted():
            nonlocal asked
            if is_master(replica):
                return True
            if time.monotonic() > asked + HANDOVER_SECONDS + 1:
                asked = time.monotonic()
                with contextlib.suppress(redis.ResponseError):
                    self.group.tell(replica, "failover")

        wait_until(is_promoted, "the replica to take over")

    def move(self, name, shard):
        """It dawdles over the first keys only, since a queue with logs has hundreds."""
        pauses = iter([0.02] * 25)
        self.group.reshard(self._slot(name), shard.master, lambda: time.sleep(next(pauses, 0)))

    def is_settled(self):
        views = (self.group.tell(node, "nodes") for node in self.group.nodes)
        unsuspected = not any(re.search(r"\bfail\b", view) for view in views)
        return unsuspected and super().is_settled() and self.group.is_whole()


BACKENDS = {"single": SingleBackend, "sentinel": SentinelBackend, "cluster": ClusterBackend}
