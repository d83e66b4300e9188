"""The tests' own page, pages/follower.js, which records what the client tells it."""

from urllib.parse import parse_qs, urlencode, urlsplit

# A hold that outlasts a test's patience, so that its running out cannot be what a test sees.
LONG_HOLD = "waitMs=55000"


class Follower:
    """Follower(visit, origin, url, *switches) follows a URL in a new window."""

    def __init__(self, visit, origin, url=None, *switches, kind="window"):
        query = {"url": url} if url else {}
        query.update(dict.fromkeys(filter(None, switches), ""))
        self.window = visit(f"{origin}/tests/?{urlencode(query)}", kind)

    def __getitem__(self, field):
        return self.window.run("return seen[arguments[0]]", field)

    def sees(self, **fields):
        for field, wanted in fields.items():
            self.window.expect(lambda: self[field], wanted)
        return self

    def waits(self):
        """Waits until its latest request is a held poll or a stream."""
        return self.sees(status="live", requests=lambda requests: is_held(requests[-1]))

    def is_held_by(self, site):
        """Waits until that request has also reached a site that holds no other."""
        self.waits().window.expect(site.held, 1)
        return self

    def asks_again(self, times):
        """Waits for that many more requests."""
        before = len(self["requests"])
        return self.sees(requests=lambda requests: len(requests) >= before + times)

    def start_append(self, url, body):
        """The outcome will be in `appended`."""
        self.window.run(
            """tidings.append(arguments[0], arguments[1], options).then(
                 (reply) => (seen.appended = reply),
                 (error) => (seen.appended = error.code))""",
            url,
            body,
        )


def is_held(request):
    return parse_qs(urlsplit(request["url"]).query).get("waitMs") not in (["0"], ["1"])


def post(site, board, *numbers):
    site.api.post(f"/boards/{board}/events", [{"n": n} for n in numbers]).expect(201)
