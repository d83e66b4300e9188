"""The console as a whole: finding things, keeping one's place, tokens and outages."""

import pytest
from selenium.webdriver import Keys

from harness import wait_until
from harness.topologies import is_in_sync, replicating_redis

from .console import FOCUSED, KEYS, STATES, confirm, kill, put
from .website import token

NAMES = "#boards .names a > :first-child"


def assert_a_problem_shows_within_two_seconds(page):
    """The clock is stopped, so nothing that takes longer can have shown it."""
    for _ in range(2):
        page.advance(1000)
    assert page.texts("#problem")


def test_it_opens_on_the_boards_and_queues_and_their_counts_follow(private_site, visit):
    site = private_site()
    page = visit(f"{site.url}/console/")
    page.shows(".empty strong", "No boards yet", "No queues yet")
    page.shows("dialog")
    for board in ("room-10", "room-9", "team:ops@hq"):
        site.api.post(f"/boards/{board}/events", {}).expect(201)
    put(site, "mail", "a", "b")
    page.driver.refresh()
    page.shows(NAMES, "room-9", "room-10", "team:ops@hq")
    page.shows("#queues .summary", "2 items")
    kill(site, "mail", 1)
    page.says("#queues .summary", "1 dead")
    page.type("#boards input", "OPS")
    page.shows(NAMES, "team:ops@hq")
    page.click("#boards a")
    page.shows("#events code", "{}")
    page.click("#back")
    page.shows(NAMES, "team:ops@hq")
    assert page.value("#boards input") == "OPS"


def test_enter_opens_the_one_match_and_not_what_was_typed(site, visit, board):
    for name in (f"room-{board}-217", f"room-{board}-218"):
        site.api.post(f"/boards/{name}/events", {}).expect(201)
    page = visit(f"{site.url}/console/")
    page.fill("#boards input", f"{board}-21")
    page.expect(lambda: len(page.texts(NAMES)), 2)
    page.press(Keys.ENTER)
    assert page.run("return document.activeElement.hash") == f"#/boards/room-{board}-217"
    page.submit("#boards input", f"{board}-218")
    page.shows("#title", f"room-{board}-218")
    page.driver.back()
    page.click(".unlisted")
    page.shows("#title", f"{board}-218")


def test_a_name_may_be_percent_encoded_or_not(site, visit, board):
    site.api.post(f"/boards/_{board}:a@b%2Fc%2Bd%7Ce/events", {}).expect(201)
    page = visit(f"{site.url}/console/")
    page.submit("#boards input", f"_{board}:a@b/c+d|e")
    page.shows("#events code", "{}")
    for name in (f"_{board}%3Aa%40b%2Fc%2Bd%7Ce", f"_{board}:a@b/c+d|e"):
        page.visit(f"{site.url}/console/#/boards/%").says("#view", "not a board name")
        page.visit(f"{site.url}/console/#/boards/{name}").shows("#events code", "{}")


def test_the_filter_page_open_item_and_scroll_survive(private_site, visit):
    site = private_site(persistent=True)
    keys = [f"img/{n:03}" for n in range(120)]
    put(site, "mail", *keys, "other")
    kill(site, "mail", 121)
    page = visit(f"{site.url}/console/#/queues/mail")
    page.fill("#filter input", "img/")
    page.choose("#filter select", "Dead")
    page.click("#more")
    page.shows(KEYS, *keys[:100])
    page.click(KEYS, "img/070")
    page.run("document.querySelector('#items [open]').scrollIntoView({block: 'center'})")
    scroll = page.run("return Math.round(scrollY)")
    page.expect(lambda: page.run("return location.hash"), lambda hash: f"y={scroll}" in hash)

    def is_in_place():
        page.shows("#items [open] .key", "img/070")
        page.expect(lambda: page.texts(KEYS)[:100], keys[:100])
        page.shows("#problem")
        page.expect(lambda: page.run("return Math.round(scrollY)"), scroll)
        assert (page.value("#filter input"), page.value("#filter select")) == ("img/", "dead")

    page.driver.refresh()
    is_in_place()
    page.run("location.hash = '#/'")
    page.find("#queues a")
    page.driver.back()
    is_in_place()
    with site.without("redis"):
        page.says("#problem", "Redis")
    is_in_place()
    page.click("#items button", "Redrive")
    confirm(page, "Redrive")
    page.shows("#items [open] summary .status", "ready")
    page.shows("#items .changed")
    is_in_place()


def test_it_asks_for_a_token_and_names_what_waits_for_another(locked_site, visit, queue):
    put(locked_site, queue, "a")
    page = visit(f"{locked_site.url}/console/")
    page.submit("dialog input", "not.a.token")
    page.says("dialog", "That token was refused")
    page.submit("dialog input", token(f"inspect:{queue}"))
    page.says("#queues .notice", f"This token covers only {queue}.")
    page.shows("#problem")
    page.submit("#queues input", queue)
    page.shows(KEYS, "a")
    page.click("#delete-queue")
    confirm(page, "Delete")
    page.says("#outcome", f"The queue {queue} was not deleted")
    page.click("#outcome button", "Use another token")
    page.says("dialog", f"The queue {queue} will be deleted")
    page.shows("dialog button", "Cancel", "Delete")
    page.submit("dialog input", token("admin"))
    page.shows("#outcome", f"Deleted the queue {queue}.")
    page.click("#forget")
    page.says("dialog", "This server needs a token")


