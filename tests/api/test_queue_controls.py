"""A queue's settings, and what tells and frees a stuck one: holders, ages, release and metrics."""

import pytest
from queues import HOUR, MINUTE, Queue, keys, numbered

DEFAULTS = dict(paused=False, rate=None, maxLeased=None, maxAttempts=None, keepBackoff=False)
DEFAULTS.update(perGroup=None, backoff=None, timeoutMs=None, history=1000)
ALL = dict(paused=True, rate={"max": 5, "perMs": 900}, maxLeased=2, maxAttempts=3, keepBackoff=True)
ALL["perGroup"] = {"maxLeased": 1, "rate": {"max": 2, "perMs": 700}}
ALL.update(backoff={"firstMs": 20, "maxMs": 600}, timeoutMs=800, history=0)


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def settings_of(q):
    return q.api.get(f"{q.path}/settings").expect().json


def test_a_change_leaves_the_other_settings_and_null_restores_a_default(q):
    assert settings_of(q) == q.set() == q.set(**DEFAULTS) == DEFAULTS and q.stored() == []
    assert q.set(**ALL) == settings_of(q) == ALL
    assert q.set(rate=None, maxLeased=7) == {**ALL, "rate": None, "maxLeased": 7}
    assert q.set(**dict.fromkeys(ALL)) == DEFAULTS


def test_settings_survive_a_drained_queue_and_go_with_a_deleted_one(q):
    q.set(rate={"max": 5, "perMs": HOUR})
    q.api.post(f"{q.path}/items", numbered(2), headers={"Idempotency-Key": "k"}).expect()
    q.settle("ack", q.claim(holder="me"), outputs=[1, 2])
    assert settings_of(q)["rate"]["max"] == 5
    q.put("a")
    q.claim_one(holder="me")
    q.api.delete(q.path).expect(204)
    assert settings_of(q) == DEFAULTS and q.stored() == []


BAD = [
    *({"rate": rate} for rate in (5, {}, {"max": 5}, {"max": 0, "perMs": 5}, {"max": 1, "per": 5})),
    *({name: value} for name in ("maxLeased", "maxAttempts") for value in (0, -1, 1.5, "2", 1e12)),
    *(
        {"backoff": parts}
        for parts in (5, {"firstMs": 0}, {"first": 1}, {"firstMs": 2, "maxMs": 1})
    ),
    *({"timeoutMs": value} for value in (0, "2", 86400001)),
    {"keepBackoff": 1},
    {"pause": True},
]


def test_a_bad_setting_changes_nothing(q):
    for bad in BAD:
        reply = q.api.request("PATCH", f"{q.path}/settings", {"paused": True, **bad})
        reply.problem(400, "invalid_argument", *bad)
    assert q.stored() == []


def test_a_paused_queue_takes_puts_and_acks_but_delivers_nothing(q):
    q.put_all(numbered(2))
    item = q.claim_one(max=1)
    q.set(paused=True)
    assert q.put("new") == "added" and q.claim() == q.take() == []
    q.post("claim", {"ack": [item["lease"]]}).expect(items=[], acked=["done"])
    q.counts().expect(paused=True, ready=2)
    q.set(paused=False)
    assert len(q.claim()) == 2


def test_the_rate_holds_in_any_span_and_not_only_in_fixed_ones(timed, queue):
    q = Queue(timed, queue)
    q.set(rate={"max": 5, "perMs": HOUR})
    q.put_all(numbered(30))
    delivered = [len(q.claim(max=2))]
    for _ in range(5):
        q.pass_time(40 * MINUTE)
        delivered.append(len(q.take(1)) + len(q.claim()))
    assert delivered == [2, 3, 2, 3, 2, 3]
    for key in map(q.redis_key, ("rate", "ratetimes")):
        assert q.redis.zcard(key) <= 4 and q.redis.pttl(key) == HOUR + 1


def test_max_leased_counts_live_leases_and_frees_those_that_a_claim_acks(q):
    q.set(maxLeased=2)
    q.put_all(numbered(9))
    first, second = q.claim()
    q.delete(first["key"])
    assert q.claim() == [] and len(q.take(1)) == 1
    assert len(q.claim(ack=[second["lease"]])) == 1
    q.pass_time(HOUR)
    assert len(q.claim()) == 2


def test_max_attempts_replaces_the_flag(q):
    q.set(maxAttempts=2)
    q.put("a")
    assert [q.retry(q.claim_one(), delayMs=0) for _ in range(2)] == [["retrying"], ["dead"]]


@pytest.mark.parametrize("put_while_leased", [False, True])
def test_with_keep_backoff_puts_do_not_hurry_a_failing_key(q, put_while_leased):
    q.set(keepBackoff=True)
    q.put("a", "old")
    item = q.claim_one()
    steps = [lambda: q.put("a", "new"), lambda: q.retry(item, delayMs=HOUR, error="no")]
    for step in steps if put_while_leased else reversed(steps):
        step()
    q.item("a").expect(state="delayed", value="new", attempts=1, error="no")
    q.pass_time(HOUR)
    item = q.claim_one()
    assert (item["value"], item["attempt"]) == ("new", 2)
    q.put("a", "after a success")
    q.ack(item)
    assert "error" not in q.item("a").expect(state="ready", attempts=0).json


