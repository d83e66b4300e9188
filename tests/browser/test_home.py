"""The page at /."""

import subprocess

import pytest

from harness.manual import run_shell

from .console import Steps
from .website import MARKUP, token

# As when a reply is lost, and a proxy refuses the repeat.
STORE_BUT_REFUSE_ONCE = """const real = fetch;
    window.fetch = async (url, request) => {
      const reply = await real(url, request);
      if (request.method !== "POST") return reply;
      window.fetch = real;
      return new Response("", { status: 413 });
    }"""
EVENTS = "#events code"


@pytest.mark.parametrize("protocol", ["http/1.1", "h2"])
def test_the_curl_line_makes_an_event_appear(site, visit, board, protocol):
    site.api.post(f"/boards/{board}/events", {"from": "before the page"}).expect(201)
    page = visit(f"{site.web.tls_url if protocol == 'h2' else site.url}/?board={board}")
    page.shows("#status", "Live")
    assert page.run("return performance.getEntries()[0].nextHopProtocol") == protocol
    (line,) = page.texts("#curl")
    subprocess.run(f"{line} --noproxy '*'", shell=True, check=True, capture_output=True)
    page.shows(EVENTS, '{"hello":"world"}')


def test_a_message_reaches_another_window_as_text(site, visit, board):
    first, second = (visit(f"{site.url}/?board={board}") for _ in range(2))
    first.submit("#send input", MARKUP)
    second.shows(EVENTS, f'{{"message":"{MARKUP}"}}')
    site.api.post(f"/boards/{board}/events", '{"id":12345678901234567890}').expect(201)
    first.shows(EVENTS, '{"id":12345678901234567890}', f'{{"message":"{MARKUP}"}}')


def test_an_erased_event_leaves_the_screen(site, visit, board):
    page = visit(f"{site.url}/?board={board}")
    page.shows("#status", "Live")
    site.api.post(f"/boards/{board}/events", [{"n": 0}, {"n": 1}]).expect(201)
    page.shows(EVENTS, '{"n":1}', '{"n":0}')
    site.api.delete(f"/boards/{board}/events/0").expect(204)
    page.shows("#events :is(code, .erasure)", "Erases #0", '{"n":1}', "Erased")


def test_a_page_that_fell_behind_the_expiry_says_so_and_keeps_its_typing(site, visit, new_name):
    board = new_name("brief-a:b@c")
    page = visit(f"{site.url}/?board={board}")
    page.says("#since", "starts from now")
    page.shows("#status", "Live")
    page.type("#send input", "Half a tho")
    page.set_offline(True)
    page.shows("#status", "Reconnecting")
    site.api.post(f"/boards/{board}/events", {"missed": True}).expect(201)
    page.expect(lambda: site.api.get(f"/boards/{board}")["count"], 0)
    page.set_offline(False)
    page.says("#events .gap", "Events were missed")
    page.shows("#status", "Live")
    assert page.value("#send input") == "Half a tho"


def test_messages_wait_out_a_long_outage_in_view_and_in_order(private_site, visit):
    site = private_site()
    page = visit(site.url)
    messages = ["one", "two", "three", "four", "five"]
    # Each retry seems to come ten minutes later, which is past the time that append() allows.
    page.run("const now = Date.now; window.calls = 0; Date.now = () => now() + 6e5 * calls")
    page.run("const real = fetch; window.fetch = (u, o) => (o.body && calls++, real(u, o))")
    with site.without("tidings"):
        for message in messages:
            page.submit("#send input", message)
        page.expect(lambda: page.run("return calls"), lambda calls: calls > 1)
        page.shows("#waiting .typed", *messages)
        page.click("#waiting li:nth-child(3) button", "Discard")
        messages.remove("three")
        page.shows("#waiting .typed", *messages)
    page.shows("#waiting .typed")
    assert [e["data"]["message"] for e in site.api.get("/boards/demo/events")["events"]] == messages


def test_a_message_that_is_refused_stays_in_view_and_the_next_is_sent(site, visit, board):
    page = visit(f"{site.url}/?board={board}")
    page.run("document.querySelector('#send input').value = 'x '.repeat(140_000)")
    page.click("#send button")
    page.submit("#send input", "short")
    page.shows(EVENTS, '{"message":"short"}')
    page.says("#waiting .refused", "Not sent.")
    page.fill("#send input", "draft")
    page.run("arguments[0].focus()", page.find("#waiting button", "Discard"))
    page.hold_enter()
    page.has_focus_on("#send input")
    assert page.value("#send input") == "draft"

    page.run(STORE_BUT_REFUSE_ONCE)
    page.click("#send button")
    page.click("#waiting button", "Try again")
    page.expect(page.warns_before_leaving, False)
    site.api.get(f"/boards/{board}").expect(nextSeq=2)


def test_a_message_is_not_repeated_unasked_once_that_could_double_it(site, visit, board):
    page = visit(f"{site.url}/?board={board}")
    posts = Steps(page, "POST")
    page.submit("#send input", "once")
    page.submit("#send input", "next")
    posts.wait()
    page.run("const now = Date.now; Date.now = () => now() + 600_000")
    posts.go(loses_reply=True)
    page.says("#waiting .refused", "It may have been sent")
    assert not posts.is_waiting()
    page.click("#waiting button", "Try again")
    posts.go()
    posts.go()
    page.shows("#waiting li")
    page.shows(EVENTS, '{"message":"next"}', '{"message":"once"}')


@pytest.mark.parametrize("prefix", ["public", "private"])
def test_with_tokens_the_curl_line_and_the_send_box_work(locked_site, visit, new_name, prefix):
    board = new_name(prefix)
    page = visit(f"{locked_site.url}/?board={board}")
    page.says("#curl", "$TOKEN")
    page.submit("#send input", "hello")
    page.says("dialog", "Send “hello”")
    page.submit("dialog [name=token]", token(f"read:{board} append:{board}"))
    page.shows(EVENTS, '{"message":"hello"}')
    (mint,), (line,) = page.texts("#mint"), page.texts("#curl")
    run_shell(f"{mint.replace('FILE', str(locked_site.secret_file))}\n{line}")
    page.shows(EVENTS, '{"hello":"world"}', '{"message":"hello"}')


def test_a_page_served_while_tidings_is_down_comes_alive(private_site, visit):
    site = private_site()
    with site.without("tidings"):
        page = visit(site.url)
        page.shows("#status", "Reconnecting")
    site.await_health()
    site.api.post("/boards/demo/events", {"n": 1}).expect(201)
    page.shows(EVENTS, '{"n":1}')
    page.shows("#problem")


def test_a_private_board_and_a_bad_name_are_explained(locked_site, visit):
    page = visit(locked_site.url)
    page.says("#problem", "This board is private")
    for path in ("/", "/kanban/"):
        page.visit(f"{locked_site.url}{path}?board=<b>x").says("#problem", "not a board name")
