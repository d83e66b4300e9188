"""The console's view of a queue: what it shows."""

from selenium.webdriver import Keys

from .console import KEYS, STATES, Steps, claim, confirm, kill, put
from .website import MARKUP


def test_the_counts_age_and_chart_are_live(site, visit, queue):
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.says("#no-items", "The queue is empty")
    page.shows("#ready", "0")
    with page.clock_stopped():  # Or the chart's first sample could grow too old for it.
        put(site, queue, *"abcdefgh")
        put(site, queue, "later", delayMs=600_000)
        kill(site, queue, 2)
        claim(site, queue, 1)
        page.advance(1000)
        page.shows("#ready, #delayed, #leased, #dead", "5", "1", "1", "2")
        assert page.find("#chart svg").get_attribute("aria-label").endswith("now 7")
        assert page.run("return document.querySelector('#chart .line').getBBox().height") > 50
    page.says("#oldest", " s")
    page.shows(KEYS, *"abcdefgh", "later")


def test_items_are_browsed_by_prefix_and_state(site, visit, queue):
    keys = [f"user+{n:03} &" for n in range(510)]
    put(site, queue, *keys, "zebra")
    claim(site, queue, 2)
    page = visit(f"{site.url}/console/#/queues/{queue}?more=8")
    page.shows(KEYS, *keys[:450])
    page.click("#more", "Show more")
    page.shows(KEYS, *keys[:500])
    page.click("#more", "Next page")
    page.shows(KEYS, *keys[500:], "zebra")
    page.click("#first")
    page.shows(KEYS, *keys[:50])
    page.fill("#filter input", "user+00")
    page.shows(KEYS, *keys[:10])
    page.choose("#filter select", "Leased")
    page.shows(KEYS, *keys[:2])
    page.choose("#filter select", "Dead")
    page.says("#no-items", "No item matches")


def test_the_list_follows_a_draining_queue_with_a_row_open_and_more_shown(site, visit, queue):
    keys = [f"{n:02}" for n in range(60)]
    put(site, queue, *keys, value="the work")
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click("#more")
    page.click(KEYS, "55")
    leases = claim(site, queue, 60)
    page.shows(STATES, *["leased"] * 60)
    outputs = [{"made": key} for key in keys]
    site.api.post(f"/queues/{queue}/ack", {"leases": leases, "outputs": outputs}).expect()
    page.shows(f"{KEYS}, {STATES}", "55", "gone")
    page.says("#items dl", "the work")
    page.shows("#items button", "Show its output", "Copy")
    page.click("#items button", "Show its output")
    page.shows("#output pre", '{\n  "made": "55"\n}')


def test_a_keys_output_is_followed_from_pending_to_its_end(site, visit, queue):
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click("#output summary")
    page.submit("#output input", "a")
    page.says("#output .answer", "has no output")
    put(site, queue, "a")
    page.says("#output .answer", "not finished")
    kill(site, queue, 1, error=MARKUP)
    page.driver.refresh()
    page.shows("#output pre", MARKUP)


def test_an_output_that_was_not_kept_is_said_to_be_so(private_site, visit, queue):
    site = private_site()
    put(site, queue, "a")
    ack = {"leases": claim(site, queue, 1), "outputs": ["x" * 100]}
    site.redis.client.config_set("maxmemory", 1)
    site.api.post(f"/queues/{queue}/ack", ack).expect()
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click("#output summary")
    page.submit("#output input", "a")
    page.says("#output .answer", "no room")


def test_a_lease_shows_its_holder_and_is_released(site, visit, queue):
    put(site, queue, "a")
    claim(site, queue, 1, holder=MARKUP)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.says("#items .holder", f"held by “{MARKUP}” for ")
    page.says("#oldest-lease", " s")
    page.click(KEYS)
    page.click("#items button", "Release")
    page.says("dialog", MARKUP)
    confirm(page, "Release")
    page.shows(STATES, "ready")
    site.api.get(f"/queues/{queue}/item", key="a").expect(state="ready", attempts=0)


def test_a_leases_time_runs_on_while_the_list_is_not_read(site, visit, queue):
    put(site, queue, "a")
    claim(site, queue, 1)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.says("#items .holder", "held for")
    reads = Steps(page, "GET", "limit=50")
    reads.wait()
    with page.clock_stopped():
        page.advance(7 * 3_600_000)
        page.shows("#items .holder", "held for 7 h")
        page.click(KEYS)
        page.advance(3_600_000)
        page.click("#items button", "Release")
        page.says("dialog", "held for 8 h")


