"""What holds for all three pages."""

from pathlib import Path

import pytest
from selenium.webdriver import Keys

from .test_kanban import card, put
from .website import token

LONG = "w" * 120
FAINT_TEXT = (Path(__file__).parent / "contrast.js").read_text() + "return faintText()"

UNLABELLED = """
    return [...document.querySelectorAll("input, textarea, select, button, a")]
      .filter((e) => !(e.labels?.length || e.ariaLabel || e.textContent.trim()))
      .map((e) => e.outerHTML)"""
LEFT_OF_WORD = """
    const list = document.querySelector("#events");
    const texts = document.createTreeWalker(list, NodeFilter.SHOW_TEXT);
    while (!texts.nextNode().data.includes(arguments[0]));
    const range = new Range();
    range.setStart(texts.currentNode, texts.currentNode.data.indexOf(arguments[0]));
    range.setEnd(texts.currentNode, range.startOffset + 1);
    return range.getBoundingClientRect().left"""
# Every kind of badge and notice, on each of the backgrounds, since few can be shown at one time.
ADD_SAMPLES = """
    const badges = ["connecting", "live", "reconnecting", "stale", "stopped"]
      .map((status) => `<span class="status" data-status="${status}">${status}</span>`);
    const inside = `text <a href="#">link</a> <span class="muted">muted</span>
      <button class="danger">danger</button> <button class="primary danger">primary</button>
      <ol class="waiting"><li><small>note</small><li class="refused"><small>refused</small></ol>`;
    const notices = ["", "outage", "calm"]
      .map((kind) => `<div class="notice ${kind}">${inside}</div>`);
    const all = [...badges, ...notices].join("");
    document.body.insertAdjacentHTML("beforeend", `${all}<div class="panel">${all}</div>`)"""
IS_UNCOVERED = """(e) => {
    const { left, right, top, bottom } = e.getBoundingClientRect();
    const isAt = (y) => document.elementFromPoint((left + right) / 2, y) === e;
    return isAt(top + 2) && isAt(bottom - 2)}"""
BACKGROUND = "return getComputedStyle(document.body).backgroundColor"


def test_they_work_under_a_base_path_and_fetch_nothing_outside_it(private_site, visit):
    site = private_site(base_path="/apps/live")
    root = f"{site.url}/apps/live/"
    page = visit(root.rstrip("/"))

    def leave_for(name):
        fetched = page.run("return performance.getEntriesByType('resource').map((e) => e.name)")
        assert fetched and all(url.startswith(root) for url in fetched), fetched
        page.click(".masthead nav a", name)

    assert page.run("return document.scripts['poll-url'].text").startswith("/apps/live/boards/demo")
    page.submit("#send input", "hello")
    page.says("#events", "hello")
    leave_for("Kanban")
    page.submit("#todo input", "A card")
    page.shows(".card:not(.unsaved) .title", "A card")
    leave_for("Console")
    page.click("#boards a[href$=kanban]")
    page.says("#events", "A card")
    leave_for("Live")
    page.shows("#status", "Live")


@pytest.mark.parametrize("path", ["/", "/kanban/", "/console/"])
def test_the_content_security_policy_is_in_force(site, visit, chromium, path):
    page = visit(site.url + path)
    assert chromium.errors() == []
    page.run("document.head.appendChild(document.createElement('script')).text = 'ran = true'")
    assert page.run("return window.ran") is None
    assert "Content Security Policy" in page.expect(chromium.errors, bool)[0]


def test_they_fit_a_small_phone_have_labels_and_are_legible_in_both_schemes(site, visit, new_name):
    name = new_name("w" * 100)
    site.api.post(f"/boards/{name}/state", {"key": "a", "value": {"title": LONG}}).expect(201)
    site.api.post(f"/queues/{name}/items", {"key": LONG, "value": LONG}).expect()
    page = visit(site.url)
    page.become_phone(width=320)
    for path, landmark in {
        f"/?board={name}": "[data-status=live]",
        f"/kanban/?board={name}": ".card",
        "/console/": "#queues a",
        f"/console/#/boards/{name}": "#events li",
        f"/console/#/queues/{name}": "#items li",
        f"/console/#/queues/{name}-empty": "#no-items strong",
    }.items():
        page.visit(site.url + path).find(landmark)
        assert page.run("return document.documentElement.scrollWidth") == 320, path
        assert page.run(UNLABELLED) == [], path
        page.run(ADD_SAMPLES)
        page.prefer("light")
        light = page.run(BACKGROUND)
        assert page.run(FAINT_TEXT) == [], path
        page.prefer("dark")
        page.expect(lambda: page.run(BACKGROUND), lambda dark: dark != light)
        assert page.run(FAINT_TEXT) == [], path


