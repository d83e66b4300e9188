"""connect().presence()."""

import pytest

from browser.follower import Follower
from browser.website import SECRET, token
from harness import wait_until
from harness.manual import examples


def state(site, board):
    return site.api.get(f"/boards/{board}/state")["state"]


def test_it_is_under_the_sub_renews_in_silence_and_leaves(node, timed_site, board):
    script = """
    const live = connect({ url, token: async () => member });
    const events = [];
    live.subscribe(board, { onEvent: ({ by, data }) => events.push([by, data.key, data.value]) });
    const me = live.presence(board, { typing: false }, { ttlMs: 33_000 });
    for (const _ of range(4)) await elapse(11_000);
    await until(() => clock.timeouts().includes(11_000));
    same(requests.filter(({ url }) => url.pathname.endsWith("/state")).length, 5);
    same((await request(`${url}/boards/${board}`, { token: member })).nextSeq, 1);
    await until(() => events.length, 1);
    const [key] = /^auth0\\|zoe\\/[\\w-]+$/.exec(events[0][1]);
    same(events, [["auth0|zoe", key, { typing: false }]]);
    for (const typing of range(100)) me.set({ typing });
    await until(() => events.at(-1)[2], { typing: 99 });
    await me.close();
    await until(() => events.slice(1).map((event) => event[2]), [{ typing: 99 }, null]);
    live.close();"""
    member = token(f"member:{board}", sub="auth0|zoe")
    node(script, on=timed_site(secret=SECRET), board=board, member=member)


@pytest.mark.parametrize("sub", [42, 0, 2**63 + 1])
def test_a_number_as_the_sub_is_its_digits(node, locked_site, board, sub):
    script = """
    const live = connect({ url, token: member });
    live.presence(board, 1, { onError: fatal });
    let people;
    live.subscribe(board, { onPresence: (now) => (people = now) });
    await until(() => people, new Map([[digits, [1]]]));
    live.close();"""
    member = token(f"member:{board}", sub=sub)
    node(script, on=locked_site, board=board, member=member, digits=str(sub))


def test_the_manuals_example(node, locked_site, board):
    (example,) = examples("client.md", "js", under="Presence", names={"room-7.people": board})
    before = 'const [live, input, label] = [connect({ url, token }), { value: "Hel" }, {}];'
    after = """
    input.oninput();
    await until(() => label.textContent, "1 here. Typing: ann");
    live.close();"""
    node(before + example + after, on=locked_site, token=token(f"member:{board}", sub="ann"))


def test_posing_as_another_is_refused_once(node, locked_site, board):
    script = """
    const live = connect({ url, token: member });
    const errors = [];
    live.presence(board, {}, { key: "bob", onError: (error) => errors.push(error.code) });
    await until(() => [errors, requests.length], [["forbidden"], 1]);
    live.close();"""
    node(script, on=locked_site, board=board, member=token(f"member:{board}", sub="ann"))
    assert state(locked_site, board) == {}


def test_a_full_state_is_reported_once_and_tried_again(node):
    script = """
    const live = connect({ url });
    for (const part of range(10)) {
      await live.setState(a, range(1000).map((n) => ({ key: `${part}-${n}`, value: 1 })));
    }
    const errors = [];
    live.presence(a, 1, { key: "late", ttlMs: 9e5, onError: ({ code }) => errors.push(code) });
    await until(() => requests.length > 12);
    await live.setState(a, { key: "0-0", value: null });
    await until(async () => (await request(`${url}/boards/${a}/state`)).state.late, 1);
    same(errors, ["full"]);
    await request(`${url}/boards/${a}?purge=true`, { method: "DELETE" });
    live.close();"""
    node(script)


def test_a_client_that_is_killed_goes_when_its_time_is_up(project, timed_site, board):
    site = timed_site()
    script = 'connect({ url }).presence(board, 1, { key: "ann", ttlMs: 40_000 });'
    with project.background(script, url=site.url, board=board) as client:
        wait_until(lambda: state(site, board) == {"ann": 1})
        client.kill()
    assert state(site, board) == {"ann": 1}
    site.clock.advance(40_000)
    assert state(site, board) == {}


def test_each_tab_has_a_key_that_goes_and_returns_with_its_page(locked_site, visit, board):
    site, ann = locked_site, token(f"member:{board}", sub="ann")
    tabs = [Follower(visit, site.url).window for _ in range(2)]
    enter = """const [token, board, value] = arguments;
        tidings.connect({ token }).presence(board, value, { ttlMs: 9e5 })"""

    def expect_values(*values):
        tabs[0].expect(lambda: sorted(state(site, board).values()), list(values))

    for n, tab in enumerate(tabs):
        tab.run(enter, ann, board, n)
        expect_values(*range(n + 1))
    tabs[1].driver.refresh()
    expect_values(0)
    tabs[0].visit(f"{site.url}/icon.svg")
    expect_values()
    tabs[0].driver.back()
    expect_values(0)
    events = site.api.get(f"/boards/{board}/events")["events"]
    assert [event["data"]["value"] for event in events] == [0, 1, None, None, 0]
