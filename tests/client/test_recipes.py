"""The examples of the manual's recipes for pages, as they are written."""

import subprocess

import pytest

from browser.website import MARKUP, SECRET, token
from harness import PATIENCE, ROOT, wait_until
from harness.manual import examples, run_examples

FOLLOW = "`follow(url, options)`"

# Runs an example's exported function on an element of the page.
CALL = """const [name, first, token] = arguments;
    const element = document.querySelector("ol");
    return import("./page.js").then((page) => void page[name](first, element, token))"""


def publish(site, folder, html="<ol></ol>", **scripts):
    """Serves a page with its scripts, and gives its path."""
    path = site.dir / "site" / folder
    path.mkdir()
    head = '<!doctype html><meta charset="utf-8"><link rel="icon" href="/icon.svg">'
    (path / "index.html").write_text(head + html)
    for name, text in scripts.items():
        (path / f"{name}.js").write_text(text)
    return f"/no-csp/site/{folder}/"


def test_a_chat_room(timed_site, visit, board):
    site, recipe, backend = timed_site(secret=SECRET), "recipes/chat-room.md", {}
    exec(*examples(recipe, "python"), backend)

    def enter(user):
        (script,) = examples(recipe, "js", names={"room-7": board, "/my/tidings-token": "token.js"})
        access = backend["room_token"](SECRET, user, board)
        path = publish(
            site, f"{board}-{user}", *examples(recipe, "html"), chat=script, token=access
        )
        return visit(site.url + path)

    ann = enter("ann")
    ann.submit("input", MARKUP)
    bob = enter("bob")
    bob.shows("li", f"ann: {MARKUP}")
    with bob.clock_stopped():  # He counts as typing for three seconds.
        bob.type("input", "Hel")
        ann.shows("#people", "ann, bob (typing)")
    forger = site.api.with_token(token(f"member:{board}", sub="eve"))
    forger.post(f"/boards/{board}/events", {"key": "boss", "value": {}}).expect(201)
    bob.submit("input", "Hello")
    ann.shows("li", f"ann: {MARKUP}", "bob: Hello")
    ann.shows("#people", "ann, bob")
    bob.visit(f"{site.url}/icon.svg")
    ann.shows("#people", "ann")


def test_notifications_for_each_user(locked_site, visit, project, board):
    site = locked_site
    names = {"user-": f"{board}-", "process.env.TIDINGS_TOKEN": "access"}
    backend, script = examples("recipes/notifications.md", "js", stack=site, names=names)

    def notify(text):
        call = "console.log(await notify([...Array(1200).keys()], { text }));"
        access = token(f"append:{board}-*")
        assert project.run(backend + call, prelude="", access=access, text=text) == "[]\n"

    url = site.url + publish(site, board, page=script)
    page = visit(url)
    page.run(CALL, "showNotifications", 1100, token(f"read:{board}-1100"))
    notify("First")
    page.shows("li", "First")
    page.visit(url)
    notify("Second")
    page.run(CALL, "showNotifications", 1100, token(f"read:{board}-1100"))
    page.shows("li", "Second")


@pytest.mark.parametrize("has_cursor", [False, True])
def test_notifications_that_expired_are_owned_up_to_once(site, visit, board, has_cursor):
    names = {"user-": f"{board}-"}
    _, script = examples("recipes/notifications.md", "js", stack=site, names=names)
    url, events = site.url + publish(site, board, page=script), f"/boards/{board}-7/events"
    page = visit(url)

    def open_again():
        page.visit(url)
        page.run(CALL, "showNotifications", 7, None)

    def has_saved(seq):
        saved = "return parseInt(localStorage.getItem(arguments[0]))"
        page.expect(lambda: page.run(saved, f"{board}-7"), seq)

    if has_cursor:
        open_again()
        has_saved(0)
        page.visit(url)
    site.api.post(events, {"text": "Gone"}).expect(201)
    site.api.delete(f"/boards/{board}-7").expect(204)
    open_again()
    page.shows("li", "You may have missed some notifications.")
    has_saved(1)
    open_again()
    site.api.post(events, {"text": "New"}).expect(201)
    page.shows("li", "New")


def test_a_long_answer(locked_site, visit, project, board):
    site = locked_site
    names = {"process.env.TIDINGS_TOKEN": "access"}
    backend, script = examples("recipes/long-answer.md", "js", stack=site, names=names)
    call = """console.log(await startAnswer(async function* () {
      yield* ["One", ", two"];
      if (fails) throw new Error();
    }));"""
    url = site.url + publish(site, board, page=script)
    for fails, text in {False: "One, two", True: "One, two [The answer broke off.]"}.items():
        access = token("own:answer-*")
        name = project.run(backend + call, prelude="", access=access, fails=fails).strip()
        page = visit(url)
        page.run(CALL, "showAnswer", name, token(f"read:{name}"))
        page.shows("ol.done", text)


