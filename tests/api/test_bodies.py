"""What a body may look like, what comes back, and the limits on it."""

import json
import re

import pytest
from boards import KIB, MIB, append, data, expect_unused, numbered, poll, sized

BOM = "\ufeff"
TWO = [{"key": "a", "value": [1, {"b": "é x"}]}, {"key": "b", "value": True}]
LINES = [json.dumps(event, ensure_ascii=False) for event in TWO]
FORMS = {
    "array": f"[{LINES[0]},{LINES[1]}]",
    "pretty array": json.dumps(TWO, indent=2, ensure_ascii=False) + "\n",
    "tabs and CRLF": json.dumps(TWO, indent="\t", ensure_ascii=False).replace("\n", "\r\n"),
    "NDJSON": "\n".join(LINES) + "\n",
    "NDJSON without the last newline": "\n".join(LINES),
    "files from Notepad, joined": "".join(f"{BOM}{line}\r\n" for line in LINES),
    "NDJSON from Notepad": BOM + "\r\n".join(LINES) + "\r\n",
    "blank lines": "\n\n" + "\n \n\n".join(LINES) + "\n\n",
    "jq output": "\n".join(json.dumps(event, indent=2, ensure_ascii=False) for event in TWO),
    "newlines stripped by curl -d": "".join(LINES),
    "array after a byte-order mark": f"{BOM} [{LINES[0]},{LINES[1]}]",
}
STORED = ['{"key":"a","value":[1,{"b":"é x"}]}', '{"key":"b","value":true}']

both_routes = pytest.mark.parametrize("route", ["events", "state"])


def nested(depth):
    return '{"a":' * (depth - 1) + "{}" + "}" * (depth - 1)


@both_routes
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_batch_gives_the_same_events(api, board, route, form):
    api.post(f"/boards/{board}/{route}", FORMS[form]).expect(201, seq=0, count=2, nextSeq=2)
    reply = poll(api, board)
    assert data(reply) == TWO
    assert all(f'"data":{text}}}' in reply.text for text in STORED)


@pytest.mark.parametrize(
    "content_type",
    ["application/x-www-form-urlencoded", "text/plain; charset=latin1", "application/octet-stream"],
)
def test_the_content_type_is_ignored(api, board, content_type):
    append(api, board, '{"a":"é+%20&b=c"}', headers={"Content-Type": content_type})
    assert data(poll(api, board)) == [{"a": "é+%20&b=c"}]


@pytest.mark.parametrize("size", [100, 200 * KIB])
def test_a_chunked_body_is_read_whole(api, board, size):
    body = sized(size).encode()
    connection = api.connect()
    connection.request("POST", f"/boards/{board}/events", iter([body[:9], body[9:]]))
    assert connection.getresponse().status == 201
    connection.close()
    assert data(poll(api, board)) == [json.loads(body)]


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        '{"z":1,"a":2,"z":3}',
        '{"n":[1.0,1.10,-0,1E400,1e-7,0.1,9223372036854775808,-9223372036854775808]}',
        '{"n":%s}' % ("9" * 400),
        r'{"s":"\u00e9\u00E9é\/\b\f\n\r\t\"\\"}',
        r'{"s":"\ud800 \udc00 \ud800\u0041 \ud83d\ude00 \u0000"}',
        r'{"ends in a backslash\\":"  two  spaces  \\","b":" "}',
        '{"s":"😀 \u2028 \ufeff \x7f </script><!-- %s %n"}',
        '{"":{"":[[],{},null]}}',
        '{"seq":"mine","time":0,"cursor":"x","data":{},"board":"other"}',
        nested(64),
    ],
    ids=lambda text: ascii(text[:24]),
)
def test_json_comes_back_as_written(api, board, text):
    append(api, board, f" \r\n{text[0]}\t {text[1:-1]}\n{text[-1]} ")
    assert f'"data":{text}}}' in poll(api, board).text


