"""Requests that a queue refuses. Each error names its cause, and nothing is written."""

import pytest
from queues import HOUR, KIB, Queue, b64, numbered

INVALID, TOO_LARGE, NOT_JSON = (400, "invalid_argument"), (413, "too_large"), (400, "invalid_json")
DAY = 24 * HOUR


@pytest.fixture
def q(stack, queue):
    refusing = Queue(stack, queue)
    yield refusing
    assert refusing.stored() == []


OUT_OF_RANGE = [
    *(("priority", value) for value in (-1, 10, 1.5, "high")),
    *(("delayMs", value) for value in (365 * DAY + 1, "1s", True)),
    *(("maxDelayMs", value) for value in (-1, 365 * DAY + 1)),
    *(("version", value) for value in (-1, 2**53 + 1, 10**30, 0.5)),
    *(("runAt", value) for value in (-1, 10**15, "tomorrow")),
    ("ifAbsent", "perhaps"),
    ("delay", 5),
    *(("group", value) for value in ("", "g" * 129, "é" * 65, "a\0b", "a\nb", "\x7f", "\x85")),
]


@pytest.mark.parametrize("option, value", OUT_OF_RANGE)
def test_a_bad_option_refuses_the_whole_put(q, option, value):
    q.post("items", [{"key": "a"}, {"key": "b", option: value}]).problem(*INVALID, option, "item 2")
    q.api.put(f"{q.path}/item", key="a", **{option: value}).problem(*INVALID, option)


BAD_ITEMS = {
    "no key and no value": ({"priority": 1}, INVALID, "a key, a value"),
    "null as key, and no value": ({"key": None}, INVALID, "key"),
    "list as group": ({"value": 1, "group": ["g"]}, INVALID, "group"),
    "true as group": ({"value": 1, "group": True}, INVALID, "group"),
    "half a character as group": ({"value": 1, "group": "\ud800"}, INVALID, "group"),
    "empty key and a value": ({"key": "", "value": 1}, INVALID, "empty key"),
    "empty key": ({"key": ""}, INVALID, "empty key"),
    "list as key": ({"key": [57]}, INVALID, "string"),
    "two times": ({"key": "a", "runAt": 5, "delayMs": 5}, INVALID, "runAt"),
    "half a character": ({"key": "\ud800"}, INVALID, "keyBase64"),
    "two keys": ({"key": "a", "keyBase64": "YQ=="}, INVALID, "keyBase64"),
    "two values": ({"key": "a", "value": 1, "valueBase64": "YQ=="}, INVALID, "valueBase64"),
    "bad keyBase64": ({"keyBase64": "a!"}, INVALID, "keyBase64"),
    "bad valueBase64": ({"key": "a", "valueBase64": 5}, INVALID, "valueBase64"),
    "long key": ({"key": "é" * 2 * KIB + "a"}, TOO_LARGE, "4096"),
    "long keyBase64": ({"keyBase64": b64(bytes(4 * KIB + 1))}, TOO_LARGE, "4096"),
    "large value": ({"key": "a", "value": "v" * (256 * KIB - 1)}, TOO_LARGE, "262144"),
    "many bytes": ({"key": "a", "valueBase64": b64(bytes(256 * KIB + 1))}, TOO_LARGE, "262144"),
}


@pytest.mark.parametrize("item, error, mention", BAD_ITEMS.values(), ids=BAD_ITEMS)
def test_a_bad_item_refuses_the_whole_batch(q, item, error, mention):
    q.post("items", [{"key": "fine"}, item]).problem(*error, mention, "item 2")


BAD_BODIES = [
    ("items", "", NOT_JSON, "empty"),
    ("items", "[]", INVALID, "empty"),
    ("items", '["a"]', INVALID, "object"),
    ("items", '{"key":"a"} {"key":', NOT_JSON, "line 1"),
    ("items", '{"key":"a","key":"b"}', INVALID, "twice"),
    ("items", '{"key":"a","value":%s}' % ("[" * 65 + "]" * 65), (400, "too_deep"), "64"),
    ("items", numbered(1001), TOO_LARGE, "1000"),
    ("claim", "max: 5", NOT_JSON, "line 1"),
    ("claim", "[]", INVALID, "object"),
    ("claim", {"max": 0}, INVALID, "max"),
    ("claim", {"max": 1001}, INVALID, "1000"),
    ("claim", {"max": "5"}, INVALID, "max"),
    ("claim", {"leaseMs": 0}, INVALID, "leaseMs"),
    ("claim", {"leaseMs": DAY + 1}, INVALID, "leaseMs"),
    ("claim", {"waitMs": -1}, INVALID, "waitMs"),
    ("claim", {"waitMs": 55001}, INVALID, "55000"),
    ("claim", {"limit": 5}, INVALID, "limit"),
    ("claim?max=5", {}, INVALID, "max"),
    ("take", {"max": 1001}, INVALID, "max"),
    ("take", {"leaseMs": 5}, INVALID, "leaseMs"),
    ("retry", {"delayMs": 5}, INVALID, "leases"),
    ("ack", {"lease": "x"}, INVALID, '"lease"'),
    ("ack", {"leases": "x"}, INVALID, "array"),
    ("ack", {"leases": ["x", None]}, INVALID, "element 2"),
    ("ack", {"leases": ["x"] * 1001}, TOO_LARGE, "1000"),
    ("retry", {"leases": [], "delayMs": "soon"}, INVALID, "delayMs"),
    ("retry", {"leases": [], "error": {}}, INVALID, "error"),
    ("retry", {"leases": [], "dead": 1}, INVALID, "dead"),
    ("retry", {"leases": [], "dead": True, "release": True}, INVALID, "release"),
    ("extend", {"leases": [], "leaseMs": 0}, INVALID, "leaseMs"),
    ("claim", {"holder": 5}, INVALID, "holder"),
    ("claim", {"ack": "x"}, INVALID, "array"),
    ("claim", {"outputs": [1]}, INVALID, "one element for each lease"),
    ("ack", {"leases": ["x", "y"], "outputs": [1]}, INVALID, "one element for each lease"),
    ("ack", {"leases": ["x"], "outputs": ["v" * 256 * KIB]}, TOO_LARGE, "262144"),
    ("release", {"keys": [True]}, INVALID, "keys"),
    ("release", {"keys": ["a", "b"], "ifTag": "*"}, INVALID, "one key"),
    ("redrive", {"ifTag": "*"}, INVALID, "one key"),
    ("redrive", {"before": "yesterday"}, INVALID, "before"),
    ("redrive", {"group": ""}, INVALID, "group"),
    ("redrive", {"group": ["g"]}, INVALID, "group"),
    ("redrive", {"group": "g", "ungrouped": True}, INVALID, "ungrouped"),
    ("redrive", {"keys": "a"}, INVALID, "array"),
    ("redrive", {"key": ["a"]}, INVALID, '"key"'),
    ("redrive", {"keys": [""]}, INVALID, "empty"),
    ("redrive", {"keys": ["a"] * 600, "keysBase64": ["YQ"] * 401}, TOO_LARGE, "1000"),
]


