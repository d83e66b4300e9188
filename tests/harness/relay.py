"""A TCP relay on loopback: a network that tests can break."""

import contextlib
import socket
import threading
import time

from .process import Server, free_port


class Link:
    """One relayed connection. `sent` is the start of what its client has sent."""

    def __init__(self, client, server, delay, rewrite):
        self.rewrite = rewrite
        self.delay = delay
        self.client = client
        self.server = server
        self.sent = b""
        self.drops_requests = False
        self.drops_replies = False

    def cut(self):
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def silence(self):
        """From now on nothing passes either way, not even a close, and neither end is told."""
        self.drops_requests = self.drops_replies = True

    def carry_requests(self):
        with contextlib.suppress(OSError):
            while data := self.client.recv(65536):
                self.sent += data[: 65536 - len(self.sent)]
                if not self.drops_requests:
                    self.delay()
                    self.server.sendall(data)
        if not self.drops_requests:
            self.cut()

    def carry_replies(self):
        with contextlib.suppress(OSError):
            while data := self.server.recv(65536):
                if not self.drops_replies:
                    self.delay()
                    self.client.sendall(self.rewrite(data))
        if not self.drops_replies:
            self.cut()


class Relay(Server):
    """Relays `port` to target_port. cut() and silence() act on the connections open now, while
    stop() also refuses new ones until start(). Each piece of data is `latency` seconds late."""

    def __init__(self, target_port):
        self.target_port = target_port
        self.port = free_port()
        self.latency = 0
        self.links = []
        self._listener = None

    def rewrite(self, reply):
        """A subclass may change what the server sends, one read at a time."""
        return reply

    def start(self):
        self._listener = socket.create_server(("127.0.0.1", self.port))
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def stop(self):
        if self._listener:
            self._listener.shutdown(socket.SHUT_RDWR)
            self._acceptor.join()
            self._listener.close()
            self._listener = None
        self.cut()

    def cut(self):
        links, self.links = self.links, []
        for link in links:
            link.cut()

    def silence(self):
        for link in list(self.links):
            link.silence()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        try:
            server = socket.create_connection(("127.0.0.1", self.target_port))
        except OSError:
            client.close()
            return
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link = Link(client, server, lambda: time.sleep(self.latency), self.rewrite)
        self.links.append(link)
        for carry in (link.carry_requests, link.carry_replies):
            threading.Thread(target=carry, daemon=True).start()
