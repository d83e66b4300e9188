"""A release's items are delivered as they would have been, and its leases hold."""

from base64 import b64decode

import pytest

from .scene import BYTES, HOUR, IDEMPOTENCY_KEYS, LARGE, MINUTE, SECOND, once

READY_JOBS = ["ready-first", "merged", "expired"]


class Queue:
    def __init__(self, site, name):
        self.site, self.name, self.path = site, name, f"/queues/{name}"

    def get(self, route="", **query):
        return self.site.api.get(self.path + route, **query)

    def post(self, route, body, **options):
        return self.site.api.post(self.path + route, body, **options)

    def item(self, key):
        return self.get("/item", key=key)

    def put(self, key, **fields):
        (result,) = self.post("/items", {"key": key, **fields}).expect(200)["results"]
        return result

    def claim(self):
        return self.post("/claim", {"max": 100, "leaseMs": HOUR}).expect(200)["items"]

    def claim_keys(self):
        return [item["key"] for item in self.claim()]

    def use(self, route, *keys, **options):
        """Uses the leases that the release gave for these keys."""
        leases = [self.site.given[f"lease {self.name} {key}"] for key in keys]
        return self.post(route, {"leases": leases, **options}).expect(200)["results"]

    def assert_ready_at(self, ms, *keys):
        self.site.go_to(ms - 1)
        assert self.claim_keys() == []
        self.site.go_to(ms)
        assert self.claim_keys() == list(keys)


@pytest.fixture
def jobs(site):
    return Queue(site, "jobs")


def facts(items, *names):
    return [tuple(item[name] for name in names) for item in items]


def test_ready_items_keep_their_order_attempts_and_writes(site, jobs):
    assert jobs.put("new", value=3) == "added"
    assert facts(jobs.claim(), "key", "value", "attempt", "writes") == [
        ("ready-first", 1, 1, 1),
        ("merged", 2, 1, 2),
        ("expired", 1, 2, 1),
        ("new", 3, 1, 1),
    ]
    assert Queue(site, "priorities").claim_keys() == [f"p{n}" for n in range(9, -1, -1)]


def test_large_and_binary_contents_are_delivered(site):
    small, large, _, empty, text = Queue(site, "contents").claim()
    assert [b64decode(item["keyBase64"]) for item in (small, large)] == [BYTES, BYTES * 2]
    assert [b64decode(item["valueBase64"]) for item in (small, large)] == [BYTES, BYTES * 200]
    assert facts([empty, text], "key", "value") == [("é/no value", None), ("large", LARGE)]


def test_delays_and_leases_end_on_time(site, jobs):
    assert jobs.claim_keys() == READY_JOBS
    jobs.assert_ready_at(30 * SECOND, "failing")
    jobs.assert_ready_at(40 * SECOND, "delayed")
    assert jobs.put("debounced", delayMs=50 * SECOND) == "replaced"
    jobs.assert_ready_at(55 * SECOND, "debounced")  # its first put's maxDelayMs
    jobs.assert_ready_at(MINUTE, "leased", "parked", "deleted-and-put")
    jobs.item("last-attempt").expect(200, state="dead", attempts=3)
    jobs.item("leased").expect(200, value=LARGE, attempts=2)
    assert jobs.use("/ack", "leased", "parked", "deleted", "last-attempt") == ["lost"] * 4


def test_a_queue_whose_clock_stepped_back_keeps_its_time(site):
    queue = Queue(site, "stepped")
    assert queue.put("new") == "added"
    assert queue.claim_keys() == ["before", "after", "new"]
    queue.assert_ready_at(10 * SECOND, "delayed")


def test_leases_can_be_extended_and_acknowledged(site, jobs):
    held = ("leased", "parked", "deleted", "deleted-and-put")
    extended = jobs.use("/extend", *held, leaseMs=HOUR)
    assert extended == ["extended", "superseded", "extended", "superseded"]
    site.go_to(2 * MINUTE)
    assert jobs.use("/ack", *held) == ["done", "requeued", "done", "requeued"]
    jobs.item("leased").problem(404, "not_found")
    jobs.item("deleted").problem(404, "not_found")
    for key in ("parked", "deleted-and-put"):
        jobs.item(key).expect(200, state="ready", value=2, attempts=0, writes=1)