def test_a_token_with_a_prefix_lists_all_that_it_covers(locked_site, visit, board):
    names = [f"{board}-{n}" for n in range(130)]
    broadcast = {"boards": [*names, f"other-{board}"], "events": [{}]}
    locked_site.api.post("/events", broadcast).expect()
    put(locked_site, f"{board}-mail", "a")
    put(locked_site, f"other-{board}", "a")
    page = visit(f"{locked_site.url}/console/")
    page.submit("dialog input", token(f"read:{board}-* read:zoo work:{board}-*"))
    page.shows("#queues .names a", f"{board}-mail1 item")
    page.shows(NAMES, *names[:50])
    page.click("#boards .more button")
    page.shows("#boards .more span", "Showing 100 of 131")
    page.driver.refresh()
    page.shows(NAMES, *names[:100])
    page.type("#boards .more button", Keys.ENTER)
    page.shows(NAMES, *names, "zoo")
    page.shows("#boards .more, #problem")
    assert page.run(FOCUSED).startswith("zoo")


def test_a_user_is_looked_up_revoked_and_let_back(locked_site, visit, board):
    user = locked_site.api.with_token(token(f"read:{board}", sub=f"{board}+a"))
    page = visit(f"{locked_site.url}/console/")
    page.submit("dialog input", token("revoke"))
    page.submit("[name=sub]", f" {board}+a ")
    page.shows("#revocations .answer", f"“{board}+a” is not revoked.")
    page.choose("[name=ttlMs]", "1 day")
    page.click("#revocations button", "Revoke")
    page.says("dialog", "will be refused, for at least 24 h")
    user.get(f"/boards/{board}").expect(200)
    confirm(page, "Revoke")
    page.says("#revocations .answer", "was revoked on")
    assert locked_site.api.get("/revocations", sub=f"{board}+a")["expiresInMs"] > 23 * 3_600_000
    page.click("#revocations button", "Lift")
    confirm(page, "Lift")
    page.says("#revocations .answer", "is not revoked")
    locked_site.api.get("/revocations", sub=f"{board}+a").expect(404)


def test_every_screen_reports_an_outage_and_recovers(private_site, visit):
    site = private_site(persistent=True)
    put(site, "mail", "a")
    listing, board, queue = (
        visit(f"{site.url}/console/#/{path}") for path in ("", "boards/news", "queues/mail")
    )
    listing.shows("#queues .summary", "1 item")
    board.says("#no-events", "No recent events")
    queue.shows(STATES, "ready")
    with board.clock_stopped():
        site.redis.kill()
        assert_a_problem_shows_within_two_seconds(board)
    late = visit(f"{site.url}/console/#/boards/news")
    for page in (listing, board, queue, late):
        page.says("#problem", "Redis")
        page.shows("#status", "Reconnecting")
        assert "No recent events" not in page.run("return document.body.innerText")
    listing.shows("#queues .summary", "1 item")
    site.redis.start()
    site.await_health()
    put(site, "mail", "b")
    site.api.post("/boards/news/events", {}).expect(201)
    listing.shows(".summary", "1 event", "2 items")
    queue.shows(KEYS, "a", "b")
    for page in (board, late):
        page.shows("#events code", "{}")
    for page in (listing, board, queue, late):
        page.shows("#problem")
        page.shows("#status", "Live")


def test_nothing_moves_when_a_problem_comes_and_goes(private_site, visit):
    site = private_site(persistent=True)
    put(site, "mail", *(f"key-{n:02}" for n in range(40)))
    top, scrolled = (visit(f"{site.url}/console/#/queues/mail?y={y}") for y in (0, 900))

    def places(status):
        for page in (top, scrolled):
            page.find(KEYS)
            page.shows("#status", status)
            yield page.run("return [scrollY, view.getBoundingClientRect().top]")

    before = list(places("Live"))
    assert [scroll for scroll, _ in before] == [0, 900]
    with site.without("redis"):
        assert list(places("Reconnecting")) == before
    assert list(places("Live")) == before


@pytest.mark.parametrize("path", ["", "queues/mail"])
def test_a_redis_that_hangs_is_reported_as_soon(private_site, visit, path):
    site = private_site()
    page = visit(f"{site.url}/console/#/{path}")
    page.shows("#status", "Live")
    with page.clock_stopped(), site.redis.paused():
        assert_a_problem_shows_within_two_seconds(page)
    page.shows("#problem")


def test_it_warns_while_redis_is_unsafe_and_says_what_becomes_of_writes(site, private_site, visit):
    page = visit(f"{site.url}/console/")
    page.says("#health", "Redis is unsafe. Writes are accepted under --allow-data-loss")
    site = private_site(allow_loss=False)
    page.visit(f"{site.url}/console/#/queues/mail")
    page.says("#health", "Redis is unsafe. Puts and other durable writes are refused")
    page.says("#health", "appendonly")
    site.redis.client.config_set("appendonly", "yes")
    page.shows("#health")


def test_it_warns_of_a_redis_that_has_lost_its_replicas(private_site, running, visit):
    master = running(replicating_redis(password=None))
    replica = running(replicating_redis("--replicaof", "127.0.0.1", master.port, password=None))
    wait_until(lambda: is_in_sync(replica), "the replica's first sync")
    replica.client.replicaof("no", "one")
    page = visit(f"{private_site(redis=replica, allow_loss=False).url}/console/")
    page.says("#health", "lost its replicas")
