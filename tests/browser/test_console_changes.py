"""The console deletes and redrives what it named, no more, and tells the true result."""

import base64

from selenium.webdriver import Keys

from .console import FOCUSED, KEYS, STATES, Steps, claim, confirm, kill, put
from .website import MARKUP

MANY = [f"k{n:04}" for n in range(3500)]


def test_a_dead_item_shows_its_error_and_is_redriven_once_confirmed(site, visit, queue):
    put(site, queue, MARKUP, "other", value=MARKUP)
    kill(site, queue, 2, error=MARKUP)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.shows("#items .error", MARKUP, MARKUP)
    page.click(KEYS, MARKUP)
    page.says("#items [open] dl", f'"{MARKUP}"')
    page.click("#items button", "Redrive")
    page.says("dialog", MARKUP)
    confirm(page, "Redrive")
    page.shows(STATES, "ready", "dead")
    page.click("#redrive-all:enabled")
    confirm(page, "Redrive")
    page.shows(STATES, "ready", "ready")


def test_an_item_that_changed_since_it_was_opened_is_not_deleted(site, visit, queue):
    put(site, queue, "a", value="old")
    kill(site, queue, 1)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click(KEYS)
    page.says("#items dl", "old")
    put(site, queue, "a", value="new")
    page.says("#items .changed", "It has changed")
    page.shows("#items .actions button", "Delete")
    page.click("#items button", "Delete")
    confirm(page, "Delete")
    page.says("#outcome", "“a” was not deleted, since it has changed")
    site.api.get(f"/queues/{queue}/item", key="a").expect(value="new")
    page.click("#items .catch-up")
    page.says("#items dl", "new")
    page.click("#items button", "Delete")
    confirm(page, "Delete")
    page.shows("#outcome", "“a” was deleted.")
    page.says("#no-items", "The queue is empty")


def test_the_question_has_the_whole_key_and_the_answer_is_true(site, visit, queue):
    long = "x" * 300 + "-the-end"
    put(site, queue, long)
    binary = {"keyBase64": base64.b64encode(b"\xff +\xfb").decode()}
    site.api.post(f"/queues/{queue}/items", binary).expect()
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click(KEYS, "\ufffd +\ufffd")
    page.click("#items button", "Delete")
    confirm(page, "Delete")
    page.shows(KEYS, long)
    page.click(KEYS)
    page.click("#items button", "Delete")
    page.says("dialog", f"In the queue {queue}, “{long}”")
    site.api.delete(f"/queues/{queue}/item", key=long).expect(204)
    confirm(page, "Delete")
    page.says("#outcome", "had already left the queue, so nothing was deleted")


def test_deleting_by_filter_takes_only_what_it_counted(site, visit, queue):
    put(site, queue, "doc/1", "img/1", "img/2", "img/3", "img/late")
    kill(site, queue, 4)
    late = claim(site, queue, 1)
    put(site, queue, *(f"img/ready-{n}" for n in range(500)))
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.find("#delete-matching:disabled")
    page.submit("#filter input", "doc/")
    page.choose("#filter select", "Dead")
    page.fill("#filter input", "img/")
    page.click("#delete-matching")
    page.says("dialog", "Every dead item whose key starts with “img/”")
    page.says("dialog", f"3 items in the queue {queue}")
    site.api.post(f"/queues/{queue}/retry", {"leases": late, "dead": True}).expect()
    confirm(page, "Delete")
    page.shows("#outcome", f"Deleted 3 items in the queue {queue}.")
    site.api.get(f"/queues/{queue}").expect(ready=500, dead=2)
    page.shows("#delete-queue, #delete-matching", "Delete queue", "Delete matching")


