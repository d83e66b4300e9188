"""The tests of each release that this build is right to fail, each with the reason.

A name is the start of a test's id. A reason is good enough if what was refused is now accepted, if
a wrong result has been corrected, or if the test forbids a reply to gain a field.
"""

NAMES = "accepted: a name may hold + and /, and start with _ or -"

OUTDATED = {
    "1.0.0": {
        "test_requests.py::test_other_names_are_refused[-a]": NAMES,
        "test_requests.py::test_other_names_are_refused[_a]": NAMES,
        "test_requests.py::test_other_names_are_refused[a+b]": NAMES,
        "test_requests.py::test_names_that_a_web_server_might_stop_are_refused_here_too[a%2Fb]": (
            NAMES
        ),
        "test_requests.py::test_an_unknown_parameter_stops_a_write[token]": (
            "accepted: a webhook may send its token in the query"
        ),
        "test_bodies.py::test_utf16_is_refused_by_naming_utf8": "accepted: UTF-16 with its mark",
        "test_redis_urls.py::test_a_malformed_url_is_refused_with_advice[rediss:": (
            "accepted: TLS to Redis"
        ),
        "test_redis_outages.py::test_a_redis_busy_with_a_foreign_script_stores_nothing": (
            "corrected: a busy Redis is `overloaded`, and not reported as down"
        ),
        "test_poll.py::test_board_info": "gained: a board's description has finite and closed",
        "test_held_polls.py::test_at_the_cap_only_new_waits_are_refused": (
            "corrected: a stream gets 200 and `retry`, since EventSource gives up on a 503"
        ),
        'test_state.py::test_a_malformed_change_stops_its_whole_batch[{"key":7,': (
            "accepted: a key that is a number"
        ),
        "test_safe_appends.py::test_keys_are_compared_exactly": (
            "corrected: an Idempotency-Key is the same with and without its quotes"
        ),
        "test_requests.py::test_a_wrong_method_is_told_the_right_ones[POST-/boards/b-": (
            "accepted: PUT makes a finite board, so Allow names it"
        ),
        "test_queue_errors.py::test_a_bad_item_refuses_the_whole_batch[number as key]": (
            "accepted: a key that is a number"
        ),
        "test_queue_errors.py::test_a_bad_url_is_refused[DELETE-items?prefix=a&state=dead": (
            "accepted: deleting only the keys in one state"
        ),
        "test_queue_walk.py::test_an_unused_queue": (
            "gained: a queue's counts also have oldestLeaseMs and paused"
        ),
    }
}
