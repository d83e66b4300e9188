"""`tidings export`, and `tidings put` of what it prints."""

import json
import random
import subprocess

import pytest
from commands import Command, tidings, url_of
from queues import HOUR, KIB, MINUTE, Queue, b64, keys, numbered
from tokens import mint

from harness import IS_SANITIZED

SETTINGS = {
    "history": 0,
    "paused": True,
    "rate": {"max": 100, "perMs": 1000},
    "maxLeased": 9,
    "maxAttempts": 3,
    "keepBackoff": True,
    "perGroup": {"maxLeased": 2, "rate": {"max": 5, "perMs": MINUTE}},
    "backoff": {"firstMs": 10, "maxMs": HOUR},
    "timeoutMs": MINUTE,
}


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


@pytest.fixture
def copy(stack, new_name):
    return Queue(stack, new_name())


def export(q, *flags):
    return tidings("export", url_of(q), *flags).stdout


def exported_keys(q, *flags):
    return keys(map(json.loads, export(q, *flags).splitlines()))


def deliveries(q):
    """Takes all that is ready, and gives the keys of each group in their order."""
    groups = {}
    while items := q.take():
        for item in items:
            groups.setdefault(item.get("group"), []).append(item["key"])
    return groups


def test_export_keeps_failures_but_not_an_attempt_that_is_under_way(q, stack, new_name):
    q.put_all([{"key": "dead"}, {"key": "failing"}])
    dead, failing = q.claim()
    q.retry(dead, dead=True, error='no "way"\n')
    q.retry(failing, delayMs=0, error="not yet")
    q.claim_one()
    copy = Queue(stack, new_name())
    tidings("put", url_of(copy), input=tidings("export", url_of(q)).stdout)
    copy.item("dead").expect(state="dead", attempts=1, error='no "way"\n')
    copy.item("failing").expect(state="ready", attempts=1, error="not yet")


def test_export_gives_what_put_takes_back(q, stack, new_name):
    exact = '{"key":"exact","value":[1234567890123456789,1.10,"\\ud800"]}\n'
    tidings("put", url_of(q), input=exact)
    q.put_all([{"keyBase64": b64(b"\xff"), "valueBase64": b64(b"\0"), "priority": 3, "version": 8}])
    q.put("later", delayMs=HOUR)
    q.put_all(numbered(1100))
    q.claim(max=1)

    exported = tidings("export", url_of(q)).stdout
    assert exact.encode() in exported and len(exported.splitlines()) == 1103
    copy = Queue(stack, new_name())
    tidings("put", url_of(copy), input=exported)
    copy.counts().expect(ready=1102, delayed=1)
    copy.item("later").expect(runAt=q.item("later")["runAt"])
    only_ready = tidings("export", url_of(copy), "--state", "ready").stdout.splitlines()
    assert only_ready == [line for line in exported.splitlines() if b"later" not in line]
    assert b'"priority":3,"version":8' in only_ready[1]
    assert tidings("export", url_of(q), "--prefix=ex").stdout == exact.encode()


def test_each_group_keeps_its_order(q, copy):
    chance = random.Random(1)
    items = [
        {**item, "group": chance.choice([None, "a", "é"]), "priority": chance.choice([0, 0, 5])}
        for item in numbered(1500)
    ]
    q.put_all(chance.sample(items, len(items)))
    q.retry(*q.claim(max=50), delayMs=0)
    q.put_all([{"key": item["key"], "group": "moved"} for item in chance.sample(items, 50)])
    exported = export(q)
    tidings("put", url_of(copy), input=exported)
    assert b"place" not in exported and export(copy) == exported
    assert deliveries(copy) == deliveries(q)


def test_leased_dead_and_delayed_items_keep_their_order(timed, queue, new_name):
    q, copy = Queue(timed, queue), Queue(timed, new_name())
    for key, delay_ms in [("a", 3000), ("c", 1000), ("b", 1000), ("d", HOUR)]:
        q.put(key, delayMs=delay_ms)
    q.put_all([{"key": key} for key in "zwxyv"])
    _, w, x, y = q.claim(max=4)
    for item in (y, w, x):
        timed.clock.advance(1)
        q.retry(item, dead=True)
    exported = export(q)
    timed.clock.advance(2000)
    tidings("put", url_of(copy), input=exported)
    assert exported_keys(copy, "--state", "dead") == list("ywx")
    timed.clock.advance(1001)
    assert keys(copy.take()) == list("zvcba")
    copy.item("d").expect(runAt=q.item("d")["runAt"])


def test_a_parked_value_keeps_its_delay(timed, queue, new_name):
    q, copy = Queue(timed, queue), Queue(timed, new_name())
    q.put("a", 1)
    q.claim_one()
    q.put("a", 2, delayMs=MINUTE)
    tidings("put", url_of(copy), input=export(q))
    copy.item("a").expect(value=2, state="delayed", readyInMs=MINUTE)


