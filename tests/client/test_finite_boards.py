"""Following a board to its end, and through a cache."""

import pytest

from .test_subscriptions import either_way

FINITE = """
    const create = (name) => request(`${url}/boards/${name}`, { method: "PUT", body: {} });
    const live = connect({ url, stream });"""


@either_way
def test_follow_gives_a_long_answer_from_its_beginning_and_ends(node, stream):
    script = """
    await create(a);
    for (const n of range(12)) await live.append(a, numbered(range(1000).map((i) => n * 1000 + i)));
    const [early, late] = [recorder({ stream }), recorder({ stream })];
    follow(`${url}/boards/${a}/events`, early);
    await until(() => early.seen.events.length, 12000);
    await live.append(a, { n: 12000 }, { close: true });
    follow(`${url}/boards/${a}/events`, late);
    for (const { seen } of [early, late]) {
      await until(() => seen.status, "stopped");
      same([seen.events, seen.ends, seen.errors], [range(12001), 1, []]);
    }"""
    node(FINITE + script, stream=stream)


@either_way
def test_a_board_that_ends_leaves_the_shared_request(node, stream):
    script = """
    await create(a);
    const [first, unborn, ordinary, late] = range(4).map(() => recorder());
    live.subscribe(a, first);
    live.subscribe(b, unborn);
    const last = live.subscribe(c, ordinary);
    await until(waiting, [3]);
    await live.append(a, { n: 1 }, { close: true });
    await until(() => [first.seen.events, first.seen.ends, waiting()], [[1], 1, [2]]);
    live.subscribe(a, late);
    await until(() => [late.seen.events, late.seen.ends], [[1], 1]);
    await live.append(c, { n: 2 });
    await until(() => ordinary.seen.events, [2]);
    last.close();
    await create(b);
    await live.append(b, { n: 3 });
    await until(() => [unborn.seen.events, waiting()], [[3], [1]]);
    await live.append(b, [], { close: true });
    await until(() => [unborn.seen.ends, unborn.seen.losses], [1, []]);"""
    node(FINITE + script, stream=stream)


@either_way
def test_follow_of_several_boards_ends_with_the_last(node, stream):
    script = """
    await Promise.all([a, b].map(create));
    const both = recorder({ stream });
    follow(`${url}/events?boards=${a},${b}`, both);
    await until(waiting, [2]);
    await live.append(a, { n: 1 }, { close: true });
    await until(() => [both.seen.events, waiting(), both.seen.ends], [[1], [1], 0]);
    await live.append(b, { n: 2 }, { close: true });
    await until(() => [both.seen.events, both.seen.ends], [[1, 2], 1]);"""
    node(FINITE + script, stream=stream)


@pytest.mark.parametrize("wait_ms", [0, 25000])
def test_a_cached_board_is_followed_without_a_loop(node, private_site, wait_ms):
    site = private_site("--cache", "*=1s")
    script = """
    const [alone, shared] = [recorder(), recorder()];
    const live = connect({ url, stream: false });
    live.subscribe(a, shared);
    const stop = follow(`${url}/boards/${a}/events?waitMs=${waitMs}`, alone);
    const started = Date.now();
    for (const n of range(2)) {
      await live.append(a, { n });
      await until(() => [alone.seen.events, shared.seen.events], [range(n + 1), range(n + 1)]);
    }
    assert.ok(requests.length < 15 + (Date.now() - started) / 200, `${requests.length} requests`);
    stop();
    live.close();"""
    node(script, on=site, waitMs=wait_ms)


def test_a_cache_that_repeats_an_empty_held_reply_is_asked_once_a_second(node, private_site):
    site = private_site()
    reply = '{"ready":true,"next":"/stuck/events?from=0","pleaseWait":0,"events":[]}'
    (site.dir / "nginx-extra.conf").write_text(f"location /stuck/ {{ return 200 '{reply}'; }}")
    site.web.restart()
    script = """
    clock.isRunning = false;
    const stop = follow(`${url}/stuck/events`, {});
    for (const asked of [2, 3, 4]) {
      await until(() => [requests.length, clock.timeouts()], [asked, [1000]]);
      clock.advance(1000);
    }
    stop();"""
    node(script, on=site)