def test_releasing_and_redriving_keep_what_an_item_was_put_with(site, visit, queue):
    later = {"expiresAt": 7 * 10**12}
    put(site, queue, "digest", "digest", value=1, collect=True, **later)
    kill(site, queue, 1)
    put(site, queue, "report", cron="@yearly", runAt=0)
    claim(site, queue, 1)
    put(site, queue, "stale", expiresAt=1)
    page = visit(f"{site.url}/console/#/queues/{queue}")
    for key, action, outcome in [
        ("digest", "Redrive", "was redriven"),
        ("report", "Release", "was released"),
        ("stale", "Redrive", "has expired"),
    ]:
        page.click(KEYS, key)
        page.click("#items details[open] button", action)
        confirm(page, action)
        page.says("#outcome", outcome)
        page.click("#outcome .dismiss")
    page.shows(STATES, "ready", "ready", "dead")
    site.api.get(f"/queues/{queue}/item", key="digest").expect(value=[1, 1], collect=True, **later)
    site.api.get(f"/queues/{queue}/item", key="report").expect(cron="@yearly")


def test_it_pauses_and_saves_only_the_settings_that_were_edited(site, visit, queue):
    settings = f"/queues/{queue}/settings"
    per_group = {"maxLeased": 2, "rate": None}
    others = {"perGroup": per_group, "backoff": {"firstMs": 5, "maxMs": 9}, "timeoutMs": 60_000}
    site.api.request("PATCH", settings, others).expect()
    put(site, queue, "a")
    page = visit(f"{site.url}/console/#/queues/{queue}")
    page.click("#pause-queue")
    page.says("#queue-paused", "This queue is paused")
    assert claim(site, queue, 1) == []
    page.click("#resume-queue")
    page.shows("#queue-paused")

    page.click("#settings summary")
    page.fill("[name=max]:enabled", "10")
    page.fill("[name=perMs]", "1500")
    page.type("[name=maxLeased]", "5", Keys.BACKSPACE)
    page.click("#back")
    page.find("#queues")
    page.driver.back()
    site.api.request("PATCH", settings, {"maxLeased": 4}).expect()
    page.expect(lambda: page.value("[name=maxLeased]"), "4")
    page.click("#settings button")
    page.says("#settings summary", "10 in 1.5 s · 4 leased at once · 2 leased at once for each")
    site.api.get(settings).expect(rate={"max": 10, "perMs": 1500}, maxLeased=4, paused=False)
    page.find("[name=maxLeased]").clear()
    page.click("#settings button")
    page.says("#settings summary", "10 in 1.5 s · 2 leased at once for each group")
    site.api.get(settings).expect(maxLeased=None, **others)


def test_each_setting_is_saved_and_an_error_calls_it_by_its_label(site, visit, queue):
    settings = f"/queues/{queue}/settings"
    page = visit(f"{site.url}/console/#/queues/{queue}?settings=open")
    page.find("[name=max]:enabled")
    fill = """const form = document.querySelector("#settings form");
        for (const [name, value] of Object.entries(arguments[0])) form.elements[name].value = value;
        form.requestSubmit()"""
    labels = {
        "max": "The whole queue: Most deliveries",
        "perMs": "The whole queue: in this many ms",
        "maxLeased": "The whole queue: Most leased",
        "history": "The whole queue: Jobs in its history",
        "groupMax": "Each group: Most deliveries",
        "groupPerMs": "Each group: in this many ms",
        "groupMaxLeased": "Each group: Most leased",
        "maxAttempts": "Attempts: Most attempts",
        "timeoutMs": "Attempts: Time limit, in ms",
        "firstMs": "Attempts: First backoff, in ms",
        "maxMs": "Attempts: Longest backoff, in ms",
    }
    good = {name: number for number, name in enumerate(labels, 1)}
    for name, label in labels.items():
        page.run(fill, {**good, name: 10**12})
        page.says("#outcome", f"Not done. “{label}” must be")
    page.run(fill, {**good, "maxMs": 1})
    page.says("#outcome", f"“{labels['maxMs']}” is less than “{labels['firstMs']}”.")
    page.run(fill, good)
    page.says("#outcome", "are changed")
    site.api.get(settings).expect(
        rate={"max": 1, "perMs": 2},
        maxLeased=3,
        history=4,
        perGroup={"rate": {"max": 5, "perMs": 6}, "maxLeased": 7},
        maxAttempts=8,
        timeoutMs=9,
        backoff={"firstMs": 10, "maxMs": 11},
    )
    page.run(fill, dict.fromkeys(labels, ""))
    page.shows("#settings summary .muted", "defaults")
    page.fill("[name=prefix]", "x" * 5000)
    page.says("#problem", "“Key starts with” is longer than")
