"""put and work, while the servers behind them are killed and workers are stopped at any moment."""

import random
import signal
import subprocess
import time

from harness import PATIENCE, PROGRAM, wait_until


def start(*words, **options):
    return subprocess.Popen([PROGRAM, *map(str, words)], **options)


def test_every_item_is_stored_once_and_done(private_stack, tmp_path):
    stack, count = private_stack(persistent=True), 1200
    stack.redis.client.config_set("appendfsync", "always")
    url, done = f"{stack.url}/queues/a", tmp_path / "done"
    put = start("put", url, "--lines", stdin=subprocess.PIPE, bufsize=0)
    record = f'echo "$ITEM_KEY" >>{done}'
    work = start("work", url, "--jobs=4", "--lease=3s", "--", "sh", "-c", record)
    try:
        victims = [stack.web, stack.tidings, stack.web, stack.tidings, stack.redis]
        for number in range(count):
            put.stdin.write(b"%d\n" % number)
            time.sleep(0.002)  # so that requests are under way when a server is killed
            if number % 200 == 199 and victims:
                victim = victims.pop(0)
                victim.kill()
                victim.start()
        put.stdin.close()
        assert put.wait(PATIENCE) == 0
        wait_until(lambda: stack.api.get("/queues/a").expect()["acked"] == count, "every ack")
        work.terminate()
        assert work.wait(PATIENCE) == 0
    finally:
        put.kill()
        work.kill()
    stack.api.get("/queues/a").expect(puts=count, ready=0, delayed=0, leased=0, dead=0)
    assert set(map(int, done.read_text().split())) == set(range(count))


def test_a_stop_that_races_a_put_leaves_nothing_leased(private_stack):
    stack, chance = private_stack(), random.Random(1)
    for number in range(20):
        path = f"/queues/q{number}"
        # The last command's claim must not pass for this one's, which shows that it is running.
        wait_until(lambda: stack.api.metric("tidings_held_requests") == 0, "no claim to be left")
        work = start("work", stack.url + path, "--", "true")
        try:
            wait_until(lambda: stack.api.metric("tidings_held_requests") == 1, "its claim")
            put = stack.api.send("POST", f"{path}/items", {"key": "a"})
            time.sleep(chance.uniform(0, 0.002))
            work.send_signal(signal.SIGTERM)
            put.reply().expect()
            assert work.wait(PATIENCE) == 0
        finally:
            work.kill()
        counts = stack.api.get(path).expect(leased=0)
        assert counts["ready"] + counts["acked"] == 1
