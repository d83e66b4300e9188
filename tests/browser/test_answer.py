"""/answer/, the page of the recipe for a long answer."""

import contextlib
from urllib.parse import quote
from uuid import uuid4

from .website import MARKUP, SECRET, token

QUEUE = "/queues/answers"
READER = "read:answers~ann/*"
TOKEN_FIELD = "dialog [name=token]"


class Answer:
    """A running job, with a key in the recipe's form."""

    def __init__(self, site):
        self.api, self.key = site.api, f"ann/{uuid4()}"
        self.url = f"{site.url}/answer/?key={quote(self.key, safe='')}"
        self.api.post(f"{QUEUE}/items", {"key": self.key, "log": True}).expect()
        (item,) = self.api.post(f"{QUEUE}/claim", {"leaseMs": 3_600_000})["items"]
        self.lease = item["lease"]

    def log(self, *events):
        self.api.post(f"{QUEUE}/log", {"lease": self.lease, "events": events}).expect(201)

    def finish(self):
        self.api.post(f"{QUEUE}/ack", {"leases": [self.lease]}).expect()

    def exists(self):
        return self.api.get(f"{QUEUE}/item", key=self.key).status == 200


@contextlib.contextmanager
def unreachable(page, pattern):
    page.devtools("Network.enable")
    page.devtools("Network.setBlockedURLs", urls=[pattern])
    yield
    page.devtools("Network.setBlockedURLs", urls=[])


def test_a_token_leaves_the_address_and_outlasts_a_reload(locked_site, visit):
    answer = Answer(locked_site)
    answer.log({"text": "One"})
    page = visit(f"{answer.url}&token={token(READER)}")
    page.shows("#answer", "One")
    history = page.devtools("Page.getNavigationHistory")["entries"]
    assert [entry["url"] for entry in history if "/answer/" in entry["url"]] == [answer.url]
    page.driver.refresh()
    page.shows("#progress, #answer, dialog", "Writing…", "One")


def test_it_asks_for_a_token_until_one_covers_the_answer(locked_site, visit):
    answer = Answer(locked_site)
    answer.log({"text": "One"})
    page = visit(f"{answer.url}&token=cut…")
    page.submit(TOKEN_FIELD, token("read:answers~bob/*"))
    page.says("#problem", "read:")
    page.click("#problem button", "Use another token")
    page.submit(TOKEN_FIELD, token(READER))
    page.shows("#progress, .notice, #answer", "Writing…", "One")


def test_it_goes_on_in_place_after_its_token_expires(timed_site, visit):
    site = timed_site(secret=SECRET)
    answer, lines = Answer(site), [str(n) for n in range(1500)]
    for part in (lines[:750], lines[750:]):  # More than one reply holds.
        answer.log(*({"line": line} for line in part))
    page = visit(f"{answer.url}&token={token(READER, seconds=600)}")
    page.shows("#answer", "\n".join(lines))
    place = page.run("scrollTo(0, document.body.scrollHeight); return scrollY")
    page.expect(site.held, 1)
    site.clock.advance(900_000)
    page.says("dialog", "That token has expired")
    answer.log({"line": "meanwhile"})
    page.submit(TOKEN_FIELD, token(READER))
    page.shows("#answer", "\n".join([*lines, "meanwhile"]))
    assert page.run("return scrollY") == place > 0

    page.set_token(token("inspect:answers"))
    answer.log({"line": "last"})
    answer.finish()
    page.shows("#progress, .notice, #answer", "Done.", "\n".join([*lines, "meanwhile", "last"]))


def test_a_first_request_that_fails_is_retried(private_site, visit):
    site = private_site()
    answer = Answer(site)
    answer.log({"text": "One"})
    with site.without("tidings"):
        page = visit(answer.url)
        page.shows("#progress", "Reconnecting…")
    page.shows("#progress, #answer", "Writing…", "One")
    with unreachable(page, "*/boards/*"):
        page.visit(answer.url).shows("#progress", "Reconnecting…")
        with site.answering_html(502):
            page.devtools("Network.setBlockedURLs", urls=[])
            statuses = (
                "return performance.getEntriesByType('resource').map((e) => e.responseStatus)"
            )
            page.expect(lambda: page.run(statuses), lambda seen: 502 in seen)
    page.shows("#progress, #answer", "Writing…", "One")


def test_text_and_lines_keep_their_breaks_and_other_events_show_nothing(site, visit):
    answer = Answer(site)
    answer.log({"text": "a\n\n"}, {"text": " b"}, {"text": f"{MARKUP}\n"})
    answer.log({}, {"percent": 5}, {"text": None}, {"text": {}}, {"text": 7}, {"line": ["x"]})
    answer.log({"line": "c"}, {"line": ""}, {"line": "d", "continues": True}, {"line": "e"})
    answer.finish()
    page = visit(answer.url)
    page.shows("#progress", "Done.")
    assert page.shown("#answer", ".map((e) => e.innerText)") == [f"a\n\n b{MARKUP}\nc\n\nde\n"]


def test_a_long_url_or_key_fits_a_small_phone(locked_site, visit):
    answer = Answer(locked_site)
    answer.log({"text": "https://example.com/" + "w" * 300})
    page = visit(f"{answer.url}&token={token(READER)}")
    page.become_phone(width=320)
    for url, words in {
        answer.url: "example.com",
        f"{locked_site.url}/answer/?key={'w' * 120}": "w" * 60,
        f"{locked_site.url}/answer/": "long-answer.sh",
    }.items():
        page.visit(url).says("main", words)
        assert page.run("return document.documentElement.scrollWidth") == 320, url


def test_a_cancel_that_failed_runs_only_when_it_is_asked_for_again(locked_site, visit):
    answer = Answer(locked_site)
    page = visit(f"{answer.url}&token={token(READER)}")
    page.click("#cancel")
    page.says("#not-cancelled", "Not cancelled. That needs a token with the scope manage:answers.")
    page.set_token(token("manage:answers"))
    with unreachable(page, "*/queues/*"):
        page.click("#cancel")
        page.says("#not-cancelled", "It may not be cancelled.")
    page.advance(60_000)
    answer.log({"text": "Still here"})
    page.shows("#answer", "Still here")
    assert answer.exists()

    page.set_token(token(READER))
    page.click("#cancel")
    page.click("#not-cancelled button", "Use another token")
    page.says("dialog", "This answer will be cancelled")
    page.submit(TOKEN_FIELD, token("manage:answers"))
    page.shows("#progress, #cancel, .notice, #answer", "Cancelled.", "Still here")
    assert not answer.exists()