@pytest.mark.parametrize("action, body, error, mention", BAD_BODIES, ids=lambda p: str(p)[:30])
def test_a_bad_body_is_refused(q, action, body, error, mention):
    q.post(action, body).problem(*error, mention)


BAD_URLS = [
    ("GET", "items?limit=0", INVALID, "limit"),
    ("GET", "items?limit=1001", INVALID, "limit"),
    ("GET", "items?state=parked", INVALID, "parked"),
    ("GET", "items?state=ready+dead", INVALID, "state"),
    ("GET", "items?after=!", (400, "invalid_cursor"), "after"),
    ("GET", "items?prefix=" + "p" * 4097, TOO_LARGE, "prefix"),
    ("GET", "count?before=0-0", INVALID, "before"),
    ("GET", "output?key=a&waitMs=55001", INVALID, "waitMs"),
    ("DELETE", "item?key=a&ifTag=", INVALID, "ifTag"),
    ("DELETE", "items?prefix=a&state=", INVALID, "state"),
    ("DELETE", "items?prefix=&state=dead", INVALID, "prefix"),
    ("DELETE", "items", INVALID, "prefix"),
    ("DELETE", "items?prefix=", INVALID, "prefix"),
    ("DELETE", "items?prefix=a&state=gone", INVALID, "state"),
    *(
        (method, url, error, mention)
        for method in ("GET", "PUT", "DELETE")
        for url, error, mention in [
            ("item", INVALID, "key"),
            ("item?key=", INVALID, "empty"),
            ("item?key=a&keyBase64=YQ", INVALID, "keyBase64"),
            ("item?keyBase64=a+bc", INVALID, "%2B"),
            ("item?key=" + "k" * 4097, TOO_LARGE, "4096"),
        ]
    ),
    *(
        (method, f"{route}?{query}", INVALID, "group")
        for method, route in [("GET", "items"), ("GET", "count"), ("DELETE", "items")]
        for query in ("group=", "group=%FF", "group=g&ungrouped=true", "ungrouped=perhaps")
    ),
    ("DELETE", "items?ungrouped=false", INVALID, "prefix"),
    ("DELETE", "items?prefix=a&scheduled=false", INVALID, "scheduled"),
    ("DELETE", "items?prefix=&scheduled=true", INVALID, "prefix"),
    ("GET", "count?scheduled=", INVALID, "scheduled"),
    ("GET", "groups?limits=perhaps", INVALID, "limits"),
    ("GET", "groups?limit=0", INVALID, "limit"),
    ("GET", "groups?limit=1001", INVALID, "limit"),
    ("GET", "groups?after=!", (400, "invalid_cursor"), "after"),
    ("GET", "claim", (405, "method_not_allowed"), "POST"),
]


@pytest.mark.parametrize("method, url, error, mention", BAD_URLS, ids=lambda p: str(p)[:30])
def test_a_bad_url_is_refused(q, method, url, error, mention):
    q.api.request(method, f"{q.path}/{url}").problem(*error, mention)


BAD_GROUP_LIMITS = [
    *(5, True, [], "none", {"paused": True}, {"max": 1, "perMs": 5}),
    *({"maxLeased": value} for value in (0, -1, 1.5, "2", 1e12)),
    *({"maxLeased": 1, "rate": rate} for rate in (5, {}, {"max": 5}, {"max": 0, "perMs": 5})),
]


@pytest.mark.parametrize("limits", BAD_GROUP_LIMITS, ids=str)
def test_a_bad_limit_for_groups_refuses_the_whole_change(q, limits):
    change = {"paused": True, "perGroup": limits}
    q.api.request("PATCH", f"{q.path}/settings", change).problem(*INVALID, "perGroup")


def test_one_value_is_json_unless_it_is_sent_as_bytes(q):
    q.api.put(f"{q.path}/item", "plain text", key="a").problem(*NOT_JSON)
    q.api.put(f"{q.path}/item", "1 2", key="a").problem(*NOT_JSON)
    as_bytes = {"Content-Type": "Application/Octet-Stream; x=y"}
    large = bytes(256 * KIB + 1)
    q.api.put(f"{q.path}/item", large, key="a", headers=as_bytes).problem(*TOO_LARGE, "262144")
