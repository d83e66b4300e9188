"""A real Redis Cluster and real Sentinels, with start(), stop(), url and client as Redis has."""

import contextlib
import itertools
import re
import uuid
from urllib.parse import quote

import redis
from redis.crc import key_slot

from .process import Process, Server, free_port, scratch_dir
from .redis_server import REDIS_SERVER, Redis, tls_settings, usual_identity
from .wait import PATIENCE, wait_until

SLOTS = 16384
TEXT = {"decode_responses": True, "encoding_errors": "surrogateescape", "socket_timeout": PATIENCE}


def url_of(scheme, servers, password):
    login = f":{quote(password, safe='')}@" if password else ""
    if servers[0].tls:
        scheme = scheme.replace("redis", "rediss")
    return f"{scheme}://{login}" + ",".join(f"127.0.0.1:{server.url_port}" for server in servers)


def replicating_redis(*flags, password, **options):
    login = ("--masterauth", password) if password else ()
    return Redis("--repl-diskless-sync-delay", 0, *login, *flags, password=password, **options)


def is_master(server):
    return server.client.info("replication")["role"] == "master"


def is_in_sync(replica):
    return replica.client.info("replication").get("master_link_status") == "up"


class Group(Server):
    """Several servers. `nodes` are those that hold data, each a Redis."""

    @property
    def persistent(self):
        return self.nodes[0].persistent

    def running_nodes(self):
        return [node for node in self.nodes if node.is_running]

    def calls(self, *commands):
        return sum(node.calls(*commands) for node in self.running_nodes())

    def settle(self):
        for node in self.nodes:
            node.settle()

    def wait_for_replicas(self):
        """Waits until every running replica has all that its master has now."""
        replicas = [node for node in self.running_nodes() if not is_master(node)]
        wait_until(lambda: all(map(is_in_sync, replicas)), "replicas to connect")
        for replica in replicas:
            port = replica.client.info("replication")["master_port"]
            offset = self.node_at(port).client.info("replication")["master_repl_offset"]
            wait_until(
                lambda: replica.client.info("replication")["master_repl_offset"] >= offset,
                "a replica to catch up",
            )

    def node_at(self, port):
        return next(node for node in self.nodes if int(port) in (node.port, node.url_port))