def test_a_lease_shows_its_holder_and_its_age_whatever_happens_meanwhile(timed, queue):
    q = Queue(timed, queue)
    q.put_all(numbered(2))
    item = q.claim_one(max=1, holder="host-1 " + "é" * 200)
    q.pass_time(40 * MINUTE)
    q.extend(item, leaseMs=2 * HOUR)
    q.put(item["key"], "parked")
    q.claim_one()
    held, anonymous = q.walk()
    assert held["holder"] == "host-1 " + "é" * 96 and "holder" not in anonymous
    assert anonymous["leasedForMs"] == 0
    assert held["leasedForMs"] == q.counts()["oldestLeaseMs"] == 40 * MINUTE
    q.ack(item)
    q.claim_one()
    assert "holder" not in q.item(item["key"]).json and "holders" not in q.stored()


def test_release_ends_a_lease_at_no_cost_to_the_item(q):
    q.set(maxAttempts=1)
    q.put_all([{"key": "a"}, {"key": "idle"}])
    stuck = q.claim_one(max=1)
    assert q.release("a", "a", "idle", "unknown") == 1
    assert q.ack(stuck) == ["lost"]
    assert [(item["key"], item["attempt"]) for item in q.claim()] == [("idle", 1), ("a", 1)]


def test_extend_names_the_leases_whose_keys_were_deleted(q):
    q.put_all(numbered(3))
    leases = [item["lease"] for item in q.claim()]
    q.delete("k000001")
    q.post("extend", {"leases": leases}).expect(results=["extended"] * 3, deleted=[leases[1]])


def test_a_claim_can_get_the_value_that_its_own_ack_sets_free(q):
    q.put_all([{"key": "a"}, {"key": "b"}])
    leases = [item["lease"] for item in q.claim(holder="x")]
    q.put_all([{"key": "b", "priority": 1}, {"key": "a", "priority": 1}, {"key": "low"}])
    reply = q.post("claim", {"ack": leases, "max": 9, "leaseMs": HOUR, "holder": "y"})
    assert keys(reply.expect(acked=["requeued"] * 2)["items"]) == ["b", "a", "low"]
    assert [item["holder"] for item in q.walk(state="leased")] == ["y"] * 3


def test_an_output_is_kept_as_written_for_an_hour_and_only_for_the_latest_value(timed, queue):
    q = Queue(timed, queue)

    def finish(key, output):
        q.put(key)
        lease = q.claim_one()["lease"]
        for text in (output, '"too late"'):
            q.post("ack", f'{{"leases":["{lease}"],"outputs":[{text}]}}').expect()

    for key in ("kept", "again", "deleted", "under/prefix"):
        finish(key, "1234567890123456789")
    finish("null", "null")
    q.put("again")
    q.take()
    q.delete("deleted")
    q.delete_prefix("under/")
    for key in ("again", "deleted", "under/prefix", "never"):
        q.output(key, waitMs=25000).problem(404, "not_found")
    q.pass_time(HOUR - 1)
    assert q.output("kept").text.strip() == '{"state":"done","output":1234567890123456789}'
    assert q.output("null").json == {"state": "done", "output": None}
    q.pass_time(1)
    q.output("kept").expect(404)


def test_metrics_cover_the_queues_that_are_named(timed, queue, new_name):
    q = Queue(timed, queue)
    q.put_all(numbered(3))
    q.claim(max=1)
    q.pass_time(MINUTE)
    broken = Queue(q.stack, new_name())
    q.redis.set(broken.redis_key("meta"), "not ours")
    lines = q.api.get("/metrics", queues=f"{q.name},{broken.name},{q.name}").text.splitlines()
    broken.api.delete(broken.path).expect(204)
    figures = [line.split() for line in lines if "{queue=" in line]
    ours = {name.replace(q.name, "q"): float(value) for name, value in figures if q.name in name}
    assert len(figures) == len(ours) + 1
    assert [f'tidings_queue_up{{queue="{broken.name}"}}', "0"] in figures
    assert ours['tidings_queue_keys{queue="q",state="ready"}'] == 2
    assert ours['tidings_queue_keys{queue="q",state="leased"}'] == 1
    for age in ("oldest_age", "oldest_lease"):
        assert ours[f'tidings_queue_{age}_seconds{{queue="q"}}'] == 60

    names = [f"q{n}" for n in range(101)]
    assert q.api.get("/metrics", queues=",".join(names[:100])).text.count("_keys{") == 400
    q.api.get("/metrics", queues=",".join(names)).problem(400, "invalid_argument", "100")
    q.api.get("/metrics", queues='a"b').problem(400, "invalid_name")
