"""A job's log: what it holds at each turn of the job, and who learns of it."""

import json

import pytest
from harness import wait_until
from queues import HOUR, KIB, MINUTE, SECOND, Queue, numbered


@pytest.fixture
def jobs(stack, queue):
    return Queue(stack, queue)


@pytest.fixture
def timed_jobs(timed, queue):
    return Queue(timed, queue)


def test_a_log_follows_its_job_through_a_retry_to_its_output(timed_jobs):
    jobs = timed_jobs
    jobs.put("ann/7", log=True)
    assert jobs.board_info("ann/7")["finite"] and jobs.story("ann/7") == []
    assert jobs.item("ann/7").expect()["log"] is True

    first = jobs.claim_one()
    assert first["log"] is True
    assert jobs.log(first, {"text": "1 2"}).expect(201).json == {"seq": 1, "count": 1, "nextSeq": 2}
    jobs.retry(first, delayMs=0, error="secret")
    second = jobs.claim_one()
    assert jobs.log(first, {"text": "late"}).expect(409)["code"] == "lost"
    jobs.log(second, {"text": "1200"}, {"text": " euros"}).expect(201)
    jobs.settle("ack", [second], outputs=[{"total": 1200}])

    page = jobs.poll("ann/7")
    assert page["closed"] and [event["seq"] for event in page["events"]] == list(range(7))
    assert [(event.get("job"), event["data"]) for event in page["events"]] == [
        ("started", {"attempt": 1}),
        (None, {"text": "1 2"}),
        ("retrying", {}),
        ("started", {"attempt": 2}),
        (None, {"text": "1200"}),
        (None, {"text": " euros"}),
        ("done", {"output": {"total": 1200}}),
    ]
    assert jobs.board_info("ann/7")["expiresInMs"] == HOUR


ENDINGS = {
    "taken": (lambda jobs: jobs.take(), ["started", "done"]),
    "given up": (lambda jobs: jobs.retry(jobs.claim_one(), dead=True), ["started", "dead"]),
    "deleted": (lambda jobs: jobs.delete("k"), ["deleted"]),
    "deleted by prefix": (lambda jobs: jobs.delete_prefix("k"), ["deleted"]),
    "buried": (lambda jobs: jobs.put("k", dead=True), ["dead"]),
    "expired": (lambda jobs: jobs.put("k", expiresAt=1), ["dead"]),
}


@pytest.mark.parametrize("how", ENDINGS)
def test_a_log_ends_once_however_its_item_does(jobs, how):
    end, story = ENDINGS[how]
    jobs.put("k", log=True)
    end(jobs)
    jobs.delete("k")
    assert jobs.story("k") == story and jobs.poll("k")["closed"]


def test_a_newer_value_goes_on_in_the_same_log(jobs):
    jobs.put("k", 1, log=True)
    old = jobs.claim_one()
    jobs.put("k", 2)
    jobs.log(old, {"of": 1}).expect(201)
    assert jobs.ack(old) == ["requeued"] and not jobs.poll("k").get("closed")
    jobs.ack(jobs.claim_one())
    assert jobs.story("k") == ["started", {"of": 1}, "started", "done"]


def test_a_cancelled_worker_adds_nothing_to_the_log_of_the_next_put(jobs):
    jobs.put("k", log=True)
    cancelled = jobs.claim_one()
    jobs.delete("k")
    jobs.log(cancelled, {}).expect(409)
    jobs.put("k", log=True)
    jobs.log(cancelled, {}).expect(409)
    jobs.retry(cancelled)
    assert jobs.story("k") == []


def test_a_put_with_log_and_a_redrive_begin_a_new_log_and_a_plain_put_does_not(jobs):
    def kill():
        jobs.retry(jobs.claim_one(), dead=True)
        return jobs.poll("k")["next"]

    jobs.put("k", log=True)
    for revive in (lambda: jobs.post("redrive"), lambda: jobs.put("k", log=True)):
        old_end = kill()
        revive()
        assert jobs.story("k") == [] and jobs.api.get(old_end).expect()["pleaseReload"]
    kill()
    jobs.put("k")
    assert "log" not in jobs.claim_one() and jobs.story("k") == ["started", "dead"]


def test_the_reader_of_a_replaced_log_reads_it_to_its_end(timed_jobs):
    jobs = timed_jobs
    jobs.put("k", cron="* * * * *", log=True)
    places = [jobs.poll("k")["next"]]
    jobs.stack.clock.advance(MINUTE)
    overrunning = jobs.claim_one()
    places.append(jobs.poll("k")["next"])
    jobs.stack.clock.advance(MINUTE)
    assert jobs.claim(ack=[overrunning["lease"]], outputs=[7]) and jobs.story("k") == ["started"]

    for place, count in zip(places, (2, 1)):
        page = jobs.api.get(place).expect()
        assert page["closed"] and len(page["events"]) == count
        assert page["events"][-1]["data"] == {"output": 7}
    assert not jobs.api.get(jobs.poll("k")["next"]).expect()["pleaseReload"]
    jobs.stack.clock.advance(MINUTE + 1)
    assert jobs.api.get(places[1]).expect()["pleaseReload"]


