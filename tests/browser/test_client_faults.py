"""tidings.js when the server, the network, the token or the tab itself goes away."""

import pytest

from .follower import LONG_HOLD, Follower, post
from .website import SECRET, token
from .test_client import either_way


@either_way
def test_it_resumes_after_each_part_is_taken_away(private_site, visit, board, way):
    site = private_site(persistent=True)
    page = Follower(visit, site.relayed_url, f"/boards/{board}/events?{LONG_HOLD}", way)
    for n, part in enumerate(["tidings", "web", "network", "redis"]):
        page.is_held_by(site)
        with site.without(part):
            # A request that is already held sits out an outage of Redis.
            page.sees(status="live" if part == "redis" else "reconnecting")
        site.await_health()
        post(site, board, n)
        page.sees(events=list(range(n + 1)), status="live", loads=1)


def test_it_starts_while_redis_is_away_and_hears_of_a_reset(private_site, visit, board):
    site = private_site()
    with site.without("redis"):
        page = Follower(visit, site.url, f"/boards/{board}/events", "onReload")
        page.sees(status="reconnecting", errors=["unavailable"])
    page.waits()
    post(site, board, 1)
    page.sees(events=[1])
    site.redis.restart()
    page.sees(reloads=lambda losses: [loss["reason"] for loss in losses] == ["ahead"])
    post(site, board, 2)
    page.sees(events=[1, 2])


@pytest.mark.parametrize("status", [502, 200])
def test_it_backs_off_from_a_proxys_html(private_site, visit, board, status):
    site = private_site()
    page = Follower(visit, site.url, f"/boards/{board}/events?{LONG_HOLD}").is_held_by(site)
    before = len(page["requests"])
    with site.answering_html(status):
        with page.window.clock_stopped():
            site.web.restart()
        page.sees(status="reconnecting", requests=lambda requests: len(requests) >= before + 3)
    first, second, third = (request["at"] for request in page["requests"][before:][:3])
    assert round(second - first) >= 500 and round(third - second) >= 1000
    post(site, board, 1)
    page.sees(events=[1], status="live", loads=1)


def test_it_hangs_up_on_a_silent_connection(private_site, visit, board):
    site = private_site()
    page = Follower(visit, site.relayed_url, f"/boards/{board}/events?{LONG_HOLD}").is_held_by(site)
    site.network.silence()
    post(site, board, 1)
    page.window.advance(55_000 + 9_999)
    assert page["errors"] == []
    page.window.advance(1)
    page.sees(errors=["The server did not answer"])
    site.network.cut()  # The browser's spare connections, which would each cost another wait.
    page.sees(events=[1], status="live")


def test_waking_from_sleep_drops_the_dead_connection_at_once(private_site, visit, board):
    site = private_site()
    page = Follower(visit, site.relayed_url, f"/boards/{board}/events?{LONG_HOLD}").is_held_by(site)
    for link in site.network.links:
        if LONG_HOLD.encode() in link.sent:
            link.silence()
    post(site, board, 1)
    page.window.run("const now = Date.now; Date.now = () => now() + 3600_000")
    page.sees(events=[1])


def test_a_frozen_tab_lets_go_and_catches_up(private_site, visit, board):
    site = private_site()
    page = Follower(visit, site.url, f"/boards/{board}/events?{LONG_HOLD}").is_held_by(site)
    page.window.devtools("Page.setWebLifecycleState", state="frozen")
    page.window.expect(site.held, 0)
    post(site, board, 1)
    page.window.devtools("Page.setWebLifecycleState", state="active")
    page.sees(events=[1], loads=1)


def test_a_page_from_the_back_forward_cache_catches_up(site, visit, board):
    page = Follower(visit, site.url, f"/boards/{board}/events").waits()
    post(site, board, 1)
    page.sees(events=[1])
    page.window.visit(f"{site.url}/icon.svg")
    post(site, board, 2)
    page.window.driver.back()
    page.sees(restored=True, events=[1, 2])


