"""Claims that wait. The stack is this file's own, so that its counts are too."""

import pytest
from queues import HOUR, SECOND, Queue, keys, numbered

from harness import Clock, Stack, shared_redis, wait_until


@pytest.fixture(scope="module")
def quiet_stack():
    with shared_redis() as (redis, url), Stack(redis=redis, url=url) as stack:
        yield stack


@pytest.fixture
def q(quiet_stack, queue):
    waited_on = Queue(quiet_stack, queue)
    wait_until(lambda: waited_on.held() == 0, "earlier claims to end")
    yield waited_on
    quiet_stack.tidings.check_log()


@pytest.fixture
def still(timed, queue):
    """A queue whose clock stands still, so that no routine look can hide a missed wake-up."""
    return Queue(timed, queue)


def scripts_run(q):
    return q.stack.redis.calls("evalsha")


def test_with_nothing_to_do_a_claim_waits_its_time(still):
    (waiting,) = still.start_waiting(waitMs=200)
    still.stack.clock.advance(200)
    assert still.held() == 1
    still.stack.clock.advance(1)
    waiting.reply().expect(items=[])


def kill(q, item):
    q.retry(item, dead=True)
    q.post("redrive")


WAKERS = {
    "put": lambda q, item: q.put("b"),
    "delay": lambda q, item: q.put("b", delayMs=50),
    "shortened delay": lambda q, item: q.put("distant"),
    "expiry": lambda q, item: q.extend(item, leaseMs=50),
    "release": lambda q, item: q.retry(item, release=True),
    "retry": lambda q, item: q.retry(item, delayMs=50),
    "parked value": lambda q, item: (q.put("a"), q.ack(item)),
    "redrive": kill,
    "release by key": lambda q, item: q.release("a"),
}


@pytest.mark.parametrize("wake", WAKERS.values(), ids=WAKERS)
def test_a_waiting_claim_wakes_for_whatever_makes_a_key_ready(still, wake):
    still.put_all([{"key": "a"}, {"key": "distant", "delayMs": HOUR}])
    item = still.claim_one()
    (waiting,) = still.start_waiting()
    wake(still, item)
    still.stack.clock.advance(50)
    assert len(waiting.reply().expect()["items"]) == 1


def test_a_claim_wakes_for_a_delay_or_a_lease_that_began_before_it(still):
    still.put("a", delayMs=100)
    for attempt in (1, 2):
        (waiting,) = still.start_waiting(leaseMs=100)
        still.stack.clock.advance(99)
        assert still.held() == 1
        still.stack.clock.advance(1)
        assert [item["attempt"] for item in waiting.reply()["items"]] == [attempt]


OBSTACLES = {
    "pause": ({"paused": True}, lambda q, item: q.set(paused=False)),
    "rate": ({"rate": {"max": 1, "perMs": HOUR}}, lambda q, item: q.set(rate=None)),
    "ack": ({"maxLeased": 1}, Queue.ack),
    "death": ({"maxLeased": 1}, lambda q, item: q.retry(item, dead=True)),
    "expiry": ({"maxLeased": 1}, lambda q, item: (q.delete("a"), q.extend(item, leaseMs=50))),
}


@pytest.mark.parametrize("obstacle, remove", OBSTACLES.values(), ids=OBSTACLES)
def test_a_waiting_claim_wakes_when_a_setting_no_longer_holds_it_back(still, obstacle, remove):
    still.put_all([{"key": "a"}, {"key": "b"}])
    still.set(rate=obstacle.get("rate"))
    item = still.claim_one(max=1)
    still.set(**obstacle)
    (waiting,) = still.start_waiting()
    remove(still, item)
    still.stack.clock.advance(50)
    assert keys(waiting.reply().expect()["items"]) == ["b"]


def test_waiting_claims_get_their_items_at_the_rate(still):
    still.set(paused=True, rate={"max": 2, "perMs": 150})
    claims = still.start_waiting(6)
    still.put_all(numbered(6))
    still.set(paused=False)
    for wait_ms, left in [(149, 4), (1, 2), (149, 2), (1, 0)]:
        still.stack.clock.advance(wait_ms)
        assert still.held() == left
    assert all(claim.reply()["items"] for claim in claims)


def test_a_paused_queue_does_not_stir_its_waiting_claims(still):
    still.set(paused=True)
    still.put("so that Redis has the script")
    claims = still.start_waiting(40)
    before = scripts_run(still)
    for number in range(40):
        still.put(number)
    still.stack.settle()
    assert scripts_run(still) - before == 40
    still.set(paused=False)
    assert all(claim.reply()["items"] for claim in claims)


def test_a_claim_that_waits_has_made_its_acks_once_and_reports_them(q):
    q.put("a")
    lease = q.claim_one()["lease"]
    q.claim(waitMs=10, ack=[])
    (waiting,) = q.start_waiting(ack=[lease], outputs=[7])
    q.output("a").expect(state="done", output=7)
    q.put("b")
    assert keys(waiting.reply().expect(acked=["done"])["items"]) == ["b"]
    q.post("claim", {"waitMs": 10, "ack": [lease]}).expect(items=[], acked=["lost"])