def test_the_log_of_a_lost_record_ends(timed_jobs):
    timed_jobs.put_all(numbered(2, log=True))
    timed_jobs.redis.hdel(timed_jobs.redis_key("items"), "k000000")
    timed_jobs.put("k000000")
    timed_jobs.stack.clock.advance(MINUTE)
    assert (timed_jobs.story("k000000"), timed_jobs.story("k000001")) == (["deleted"], [])


def test_each_run_of_a_schedule_has_a_log(timed_jobs):
    timed_jobs.put("k", cron="* * * * *", log=True)
    for end, last in (({}, "done"), ({"dead": True}, "dead"), ({}, "done")):
        timed_jobs.stack.clock.advance(MINUTE)
        timed_jobs.settle("retry" if end else "ack", [timed_jobs.claim_one()], **end)
        assert timed_jobs.story("k") == ["started", last]


@pytest.mark.parametrize("cause", ["lease", "shortened lease", "expiresAt", "parked value"])
def test_a_waiting_reader_hears_of_a_death_within_two_seconds_with_no_worker_left(
    timed_jobs, cause
):
    jobs, clock = timed_jobs, timed_jobs.stack.clock
    jobs.set(maxAttempts=1)
    jobs.put("k", log=True)
    item = cause != "expiresAt" and jobs.claim_one(leaseMs=3 * SECOND if cause == "lease" else HOUR)
    reader = jobs.start_reading("k")
    if cause == "shortened lease":
        jobs.extend(item, leaseMs=3 * SECOND)
    elif cause != "lease":
        jobs.put("k", expiresAt=clock.now_ms + 3 * SECOND)
    jobs.stack.settle()
    if cause == "parked value":
        jobs.ack(item)
    jobs.stack.settle()
    clock.advance(5 * SECOND)
    page = reader.reply().expect()
    assert page["closed"] and [event["job"] for event in page["events"]] == ["dead"]


def test_any_read_finds_the_log_of_an_abandoned_job_ended(timed_jobs):
    timed_jobs.set(maxAttempts=1)
    timed_jobs.put("k", log=True)
    item = timed_jobs.claim_one(leaseMs=SECOND)
    timed_jobs.stack.clock.advance(SECOND)
    assert timed_jobs.board_info("k")["closed"]
    timed_jobs.log(item, {}).expect(409)


def test_a_full_log_refuses_events_and_still_ends(private_stack):
    jobs = Queue(private_stack("--max-board-bytes", "4K"))
    jobs.put("k", log=True)
    first = jobs.claim_one()
    jobs.log(first, {"text": "x" * 3800}).expect(201)
    assert jobs.log(first, {"text": "x" * 200}).expect(507)["code"] == "full"
    jobs.settle("ack", [first], outputs=["y" * 8 * KIB])
    last = jobs.poll("k")["events"][-1]
    assert (last["seq"], last["job"], last["truncated"]) == (2, "done", True)
    assert last["data"] == {"output": "y" * 8 * KIB}

    # Tidings' own events are bounded too.
    jobs.put("k", log=True)
    for _ in range(400):
        jobs.retry(jobs.claim_one(), release=True)
    assert 0 < jobs.board_info("k")["count"] < 800 and jobs.story("k")[0] == "started"


def test_an_idempotency_key_holds_for_one_lease(jobs):
    once = {"Idempotency-Key": "0"}
    jobs.put("k", log=True)
    first = jobs.claim_one()
    answer = jobs.log(first, {"n": 1}, headers=once).expect(201).json
    jobs.log(first, {"n": 2}, headers=once).expect(422)
    jobs.retry(first, delayMs=0)
    again = jobs.log(first, {"n": 1}, headers=once).expect(201)
    assert again.json == answer and again.headers["Idempotent-Replayed"] == "true"
    jobs.log(jobs.claim_one(), {"n": 1}, headers=once).expect(201)
    assert jobs.story("k") == ["started", {"n": 1}, "retrying", "started", {"n": 1}]


def test_one_request_adds_to_many_logs(jobs):
    jobs.put_all([{"key": "a", "log": True}, {"key": "b"}, {"key": "c", "log": True}])
    leases = [item["lease"] for item in jobs.claim()]
    jobs.delete("c")
    logs = [{"lease": lease, "events": [{"n": n}]} for n, lease in enumerate(leases + leases[:1])]
    results = jobs.post("log", {"logs": logs}).expect()["results"]
    assert [each.get("seq", each.get("code")) for each in results] == [1, "not_found", "lost", 2]
    assert jobs.story("a") == ["started", {"n": 0}, {"n": 3}]
    assert not jobs.board_info("b")["finite"]


def nested(levels):
    return json.loads('{"a":' * levels + "1" + "}" * levels)


