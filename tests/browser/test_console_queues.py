"""The console's view of a queue: what it shows."""

from .console import KEYS, STATES, claim, confirm, kill, put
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
    unshown = {"perGroup": per_group, "backoff": {"firstMs": 5, "maxMs": 9}, "timeoutMs": 60_000}
    site.api.request("PATCH", settings, unshown).expect()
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
    site.api.request("PATCH", settings, {"maxLeased": 4}).expect()
    page.click("#settings button")
    page.shows("#settings summary .muted", "10 in 1.5 s · 4 leased at once")
    site.api.get(settings).expect(rate={"max": 10, "perMs": 1500}, maxLeased=4, paused=False)
    page.find("[name=maxLeased]").clear()
    page.click("#settings button")
    page.shows("#settings summary .muted", "10 in 1.5 s")
    site.api.get(settings).expect(maxLeased=None, **unshown)
