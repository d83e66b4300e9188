"""A queue takes a value of 64 levels in every way, whatever is wrapped round it, and none of 65."""

import json

import pytest
from commands import tidings, url_of
from queues import Queue, b64

FORMS = ['{"key":"a","value":%s}', '[{"value":%s}]', '{"key":"a"}\n{"value":%s}\n']


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def nested(depth):
    return "[" * (depth - 1) + '{"a":1}' + "]" * (depth - 1)


@pytest.mark.parametrize("form", FORMS)
def test_in_a_batch(q, form):
    q.post("items", form % nested(65)).problem(400, "too_deep", 64)
    assert q.walk() == []
    q.post("items", form % nested(64)).expect()
    assert q.take()[-1]["value"] == json.loads(nested(64))


@pytest.mark.parametrize("form", FORMS)
def test_in_the_input_of_put(q, form):
    assert "64 levels" in tidings("put", url_of(q), input=form % nested(65), status=1).stderr
    tidings("put", url_of(q), input=form % nested(64))
    assert q.take()[-1]["value"] == json.loads(nested(64))


@pytest.mark.parametrize("route, field", [("ack", "leases"), ("claim", "ack")])
def test_as_an_output(q, route, field):
    q.put("a")
    body = '{"%s":["%s"],"outputs":[%%s]}' % (field, q.claim_one()["lease"])
    q.post(route, body % nested(65)).problem(400, "too_deep", 64)
    q.post(route, body % nested(64)).expect()
    q.output("a").expect(output=json.loads(nested(64)))


def test_through_export_put_and_work(q, stack, new_name):
    q.api.put(f"{q.path}/item", nested(64), key="stored").expect()
    tidings("put", url_of(q), "argument", nested(64))
    assert "64 levels" in tidings("put", url_of(q), "a", nested(65), status=2).stderr
    q.put_all([{"key": "bytes", "valueBase64": b64(nested(65).encode())}])
    copy = Queue(stack, new_name())
    tidings("put", url_of(copy), input=tidings("export", url_of(q)).stdout)
    tidings("work", url_of(copy), "--until-empty", "--output", "--", "cat")
    outputs = [copy.output(key).expect()["output"] for key in ("stored", "argument", "bytes")]
    assert outputs == [json.loads(nested(64)), json.loads(nested(64)), nested(65)]
