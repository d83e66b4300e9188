"""Input as people really save, type and send it gives the same result as clean input."""

import gzip
import json
from urllib.parse import quote, urlencode

import pytest
from boards import MIB, append, data, expect_unused, keys_of, numbered, poll

from harness.web import WEB

TEXT = "é 😀 a+b&c=100%"
GZIP = {"Content-Encoding": "gzip"}


def as_saved(value):
    return json.dumps(value, ensure_ascii=False, indent=2).replace("\n", "\r\n") + "\r\n"


FORMS = {
    "gzip": lambda text: (gzip.compress(text.encode()), GZIP),
    "X-GZIP": lambda text: (gzip.compress(text.encode()), {"Content-Encoding": "X-GZIP"}),
    "joined gzip": lambda text: (b"".join(gzip.compress(c.encode()) for c in text), GZIP),
    "a charset for a coding": lambda text: (text, {"Content-Encoding": "UTF-8"}),
    "UTF-16 LE": lambda text: (f"\ufeff{text}".encode("utf-16-le"), {}),
    "UTF-16 BE": lambda text: (f"\ufeff{text}".encode("utf-16-be"), {}),
    "UTF-16 in gzip": lambda text: (gzip.compress(text.encode("utf-16")), GZIP),
    "payload": lambda text: (f"payload={quote(text)}", {}),
    "payload after _token": lambda text: (urlencode({"_token": 1, "payload": text}), {}),
    "payload among fields": lambda text: (urlencode({"a": 1, "payload": text, "z": 2}), {}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_route_takes_each_form(api, new_name, form):
    board, queue = new_name(), new_name()

    def send(method, path, value):
        body, headers = FORMS[form](as_saved(value))
        return api.request(method, path, body, headers)

    change = {"key": "k", "value": TEXT}
    send("POST", f"/boards/{board}/events", {"text": TEXT}).expect(201)
    send("POST", f"/boards/{board}/state", change).expect(201)
    assert data(poll(api, board)) == [{"text": TEXT}, change]
    send("POST", f"/queues/{queue}/items", change).expect(200)
    send("PUT", f"/queues/{queue}/item?key=other", TEXT).expect(200)
    items = send("POST", f"/queues/{queue}/claim", {"max": 2}).expect(200)["items"]
    assert [item["value"] for item in items] == [TEXT, TEXT]
    send("POST", f"/queues/{queue}/ack", {"leases": [item["lease"] for item in items]}).expect(200)
    api.get(f"/queues/{queue}").expect(leased=0, ready=0)


def test_bytes_are_inflated_and_otherwise_left_alone(api, new_name):
    path, raw = f"/queues/{new_name()}/item?key=k", {"Content-Type": "application/octet-stream"}
    api.put(path, gzip.compress(b"\xff\xfe1\x00"), headers={**raw, **GZIP}).expect(200)
    api.get(path).expect(valueBase64="//4xAA==")


def test_an_empty_file_from_powershell_is_an_empty_body(api, new_name):
    api.post(f"/queues/{new_name()}/claim", "\r\n".encode("utf-16")).expect(200, items=[])


def test_the_limit_holds_for_the_inflated_body(api, board):
    path = f"/boards/{board}/events"
    for size in (4 * MIB + 1, 64 * MIB):
        api.post(path, gzip.compress(b"{}".ljust(size), 1), headers=GZIP).problem(413, "too_large")
    expect_unused(api, board)
    api.post(path, gzip.compress(b"{}".ljust(4 * MIB)), headers=GZIP).expect(201)


def test_a_crowd_of_compressed_bodies_lets_others_go_first(own_stack, running, board):
    stack, path = own_stack(workers=1, web=None), f"/boards/{board}/events"
    packed = gzip.compress(b"{}".ljust(4 * MIB))
    *crowd, leaver, bystander = [running(stack.fastcgi()) for _ in range(12)]
    for peer in (*crowd, leaver, bystander):
        peer.request("GET", "/healthz").expect(200)
    with stack.tidings.paused():
        for peer in (*crowd, leaver):
            peer.send("POST", path, packed, HTTP_CONTENT_ENCODING="gzip")
        leaver.close()
        bystander.send("POST", path, {})
    assert bystander.reply()["seq"] < 3
    assert {peer.reply().status for peer in crowd} == {201}


PACKED = gzip.compress(b"{}", mtime=0)  # with the time in it, test ids would differ


@pytest.mark.parametrize("body", [b"{}", PACKED[:-1], PACKED + b"{}", PACKED[:-8] + bytes(8)])
def test_broken_gzip_stores_nothing(api, board, body):
    api.post(f"/boards/{board}/events", body, headers=GZIP).problem(400, "invalid_json", "gzip")
    expect_unused(api, board)


@pytest.mark.parametrize("coding", ["br", "deflate", "gzip, gzip"])
def test_another_coding_is_refused(stack, api, new_name, coding):
    name, headers = new_name(), {"Content-Encoding": coding}
    for method, path in [("POST", f"/boards/{name}/events"), ("PUT", f"/queues/{name}/item?key=k")]:
        reply = api.request(method, path, "{}", headers)
        assert (
            reply.problem(415, "unsupported_encoding", coding).headers["Accept-Encoding"] == "gzip"
        )
    assert keys_of(stack, name) == []


@pytest.mark.parametrize(
    "body, cause",
    [
        ('{"t": NaN}', "no NaN or Infinity"),
        ('{"t": -Infinity}', "no NaN or Infinity"),
        ("'{n:1}'", "Windows' cmd"),
        ("{n:1}", "a name needs double quotes"),
        ('{"a": 1.5e-3, 7: 1}', "a name needs double quotes"),
        ('{"n": ann}', "a string needs double quotes"),
        ('{"u": http://a}', "a string needs double quotes"),
        ("{'n': 1}", "not single ones"),
        ("{“n”: 1}", "typographic"),
        ('{"n": True}', "lower case"),
        ('{"n": None}', "null"),
        ('{"n": undefined}', "null"),
        ('{"n": 007}', "a number is written"),
        ('{"n": .5}', "a number is written"),
        ('{"n": 0x1F}', "a number is written"),
        ('{"n": 1,\n}', "comma stands after the last"),
        ('{"n": 1},{"n": 2}', "need [ and ]"),
        ('{"n": 1 // one\n}', "no comments"),
        ('{"n" = 1}', "colon"),
        ('{"n":\u00a01}', "invisible"),
        (r"{\"n\":1}", "escaped once too often"),
        (r'{"path": "C:\Users"}', "Windows path"),
        (r'{"path": "C:\users"}', "Windows path"),
        ('{"text": "two\nlines"}', "line break"),
        ('{"text": "two', "not closed"),
        ('{"n": [1, 2', "cut off"),
        ('{"text": "say "hi" twice"}', "quote inside a string"),
        ('{"n": }', "value is missing"),
        ('{"n":,"m":1}', "value is missing"),
        ('{"n": 1 "m": 2}', "comma is missing"),
        ('{"n": "a"\n "m": 2}', "comma is missing"),
        ('[{"n": 1} {"n": 2}]', "comma is missing"),
        ('{"n": 1}}', "too many"),
        ('{"n": 1};', "semicolon"),
        ("{&quot;n&quot;:1}", "escaped for HTML"),
        ("b'{}'", "Python"),
        (json.dumps('{"n": 1}'), "encoded twice"),
        ("n=1&m=2", "is a form"),
        ("payload=100%", "--data-urlencode"),
        ("payload={}&payload={}", "more than once"),
        ("%7B%7D", "percent-encoded"),
        ("@event.json", "--data-binary"),
        ("--boundary\r\nContent-Disposition: form-data", "multipart"),
        ("```json\n{}\n```", "Markdown"),
        ("<event/>", "XML"),
        ("[object Object]", "JSON.stringify"),
        ("System.Collections.Hashtable", "ConvertTo-Json"),
        (PACKED, "Content-Encoding: gzip"),
        ('{"n": "é"}'.encode("cp1252"), "Windows-1252"),
        ('{"n": 1}'.encode("utf-16-le"), "UTF-16 without its mark; save the text as UTF-8"),
        ('{"n": 1}'.encode("utf-16-be"), "UTF-16 without its mark; save the text as UTF-8"),
        ('{"n": "'.encode("utf-16") + b'\0\xdc"\0}\0', "UTF-16"),
        ('{"n": 1}'.encode("utf-16")[:3], "UTF-16"),
    ],
    ids=lambda case: ascii(case)[:24],
)
def test_a_common_mistake_is_named(api, board, body, cause):
    assert cause in api.post(f"/boards/{board}/events", body).expect(400)["detail"]


def test_a_slash_at_the_end_of_a_path_changes_nothing(api, board):
    api.post(f"/boards/{board}/events/", {"n": 0}).expect(201)
    for path in (f"/boards/{board}/events/", f"/events/?boards={board}"):
        assert data(api.get(path)) == numbered(1)
    for path in (f"/boards/{board}", f"/queues/{board}", "/boards", "/healthz", "/metrics"):
        api.get(f"{path}/").expect(200)
    with api.stream(f"/stream/?boards={board}&from=0") as stream:
        assert stream.events(1)[0]["data"] == {"n": 0}


def test_the_location_of_a_stream_keeps_a_slash_at_the_end_of_its_name(api, board):
    location = api.put(f"/v1/stream/{board}/a%2F").expect(201).headers["Location"]
    assert location.endswith(f"/v1/stream/{board}/a%2F")


@pytest.mark.parametrize("form", ["ann+{}@example.org", "_{}", "-{}", "auth0|{}", "a/{}/stream"])
def test_names_as_identity_providers_and_id_generators_make_them(api, new_name, form):
    name = form.format(new_name())
    encoded = quote(name, safe="")
    for spelling in (encoded, name.replace("/", "%2F")):
        append(api, spelling, {})
    first = api.get(f"/boards/{encoded}/events", limit=1)
    several = api.get("/events", boards=f"{name},other", limit=1)
    assert several["events"][0]["board"] == name
    for reply in (first, several):
        assert [event["seq"] for event in api.get(reply["next"])["events"]] == [1]
    assert f"/boards/{quote(name, safe='@')}/events" in api.get("/", board=name).text

    api.post(f"/queues/{encoded}/items", [{"key": "a"}, {"key": "b"}]).expect(200)
    following = api.get(api.get(f"/queues/{encoded}/items", limit=1)["next"])
    assert [item["key"] for item in following["items"]] == ["b"]
    for collection in ("boards", "queues"):
        url, listed = f"/{collection}", []
        while url:
            page = api.get(url)
            url, listed = page["next"], listed + page[collection]
        assert name in listed


def test_a_plus_that_a_query_turned_into_a_space_is_explained(api):
    api.get("/events?boards=ann+work").problem(400, "invalid_name", "%2B")


@pytest.mark.skipif(WEB != "nginx", reason="this is about a variable of nginx")
def test_a_write_needs_no_host_header(stack, board):
    """nginx then leaves $http_host empty, as it does over HTTP/3."""
    connection = stack.api.connect()
    connection.send(
        f"POST {stack.url}/boards/{board}/events HTTP/1.0\r\n"
        f"Origin: {stack.url}\r\nContent-Length: 2\r\n\r\n{{}}".encode()
    )
    with connection.sock.makefile() as answer:
        assert answer.readline().split()[1] == "201"
    connection.close()


@pytest.mark.parametrize(
    "ending, cause",
    [("NaN]}", "NaN"), ("1,]}", "comma"), ('"a\tb"]}', "tab"), ("1]", "cut off"), ("1]}}", "many")],
)
def test_a_mistake_far_into_a_body_is_named_too(api, board, ending, cause):
    body = '{"rows":[' + '{"text":"[,\\"{:"},' * 5000 + ending
    api.post(f"/boards/{board}/events", body).problem(400, "invalid_json", cause)
