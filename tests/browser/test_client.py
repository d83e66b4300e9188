"""tidings.js when all is well, and when the page has missed events."""

import gzip

import pytest

from harness import ROOT

from .follower import LONG_HOLD, Follower, is_held, post

either_way = pytest.mark.parametrize("way", [None, "stream"], ids=["poll", "stream"])


def test_the_client_is_under_14_kb_gzipped():
    assert len(gzip.compress((ROOT / "nginx/www/tidings.js").read_bytes())) < 14 * 1024


@either_way
def test_events_arrive_once_and_in_order_from_the_embedded_url(site, visit, board, way):
    post(site, board, "before")
    url = site.api.get(f"/boards/{board}/poll-url").text
    post(site, board, "while loading")
    page = Follower(visit, site.url, url, way).waits()
    for first in (0, 1000):
        post(site, board, *range(first, first + 1000))
    long = "línea\n\u2028😀" * 8000
    post(site, board, long)
    page.sees(events=["while loading", *range(2000), long])
    assert page["statuses"][0] == "connecting"
    assert any("/stream" in request["url"] for request in page["requests"]) == bool(way)


@either_way
def test_several_boards_and_the_loss_of_one(site, visit, new_name, way):
    a, b = new_name(), new_name()
    page = Follower(visit, site.url, f"/events?boards={a},{b}&from=now", way, "onReload").waits()
    post(site, a, 1)
    page.sees(events=[1])
    post(site, b, 2)
    page.sees(events=[1, 2])
    site.api.delete(f"/boards/{b}", purge=True).expect(204)
    post(site, b, "lost in the reset")
    page.sees(reloads=lambda losses: [loss["lost"] for loss in losses] == [[b]])
    post(site, a, 3)
    page.sees(events=lambda events: events[:2] == [1, 2] and events[-1] == 3, loads=1)


def test_state_comes_first_and_again_after_a_loss(site, visit, board):
    state = f"/boards/{board}/state"
    site.api.post(state, {"key": "a", "value": 1}).expect(201)
    page = Follower(visit, site.url, state).sees(states=[{"a": 1}], status="live")
    post(site, board, 1)
    page.sees(events=[1])
    page.window.set_offline(True)
    page.sees(status="reconnecting")
    site.api.post(state, {"key": "b", "value": 2}).expect(201)
    site.api.delete(f"/boards/{board}").expect(204)
    page.window.set_offline(False)
    page.sees(states=[{"a": 1}, {"a": 1, "b": 2}], status="live", events=[1], loads=1)


def test_a_cached_page_reloads_once_and_then_says_it_is_stale(site, visit, board):
    post(site, board, "gone")
    site.api.delete(f"/boards/{board}").expect(204)
    page = Follower(visit, site.url, f"/boards/{board}/events?from=0")
    page.sees(loads=2, status="stale")
    post(site, board, 1)
    page.sees(events=[1], loads=2)


def test_without_holding_it_waits_as_long_as_it_is_asked_to(site, visit, new_name):
    board = new_name("brief")
    page = Follower(visit, site.url, f"/boards/{board}/events?waitMs=0").sees(status="live")
    requests = page.asks_again(4)["requests"][-3:]
    assert not any(map(is_held, requests))
    assert requests[2]["at"] - requests[0]["at"] > 2 * 100


def test_a_handler_that_throws_loses_and_repeats_nothing(site, visit, chromium, board):
    page = Follower(visit, site.url, f"/boards/{board}/events").waits()
    site.api.post(f"/boards/{board}/events", [{"n": 1, "poison": True}, {"n": 2}]).expect(201)
    page.sees(events=[1, 2])
    (error,) = page.window.expect(chromium.errors, bool)
    assert "the page's own bug" in error


def test_a_refusal_stops_it_with_the_reason(site, visit, board):
    page = Follower(visit, site.url, f"/boards/{board}/events?from=soon")
    page.sees(statuses=["connecting", "stopped"], errors=["invalid_cursor"])
    page.start_append(f"/boards/{board}/events", "{")
    page.sees(appended="invalid_json")


def test_stopping_frees_the_connection(private_site, visit, board):
    site = private_site()
    page = Follower(visit, site.url, f"/boards/{board}/events?{LONG_HOLD}").is_held_by(site)
    page.window.run("stopFollowing()")
    page.window.expect(site.held, 0)
    page.sees(status="stopped")


def test_stopping_at_once_leaves_no_timer(site, visit, board):
    script = """const running = new Set();
        window.setInterval = (tick) => (running.add(tick), tick);
        window.clearInterval = (tick) => running.delete(tick);
        tidings.follow(arguments[0], {})();
        return new Promise((resolve) => setTimeout(() => resolve(running.size)))"""
    assert Follower(visit, site.url).window.run(script, f"/boards/{board}/events") == 0


def test_a_page_of_an_allowed_origin_follows_and_appends(site, private_site, visit, board):
    other = private_site("--allow-origin", site.url)
    url = f"{other.url}/boards/{board}/events"
    page = Follower(visit, f"{site.url}/no-csp", url).waits()
    page.start_append(url, {"n": 1})
    page.sees(events=[1], appended={"seq": 0, "count": 1, "nextSeq": 1})
