"""The console's view of a board."""

import json

from selenium.webdriver import Keys

from .console import Steps, confirm
from .website import MARKUP, token

SEQS = "#events .seq"


def post(site, board, *events, **query):
    site.api.post(f"/boards/{board}/events", list(events), **query).expect(201)


def numbers(first, last):
    return [f"#{seq}" for seq in range(last, first - 1, -1)]


def test_it_tails_a_board_and_sends_a_test_event(site, visit, board):
    post(site, board, {"text": MARKUP})
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.click("#send button")
    page.shows("#events code", '{"hello":"world"}', f'{{"text":"{MARKUP}"}}')
    page.shows("#outcome", "Sent as #1.")
    page.shows("#count", "2")
    page.fill("#send textarea", "{oops")
    page.click("#send button")
    page.says("#outcome .notice:not(.calm)", "line 1, column 2")
    page.says("#outcome", "Not sent. A string needs double quotes, near `{oops`")


def test_an_erasure_shows_both_live_and_paused(site, visit, board):
    post(site, board, {"n": 0}, {"n": 1})
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.shows(SEQS, *numbers(0, 1))
    site.api.delete(f"/boards/{board}/events/0").expect(204)
    for _ in ("live", "paused"):
        page.shows("#events :is(code, .erasure)", "Erases #0", '{"n":1}', "Erased")
        page.shows(SEQS, *numbers(0, 2))
        page.click("#pause-events")
        page.driver.refresh()


def test_an_open_event_is_erased_and_its_author_revoked(locked_site, visit, board):
    member = locked_site.api.with_token(token(f"member:{board}", sub=board))
    member.post(f"/boards/{board}/events", [{"text": "rude"}, {"text": "kind"}]).expect(201)
    page = visit(f"{locked_site.url}/console/#/boards/{board}")
    page.submit("dialog input", token("admin"))
    page.click(SEQS, "#0")
    page.click("#events button", "Revoke its author")
    confirm(page, "Revoke")
    page.says("#outcome", "was revoked")
    locked_site.api.get("/revocations", sub=board).expect(expiresInMs=None)
    page.click("#events button", "Erase")
    page.says("dialog", "rude")
    confirm(page, "Erase")
    page.shows("#events :is(code, .erasure)", '{"text":"kind"}', "Erased")
    page.says("#paused", "Paused")


def test_a_purge_clears_the_list_and_its_successors_are_not_erased(site, visit, board):
    def start_again(event):
        site.api.delete(f"/boards/{board}", purge=True).expect(204)
        post(site, board, event)
        page.shows("#events code", json.dumps(event, separators=",:"))
        page.says("#events .gap", "purged")

    post(site, board, {"old": 0}, {"old": 1})
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.shows(SEQS, *numbers(0, 1))
    start_again({"new": 0})
    page.click(SEQS)
    page.click("#events button", "Erase")
    start_again({"newer": 0})
    confirm(page, "Erase")
    page.says("#outcome", "is gone, so nothing was erased")
    assert [e["data"] for e in site.api.get(f"/boards/{board}/events")["events"]] == [{"newer": 0}]


def test_the_same_lines_of_a_long_event_show_after_a_reload_and_back(site, visit, board):
    post(site, board, *[{}] * 20, {"lines": list(range(100))}, *[{}] * 5)
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.click(SEQS, "#20")
    page.find("#events pre")
    page.run("events.scrollTop = 900")

    def is_in_place():
        page.shows("#status", "Live")
        page.expect(lambda: page.run("return events.scrollTop"), 900)
        page.run("return new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")
        page.click("#title")  # Any click brings the address up to date.
        assert page.run("return events.scrollTop") == 900
        assert "eventsY=900" in page.run("return location.hash")

    is_in_place()
    page.driver.refresh()
    is_in_place()
    page.click("#back")
    page.find("#boards")
    page.driver.back()
    is_in_place()


def test_a_key_that_expires_goes_though_the_events_are_paused_or_closed(timed_site, visit):
    site = timed_site()
    site.api.put("/boards/closed", {}).expect(201)
    for name in ("paused", "closed"):
        site.api.post(f"/boards/{name}/state", {"key": "ann", "value": 1, "ttlMs": 60_000})
    post(site, "closed", close=True)
    pages = [visit(f"{site.url}/console/#/boards/{path}") for path in ("paused?to=1", "closed")]
    for page in pages:
        page.shows("#state .seq", "ann")
    pages[0].click("#state .seq")
    site.clock.advance(60_000)
    for page in pages:
        page.says("#no-state", "no state")


def test_a_double_click_or_a_lost_reply_sends_once(site, visit, board):
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.says("#no-events", "No recent events")  # Until all is loaded, the button may move.
    page.says("#no-state", "no state")
    page.shows("#count", "0")
    spot = page.find("#send button").rect
    mouse = {"x": spot["x"] + 9, "y": spot["y"] + 9, "button": "left"}
    for count in (1, 2):  # The answer comes between the two clicks.
        for half in ("mousePressed", "mouseReleased"):
            page.devtools("Input.dispatchMouseEvent", type=half, clickCount=count, **mouse)
        page.says("#outcome", "Sent")
    page.shows("#outcome", "Sent as #0.")

    posts = Steps(page, "POST")
    page.click("#send button")
    posts.go(loses_reply=True)
    page.says("#outcome", "It may have been sent")
    page.click("#send button")
    posts.go()
    page.shows("#outcome", "Sent as #1.")
    site.api.get(f"/boards/{board}").expect(count=2)


