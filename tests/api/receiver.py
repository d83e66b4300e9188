"""A target for `tidings work --post`."""

import contextlib
import http.server
import ssl
import threading
from email.message import Message
from typing import NamedTuple

from harness import Server, wait_until

SECRET = "whsec_" + "c2VjcmV0+/Zm9yIHRoZSB0ZXN0cyBvZiB3b3JrIC0tcG9zdA=="


class Request(NamedTuple):
    path: str
    headers: Message
    body: bytes
    peer: tuple

    @property
    def key(self):
        return self.headers["Tidings-Key"]


def reply(status, body=b"", *headers):
    lines = [f"HTTP/1.1 {status} x", *headers, f"Content-Length: {len(body)}", "", ""]
    return ["\r\n".join(lines).encode() + body]


class Receiver(Server):
    """Keeps each request in `requests`, and sends the pieces that `answer(request)` gives.

    A piece that is None hangs up. With no pieces, it stays silent until the sender hangs up.
    """

    def __init__(self, answer=lambda request: reply(204), tls=None):
        self.requests, self.closed = requests, closed = [], []

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self):
                with contextlib.suppress(OSError):
                    super().handle()
                closed.append(self.client_address)

            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.path, self.headers, body, self.client_address)
                requests.append(request)
                for piece in answer(request):
                    self.close_connection = piece is None
                    self.wfile.write(piece or b"")

            do_GET = do_POST

        self.server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.socket.listen(256)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server.server_port}"
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls.certificate, tls.key)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)

    def start(self):
        threading.Thread(target=self.server.serve_forever, args=[0.005], daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def gets(self, count):
        wait_until(lambda: len(self.requests) >= count, f"{count} requests")
        return self.requests[count - 1]

    def is_hung_up_on(self, request):
        wait_until(lambda: request.peer in self.closed, "the sender to hang up")