def test_what_was_delayed_or_got_a_new_value_during_the_question_stays(site, visit, queue):
    put(site, queue, "k/counted", "k/rewritten", delayMs=600_000)
    put(site, queue, *(f"k/{n}" for n in range(20)))
    page = visit(f"{site.url}/console/#/queues/{queue}?prefix=k/&state=delayed")
    page.click("#delete-matching")
    page.says("dialog", "Delete 2 items?")
    failure = {"leases": claim(site, queue, 20), "delayMs": 600_000}
    site.api.post(f"/queues/{queue}/retry", failure).expect()
    put(site, queue, "k/rewritten", value="new", delayMs=600_000)
    confirm(page, "Delete")
    page.says("#outcome", f"Deleted 1 item in the queue {queue}. The other 1 had changed")
    site.api.get(f"/queues/{queue}").expect(delayed=21)
    site.api.get(f"/queues/{queue}/item", key="k/rewritten").expect(value="new")


def test_the_focus_moves_on_when_its_button_or_row_goes(site, visit, queue):
    put(site, queue, "a", "b", "c")
    page = visit(f"{site.url}/console/#/queues/{queue}?key=b")
    page.type("#items .delete", Keys.ENTER)
    page.type("dialog .danger", Keys.ENTER)
    page.shows(KEYS, "a", "c")
    assert page.run(FOCUSED).split() == ["c", "ready"]
    page.type("#pause-queue", Keys.ENTER)
    page.find("#pause-queue:disabled")
    assert page.run(FOCUSED).startswith("Settings")
    page.type("#resume-queue", Keys.ENTER)
    page.shows("#queue-paused")
    assert page.run(FOCUSED).startswith("Settings")  # Not Pause, which Enter would press.


def test_back_withdraws_a_question(site, visit, queue):
    put(site, queue, "a")
    page = visit(f"{site.url}/console/")
    page.submit("#queues input", queue)
    page.fill("#filter input", "a")
    page.click("#delete-matching")
    page.says("dialog", "Delete 1 item?")
    page.driver.back()
    page.shows("dialog")
    page.driver.forward()
    page.click("#delete-queue")
    page.click("dialog button", "Cancel")
    page.shows(KEYS, "a")
    site.api.get(f"/queues/{queue}").expect(ready=1)


def test_items_that_die_again_are_redriven_once_and_it_can_be_cancelled(site, visit, queue):
    put(site, queue, *MANY)
    kill(site, queue, 3500)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    posts = Steps(page, "POST")
    page.click("#redrive-all:enabled")
    page.says("dialog", f"3,500 items in the queue {queue}")
    confirm(page, "Redrive")
    for done in (1000, 2000, 3000):
        posts.go()
        page.says("#outcome", f"{done:,} of 3,500 items")
        kill(site, queue, 1000)
    posts.go()
    page.shows("#outcome", f"Redrove 3,500 items in the queue {queue}.")

    page.shows("#dead", "3,000")
    page.click("#redrive-all")
    confirm(page, "Redrive")
    page.click("#outcome button", "Cancel")
    posts.go()
    page.shows("#outcome", f"Cancelled. Redrove 1,000 of 3,000 items in the queue {queue}.")
    assert page.run("return document.activeElement.ariaLabel") == "Dismiss"
    site.api.get(f"/queues/{queue}").expect(dead=2000)


def test_a_bulk_delete_that_is_cut_off_says_how_far_it_got(private_site, visit):
    site = private_site()
    put(site, "mail", *MANY)
    page = visit(f"{site.relayed_url}/console/#/queues/mail?prefix=k")
    deletes = Steps(page, "DELETE")
    page.click("#delete-matching")
    confirm(page, "Delete")
    deletes.go()
    deletes.go()
    deletes.wait()
    with site.without("network"):
        deletes.go()
        page.says("#outcome", "Stopped. Deleted at least 2,000 of 3,500 items in the queue mail.")
    site.api.get("/queues/mail").expect(ready=1500)
    page.click("#outcome button", "Try again")
    confirm(page, "Delete")
    deletes.go()
    deletes.go()
    page.shows("#outcome", "Deleted 3,500 items in the queue mail.")
