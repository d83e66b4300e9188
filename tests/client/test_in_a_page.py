"""What only a browser shows: connections, preflights and the one file."""

import shutil

import pytest

from browser.follower import Follower, post
from browser.website import SECRET, token
from harness import ROOT, Stack

SUBSCRIBE = """
    const live = tidings.connect(arguments[0]);
    for (const board of arguments[1]) live.subscribe(board, options);"""


def test_fifty_subscriptions_wait_on_one_connection(private_site, visit):
    site = private_site()
    boards = [f"room-{n}" for n in range(50)]
    page = Follower(visit, site.url)
    page.window.run(SUBSCRIBE, {}, boards)
    page.sees(
        requests=lambda asked: "/stream?" in asked[-1]["url"]
        and asked[-1]["url"].count("room-") == 50
    )
    page.window.expect(site.held, 1)
    before = len(page["requests"])
    for n, board in enumerate(boards):
        post(site, board, n)
    page.sees(events=lambda events: sorted(events) == list(range(50)))
    page.window.expect(site.held, 1)
    assert len(page["requests"]) == before


def test_ten_tabs_of_subscriptions_leave_room(private_site, visit):
    site = private_site()
    tabs = [Follower(visit, site.url, kind="tab") for _ in range(10)]
    for tab in tabs:
        tab.window.run(SUBSCRIBE, {}, ["x", "y"])
        tab.sees(status="live")
    tabs[-1].window.expect(site.held, 3)
    post(site, "y", 1)
    for tab in tabs:
        tab.sees(events=[1])


@pytest.mark.parametrize("way", ["follow", "connect"])
def test_another_origin_with_a_token_needs_no_preflight_for_each_event(
    site, private_site, visit, way
):
    other = private_site("--allow-origin", site.url, secret=SECRET)
    page = Follower(visit, f"{site.url}/no-csp")
    url, access = f"{other.relayed_url}/boards/x/events", token("read:x append:x")
    if way == "connect":
        page.window.run(SUBSCRIBE, {"url": other.relayed_url, "token": access}, ["x"])
    else:
        page.window.run(
            "tidings.follow(arguments[0], { ...options, token: arguments[1] })", url, access
        )

    def preflights_after(n):
        append = "return tidings.append(arguments[0], arguments[1], { token: arguments[2] })"
        page.waits().window.run(append, url, {"n": n}, access)
        page.sees(events=list(range(n + 1)))
        return sum(link.sent.count(b"OPTIONS /") for link in other.network.links)

    page.sees(requests=lambda asked: asked and "/stream" in asked[-1]["url"])
    counts = [preflights_after(n) for n in range(8)]
    assert counts[0] > 0 and counts[-1] == counts[0]


def test_a_copy_of_the_one_file_does_everything_and_loads_nothing_more(site, visit, board):
    folder = site.dir / "site" / board
    folder.mkdir()
    shutil.copy(ROOT / "nginx/www/tidings.js", folder)
    script = """const [file, board] = arguments;
        return import(file).then(({ connect, follow }) => {
          const live = connect({ url: "/" });
          live.presence(board, 1, { key: "ann" });
          live.work(board, ({ value }) => 2 * value);
          live.put(board, { key: "k", value: 21 });
          return Promise.all([
            new Promise((onEvent) => follow(`/boards/${board}/events`, { onEvent })),
            new Promise((onEvent) => live.subscribe(board, { onEvent })),
            live.output(board, "k", { waitMs: 55_000 }),
          ]);
        })"""
    window = Follower(visit, site.url).window
    followed, subscribed, done = window.run(script, f"/no-csp/site/{board}/tidings.js", board)
    assert followed["data"] == subscribed["data"] == {"key": "ann", "value": 1}
    assert done == {"state": "done", "output": 42}
    loaded = window.run("return performance.getEntriesByType('resource').map(({ name }) => name)")
    assert [name for name in loaded if "/site/" in name] == [
        f"{site.url}/no-csp/site/{board}/tidings.js"
    ]


def test_the_default_url_is_where_the_client_was_served(running, visit, board):
    stack = running(Stack(base_path="/live"))
    script = """const [board] = arguments;
        return import("/live/tidings.js?v=2").then(({ connect }) => connect().append(board, {}))"""
    window = visit(f"{stack.web.url}/live/answer/")
    assert window.run(script, board) == {"seq": 0, "count": 1, "nextSeq": 1}


def test_a_hidden_tab_hears_that_a_log_went_and_a_frozen_one_does_not_know_how(
    private_site, visit, queue
):
    site = private_site()
    script = """window.ends = [];
        const onEnd = ({ state }) => ends.push(state);
        tidings.connect().watch(arguments[0], "k", { onStatus: options.onStatus, onEnd })"""
    site.api.post(f"/queues/{queue}/items", {"key": "k", "log": True}).expect()
    hidden, frozen = pages = [Follower(visit, site.url, kind="tab") for _ in range(2)]
    for page in pages:
        page.window.run(script, queue)
        page.sees(requests=lambda asked: asked and "/stream" in asked[-1]["url"])
    frozen.window.expect(site.held, 2)
    frozen.window.devtools("Page.setWebLifecycleState", state="frozen")
    frozen.window.expect(site.held, 1)
    site.api.delete(f"/queues/{queue}").expect(204)
    frozen.window.devtools("Page.setWebLifecycleState", state="active")
    for page, state in ((frozen, "gone"), (hidden, "deleted")):
        page.window.expect(lambda: page.window.run("return ends"), [state])