@both_routes
@pytest.mark.parametrize(
    "tail",
    [
        b'{"a":1',
        b'{"a":',
        b'{"a":"b',
        b'"abc',
        b'"',
        b"x",
        b"}",
        b"\x00",
        b'{"a":1,}',
        b"{'a':1}",
        b"{a:1}",
        b'{"a":NaN}',
        b'{"a":01}',
        b'{"a":+1}',
        b'{"a":1.}',
        b'{"a":1 2}',
        b'{"a":tr ue}',
        b'{"a":/* why */1}',
        b'{"a":"line\nbreak"}',
        b'{"a":"\\x41"}',
        b'{"a":"\\u12"}',
        b'{"a":"caf\xe9"}',
        b'{"a":"\xc0\xaf"}',
        b'{"a":"\xed\xa0\x80"}',
        b'{"a":"\xf4\x90\x80\x80"}',
        b'{"a":"\xe2\x82"}',
    ],
    ids=ascii,
)
def test_a_flaw_after_a_good_object_stores_nothing(api, board, route, tail):
    reply = api.post(f"/boards/{board}/{route}", b'{"key":"a","value":1}\n' + tail)
    assert re.search(r"line 2\b", reply.problem(400, "invalid_json")["detail"]), reply
    expect_unused(api, board)


@pytest.mark.parametrize("body", ['[{"a":1},{"a":2}', '[{"a":1},]', "a=1&b=2", '{"a":1},{"a":2}'])
def test_a_broken_batch_is_refused(api, board, body):
    api.post(f"/boards/{board}/events", body).problem(400, "invalid_json")
    expect_unused(api, board)


@pytest.mark.parametrize("flaw", ["NaN", "True", "'a'", "“a”", "[1,]", "// why"])
def test_a_syntax_error_quotes_the_flaw_in_whole_characters(api, board, flaw):
    body = '{"%s":%s,"%s":1}' % ("😀" * 20, flaw, "😀" * 20)
    reply = api.post(f"/boards/{board}/events", body).problem(400, "invalid_json", flaw)
    assert "\ufffd" not in reply["detail"]


@both_routes
@pytest.mark.parametrize(
    "body",
    ["", " \r\n", BOM, "[]", "7", '"text"', "null", "[1]", "[[{}]]", '{"key":"a","value":1} 7'],
    ids=ascii,
)
def test_a_batch_is_objects_and_at_least_one(api, board, route, body):
    reply = api.post(f"/boards/{board}/{route}", body).expect(400)
    assert reply["code"] in ("invalid_json", "invalid_argument")
    expect_unused(api, board)


@pytest.mark.parametrize("space", ["\v", "\f"], ids=ascii)
def test_white_space_that_only_yajl_knows_is_refused(api, board, space):
    api.post(f"/boards/{board}/events", '{"a":%s1}' % space).problem(400, "invalid_json")
    expect_unused(api, board)


@pytest.mark.parametrize("wrap", ["%s", "[%s]", "{}\n%s"], ids=ascii)
def test_nesting_is_counted_from_the_event(api, board, wrap):
    api.post(f"/boards/{board}/events", wrap % nested(65)).problem(400, "too_deep", 64)
    expect_unused(api, board)
    append(api, board, wrap % nested(64))


def test_nesting_without_end_is_refused(api, board):
    api.post(f"/boards/{board}/events", '{"a":' + "[" * MIB).problem(400, "too_deep")


@pytest.mark.parametrize("number", ["9" * 401, "-" + "9" * 400, "0." + "1" * 399], ids=len)
def test_a_number_is_at_most_400_characters(api, board, number):
    api.post(f"/boards/{board}/events", '{"n":%s}' % number).problem(413, "too_large", 400)
    expect_unused(api, board)


def test_an_event_is_at_most_256_kib_without_its_white_space(api, board):
    api.post(f"/boards/{board}/events", "{}" + sized(256 * KIB + 1)).problem(413, "too_large")
    expect_unused(api, board)
    append(api, board, sized(256 * KIB).replace(":", " : "))
    assert sized(256 * KIB) in poll(api, board).text


def test_a_batch_is_at_most_1000_objects(api, board):
    api.post(f"/boards/{board}/events", numbered(1001)).problem(413, "too_large")
    expect_unused(api, board)
    append(api, board, numbered(1000)).expect(201, count=1000)
    assert data(poll(api, board)) == numbered(1000)


def test_a_body_is_at_most_4_mib(api, board):
    body = sized(256 * KIB) * 16
    api.post(f"/boards/{board}/events", body + "\n").problem(413, "too_large")
    expect_unused(api, board)
    append(api, board, body).expect(201, count=16)


def test_a_reply_stops_at_about_1_mib_and_the_rest_follows(api, board):
    append(api, board, sized(200 * KIB) * 12)
    url, seen = f"/boards/{board}/events", []
    while len(seen) < 12:
        reply = api.get(url)
        assert reply["events"] and len(reply.body) < MIB + 257 * KIB
        seen += [event["seq"] for event in reply["events"]]
        assert (reply["pleaseWait"] == 0) == (len(seen) < 12)
        url = reply["next"]
    assert seen == list(range(12))