def test_a_delay_does_not_depend_on_this_machines_clock(timed, queue):
    q = Queue(timed, queue)
    timed.clock.advance(HOUR)
    q.put("a", delayMs=MINUTE)
    assert json.loads(export(q))["runAt"] == q.item("a")["runAt"]


def test_settings_come_first_and_come_back(q, copy):
    q.set(**SETTINGS)
    q.put("a")
    exported = export(q)
    first, second = map(json.loads, exported.splitlines())
    assert (first, second) == ({"settings": SETTINGS}, {"key": "a", "value": None})
    assert "paused" in tidings("put", url_of(copy), "--group=g", input=exported).stderr
    assert copy.set() == SETTINGS and copy.claim() == [] and keys(copy.walk()) == ["a"]


def test_a_default_does_not_undo_a_setting_of_the_target(q, copy):
    assert export(q) == b""
    q.set(maxAttempts=3)
    copy.set(paused=True)
    tidings("put", url_of(copy), input=export(q))
    copy.api.get(f"{copy.path}/settings").expect(paused=True, maxAttempts=3)


def test_one_part_of_a_setting_leaves_the_other_one_of_the_target(q, copy):
    rate = {"max": 5, "perMs": MINUTE}
    q.set(perGroup={"maxLeased": 2}, backoff={"firstMs": 5})
    copy.set(perGroup={"rate": rate}, backoff={"maxMs": 9})
    tidings("put", url_of(copy), input=export(q))
    assert copy.set()["perGroup"] == {"maxLeased": 2, "rate": rate}
    assert copy.set()["backoff"] == {"firstMs": 5, "maxMs": 9}


def test_a_filter_gives_only_items(q):
    q.set(maxAttempts=3)
    q.put_all([{"key": "b", "group": "x &é"}, {"key": "c"}, {"key": "a", "group": "x &é"}])
    assert exported_keys(q, "--group", "x &é") == ["b", "a"]
    assert exported_keys(q, "--state", "ready") == ["b", "c", "a"]
    assert exported_keys(q, "--prefix", "c") == ["c"]
    assert "group" in tidings("export", url_of(q), "--group=", status=1).stderr


def test_settings_need_the_scope_manage_before_any_item_is_stored(guarded, queue):
    url, text = f"{guarded.url}/queues/{queue}", b'{"settings":{"maxLeased":1}}\n{"key":"a"}\n'
    weak, strong = ({"TIDINGS_TOKEN": mint(f"{it}:{queue}")} for it in ("put", "inspect"))
    errors = tidings("put", url, input=text, env=weak, status=1).stderr
    assert "manage" in errors and "no item was stored" in errors
    assert tidings("export", url, env=strong).stdout == b""
    tidings("put", url, input=text, env={"TIDINGS_TOKEN": mint(f"put:{queue} manage:{queue}")})
    assert tidings("export", url, env=strong).stdout == text.replace(b'"a"', b'"a","value":null')


@pytest.mark.parametrize(
    "text, cause, stored",
    [
        ('{"settings":{"paused":true,"maxLeased":0}} {"key":"a"}', "maxLeased", []),
        ('{"settings":7} {"key":"a"}', "must be a JSON object", []),
        ('{"settings":{"paused":true},"key":"a"}', 'unknown field "settings"', []),
        ('{"key":"a"}\n{"settings":{"paused":true}} {"key":"b"}', "line 2: settings can", ["a"]),
    ],
    ids=range(4),
)
def test_settings_that_are_bad_or_late_change_nothing(q, text, cause, stored):
    assert cause in tidings("put", url_of(q), input=text, status=1).stderr
    assert keys(q.walk()) == stored and not q.set()["paused"]


def test_values_wait_in_a_file_that_is_never_left_behind(q, running, tmp_path):
    for key in range(120):
        q.put(f"{key}", "v" * 250 * KIB)
    folder = {"TMPDIR": str(tmp_path)}
    command = running(Command("export", url_of(q), env=folder, stdout=subprocess.PIPE))
    with command.process.stdout as printed:
        assert printed.read(1) == b"{"
        assert IS_SANITIZED or command.peak_memory() < 25e6
        assert list(tmp_path.iterdir()) == []
        assert printed.read().count(b"\n") == 120
    assert command.status() == 0
    q.api.delete(q.path).expect(204)


def test_a_missing_temporary_folder_is_named(q, tmp_path):
    errors = tidings("export", url_of(q), env={"TMPDIR": str(tmp_path / "no")}, status=1).stderr
    assert "TMPDIR" in errors and f"{tmp_path}/no" in errors
