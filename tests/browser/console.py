"""What the console's tests share."""

KEYS = "#items .key"
STATES = "#items summary .status"
FOCUSED = "return document.activeElement.innerText"


def put(site, queue, *keys, **options):
    items = [{"key": key, **options} for key in keys]
    for start in range(0, len(items), 1000):
        site.api.post(f"/queues/{queue}/items", items[start : start + 1000]).expect()


def claim(site, queue, count, **options):
    body = {"max": count, "leaseMs": 600_000, **options}
    return [item["lease"] for item in site.api.post(f"/queues/{queue}/claim", body)["items"]]


def kill(site, queue, count, error="it broke"):
    for left in range(count, 0, -1000):
        body = {"leases": claim(site, queue, min(left, 1000)), "dead": True, "error": error}
        site.api.post(f"/queues/{queue}/retry", body).expect()


def confirm(page, action):
    page.click("dialog button", action)


# Each request with this method and this end of a URL waits until the test lets it go, or fails it.
GATE = """
    const [method, ending, realFetch] = [...arguments, fetch];
    window.waiting = [];
    window.fetch = async (url, options) => {
      const isMeant = (options.method ?? "GET") === method && `${url}`.endsWith(ending);
      if (!isMeant) return realFetch(url, options);
      const losesReply = await new Promise((go) => waiting.push(go));
      const reply = await realFetch(url, options);
      if (losesReply) throw new TypeError("Failed to fetch");
      return reply;
    }"""


class Steps:
    """Lets a page's requests reach the real server one at a time."""

    def __init__(self, page, method, ending=""):
        self.page = page
        page.run(GATE, method, ending)

    def is_waiting(self):
        return self.page.run("return waiting.length > 0")

    def wait(self):
        self.page.expect(self.is_waiting, True)

    def go(self, loses_reply=False):
        self.wait()
        self.page.run("waiting.shift()(arguments[0])", loses_reply)