@pytest.mark.parametrize(
    "body, status, cause",
    [
        ({}, 400, "needs lease"),
        ({"lease": "x"}, 400, "needs events"),
        ({"lease": "x", "events": [{}, "text"]}, 400, "event 2 in the body must be an object"),
        ({"lease": "x", "events": [{}] * 1001}, 413, "1000"),
        ({"lease": "x", "events": [{"a": "x" * 256 * KIB}]}, 413, "event 1"),
        ({"lease": "x", "events": [nested(65)]}, 400, "levels"),
        ({"lease": "x", "events": [nested(64)]}, 409, "lease has ended"),
        ({"lease": "x", "events": {}}, 409, "lease has ended"),
        ({"logs": [{"lease": "x", "events": [nested(65)]}]}, 400, "levels"),
        ({"logs": [{"lease": "x", "events": [nested(64)]}, {}]}, 400, "log 2 needs lease"),
        ({"logs": [{"lease": "x", "events": [{}] * 600}] * 2}, 413, "1000"),
        ({"logs": [], "lease": "x"}, 400, "both"),
        ({"lease": "x", "truncated": True}, 409, "lease has ended"),
        ({"lease": "x", "truncated": True, "events": [{}]}, 400, "alone"),
        ({"logs": []}, 400, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(jobs, body, status, cause):
    assert cause in jobs.post("log", body).expect(status)["detail"]


@pytest.mark.parametrize("key", ["a b", "é", "a/../b", "a}", "k" * 128])
def test_a_key_that_cannot_name_a_log_is_refused_with_its_batch(jobs, key):
    refusal = jobs.post("items", [{"key": "fine"}, {"key": key, "log": True}]).expect(400)
    assert refusal["code"] == "invalid_name" and "item 2" in refusal["detail"]
    assert jobs.all_stored() == []


def test_a_job_without_a_key_and_one_put_by_query_have_logs(jobs):
    (key,) = jobs.post("items", {"value": 1, "log": True}).expect()["keys"]
    jobs.api.request("PUT", f"{jobs.path}/item", 1, key="a~b", log="true").expect()
    jobs.take()
    assert jobs.story(key) == jobs.story("a~b") == ["started", "done"]


def test_a_log_is_read_as_any_board_is(jobs, board):
    jobs.put("k", log=True)
    item, name = jobs.claim_one(), f"{jobs.name}~k"
    jobs.log(item, {"n": 1}).expect(201)
    jobs.retry(item, dead=True)
    jobs.api.post(f"/boards/{board}/events", {}).expect(201)

    several = jobs.api.get("/events", boards=f"{name},{board}").expect()
    assert several["ended"] == [name] and len(several["events"]) == 4
    assert "event: end" in jobs.api.get(f"/boards/{name}/stream").expect().text
    assert jobs.api.get(f"/boards/{name}/state").expect()["state"] == {}
    stream = jobs.api.get(f"/v1/stream/{name}").expect()
    assert stream.json == [{"attempt": 1}, {"n": 1}, {"job": "dead"}]
    assert stream.headers["Stream-Closed"] == "true"


def test_deleting_a_queue_removes_its_boards_and_wakes_their_readers(jobs):
    jobs.put_all(numbered(1200, log=True))
    jobs.take(100)
    jobs.put("k000000", log=True)
    assert jobs.history()
    reader = jobs.start_reading("k001199")
    jobs.api.delete(jobs.path).expect(204)
    told = reader.reply().expect()
    assert told["pleaseReload"] and told["pleaseWait"] <= SECOND and jobs.all_stored() == []


def test_only_the_counters_outlast_a_day(timed_jobs):
    timed_jobs.put_all(numbered(3, log=True))
    timed_jobs.take(2)
    assert len(timed_jobs.history()) == 2
    timed_jobs.stack.clock.advance(2 * HOUR)
    assert timed_jobs.story("k000000") == [] and timed_jobs.board_info("k000002")["finite"]
    timed_jobs.take()
    timed_jobs.stack.clock.advance(24 * HOUR + 1)
    assert timed_jobs.all_stored() == ["meta"]


def test_a_forgotten_queue_takes_its_boards_along(timed_stack, queue):
    jobs = Queue(timed_stack("--forget", "*=1m"), queue)
    jobs.put_all(numbered(3, log=True))
    jobs.stack.clock.advance(HOUR)
    jobs.take(1)
    assert len(jobs.history()) == 1 and jobs.board_info("k000002")["finite"]
    jobs.take()
    jobs.stack.clock.advance(30 * SECOND)
    assert len(jobs.history()) == 3
    jobs.stack.clock.advance(31 * SECOND)
    wait_until(lambda: jobs.all_stored() == [], "the queue to be forgotten")


def test_a_damaged_log_does_not_stop_its_job(jobs):
    jobs.put("k", log=True)
    jobs.redis.set(jobs.redis_key("events", board="k"), "foreign")
    jobs.ack(jobs.claim_one())
    assert jobs.story("k") == ["started", "done"]
