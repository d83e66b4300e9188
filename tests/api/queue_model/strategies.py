"""The requests that conversations are made of. Their moments count from now."""

import functools

from hypothesis import strategies as st
from queues import KIB, MINUTE

from .items import TICKS

KEYS = ["a", "a/1", "a/2", "b"]
GROUPS = [None, "g", "g1", "h"]
STEP = 20 * MINUTE


def some_of(always=None, **optional):
    return st.fixed_dictionaries(always or {}, optional=optional)


def merged(*parts):
    return st.tuples(*parts).map(lambda dicts: functools.reduce(dict.__or__, dicts))


durations = st.sampled_from([STEP, 2 * STEP])
delays = st.just(0) | durations
groups = st.sampled_from(GROUPS)
filters = st.sampled_from([{}, {"ungrouped": True}, *({"group": name} for name in GROUPS[1:])])

# Settings
rates = st.sampled_from([None, *({"max": most, "perMs": 2 * STEP} for most in (2, 5))])
lease_limits = st.sampled_from([None, 1, 2])
per_group = st.none() | some_of(rate=rates, maxLeased=lease_limits)
timeouts = st.sampled_from([None, STEP // 2, STEP, 3 * STEP // 2])
backoffs = st.none() | some_of(
    firstMs=st.sampled_from([None, STEP // 2, 2 * STEP]),
    maxMs=st.sampled_from([None, 2 * STEP, 3 * STEP]),
)
histories = st.sampled_from([None, None, 0, 3])
first_settings = st.fixed_dictionaries(
    {
        "keepBackoff": st.booleans(),
        "maxAttempts": st.sampled_from([None, 4]),
        "timeoutMs": st.none() | timeouts,
        "backoff": backoffs,
        "history": st.none() | histories,
    }
)
changes = some_of(
    {"paused": st.sampled_from([None, False, False, True])},
    rate=rates,
    maxLeased=lease_limits,
    maxAttempts=st.sampled_from([None, 1, 4]),
    keepBackoff=st.booleans(),
    timeoutMs=timeouts,
    backoff=backoffs,
    history=histories,
)

# A put is a key, the size of its value, its options and its group. A key of None is left out, so
# that the queue makes one. A size of None stands for the value null.
any_put = {
    "priority": st.sampled_from([0, 1, 9]),
    "version": st.integers(0, 2),
    "ifAbsent": st.booleans(),
}
expiries = st.sampled_from([STEP // 2, 3 * STEP // 2, 5 * STEP // 2, -STEP])
logs = st.sampled_from([{}, {"log": True}])
timings = st.one_of(
    st.just({}),
    some_of(delayMs=delays, maxDelayMs=delays, **any_put),
    st.sampled_from([{"runAt": -STEP}, {"runAt": STEP // 2}, {"attempts": 1}, {"dead": True}]),
    some_of({"expiresAt": expiries}, delayMs=delays),
)
options = merged(timings, logs)
plain_puts = st.tuples(
    st.sampled_from([*KEYS, None]), st.sampled_from([0, 0, 0, 600, None]), options, groups
)
collecting_puts = st.tuples(
    st.sampled_from(["a/1", "a/1", "a/2"]),
    st.sampled_from([0, 0, 0, 600, 130 * KIB]),
    options.map(lambda fields: fields | {"collect": True}),
    groups,
)
schedules = st.sampled_from(list(TICKS)[:1] * 3 + list(TICKS)).map(
    lambda pair: {"cron": pair[0]} | ({} if pair[1] == "UTC" else {"timeZone": pair[1]})
)
starts = st.sampled_from([*({"runAt": steps * STEP} for steps in (-4, -4, -1, 2)), {}])
schedule_puts = st.tuples(
    st.sampled_from(["b", "b", "a"]),
    st.sampled_from([0, 0, 0, 600]),
    merged(schedules, starts, logs, st.just({}) | some_of(**any_put)),
    groups,
)
two_puts = st.one_of(
    st.tuples(collecting_puts, collecting_puts),
    st.tuples(schedule_puts, schedule_puts | plain_puts),
    st.tuples(plain_puts, plain_puts | schedule_puts),
)
backlogs = st.tuples(groups, st.integers(1, 3))

# Counted back from the newest lease, so that most are live and some are not.
some_leases = st.lists(st.integers(0, 3), min_size=1, max_size=3)
retries = merged(
    st.sampled_from([{}, {"delayMs": 0}, {"delayMs": STEP}, {"release": True}, {"dead": True}]),
    some_of(error=st.sampled_from(["refused", "broken"])),
)
endings = st.sampled_from(["ack", "wait"]) | retries