def test_a_bare_extend_never_shortens_a_lease(site, jobs):
    for key in ("leased", "parked"):
        before = jobs.item(key)["leaseEndsInMs"]
        jobs.use("/extend", key)
        assert jobs.item(key)["leaseEndsInMs"] >= before > 30 * SECOND
    site.go_to(MINUTE - 1)
    assert jobs.use("/extend", "last-attempt") == ["extended"]
    assert jobs.item("last-attempt")["leaseEndsInMs"] >= 30 * SECOND


@pytest.mark.since("1.1")
def test_a_bare_extend_renews_a_lease_for_as_long_as_it_was_claimed_for(site):
    queue = Queue(site, "results")
    for ms in (40 * SECOND, 80 * SECOND):
        site.go_to(ms)
        queue.use("/extend", "held")
        queue.item("held").expect(200, leaseEndsInMs=MINUTE)


def test_a_burst_whose_start_is_unknown_keeps_its_cap(site, jobs):
    site.go_to(10 * SECOND)
    jobs.put("debounced", delayMs=50 * SECOND, maxDelayMs=55 * SECOND)
    jobs.item("debounced").expect(200, readyInMs=45 * SECOND)


def test_leases_can_be_retried(jobs):
    results = jobs.use("/retry", "leased", "parked", "deleted", "last-attempt", delayMs=500)
    assert results == ["retrying", "requeued", "lost", "dead"]
    jobs.item("leased").expect(200, state="delayed", readyInMs=500, value=LARGE, attempts=1)
    jobs.item("parked").expect(200, state="ready", value=2, attempts=0, writes=2)


def test_leases_that_had_ended_are_lost(jobs):
    for route in ("/extend", "/retry", "/ack"):
        assert jobs.use(route, "expired", "finished", "dead", "failing") == ["lost"] * 4


def test_puts_meet_each_key_in_its_state(jobs):
    keys = ("ready-first", "delayed", "dead", "leased", "deleted")
    assert [jobs.put(key) for key in keys] == ["replaced"] * 3 + ["parked"] * 2


def test_a_dead_item_can_be_redriven(jobs):
    jobs.item("dead").expect(200, state="dead", error="no such file")
    jobs.post("/redrive", {}).expect(200, redriven=1)
    assert jobs.claim_keys() == [*READY_JOBS, "dead"]


def test_versions_hold_and_a_finished_one_for_an_hour(site, jobs):
    site.go_to(HOUR - 1)
    assert [jobs.put("merged", version=n) for n in (4, 5)] == ["stale", "replaced"]
    assert jobs.put("finished", version=6) == "stale"
    site.go_to(HOUR + 1)
    assert jobs.put("finished", version=6) == "added"


def test_a_delete_by_prefix_forgets_a_finished_version(site, jobs):
    site.api.delete("/queues/jobs/items", prefix="f").expect(200, deleted=1)  # "failing"
    assert jobs.put("finished", version=6) == "added"


def test_counters_go_on(site):
    queue = Queue(site, "drained")
    site.go_to(2 * HOUR)
    assert queue.put("b") == "added"
    queue.post("/take", {}).expect(200)
    queue.get().expect(200, ready=0, puts=3, coalesced=1, acked=2)


def test_walks_go_on(site):
    page = site.api.get(site.given["second page of jobs"]).expect(200)
    assert [item["key"] for item in page["items"]] == [
        "expired",
        "failing",
        "last-attempt",
        "leased",
    ]
    (item,) = site.api.get(site.given["last page of contents"]).expect(200, next=None)["items"]
    assert b64decode(item["keyBase64"]) == BYTES * 2


@pytest.mark.since("1.1")
def test_tags_still_guard(site, jobs):
    tags = {key: site.given[f"tag {key}"] for key in ("dead", "leased", "merged")}
    jobs.post("/redrive", {"keys": ["dead"], "ifTag": tags["dead"]}).expect(200, redriven=1)
    jobs.post("/release", {"keys": ["leased"], "ifTag": tags["leased"]}).expect(200, released=1)
    jobs.put("merged", value=3)
    site.api.delete("/queues/jobs/item", key="merged", ifTag=tags["merged"]).problem(409, "changed")


