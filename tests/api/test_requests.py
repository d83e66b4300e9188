"""What holds on every route: names, queries, methods, headers and the form of errors."""

import pytest
from boards import LONG_WAIT, append, data, expect_unused, keys_of, numbered, poll

READS = ["", "/events", "/events?from=now", "/events?waitMs=20", "/poll-url", "/state"]


@pytest.mark.parametrize("name", ["7{}", "{}_.:@-Z", "{}-seq", "{}..", "{:x<128}"])
def test_names_may_use_the_whole_alphabet(api, board, name):
    name = name.format(board)
    append(api, name, {"n": 0})
    api.get(f"/boards/{name}").expect(board=name, count=1)
    assert data(api.get(poll(api, name, from_=0, limit=1)["next"])) == []


@pytest.mark.parametrize(
    "name",
    [
        "%2Fa",
        "+a",
        ".a",
        "@a",
        "a%20b",
        "a*",
        "a,b",
        "%7Ba%7D",
        "caf%C3%A9",
        "a%FF",
        "x" * 129,
    ],
    ids=lambda name: name[:12],
)
def test_other_names_are_refused(api, name):
    api.get(f"/boards/{name}/events").problem(400, "invalid_name")
    api.post(f"/boards/{name}/events", {}).problem(400, "invalid_name")


@pytest.mark.parametrize("name", ["a%2F..%2Fb", "a%2F.", "a%00b", "a%0D%0Ab", "a%", "a%zz"])
def test_names_that_a_web_server_might_stop_are_refused_here_too(stack, name):
    with stack.fastcgi() as peer:
        peer.request("GET", f"/boards/{name}/events").problem(400, "invalid_name")


def test_a_name_may_be_percent_encoded(api, board):
    append(api, f"{board}%40home%3A1", {"n": 0})
    assert data(poll(api, f"{board}@home:1")) == numbered(1)


def test_names_are_case_sensitive_and_cannot_collide(api, board):
    append(api, board, {"n": 0})
    for other in (board.upper(), f"{board}-events", f"{board}-seq"):
        expect_unused(api, other)


@pytest.mark.parametrize("path", [*READS, "/stream"])
def test_an_unknown_parameter_is_named(api, board, path):
    api.get(f"/boards/{board}{path}", colour=1).problem(400, "invalid_argument", "colour")


@pytest.mark.parametrize("mistyped", ["ifseq", "from", "tokn"])
def test_an_unknown_parameter_stops_a_write(api, board, mistyped):
    reply = api.post(f"/boards/{board}/events?{mistyped}=0", {})
    reply.problem(400, "invalid_argument", mistyped)
    expect_unused(api, board)


@pytest.mark.parametrize("query", ["", "_=1798217896123", "_", "&&limit=5&", "%6Cimit=%35"])
def test_harmless_queries_are_harmless(api, board, query):
    append(api, board, {"n": 0}, _=1)
    assert data(api.get(f"/boards/{board}/events?{query}")) == numbered(1)


def test_a_parameter_given_twice_is_refused(api, board):
    api.get(f"/boards/{board}/events?limit=1&limit=2").problem(400, "invalid_argument", "limit")


def test_a_plus_in_a_query_is_a_space(api, board):
    api.get(f"/boards/{board}/events?a+b=1").problem(400, "invalid_argument", "a b")


@pytest.mark.parametrize("text", ["%FF%FE", "%22%5C", "%0D%0AX-Made-Up:1", "%00", "%C3%A9" * 400])
def test_an_error_that_quotes_the_request_is_still_strict_json(api, board, text):
    for query in (f"{text}=1", f"limit={text}", f"from={text}", f"from=x{text}"):
        reply = api.get(f"/boards/{board}/events?{query}").expect(400, status=400)
        assert "X-Made-Up" not in reply.headers


@pytest.mark.parametrize(
    "option, values",
    [
        ("limit", [0, 1001, -1, "1.5", "ten", "1e2", "", 2**64 + 1]),
        ("waitMs", [-1, 55001, "5s", "0x10", "", 2**32 + 1]),
    ],
)
@pytest.mark.parametrize("route", ["events", "poll-url"])
def test_an_option_out_of_range_is_never_clamped(api, board, route, option, values):
    for value in values:
        reply = api.get(f"/boards/{board}/{route}?{option}={value}")
        reply.problem(400, "invalid_argument", option)


@pytest.mark.parametrize("path", ["/boards/b/nothing", "/boards/b/events/0/0", "/boards/b/EVENTS"])
def test_an_unknown_route_is_404(api, path):
    api.get(path).problem(404, "not_found")


@pytest.mark.parametrize(
    "method, path, allowed",
    [
        ("PUT", "/boards/b/events", {"GET", "HEAD", "POST"}),
        ("PATCH", "/boards/b/state", {"GET", "HEAD", "POST"}),
        ("POST", "/boards/b", {"GET", "HEAD", "PUT", "DELETE"}),
        ("POST", "/boards/b/stream", {"GET", "HEAD"}),
        ("DELETE", "/queues", {"GET", "HEAD"}),
    ],
)
def test_a_wrong_method_is_told_the_right_ones(api, method, path, allowed):
    reply = api.request(method, path, {}).problem(405, "method_not_allowed")
    assert set(reply.headers["Allow"].split(", ")) - {"OPTIONS"} == allowed


def test_no_reply_is_cached_or_sniffed(api, board):
    replies = [api.get(f"/boards/{board}{path}") for path in (*READS, "/nothing", "/events?x")]
    replies += [api.get(path) for path in ("/healthz", "/metrics", "/boards")]
    replies += [append(api, board, {}), api.delete(f"/boards/{board}")]
    with api.stream(f"/boards/{board}/stream") as stream:
        for reply in (*replies, stream):
            assert reply.headers.get_all("Cache-Control") == ["no-store"], reply
            assert reply.headers.get_all("X-Content-Type-Options") == ["nosniff"], reply


@pytest.mark.parametrize(
    "path, status, content_type",
    [
        ("/boards/{}", 200, "application/json"),
        ("/boards/{}/state", 200, "application/json"),
        ("/boards/{}/poll-url", 200, "text/plain"),
        (f"/boards/{{}}/events?from=now&waitMs={LONG_WAIT}", 200, "application/json"),
        (f"/events?boards={{}}&from=now&waitMs={LONG_WAIT}", 200, "application/json"),
        ("/boards/{}/stream", 200, "text/event-stream"),
        ("/stream?boards={}", 200, "text/event-stream"),
        ("/boards/{}/events?from=x", 400, "application/problem+json"),
        ("/metrics", 200, "text/plain"),
    ],
)
def test_head_has_no_body_and_never_waits(stack, board, path, status, content_type):
    with stack.fastcgi() as peer:
        for reply in (peer.request("HEAD", path.format(board)), stack.api.head(path.format(board))):
            assert (reply.status, reply.body) == (status, b"")
            assert reply.headers.get_content_type() == content_type


def test_reading_creates_no_key(stack, api, board):
    for path in READS:
        api.get(f"/boards/{board}{path}").expect(200)
    api.get("/events", boards=board, waitMs=20).expect(200)
    with api.stream(f"/boards/{board}/stream") as stream:
        stream.opening_id()
    api.delete(f"/boards/{board}").expect(204)
    assert keys_of(stack, board) == []


def test_the_web_servers_own_errors_are_problems_too(private_stack):
    stack = private_stack()
    stack.tidings.stop()
    reply = stack.api.get("/boards/57/events").problem(503, "unavailable")
    assert reply["pleaseWait"] > 0 and int(reply.headers["Retry-After"]) > 0
