"""One short pass over all three pages in each setup that tests/browser does not use."""

import pytest
from selenium.webdriver import Keys

from browser.chromium import Chromium
from browser.firefox import Firefox
from browser.console import KEYS, confirm, kill, put
from browser.website import SECRET, Site, token
from harness.topologies import Sentinels

NAME = "team/a+b"
ENCODED = "team%2Fa%2Bb"
SAVED_CARDS = ".card:not(.unsaved) .title"


class Pages:
    """Every page, open at once, and a round of work that touches each."""

    def __init__(self, browser, site):
        self.browser, self.site = browser, site
        self.home = self.open(f"/?board={ENCODED}", needs_token=False)
        self.kanbans = [self.open("/kanban/"), self.open("/kanban/")]
        self.board = self.open("/console/").visit(f"{site.url}/console/#/boards/{ENCODED}")
        self.queue = self.open(f"/console/#/queues/{ENCODED}")
        self.messages, self.cards = [], []

    def open(self, path, needs_token=True):
        window = self.browser.open("window").visit(self.site.url + path)
        if needs_token:
            window.submit("dialog [name=token]", token("admin"))
        window.shows("#status", "Live")
        return window

    def send_message(self, text):
        self.board.fill("#send textarea", f'{{"message": "{text}", "id": 9007199254740993}}')
        self.board.click("#send button")
        self.messages.insert(0, f'{{"message":"{text}","id":9007199254740993}}')
        for window in (self.home, self.board):
            window.shows("#events code", *self.messages)

    def add_card(self, title):
        self.kanbans[0].submit("#todo input", title)
        self.cards.append(title)

    def see_cards(self):
        for window in self.kanbans:
            window.shows(SAVED_CARDS, *self.cards)

    def redrive_and_delete(self, key):
        put(self.site, ENCODED, key)
        kill(self.site, ENCODED, 1)
        self.queue.shows("#items summary .status", "dead")
        self.queue.click(KEYS, key)
        self.queue.click("#items button", "Redrive")
        confirm(self.queue, "Redrive")
        self.queue.shows("#items summary .status", "ready")
        self.queue.driver.refresh()
        self.queue.click("#items button", "Delete")
        confirm(self.queue, "Delete")
        self.queue.shows("#ready, #dead", "0", "0")

    def work(self, word):
        self.send_message(word)
        self.add_card(word)
        self.see_cards()
        self.redrive_and_delete(word)

    def move_card_and_look_around(self):
        self.kanbans[1].type(".card", Keys.SHIFT, Keys.ARROW_RIGHT)
        self.kanbans[0].shows("#doing .title", self.cards[0])
        self.board.click("#events summary")
        self.board.says("#events [open] pre", '\n  "id": 9007199254740993')
        self.board.click("#events button", "Copy")
        self.board.find("#events button", "Copied")
        self.queue.click("#delete-queue")
        self.queue.says("dialog", NAME)
        self.queue.run("location.hash = '#/'")
        self.queue.shows("dialog")
        self.queue.shows("#queues a > :first-child", NAME)


def site_with_tokens(**options):
    return Site("--ttl", "1h", "--public-read", NAME, secret=SECRET, **options)


@pytest.mark.parametrize("kind, web", [(Firefox, "nginx"), (Chromium, "apache")])
def test_the_pages_work_and_ride_out_an_outage(running, kind, web):
    site = running(site_with_tokens(web=web))
    pages = Pages(running(kind()), site)
    pages.work("before")
    with site.without("tidings"):
        pages.add_card("meanwhile")
        for window in (pages.home, *pages.kanbans, pages.board, pages.queue):
            window.shows("#status", "Reconnecting")
    pages.see_cards()
    pages.work("after")
    pages.move_card_and_look_around()
    assert pages.browser.errors() == []
    pages.home.run("document.head.appendChild(document.createElement('script')).text = 'ran = 1'")
    assert "Policy" in pages.home.expect(pages.browser.errors, bool)[0]


def test_the_pages_follow_a_sentinel_failover(running):
    redis = running(Sentinels())
    site = running(site_with_tokens(redis=redis))
    pages = Pages(running(Chromium()), site)
    pages.work("before")
    redis.wait_for_replicas()
    redis.master.kill()
    pages.add_card("meanwhile")
    pages.see_cards()
    site.await_health()
    pages.work("after")
    pages.move_card_and_look_around()
    for window in (pages.home, *pages.kanbans, pages.board, pages.queue):
        window.shows("#status", "Live")
    assert pages.browser.errors() == []
