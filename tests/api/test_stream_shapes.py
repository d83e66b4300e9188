"""What a stream looks like to a client that follows the standard to the letter."""

import re

import pytest
from boards import append, close, create, head, key, numbered

FORGERY = "\n\nevent: reload\nid: 9\r\rretry: 1\r\ndata: x"


def dispatched(text):
    """The (name, data, last id) of each event that an EventSource would fire."""
    events, name, data, last_id = [], "", [], ""
    for line in re.split("\r\n|\r|\n", text)[:-1]:
        field, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if field == "data":
            data.append(value)
        name = value if field == "event" else name
        last_id = value if field == "id" else last_id
        if not line:
            events += [(name or "message", "\n".join(data), last_id)] if data else []
            name, data = "", []
    return events


@pytest.fixture
def shaped(api, board):
    """The name and the data with which one event arrives."""

    def send(body, **shape):
        create(api, board)
        close(api, board, body)
        message, end = dispatched(api.get(f"/boards/{board}/stream", **shape).expect(200).text)
        assert (message[2], end[0]) == (head(api, board), "end")
        return message[:2]

    return send


def test_fields_give_a_message_its_name_and_its_text(shaped):
    event = {"kind": "comment", "html": "<li>Zoë</li>"}
    assert shaped(event, event="kind", data="html") == ("comment", "<li>Zoë</li>")


def test_a_name_alone_keeps_the_envelope(shaped):
    name, data = shaped({"é t": 7}, event="é t")
    assert name == "7" and data.startswith('{"seq":0,')


@pytest.mark.parametrize(
    "name", [None, "", "a\nb", "a\rb", FORGERY, "reload", "end", "error", "open", {}, True]
)
def test_a_name_that_cannot_be_used_gives_a_plain_message(shaped, name):
    assert shaped({"kind": name, "text": "hi"}, event="kind", data="text") == ("message", "hi")


@pytest.mark.parametrize("text", ["", " a\n b", "\n", "a\n\n", "a\0b\u2028", FORGERY])
def test_line_breaks_survive_and_forge_nothing(shaped, text):
    assert shaped({"text": text}, data="text") == ("message", re.sub("\r\n?", "\n", text))


@pytest.mark.parametrize(
    "body, data", [("{}", ""), ('{"text":null}', ""), ('{"text": [1.10]}', "[1.10]")]
)
def test_other_values_go_as_json_and_a_missing_one_as_nothing(shaped, body, data):
    assert shaped(body, data="text") == ("message", data)


def test_data_that_was_damaged_in_redis_is_not_taken_apart(stack, api, board):
    create(api, board)
    close(api, board, {"text": "hi"})
    events = key(stack, board, "events")
    stack.redis.client.lset(events, 0, stack.redis.client.lindex(events, 0).replace('"hi"', '[["'))
    assert dispatched(api.get(f"/boards/{board}/stream", data="text").text)[0][1] == ""


@pytest.mark.parametrize("option", ["event", "data"])
def test_a_field_needs_a_name(api, board, option):
    api.get(f"/boards/{board}/stream?{option}=").problem(400, "invalid_argument", option)


def test_the_last_id_may_come_in_the_query_and_the_header_is_newer(api, board):
    append(api, board, numbered(3))
    for options, first in [
        ({"lastEventId": ""}, 0),
        ({"lastEventId": "1"}, 1),
        ({"lastEventId": "1", "headers": {"Last-Event-ID": "2"}}, 2),
    ]:
        with api.stream(f"/boards/{board}/stream", from_=0, **options) as stream:
            assert stream.events(1)[0]["seq"] == first


def test_a_stream_that_is_turned_away_dispatches_nothing_that_could_clear_its_id(private_stack):
    stack = private_stack("--max-held", 1, workers=1)
    with stack.api.stream("/boards/b/stream") as only:
        only.opening_id()
        replies = [stack.api.get("/boards/b/stream")]
    stack.redis.stop()
    replies.append(stack.api.get("/boards/b/stream"))
    stack.tidings.stop()
    replies.append(stack.api.get("/boards/b/stream"))
    for reply in replies:
        assert reply.expect(200).headers.get_content_type() == "text/event-stream"
        assert re.fullmatch(r"retry: \d+\n", reply.text)


@pytest.mark.nginx_only("Apache lets connections queue")
def test_a_stream_is_asked_back_when_nginx_has_no_connection_for_tidings(own_stack, running):
    stack = own_stack()
    config = re.sub(
        r"worker_connections \d+", "worker_connections 24", stack.web.config.read_text()
    )
    stack.web.config.write_text(re.sub(r"worker_processes \d+", "worker_processes 1", config))
    stack.web.restart()
    waiting = [stack.api.connect() for _ in range(14)]
    for connection in waiting:  # Half a request keeps nginx from closing it as idle.
        connection.connect()
        connection.sock.sendall(b"GET /boards/b/stream HTTP/1.0\r\n")
    stack.api.get("/healthz").expect(200)  # nginx accepts in order, so it has now read them all.
    openings = []
    for connection in waiting:
        connection.sock.sendall(b"Host: localhost\r\n\r\n")
        openings.append(connection.sock.recv(4096))
    for connection in waiting:
        connection.close()
    assert all(opening.startswith(b"HTTP/1.1 200") for opening in openings)
    assert any(b"retry: " in opening for opening in openings)