ENDINGS = {
    "done": (lambda q, item: q.settle("ack", [item], outputs=[[1]]), 200, {"output": [1]}),
    "dead": (lambda q, item: q.retry(item, dead=True, error="no"), 200, {"error": "no"}),
    "expired": (lambda q, item: q.pass_time(HOUR), 200, {"error": "lease expired"}),
    "deleted": (lambda q, item: q.delete("a"), 404, {"code": "not_found"}),
}


@pytest.mark.parametrize("end, status, expected", ENDINGS.values(), ids=ENDINGS)
def test_waiting_for_an_output_ends_with_the_latest_value(q, end, status, expected):
    q.set(maxAttempts=1)
    q.put("a", "old")
    old = q.claim_one()
    q.output("a", waitMs=20).expect(state="pending")
    waiting = q.api.send("GET", f"{q.path}/output?key=a&waitMs=55000")
    wait_until(q.held, "the request to be held")
    q.put("a", "new")
    assert q.settle("ack", [old], outputs=["of the old value"]) == ["requeued"]
    end(q, q.claim_one())
    waiting.reply().expect(status, **expected)


def test_one_batch_serves_as_many_waiting_claims_as_it_can(q):
    claims = q.start_waiting(10, max=2)
    q.put_all(numbered(20))
    delivered = [item for claim in claims for item in claim.reply()["items"]]
    assert sorted(keys(delivered)) == keys(numbered(20))


def test_one_put_does_not_send_every_waiting_claim_to_redis(still):
    claims = still.start_waiting(60)
    still.put("first")
    wait_until(lambda: still.held() < 60, "the news, which a Cluster passes from node to node")
    still.stack.settle()
    before = scripts_run(still)
    still.put("second")
    wait_until(lambda: still.held() < 59, "the news")
    still.stack.settle()
    assert still.held() == 58
    assert scripts_run(still) - before == 3, "the put, the claim that got it, and the next claim"
    still.put_all(numbered(58))
    assert all(len(claim.reply()["items"]) == 1 for claim in claims)


@pytest.mark.nginx_only("Apache does not report a client that leaves a silent request")
def test_a_claim_whose_client_has_gone_takes_nothing(q):
    (gone,) = q.start_waiting()
    (patient,) = q.start_waiting()
    gone.close()
    wait_until(lambda: q.held() == 1, "the claim to be dropped")
    q.put_all(numbered(2))
    assert keys(patient.reply()["items"]) == ["k000000"]
    q.item("k000001").expect(state="ready", attempts=0)


@pytest.mark.parametrize("value", [1, "v" * 1000], ids=["small", "large"])
def test_items_chosen_for_a_client_that_left_meanwhile_keep_their_places(private_stack, value):
    q = Queue(private_stack(clock=Clock()))
    q.claim()  # so that Redis knows the script
    q.put_all(numbered(2, value=value))
    q.put_all([{"key": "x"}, {"key": "y"}])
    q.redis.execute_command("CLIENT", "PAUSE", HOUR, "WRITE")
    with q.stack.fastcgi() as web_server:
        web_server.send("POST", f"{q.path}/claim", {"max": 3, "leaseMs": HOUR})
        wait_until(lambda: q.redis.info("clients")["blocked_clients"], "the claim to reach Redis")
    q.stack.settle()
    q.redis.execute_command("CLIENT", "UNPAUSE")
    q.stack.settle()
    expected = [(key, 1) for key in ("k000000", "k000001", "x", "y")]
    assert [(item["key"], item["attempt"]) for item in q.claim()] == expected


def test_a_waiting_claim_sits_out_a_restart_of_redis(private_stack):
    q = Queue(private_stack(clock=Clock()))
    (waiting,) = q.start_waiting()
    q.stack.redis.restart()
    q.stack.clock.run(500)
    q.put("a")
    assert keys(waiting.reply().expect()["items"]) == ["a"]


def test_a_waiting_claim_ends_empty_when_its_worker_drains(private_stack):
    q = Queue(private_stack())
    (waiting,) = q.start_waiting()
    q.stack.tidings.reload()
    waiting.reply().expect(items=[])


def test_a_waiting_claim_of_unknown_outcome_is_not_sent_again(private_stack):
    q = Queue(private_stack(clock=Clock()))
    (waiting,) = q.start_waiting()
    at_once = q.redis.pipeline().publish(f"kanbo:queue-{q.name}", "")
    at_once.execute_command("CLIENT", "PAUSE", HOUR, "WRITE").execute()
    q.stack.clock.run(4 * SECOND)
    waiting.reply().problem(503, "outcome_unknown")
    q.redis.execute_command("CLIENT", "UNPAUSE")


def test_a_routine_look_only_reads_until_it_finds_work(private_stack):
    q = Queue(private_stack(clock=Clock()))
    q.put("a", delayMs=HOUR)
    (waiting,) = q.start_waiting()
    # A pause of writes also stops a script that only reads, until Redis has seen it once.
    q.stack.clock.advance(5 * SECOND)
    q.redis.execute_command("CLIENT", "PAUSE", HOUR, "WRITE")
    before = scripts_run(q)
    q.stack.clock.advance(5 * SECOND)
    assert scripts_run(q) == before + 1
    q.redis.execute_command("CLIENT", "UNPAUSE")
    q.pass_time(HOUR)  # of which nobody is notified
    q.stack.clock.advance(5 * SECOND)
    assert keys(waiting.reply().expect()["items"]) == ["a"]