@pytest.mark.since("1.1")
def test_a_count_still_passes_over_what_came_after_it(site, jobs):
    assert jobs.put("new") == "added"
    jobs.get("/count").expect(200, count=12)
    jobs.get("/count", before=site.given["before"]).expect(200, count=11)


@pytest.mark.since("1.1")
def test_holders_schedules_and_outputs_last_their_time(site):
    queue = Queue(site, "results")
    queue.item("held").expect(200, holder="worker 7", leasedForMs=2 * SECOND)
    queue.assert_ready_at(20 * SECOND, "scheduled")
    site.go_to(HOUR - 1)
    queue.get("/output", key="done").expect(200, state="done", output={"pages": 3})
    site.go_to(HOUR + 1)
    queue.get("/output", key="done").problem(404, "not_found")


@pytest.mark.since("1.1")
def test_a_put_drops_an_old_output(site):
    queue = Queue(site, "results")
    assert queue.put("done") == "added"
    assert facts(queue.post("/take", {})["items"], "key") == [("done",)]
    queue.get("/output", key="done").problem(404, "not_found")


@pytest.mark.since("1.1")
def test_idempotency_keys_replay_for_ten_minutes(site):
    queue = Queue(site, "once")
    site.go_to(10 * MINUTE - 1)
    for spelling in IDEMPOTENCY_KEYS:
        again = queue.post("/items", [{"key": spelling}] * 2, headers=once(spelling))
        again.expect(200, results=["added", "replaced"])
        other = queue.post("/items", {"key": "other"}, headers=once(spelling))
        other.problem(422, "idempotency_mismatch")
    site.go_to(10 * MINUTE + 1)
    queue.post("/items", {"key": "other"}, headers=once("bare")).expect(200, results=["added"])


@pytest.mark.since("1.1")
def test_settings_still_limit(site):
    paused, rated, capped = (Queue(site, name) for name in ("paused", "rated", "capped"))
    assert paused.claim_keys() == capped.claim_keys() == []
    site.api.request("PATCH", "/queues/paused/settings", {"paused": False}).expect(200)
    assert capped.use("/retry", "a") == ["dead"]
    assert paused.claim_keys() == capped.claim_keys() == ["waiting"]
    rated.assert_ready_at(20 * SECOND, "waiting")


@pytest.mark.since("1.1")
def test_backoff_is_kept(site):
    queue = Queue(site, "backoff")
    assert queue.put("failing", value=2) == "replaced"
    queue.item("failing").expect(200, value=2, attempts=1, error="busy", readyInMs=28 * SECOND)
    queue.use("/retry", "parked", delayMs=500)
    queue.item("parked").expect(200, value=2, attempts=2)


@pytest.mark.since("1.1")
def test_a_drained_queue_that_nobody_opens_is_forgotten(site):
    site.go_to(30 * MINUTE + 1)
    drained = Queue(site, "temp-drained")
    drained.get("/settings").expect(200, maxAttempts=None)
    drained.get().expect(200, puts=0)
    Queue(site, "temp-refilled").get().expect(200, puts=3, ready=1)


@pytest.mark.since("1.1")
def test_a_put_keeps_a_drained_queue_from_being_forgotten(site):
    queue = Queue(site, "temp-drained")
    assert queue.put("b") == "added"
    site.go_to(HOUR)
    queue.get().expect(200, puts=3, ready=1)
    queue.get("/settings").expect(200, maxAttempts=5)


@pytest.mark.since("1.1")
@pytest.mark.parametrize("method, route", [("POST", "claim"), ("GET", "settings")])
def test_any_request_saves_a_drained_queues_settings(site, method, route):
    site.api.request(method, f"/queues/temp-drained/{route}").expect(200)
    site.go_to(HOUR)
    Queue(site, "temp-drained").get("/settings").expect(200, maxAttempts=5)