def test_the_long_answer_example_stops_with_the_servers_remedy(private_site, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    command = [ROOT / "scripts/examples/long-answer.sh", private_site(allow_loss=False).url]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout, done.stderr.count("unsafe_redis")) == (1, "", 1)
    assert "appendonly" in done.stderr


def test_the_long_answer_example_survives_a_refresh(site, visit, running, monkeypatch):
    # In place of each pause the script waits for a line, until its input ends.
    monkeypatch.setenv("BASH_FUNC_sleep%%", "() { read -r || true; }")
    monkeypatch.setenv("no_proxy", "*")
    command = [ROOT / "scripts/examples/long-answer.sh", site.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writer = running(subprocess.Popen(command, text=True, **pipes))
    page = visit(writer.stdout.readline().strip())
    print("\n", file=writer.stdin, flush=True)
    page.shows("#answer", "This answer lives")
    page.driver.refresh()
    page.shows("#answer, #progress", "This answer lives", "Writing…")
    writer.stdin.close()
    assert writer.wait() == 0
    page.shows("#progress", "Done.")
    (answer,) = page.texts("#answer")
    assert f'answer="{answer}"' in command[0].read_text().replace("\\\n", "")
    page.visit(f"{site.url}/answer/?board=gone").says("#progress", "has expired")


def test_the_first_example_of_the_manual(site, project, board):
    names = {"room-7": board}
    (script,) = examples("client.md", "js", under="The JavaScript client", stack=site, names=names)
    assert project.run(script, prelude="") == "hello\n"


@pytest.mark.parametrize(
    "heading, name, printed",
    [
        ("Writing", "sizes", "added\nreplaced\nreplaced\n"),
        ("Large numbers", "orders", "9007199254740993\n"),
    ],
)
def test_the_examples_of_writing(site, project, board, heading, name, printed):
    (script,) = examples("client.md", "js", under=heading, stack=site, names={name: board})
    assert project.run(script, prelude="") == printed


def show_example(site, visit, board, script, html=""):
    """Opens a page on which `draw` and `console.log` add to the text."""
    draw = """const draw = (console.log = (x) =>
      document.body.append(JSON.stringify(x instanceof Map ? [...x] : x)));"""
    html += '<body><script type="module" src="page.js"></script>'
    return visit(site.url + publish(site, board, html, page=draw + script))


@pytest.mark.parametrize(
    "page, heading", [("../../README.md", "In your own page"), ("client.md", FOLLOW)]
)
def test_the_examples_that_follow_from_now(site, visit, board, page, heading):
    names = {'"demo"': f'"{board}"', "/57/": f"/{board}/"}
    window = show_example(site, visit, board, examples(page, "js", under=heading, names=names)[0])

    def shows_a_new_event():
        site.api.post(f"/boards/{board}/events", {"n": 1}).expect(201)
        return '{"n":1}' in window.texts("body")[0]

    wait_until(shows_a_new_event)


def test_the_example_of_an_embedded_poll_url(site, visit, board):
    url = site.api.get(f"/boards/{board}/poll-url").expect().text.strip()
    site.api.post(f"/boards/{board}/events", {"n": 1}).expect(201)
    names = {"/boards/57/events?from=13-m3k9x2a1q7c0d": url}
    (html,) = examples("client.md", "html", under=FOLLOW, names=names)
    script = 'import { follow } from "/tidings.js";' + examples("client.md", "js", under=FOLLOW)[1]
    show_example(site, visit, board, script, html).says("body", '{"n":1}')


def test_the_example_of_a_state(site, visit, board):
    script = examples("client.md", "js", under=FOLLOW, names={"/57/": f"/{board}/"})[2]
    show_example(site, visit, board, script).says("body", '[["card-1",{"title":"Ship it"}]]')


def test_the_example_of_a_kanban_card(site, visit, board):
    run_examples("client.md", site, under="The pages", names={"/kanban/": f"/{board}/"})
    visit(f"{site.url}/kanban/?board={board}").shows("#todo .title", "Ship it")


def test_the_worker_of_the_manual(site, project, queue):
    names = {'"mail"': f'"{queue}"'}
    script, _ = examples("client.md", "js", under="Working on a queue", stack=site, names=names)
    with project.background(script, prelude="") as worker:
        wait_until(lambda: site.api.get(f"/queues/{queue}")["acked"] == 1)
        assert (worker.stop(), worker.printed()) == (0, ["Welcome, ann@example.com"])
