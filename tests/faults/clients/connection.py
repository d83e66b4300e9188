"""Just enough HTTP/1.1 for replies that have a length, at a fraction of http.client's cost."""

import select
import socket


class Connection:
    """Whatever goes wrong is an OSError."""

    def __init__(self, address, timeout):
        self.sock = socket.create_connection(address, timeout)
        self.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._poller = select.poll()
        self._poller.register(self.sock, select.POLLIN)

    def is_reusable(self):
        """False once it has been closed while idle, as by a reload of nginx. A request sent on it
        would fail, and be blamed on whichever fault had begun by then."""
        return self.sock.fileno() >= 0 and not self._poller.poll(0)

    def send(self, method, url, body, headers):
        fields = {"Host": "localhost", "Content-Length": len(body), **headers}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.sock.sendall(f"{method} {url} HTTP/1.1\r\n{lines}\r\n".encode() + body)

    def receive(self):
        """The status, the headers by their names in lower case, and the body."""
        received = self._more()
        while b"\r\n\r\n" not in received:
            received += self._more()
        head, _, body = received.partition(b"\r\n\r\n")
        first, *lines = head.decode().split("\r\n")
        headers = {name.lower(): value for name, _, value in (x.partition(": ") for x in lines)}
        assert "transfer-encoding" not in headers, f"a reply has no length: {head}"
        while len(body) < int(headers.get("content-length", 0)):
            body += self._more()
        if headers.get("connection") == "close":
            self.close()
        return int(first.split()[1]), headers, body

    def _more(self):
        if data := self.sock.recv(65536):
            return data
        raise ConnectionResetError

    def close(self):
        self.sock.close()