def test_an_event_opens_formatted_stands_still_and_can_be_copied(site, visit, board):
    large = {"id": 2**63 - 1, "lines": [f"line {n}" for n in range(200)]}
    text = json.dumps(large, indent=2)
    post(site, board, large)
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.click(SEQS)
    page.shows("#events pre", text)
    post(site, board, *[{}] * 300)
    page.shows("#paused", "Paused · 300 newer")
    page.driver.refresh()
    page.shows(SEQS, "#0")
    page.click("#events button", "Copy")
    page.type("#send textarea", Keys.CONTROL, "a", "v")
    page.expect(lambda: page.value("#send textarea"), text)
    page.click("#pause-events", "Resume")
    page.shows(SEQS, *numbers(251, 300))
    post(site, board, {})
    page.shows(SEQS, *numbers(251, 301))


def test_older_events_are_read_page_by_page(private_site, visit):
    site = private_site("--max-events", "120")
    for _ in range(2):  # A page takes more than one reply.
        post(site, "log", *[{"text": "x" * 30_000}] * 65)
    page = visit(f"{site.url}/console/#/boards/log")
    page.shows(SEQS, *numbers(80, 129))
    page.click("#older:enabled")
    page.shows(SEQS, *numbers(30, 79))
    page.click("#older:enabled")
    page.shows(SEQS, *numbers(10, 29))
    page.find("#older:disabled")
    page.click("#newer:enabled")
    page.shows(SEQS, *numbers(30, 79))
    page.submit("#go-to input", "12")
    page.shows("#events [open] .seq", "#12")


def test_older_waits_until_the_boards_numbers_are_known(site, visit, board):
    post(site, board, *[{}] * 60)
    page = visit(f"{site.url}/console/#/boards/%")
    reads = Steps(page, "GET", f"/boards/{board}")
    with page.clock_stopped():
        page.run("location.hash = arguments[0]", f"#/boards/{board}")
        page.shows(SEQS, *numbers(10, 59))
        page.shows("#status", "Live")
        page.find("#older:disabled")
        reads.go()
    page.click("#older:enabled")
    page.shows(SEQS, *numbers(0, 9))


def test_the_state_is_shown_and_follows(site, visit, board):
    def set_state(**values):
        batch = [{"key": key, "value": value} for key, value in values.items()]
        site.api.post(f"/boards/{board}/state", batch).expect(201)

    page = visit(f"{site.url}/console/#/boards/{board}")
    page.says("#no-state", "no state")
    set_state(b={"title": MARKUP}, a=1, __proto__=2)
    page.shows("#state .seq", "__proto__", "a", "b")
    page.click("#state .seq", "b")
    page.says("#state pre", MARKUP)
    set_state(a=None, b={"n": 2})
    page.shows("#state .seq", "__proto__", "b")
    page.shows("#state pre", '{\n  "n": 2\n}')
    page.fill("#state-filter input", "PRO")
    page.shows("#state .seq", "__proto__")


def test_a_new_token_resumes_the_tail_whatever_asked_for_it(locked_site, visit, board):
    post(locked_site, board, {})
    page = visit(f"{locked_site.url}/console/#/boards/{board}")
    page.submit("dialog input", token(f"read:{board}"))
    page.shows(SEQS, "#0")
    page.set_token(token(f"read:{board}", seconds=-60))
    page.says("dialog", "That token has expired")
    page.click("dialog button", "Cancel")
    page.shows("#status", "Stopped")
    post(locked_site, board, {})
    page.click("#send button")
    page.click("#outcome button", "Use another token")
    page.submit("dialog input", token(f"member:{board}", sub="ann"))
    page.shows(SEQS, *numbers(0, 2))
    page.shows("#status", "Live")
    page.says("#events li:first-child", "by ann")


def test_a_board_that_cannot_be_read_is_not_called_empty(private_site, visit):
    site = private_site()
    site.redis.client.set("kanbo:board-57-events", "something foreign")
    page = visit(f"{site.url}/console/#/boards/57")
    page.says("#problem", "kanbo:board-57-events")
    assert "No recent events" not in page.run("return document.body.textContent")
    site.redis.client.delete("kanbo:board-57-events")
    page.says("#no-events", "No recent events")
    page.shows("#problem")


def test_finite_and_closed_boards_are_marked(site, visit, board):
    site.api.put(f"/boards/{board}", {}).expect(201)
    page = visit(f"{site.url}/console/#/boards/{board}")
    page.shows("#kind, #expires", "finite board", "never")
    post(site, board, {"last": True}, close=True)
    page.shows("#kind", "closed board")
    page.shows(SEQS, "#0")
    page.find("#send button:disabled")
    page.click(SEQS)
    page.shows("#events button", "Copy")
    page.shows("#problem")
    page.visit(f"{site.url}/console/#/?boards={board}").says("#boards .summary", "closed")
