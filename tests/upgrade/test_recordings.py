"""The recordings are complete, and this build reads in them what their release read."""

import json
import re

from .scene import ODD_JSON

KEY_FORMS = {
    "single": r"kanbo:(board|queue)-[^{}]+-(\w+)",
    "cluster": r"kanbo:\{(board|queue)-[^{}]+\}-(\w+)",
}
USERS_OWN = {"data", "value", "state"}
# Advice, or opaque: other tests show that the old ones still work.
MAY_CHANGE = {"pleaseWait", "next", "tag"}


def test_a_recording_has_every_key_that_its_manual_lists(recording):
    form = re.compile(KEY_FORMS[recording["layout"]])
    stored = {" ".join(form.fullmatch(key).groups()) for key in recording["keys"]}
    assert stored == set(recording["documentedSuffixes"]) - {"queue absent"}  # never written


def cut_to(old, new):
    """`new`, less the fields that replies have gained since `old` and those that may change."""
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [cut_to(*pair) for pair in zip(old, new)]
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {
        name: new[name] if name in USERS_OWN else cut_to(old[name], new[name])
        for name in (old.keys() & new.keys()) - MAY_CHANGE
    }


def test_every_board_and_queue_reads_as_it_did(site, recording):
    for url, text in recording["answers"].items():
        old, reply = json.loads(text), site.api.get(url).expect(200)
        assert cut_to(old, reply.json) == cut_to(old, old), url


def test_json_comes_back_as_it_was_written(site):
    assert f'"data":{ODD_JSON}' in site.api.get("/boards/odd/events").text
    assert f'"odd":{ODD_JSON}' in site.api.get("/boards/odd/state").text
    assert f'"value":{ODD_JSON}' in site.api.get("/queues/contents/item", key="odd").text
    assert f'"value":{ODD_JSON}' in site.api.post("/queues/contents/claim", {"max": 9}).text


def names_from(api, collection, page):
    rest = page["next"] and names_from(api, collection, api.get(page["next"]).expect(200))
    return page[collection] + (rest or [])


def test_listings_have_every_name_and_go_on_from_an_old_page(site):
    for collection in ("boards", "queues"):
        for page in (site.api.get(f"/{collection}"), site.given[f"first page of {collection}"]):
            assert sorted(names_from(site.api, collection, page)) == site.given[collection]
