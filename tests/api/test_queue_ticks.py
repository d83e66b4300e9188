"""The calendar of schedules, against croniter and Python's zoneinfo; and what is refused."""

import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
from croniter import croniter
from queues import Queue

MINUTE, HOUR, DAY = 60, 3600, 86400

# Clocks that change at midnight, by half an hour, by two hours, for Ramadan, or not at all.
ZONES = """UTC Europe/Helsinki America/New_York Australia/Lord_Howe America/Santiago America/Havana
    Antarctica/Troll Africa/Casablanca Asia/Kathmandu Pacific/Chatham Europe/Dublin""".split()

NEAR_CHANGES = [
    *("30 3 * * *", "30 2 * * *", "0 0 * * *", "45 23 * * *", "15,45 1-4 * * *", "0 2,3 * * sun"),
    *("*/20 * * * *", "10 * * * *", "*/30 3 * * *", "0 */2 * * *"),
]


@pytest.fixture
def q(stack, queue):
    return Queue(stack, queue)


def first_ticks(q, cases):
    """For each expression, zone and start in seconds."""
    q.put_all(
        [
            {"key": f"{n:05}", "cron": cron, "timeZone": zone, "runAt": start * 1000}
            for n, (cron, zone, start) in enumerate(cases)
        ]
    )
    return [item["tickAt"] // 1000 for item in q.walk()]


def offset(zone, time):
    return datetime.fromtimestamp(time, zone).utcoffset()


def times_of(wall, zone, is_fixed):
    """When cron(8) runs a job whose time on the wall is `wall`."""
    first, second = (int(wall.replace(tzinfo=zone, fold=fold).timestamp()) for fold in (0, 1))
    is_made_up_for = is_fixed and abs(first - second) < 3 * HOUR
    if first <= second:
        return [first] if is_made_up_for else [first, second]
    after = (t for t in range(second, first + 1, MINUTE) if offset(zone, t) == offset(zone, first))
    return [next(after)] if is_made_up_for else []


def expected_tick(cron, zone, start):
    minute, hour, day, _, weekday = cron.split()
    is_fixed, zone = "*" not in (minute[0], hour[0]), ZoneInfo(zone)
    wall = datetime.fromtimestamp(start, zone).replace(tzinfo=None) - timedelta(hours=3)
    walls = croniter(cron, wall, day_or="*" not in (day[0], weekday[0]))
    best = None
    while not best or wall.replace(tzinfo=zone).timestamp() < best + 3 * HOUR:
        wall = walls.get_next(datetime)
        times = [time for time in times_of(wall, zone, is_fixed) if time >= start]
        best = min([*times, best] if best else times, default=None)
    return best


def check(q, cases):
    for case, tick in zip(cases, first_ticks(q, cases), strict=True):
        assert tick == expected_tick(*case), case


def seconds(*date):
    return int(datetime(*date, tzinfo=timezone.utc).timestamp())


def changes(name, year):
    """The first full hour after each change of the clocks."""
    zone = ZoneInfo(name)
    for day in range(seconds(year, 1, 1), seconds(year + 1, 1, 1), DAY):
        if offset(zone, day) != offset(zone, day + DAY):
            hours = range(day, day + DAY + 1, HOUR)
            yield next(hour for hour in hours if offset(zone, hour) != offset(zone, day))


def test_ticks_around_each_change_of_the_clocks(q):
    choose = random.Random(1)
    check(
        q,
        [
            (cron, zone, change + choose.randrange(-9, 6) * 15 * MINUTE + choose.randrange(2))
            for zone in ZONES
            for year in (2024, 2027, 2028, 2031, 2045)
            for change in changes(zone, year)
            for cron in NEAR_CHANGES
        ],
    )


def random_field(choose, low, high, names=""):
    first = choose.randint(low, high - 1)
    last, step = choose.randint(first + 1, high - 1 + (first > low)), choose.randint(2, 7)
    forms = ["*", "*", first, f"{first},{last}", f"{first}-{last}", f"{first}-{last}/{step}"]
    words = names.split()
    named = [words[first - low], f"{words[first - low]}-{words[last - low]}"] if words else []
    return str(choose.choice([*forms, f"*/{step}", *named]))


def test_random_expressions_over_years_and_zones(q):
    choose = random.Random(2)
    months = "jan feb mar apr may jun jul aug sep oct nov dec"
    fields = [(0, 59), (0, 23), (1, 28), (1, 12, months), (0, 6, "sun mon tue wed thu fri sat")]
    crons = (" ".join(random_field(choose, *field) for field in fields) for _ in range(400))
    years = seconds(2020, 1, 1), seconds(2060, 1, 1)
    check(q, [(cron, choose.choice(ZONES), choose.randrange(*years)) for cron in crons])


NEW_YEAR = seconds(2027, 1, 1, 0, 0, 1)  # a Friday


@pytest.mark.parametrize(
    "cron, zone, start, expected",
    [
        ("30 3 * * *", "Europe/Helsinki", seconds(2027, 3, 28), (2027, 3, 28, 1, 0)),
        ("30 3 * * *", "Europe/Helsinki", seconds(2027, 3, 28, 1, 0, 1), (2027, 3, 29, 0, 30)),
        ("30 3 * * *", "Europe/Helsinki", seconds(2027, 10, 31), (2027, 10, 31, 0, 30)),
        ("30 3 * * *", "Europe/Helsinki", seconds(2027, 10, 31, 0, 31), (2027, 11, 1, 1, 30)),
        ("@hourly", "Europe/Helsinki", seconds(2027, 10, 31, 0, 1), (2027, 10, 31, 1, 0)),
        ("0 12 * * *", "Pacific/Apia", seconds(2011, 12, 30), (2011, 12, 30, 22, 0)),
        ("0 0 13 * 5", "UTC", NEW_YEAR, (2027, 1, 8)),
        ("0 0 1-31 * 1", "UTC", NEW_YEAR, (2027, 1, 2)),
        ("0 0 */2 * 1", "UTC", NEW_YEAR, (2027, 1, 11)),
        ("0 0 31 2 mon", "UTC", NEW_YEAR, (2027, 2, 1)),
        ("0 0 * * 7", "UTC", NEW_YEAR, (2027, 1, 3)),
        ("0 0 * * 6-7", "UTC", seconds(2027, 1, 2, 1), (2027, 1, 3)),
        ("0 0 29 2 *", "UTC", NEW_YEAR, (2028, 2, 29)),
        ("0 0 29 2 */7", "UTC", seconds(2088, 3, 1), (2128, 2, 29)),
        ("*/90 007 * * *", "UTC", NEW_YEAR, (2027, 1, 1, 7, 0)),
        ("5/15 * * * *", "UTC", seconds(2027, 1, 1, 0, 6), (2027, 1, 1, 0, 20)),
        (" 0\t9 \u00a0*\u00a0March MONDAY\r\n", " utc ", NEW_YEAR, (2027, 3, 1, 9, 0)),
        ("@daily", "etc/gmt+5", NEW_YEAR, (2027, 1, 1, 5, 0)),
        ("@midnight", "UTC", NEW_YEAR, (2027, 1, 2)),
        ("@weekly", "UTC", NEW_YEAR, (2027, 1, 3)),
        ("@monthly", "UTC", NEW_YEAR, (2027, 2, 1)),
        ("@yearly", "UTC", NEW_YEAR, (2028, 1, 1)),
        ("@annually", "UTC", NEW_YEAR, (2028, 1, 1)),
    ],
)
def test_a_known_tick(q, cron, zone, start, expected):
    assert first_ticks(q, [(cron, zone, start)]) == [seconds(*expected)]


REFUSED = [
    ({"cron": ""}, "five fields"),
    ({"cron": "0 0 3 * * *"}, "not 6"),
    ({"cron": 5}, "a string"),
    ({"cron": "60 * * * *"}, "the minute must be from 0 to 59"),
    ({"cron": "0 24 * * *"}, "the hour"),
    ({"cron": "0 0 0 * *"}, "the day of the month"),
    ({"cron": "0 0 L * *"}, 'not "L"'),
    ({"cron": "0 0 * 13 *"}, "the month"),
    ({"cron": "0 0 * * 8"}, "the day of the week"),
    ({"cron": "1, * * * *"}, "the minute"),
    ({"cron": "*/0 * * * *"}, "the step"),
    ({"cron": "0 22-2 * * *"}, "runs backwards"),
    ({"cron": "0 0 * * sat-sun"}, "Sunday as 7"),
    ({"cron": "@reboot"}, "@daily"),
    ({"cron": "0" + ",0" * 300 + " * * * *"}, "the limit is 512"),
    ({"cron": "0 0 30 2 *"}, "never ticks"),
    ({"cron": "@yearly", "runAt": "2199-06-01T00:00:00Z"}, "never ticks"),
    ({"cron": "* 3 25-31 3 */7", "timeZone": "Europe/Helsinki"}, "never ticks"),
    ({"timeZone": "UTC"}, "timeZone but no cron"),
    ({"cron": "@daily", "key": None, "value": 1}, "no key"),
    *(
        ({"cron": "@daily", name: value}, f"both cron and {name}")
        for name, value in dict(
            delayMs=1, maxDelayMs=1, expiresAt=0, collect=True, dead=True
        ).items()
    ),
    *(
        ({"cron": "@daily", "timeZone": zone}, "is not a zone")
        for zone in ("", "Mars/Olympus", "Europe", "EEST", "+02:00", "UTC+2", "localtime")
        + ("zone.tab", "right/UTC", "Europe/../UTC", "/etc/localtime", "Europe/Hels*", "UTC\0")
    ),
]


def test_a_bad_schedule_is_refused_with_its_cause(q):
    for fields, cause in REFUSED:
        reply = q.post("items", [{"key": "sound"}, {"key": "a", **fields}])
        reply.problem(400, "invalid_argument", "item 2", cause)
    assert q.stored() == []