def test_with_large_text_they_still_fit_a_phone(site, visit, new_name):
    name = new_name()
    site.api.post(f"/boards/{name}/state", {"key": "a", "value": {"title": "A"}}).expect(201)
    site.api.post(f"/queues/{name}/items", {"key": "a"}).expect()
    page = visit(site.url)
    page.become_phone(width=360)
    page.devtools("Page.setFontSizes", fontSizes={"standard": 32})
    for path, landmark in {
        f"/?board={name}": "[data-status=live]",
        f"/kanban/?board={name}": ".card",
        f"/console/#/boards/{name}": "#events li",
        f"/console/#/queues/{name}": "#items li",
    }.items():
        page.visit(site.url + path).find(landmark)
        assert page.run("return getComputedStyle(document.body).fontSize") == "30px"
        assert page.run("return document.documentElement.scrollWidth") == 360, path
        rights = page.shown("a, button", ".map((e) => e.getBoundingClientRect().right)")
        assert max(rights) <= 360, path


def test_text_of_mixed_direction_reads_as_it_was_typed(site, visit, board):
    page = visit(f"{site.url}/console/#/boards/{board}")
    site.api.post(f"/boards/{board}/events", {"text": "أول Tidings آخر"}).expect(201)
    page.says("#events", "Tidings")
    first, middle, last = (page.run(LEFT_OF_WORD, word) for word in ("أول", "Tidings", "آخر"))
    assert page.run(LEFT_OF_WORD, "text") < last < middle < first
    assert page.shown("textarea", ".map((e) => getComputedStyle(e).unicodeBidi)") == ["plaintext"]


def test_the_expiry_dialog_leaves_the_keyboard_to_someone_who_is_writing(locked_site, visit, board):
    page = visit(f"{locked_site.url}/kanban/?board={board}")
    page.submit("dialog [name=token]", token(f"read:{board}"))
    page.shows("#status", "Live")
    page.type("#todo input", "Half a wo")
    page.set_token(token(f"read:{board}", seconds=-60))
    page.says("dialog", "That token has expired")
    page.press("rd")
    assert page.value("#todo input") == "Half a word"
    page.submit("dialog [name=token]", token(f"read:{board}"))
    page.shows("#status", "Live")


def test_on_a_phone_the_expiry_dialog_and_the_field_are_both_usable(locked_site, visit, board):
    good, expired = token(f"read:{board}"), token(f"read:{board}", seconds=-60)

    def expect_usable(field):
        parts = f"{field}, [name=token], [value=yes]"
        page.expect(lambda: page.shown(parts, f".map({IS_UNCOVERED})"), [True] * 3)
        page.has_focus_on(field)

    def expire_in(field):
        page.fill(field, "Half a wo")
        page.set_token(expired)
        expect_usable(field)

    put(locked_site, board, a=card("A"))
    page = visit(f"{locked_site.url}/kanban/?board={board}")
    page.submit("[name=token]", good)
    page.become_phone()
    expire_in("#done > form input")
    page.become_phone(width=320, height=260)  # What a keyboard on the screen leaves.
    expect_usable("#done > form input")
    page.submit("[name=token]", good)
    page.type(".card", Keys.ENTER)
    expire_in("#editor textarea")
    page.submit("[name=token]", good)
    page.shows("[name=token]")
    page.has_focus_on("#editor textarea")
    page.press("rd")
    assert page.value("#editor textarea") == "Half a word"
    page.set_token(expired)
    expect_usable("#editor textarea")
    page.press(Keys.ENTER)
    page.has_focus_on("[name=token]")
    page.submit("[name=token]", token(f"read:{board} append:{board}"))
    page.shows(".card:not(.unsaved) .title", "Half a word")
    page.has_focus_on(".card")
    page.visit(f"{locked_site.url}/?board={board}").set_token(expired)
    page.submit("#send input", "Waits")
    expect_usable("#send input")
