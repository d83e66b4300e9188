"""Pages of other sites: CORS, and the check on where a write comes from."""

import pytest
from boards import append, expect_unused

from harness import Client

ALLOWED = "https://app.example"
ALLOW = "Access-Control-Allow-Origin"


def words(header):
    return {word.strip().lower() for word in header.split(",")}


def test_an_allowed_origin_can_read_replies_errors_and_streams(anyone, admin, board):
    origin = {"Origin": ALLOWED}
    with admin.stream(f"/boards/{board}/stream", headers=origin) as stream:
        written = append(admin, board, {}, headers=origin)
        for reply in (stream, written, anyone.get(f"/boards/{board}", headers=origin).expect(401)):
            assert reply.headers.get_all(ALLOW) == [ALLOWED]
            assert "origin" in words(reply.headers["Vary"])
    exposed = words(written.headers["Access-Control-Expose-Headers"])
    assert exposed >= {"idempotent-replayed", "retry-after"}


@pytest.mark.parametrize("path, method", [("/boards/57/events", "POST"), ("/queues/q/item", "PUT")])
def test_a_preflight_needs_no_token(anyone, path, method):
    asking = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": method}
    headers = anyone.request("OPTIONS", path, headers=asking).expect(204).headers
    assert headers[ALLOW] == "http://localhost:3000"
    assert method.lower() in words(headers["Access-Control-Allow-Methods"])
    needed = {"authorization", "content-type", "idempotency-key", "last-event-id"}
    assert words(headers["Access-Control-Allow-Headers"]) >= needed


@pytest.mark.parametrize(
    "origin",
    [
        "http://app.example",
        "https://app.example:8443",
        "https://app.example.stranger.example",
        "https://my.app.example",
        "http://localhost:30000",
        "null",
    ],
)
def test_any_other_origin_can_neither_write_nor_see(admin, board, origin):
    page = admin.with_headers({"Origin": origin})
    refused = page.post(f"/boards/{board}/events", {}).problem(403, "forbidden", "--allow-origin")
    preflight = page.request("OPTIONS", f"/boards/{board}/events").expect(403)
    for reply in (refused, preflight, page.get(f"/boards/{board}").expect(200)):
        assert ALLOW not in reply.headers
    expect_unused(admin, board)


def test_the_sites_own_origin_is_its_scheme_host_and_port(stack, board):
    plain, secure = stack.web.url, stack.web.tls_url
    for url, origin, status in [
        (plain, plain, 201),
        (secure, secure, 201),
        (plain, secure, 403),
        (secure, secure.replace("https", "http"), 403),
        (plain, "http://127.0.0.1", 403),
        (plain, plain.replace("127.0.0.1", "localhost"), 403),
    ]:
        reply = Client(url).post(f"/boards/{board}/events", {}, headers={"Origin": origin})
        assert (reply.status, reply.headers[ALLOW]) == (status, None), (url, origin)


@pytest.mark.parametrize(
    "scheme, host, port, origin, status",
    [
        ("https", "Site.example", "443", "https://site.example", 201),
        ("https", "site.example:443", "443", "https://site.example", 201),
        ("http", "[::1]:8080", "8080", "http://[::1]:8080", 201),
        ("https", "site.example", "443", "https://site.example:8443", 403),
    ],
)
def test_an_origin_is_compared_by_its_parts(stack, board, scheme, host, port, origin, status):
    site = {"REQUEST_SCHEME": scheme, "HTTP_HOST": host, "SERVER_PORT": port}
    with stack.fastcgi() as peer:
        reply = peer.request("POST", f"/boards/{board}/events", {}, HTTP_ORIGIN=origin, **site)
    reply.expect(status)


def test_a_preflight_allows_what_client_libraries_add_and_is_kept(anyone):
    asking = {"Origin": ALLOWED, "Access-Control-Request-Method": "GET"}
    headers = anyone.request("OPTIONS", "/boards/57/stream", headers=asking).expect(204).headers
    added = {"cache-control", "content-encoding", "hx-request", "hx-current-url", "*"}
    assert words(headers["Access-Control-Allow-Headers"]) >= added
    assert int(headers["Access-Control-Max-Age"]) >= 3600


def test_credentials_are_allowed_only_when_asked_for_and_in_an_outage(own_stack, admin, board):
    credentials, path = "Access-Control-Allow-Credentials", f"/boards/{board}/stream"
    assert credentials not in admin.head(path, headers={"Origin": ALLOWED}).headers
    stack = own_stack("--allow-origin", ALLOWED, "--allow-credentials")
    assert credentials not in stack.api.head(path, headers={"Origin": "https://a.example"}).headers
    page = stack.api.with_headers({"Origin": ALLOWED})
    replies = [page.request("OPTIONS", path), page.head(path), page.get("/boards/.a")]
    stack.tidings.stop()
    for reply in (*replies, page.get(path).expect(200)):
        assert reply.headers.get_all(ALLOW) == [ALLOWED]
        assert reply.headers.get_all(credentials) == ["true"]