class Cluster(Group):
    """Three masters, each with a replica if `replicas`. Flags go to every node.

    `masters` and `replicas` are the nodes in their first roles; master_of(slot) is the present one.
    `client` is a redis-py cluster client. A dead shard takes only its own slots with it.
    """

    def __init__(self, *flags, replicas=False, password=None, **options):
        self.bus_ports = {}
        self.clock = options.get("clock")
        # Without replicas, a verdict that a node is dead could only do harm.
        timeout = (
            "--cluster-node-timeout",
            1500 if replicas else 10**12 if self.clock else 15000,
        )
        self.nodes = [
            self._new_node(*timeout, *flags, password=password, **options)
            for _ in range(6 if replicas else 3)
        ]
        self.masters, self.replicas = self.nodes[:3], self.nodes[3:]
        self.password = password
        self.url = url_of("redis+cluster", self.masters, password)
        self.client = None

    def _new_node(self, *flags, **options):
        bus_port = free_port()
        node = replicating_redis(
            *("--cluster-enabled", "yes", "--cluster-port", bus_port),
            *("--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", 0),
            *flags,
            **options,
        )
        self.bus_ports[node] = bus_port
        return node

    @staticmethod
    def tell(node, *words):
        """Runs a CLUSTER subcommand and returns its reply as Redis gave it."""
        return node.client.execute_command("cluster", *words)

    def start(self):
        with self._started_earlier():
            for node in self.nodes:
                node.start()
            if self.client is None:
                self._form()
        self.wait_until_whole()
        self.client = redis.RedisCluster(
            "127.0.0.1", self.nodes[0].port, password=self.password, **TEXT
        )
        return self

    def stop(self):
        for node in self.nodes:
            node.kill()

    @contextlib.contextmanager
    def _started_earlier(self):
        """A master serves nothing in its first two seconds, which a test's clock must skip."""
        shift = self.clock.shift if self.clock else lambda ms: None
        shift(-3000)
        yield
        shift(3000)

    def _form(self):
        for index, master in enumerate(self.masters):
            self.tell(master, "addslotsrange", SLOTS * index // 3, SLOTS * (index + 1) // 3 - 1)
            self.tell(master, "set-config-epoch", index + 1)
        for node, other in itertools.combinations(self.nodes, 2):
            self.tell(node, "meet", "127.0.0.1", other.url_port, self.bus_ports[other])
        for master, replica in zip(self.masters, self.replicas):
            name = self.tell(master, "myid")
            wait_until(lambda: name in self.tell(replica, "nodes"), "nodes to meet")
            self.tell(replica, "replicate", name)
        self.wait_until_replicas_are_known()

    def wait_until_replicas_are_known(self):
        """Until then the masters would vote for no failover."""

        def knows_them_alive(node):
            view = self.tell(node, "nodes")
            return view.count("slave") == len(self.replicas) and not re.search(r",fail\b", view)

        wait_until(lambda: all(map(knows_them_alive, self.nodes)), "all to know the replicas")
        self.wait_for_replicas()

    def _slot_map(self, node):
        return sorted((first, last, at[1]) for first, last, at, *_ in self.tell(node, "slots"))

    def is_whole(self):
        """Whether the running nodes agree that every slot has a running master."""
        nodes = self.running_nodes()
        first, *others = map(self._slot_map, nodes)
        served = sum(last - low + 1 for low, last, port in first if self.node_at(port).is_running)
        is_up = all("cluster_state:ok" in self.tell(node, "info") for node in nodes)
        return is_up and served == SLOTS and all(other == first for other in others)

    def wait_until_whole(self):
        wait_until(self.is_whole, "the cluster to serve every slot")

    def ask_to_take_over(self, replica):
        """A replica asks for votes once, and only over the links that it has at that moment.

        After a restart with TLS it opens each link anew at that peer's first ping, so a caller
        first waits until the replicas are known, by which time every peer has pinged."""

        def has_agreed():
            is_linked = "disconnected" not in self.tell(replica, "nodes")
            with contextlib.suppress(redis.ResponseError):
                return is_linked and self.tell(replica, "failover")

        wait_until(has_agreed, "the replica to begin a planned failover")

    @staticmethod
    def slot_of(name, kind="board"):
        return key_slot(f"{kind}-{name}".encode())

    def master_of(self, slot):
        ranges = self._slot_map(self.running_nodes()[0])
        return next(self.node_at(port) for first, last, port in ranges if first <= slot <= last)

    def name_on(self, master, kind="board"):
        """A fresh name for a board or queue that this master holds."""
        names = (f"test-{uuid.uuid4().hex[:12]}" for _ in itertools.count())
        return next(name for name in names if self.master_of(self.slot_of(name, kind)) is master)

    def epoch_of(self, node):
        return int(re.search(r"cluster_current_epoch:(\d+)", self.tell(node, "info"))[1])

    def reshard(self, slot, target=None, midway=lambda: None):
        """Moves a slot as redis-cli does, by default to the next master, and returns the target.

        midway() is called after each key has moved.
        """
        masters = list(filter(is_master, self.running_nodes()))
        source = self.master_of(slot)
        target = target or masters[(masters.index(source) + 1) % len(masters)]
        source_id, target_id = self.tell(source, "myid"), self.tell(target, "myid")
        self.tell(target, "setslot", slot, "importing", source_id)
        self.tell(source, "setslot", slot, "migrating", target_id)
        while keys := self.tell(source, "getkeysinslot", slot, 1):
            source.client.migrate("127.0.0.1", target.url_port, keys, 0, 10000, auth=self.password)
            midway()
        # A target that has not heard of the source's last move would take too low an epoch. The two
        # would then each say that the other has the slot.
        wait_until(lambda: self.epoch_of(target) >= self.epoch_of(source), "the epoch to spread")
        for node in dict.fromkeys([target, source, *masters]):
            self.tell(node, "setslot", slot, "node", target_id)
        return target


class Sentinel(Process):
    """One sentinel. `name` is its run ID, known beforehand so that the others need not find it."""

    def __init__(self, password, tls=None):
        self.dir = scratch_dir()
        self.port = free_port()
        self.tls = usual_identity() if tls is None else tls
        self.url_port = free_port() if self.tls else self.port
        self.name = (uuid.uuid4().hex * 2)[:40]
        self.password = password
        self.client = redis.Redis("127.0.0.1", self.port, password=password, **TEXT)
        super().__init__(self.dir / "sentinel.log")

    def configure(self, lines):
        own = [
            "bind 127.0.0.1",
            f"port {self.port}",
            f"dir {self.dir}",
            f"sentinel myid {self.name}",
        ]
        own += [f"{name} {value}" for name, value in tls_settings(self.tls, self.url_port).items()]
        own += [f'requirepass "{self.password}"'] if self.password else []
        (self.dir / "sentinel.conf").write_text("\n".join([*own, *lines, ""]))

    def command(self):
        return [REDIS_SERVER, self.dir / "sentinel.conf", "--sentinel"]

    is_ready, settle = Redis.is_ready, Redis.settle


class Sentinels(Group):
    """A master, a replica and three sentinels. Flags go to both data nodes.

    `master` and `replica` are the nodes in their present roles, and `client` is the master's.
    With is_eager=False, the sentinels never take a slow master for dead.
    """

    NAME = "main"

    def __init__(self, *flags, password=None, sentinel_password=None, is_eager=True, **options):
        self.down_after_ms = 1500 if is_eager else 3_600_000
        # A sentinel that changes a node's role closes every client's connection, the test's too.
        options.update(password=password, resend=True)
        first = replicating_redis(*flags, **options)
        second = replicating_redis("--replicaof", "127.0.0.1", first.url_port, *flags, **options)
        self.nodes = [first, second]
        self.sentinels = [Sentinel(sentinel_password, options.get("tls")) for _ in range(3)]
        self.url = f"{url_of('redis+sentinel', self.sentinels, password)}/{self.NAME}"
        if sentinel_password:
            self.url += f"?sentinel_password={quote(sentinel_password, safe='')}"
        for sentinel in self.sentinels:
            sentinel.configure(self._settings(sentinel, password))

    def _settings(self, sentinel, password):
        first, second = self.nodes
        yield f"sentinel monitor {self.NAME} 127.0.0.1 {first.url_port} 2"
        yield f"sentinel down-after-milliseconds {self.NAME} {self.down_after_ms}"
        yield f"sentinel failover-timeout {self.NAME} 3000"
        yield f"sentinel known-replica {self.NAME} 127.0.0.1 {second.url_port}"
        for other in self.sentinels:
            if other is not sentinel:
                yield f"sentinel known-sentinel {self.NAME} 127.0.0.1 {other.url_port} {other.name}"
        if password:
            yield f'sentinel auth-pass {self.NAME} "{password}"'

    def start(self):
        for node in self.nodes:
            node.start()
        self.wait_for_replicas()
        for sentinel in self.sentinels:
            sentinel.start()
        return self

    def stop(self):
        for server in (*self.sentinels, *self.nodes):
            server.kill()

    def settle(self):
        for server in (*self.sentinels, *self.nodes):
            server.settle()

    def _ask(self, subcommand):
        sentinel = next(sentinel for sentinel in self.sentinels if sentinel.is_running)
        return sentinel.client.execute_command("sentinel", subcommand, self.NAME)

    @property
    def master(self):
        return self.node_at(self._ask("get-master-addr-by-name")[1])

    @property
    def replica(self):
        master = self.master
        return next(node for node in self.nodes if node is not master)

    @property
    def client(self):
        return self.master.client

    def fail_over(self):
        """Has the replica promoted and returns it. The old master is told only seconds later."""
        successor = self.replica

        def is_promoted():
            if self.master is successor:
                return True
            with contextlib.suppress(redis.ResponseError):  # under way, or not yet possible
                self._ask("failover")

        wait_until(is_promoted, "the replica's promotion")
        return successor
