"""The sentences that tests of boards are made of."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qs, urlsplit

from harness import wait_until

KIB = 1024
MIB = 1024 * KIB
LONG_WAIT = 55_000  # longer than the client's patience, so only a wake-up passes a test
KEY_SUFFIXES = ("seq", "events", "marks", "state", "replies", "replytimes")
HELD = "tidings_held_requests"


def numbered(*bounds):
    """numbered(2, 4) is [{"n": 2}, {"n": 3}]."""
    return [{"n": n} for n in range(*bounds)]


def sized(size):
    """The text of an event that is exactly this many bytes."""
    return '{"x":"%s"}' % ("x" * (size - 8))


def query_of(url):
    return {name: value for name, (value,) in parse_qs(urlsplit(url).query).items()}


def append(api, board, body, **options):
    return api.post(f"/boards/{board}/events", body, **options).expect(201)


def poll(api, board, **options):
    return api.get(f"/boards/{board}/events", **options).expect(200)


def info(api, board):
    return api.get(f"/boards/{board}").expect(200)


def head(api, board):
    return info(api, board)["cursor"]


def data(reply):
    """What was appended, from a poll reply that is not a reload."""
    reply.expect(200, ready=True, pleaseReload=False)
    return [event["data"] for event in reply["events"]]


def seqs(events):
    return [event["seq"] for event in events]


def expect_reload(reply, reason):
    reply.expect(200, ready=False, pleaseReload=True, events=[], reason=reason)
    assert reply["pleaseWait"] > 0
    return reply


def expect_unused(api, board):
    info(api, board).expect(nextSeq=0, count=0)


def is_cluster(stack):
    return "+cluster:" in stack.redis.url


def key(stack, board, suffix):
    return (
        f"kanbo:{{board-{board}}}-{suffix}"
        if is_cluster(stack)
        else f"kanbo:board-{board}-{suffix}"
    )


def keys_of(stack, board):
    return sorted(stack.redis.client.scan_iter(f"*{board}*", count=10_000))


def expire(stack, board):
    """What Redis does when the list's time is up."""
    stack.redis.client.delete(key(stack, board, "events"))


def snapshot(stack, board):
    """A copy of a board's keys, as a backup or a lagging replica would hold."""
    client = stack.redis.client
    keys = [key(stack, board, suffix) for suffix in KEY_SUFFIXES]
    return {name: (max(client.pttl(name), 0), client.dump(name) or "") for name in keys}


def restore(stack, copy):
    """Puts a snapshot back in one step, and like a real restore tells no subscriber."""
    script = """
        for i, name in ipairs(KEYS) do
            redis.call('DEL', name)
            if ARGV[2 * i] ~= '' then redis.call('RESTORE', name, ARGV[2 * i - 1], ARGV[2 * i]) end
        end"""
    arguments = [part for saved in copy.values() for part in saved]
    stack.redis.client.eval(script, len(copy), *copy, *arguments)


def flush(stack, board):
    """FLUSHALL, as one board sees it."""
    restore(stack, {key(stack, board, suffix): (0, "") for suffix in KEY_SUFFIXES})


def is_watched(stack, board):
    """Whether any worker subscribes to this board's notifications."""
    everywhere = {"target_nodes": "all"} if is_cluster(stack) else {}
    return bool(stack.redis.client.pubsub_channels(f"*{board}*", **everywhere))


def wait_until_watched(stack, board):
    wait_until(lambda: is_watched(stack, board), f"a subscription to {board}")


def wait_until_held(api, count):
    wait_until(lambda: api.metric(HELD) == count, f"{count} held requests")


def hold(stack, board, api=None, **options):
    """Sends a poll from the head and returns it, unanswered, once Tidings holds it."""
    api = api or stack.api
    options = {"from_": head(api, board), "waitMs": LONG_WAIT, **options}
    held = api.send("GET", f"/boards/{board}/events", **options)
    wait_until_watched(stack, board)
    return held


def hold_at_rest(stack, board, **options):
    """The same on a test's clock, once the poll has no more to ask of Redis."""
    held = hold(stack, board, **options)
    stack.settle()
    return held


def is_still_held(stack):
    """Whether, on a test's clock, no held request has ended when all has been done."""
    stack.settle()
    return not stack.tidings.hooks.count("hold_ended")


def follow(api, url, count):
    """Follows `next` until `count` events have come, and returns them."""
    events = []

    def has_all():
        nonlocal url
        reply = api.get(url).expect(200, pleaseReload=False)
        events.extend(reply["events"])
        url = reply["next"]
        return len(events) >= count

    wait_until(has_all, f"{count} events")
    return events


def at_once(count, action):
    """Runs action(0) to action(count - 1) side by side, and returns their results."""
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(action, range(count)))


def set_state(api, board, changes, **fields):
    """Posts a dict of changes as one batch, each with these further fields."""
    batch = [{"key": name, "value": value, **fields} for name, value in changes.items()]
    return api.post(f"/boards/{board}/state", batch)


def state_of(api, board):
    return api.get(f"/boards/{board}/state").expect(200)["state"]


def create(api, board, **terms):
    return api.put(f"/boards/{board}", terms).expect(201)


def close(api, board, body=None):
    return append(api, board, body, close=True)