def test_ten_tabs_over_http_1_stay_live_and_leave_room(private_site, visit):
    site = private_site()
    boards = 7  # Three tabs share a board with a tab that holds, and four have nobody to wake them.
    urls = [f"/boards/tab-{n % boards}/events?{LONG_HOLD}" for n in range(10)]
    tabs = [Follower(visit, site.url, url, kind="tab").sees(status="live") for url in urls]
    last = tabs[-1].waits().window
    assert last.run("return performance.getEntries()[0].nextHopProtocol") == "http/1.1"
    last.expect(site.held, 3)
    visit(f"{site.url}/console/", "tab").says("#queues", "No queues yet")
    # Looking at a tab wakes it, so each says what it has by a channel while it stays hidden.
    watcher = Follower(visit, site.url, kind="tab")
    for n in range(boards):
        post(site, f"tab-{n}", n)
    watcher.sees(otherTabs=[{"hidden": True}] * 10)
    for n, tab in enumerate(tabs):
        tab.sees(events=[n % boards])


def test_over_http_2_every_follower_holds(private_site, visit):
    site = private_site()
    page = Follower(visit, site.web.tls_url)
    page.window.run("for (let n = 0; n < 10; n++) tidings.follow(`/boards/${n}/events`, options)")
    page.window.expect(site.held, 10)


@either_way
def test_an_expired_token_is_replaced_and_nothing_is_lost(timed_site, visit, board, way):
    site = timed_site(secret=SECRET)
    page = Follower(visit, site.url, f"/boards/{board}/events?{LONG_HOLD}", way, "askForTokens")
    post(site, board, 0)
    first = token(f"read:{board}", exp=site.clock.now_ms // 1000 + 30)
    page.sees(tokensAsked=1).window.run("giveToken(arguments[0])", first)
    page.sees(events=[0]).is_held_by(site)
    site.clock.advance(30_000)
    page.sees(tokensAsked=2)
    post(site, board, 1, 2)
    page.window.run("giveToken(arguments[0])", token(f"read:{board}"))
    page.sees(events=[0, 1, 2], status="live", tokensAsked=2, loads=1)


def test_an_expired_token_in_the_url_reloads_the_page_but_once(locked_site, visit, board):
    url = f"/boards/{board}/events?token={token(f'read:{board}', seconds=-600)}"
    page = Follower(visit, locked_site.url, url)
    page.sees(loads=2, status="stopped", errors=["token_expired"])


def test_an_append_whose_answer_is_lost_is_stored_once(private_site, visit, board):
    site = private_site()
    events = f"/boards/{board}/events"
    page = Follower(visit, site.relayed_url)
    site.network.rewrite = lambda reply: b""  # For a connection that the browser has yet to make.
    for link in site.network.links:
        link.drops_replies = True
    page.start_append(events, {"n": 1})
    page.window.expect(lambda: site.api.get(events)["events"], bool)
    with site.without("network"):
        page.sees(requests=lambda requests: len(requests) > 1, appended=None)
        del site.network.rewrite
    page.sees(appended={"seq": 0, "count": 1, "nextSeq": 1})
    site.api.get(f"/boards/{board}").expect(count=1)


@pytest.mark.parametrize("page_text", ["<h1>Bad Gateway</h1>", "<html>\n<h1>Bad Gateway</h1>"])
def test_an_error_page_in_place_of_a_token_is_asked_for_again(locked_site, visit, board, page_text):
    post(locked_site, board, 1)
    page = Follower(visit, locked_site.url, f"/boards/{board}/events", "askForTokens")
    page.sees(tokensAsked=1).window.run("giveToken(arguments[0])", page_text)
    page.sees(tokensAsked=2, status="reconnecting")
    page.window.run("giveToken(arguments[0])", token(f"read:{board}") + "\n")
    page.sees(events=[1], status="live")
