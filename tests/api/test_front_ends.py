"""The parts of FastCGI that nginx and Apache do without."""

import socket

import pytest
from boards import append, data, numbered, poll

from harness import Client, FastCgi, free_port, run_tidings
from harness.fastcgi import HEADER, encode_params, encode_request, record
from harness.process import Process, accepts_connections
from harness.web import find_daemon

GET_VALUES, GET_VALUES_RESULT, UNKNOWN_TYPE = 9, 10, 11

HAPROXY_CONFIG = """
defaults
    mode http
    timeout connect 65s
    timeout client 65s
    timeout server 65s
listen site
    bind 127.0.0.1:{port}
    use-fcgi-app tidings
    server tidings unix@{socket} proto fcgi
fcgi-app tidings
    docroot /
    option get-values
    pass-header Authorization
"""


class HaProxy(Process):
    def __init__(self, stack):
        self.port, self.config = free_port(), stack.dir / "haproxy.cfg"
        self.config.write_text(
            HAPROXY_CONFIG.format(port=self.port, socket=stack.tidings.sockets[0])
        )
        super().__init__(stack.dir / "haproxy.log")

    def command(self):
        return [find_daemon("haproxy"), "-db", "-n", 100, "-f", self.config]

    def is_ready(self):
        return accepts_connections(self.port)


def test_haproxy_is_told_the_limits_and_serves_writes_polls_and_streams(own_stack, running, board):
    stack = own_stack(web=None)
    api = Client(f"http://127.0.0.1:{running(HaProxy(stack)).port}")
    with api.stream(f"/boards/{board}/stream?from=0") as stream:
        held = api.send("GET", f"/boards/{board}/events", from_=0, waitMs=30_000)
        append(api, board, {"n": 0})
        assert data(held.reply()) == [stream.events(1)[0]["data"]] == numbered(1)
    assert data(poll(api, board, from_=1)) == []
    assert stack.tidings.logged("bad_fastcgi") == []


def next_record(peer):
    _, kind, request_id, length, _ = HEADER.unpack(peer.socket.recv(HEADER.size))
    return kind, request_id, peer.socket.recv(length)


def test_management_records_are_answered_and_the_connection_goes_on(stack):
    question = record(GET_VALUES, encode_params({"OTHER": "", "FCGI_MPXS_CONNS": ""}), 0, padding=3)
    answer = (GET_VALUES_RESULT, 0, encode_params({"FCGI_MPXS_CONNS": "0"}))
    with stack.fastcgi() as peer:
        assert next_record(peer.write(question)) == answer
        assert next_record(peer.write(record(99, b"?", 0))) == (UNKNOWN_TYPE, 0, b"c" + bytes(7))
        assert next_record(peer.write(question + encode_request("GET", "/healthz"))) == answer
        peer.reply().expect(200)


@pytest.mark.parametrize("host", ["127.0.0.1", "[::ffff:127.0.0.1]"])
def test_only_the_listed_addresses_may_connect_over_tcp(own_stack, host):
    port, variable = free_port(), {"FCGI_WEB_SERVER_ADDRS": "::1, 127.0.0.1"}
    stack = own_stack("--listen", f"{host}:{port}", env=variable, web=None, workers=1)
    with socket.create_connection(("127.0.0.1", port), 30, ("127.0.0.2", 0)) as stranger:
        assert stranger.recv(1) == b""
    assert "127.0.0.2" in stack.tidings.logged("peer_refused")[0]
    for peer in (FastCgi(port), stack.fastcgi()):
        with peer:
            peer.request("GET", "/healthz").expect(200)


@pytest.mark.parametrize("addresses", ["localhost", "10.0.0.0/8", "127.0.0.1,,::1", "1"])
def test_a_list_that_is_not_of_addresses_is_refused(addresses):
    result = run_tidings("serve", "--open", env={"FCGI_WEB_SERVER_ADDRS": addresses})
    assert result.returncode == 2 and "FCGI_WEB_SERVER_ADDRS" in result.stderr
