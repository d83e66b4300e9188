"""Each rule for logs, on a history that keeps it and on the nearest one that breaks it."""

from faults import history
from faults.check import AFTERMATH, check
from faults.history import REFUSED, UNKNOWN, Claim, Failure, Fault, Finish, HistoryRead, LeaseUse
from faults.history import LogEvent, LogRead, LogWrite, Loss, Put, Unrest, Upkeep

PUT = Put("q", 1, 1.5, "key", 0)
ENDS = "done", "dead", "deleted"


def broken_rules(*records):
    return {violation.rule for violation in check([PUT, *records])}


def claim(time, lease="A", attempt=1):
    """A lease of 10 s."""
    return Claim("q", time, time + 0.5, "key", 0, lease, 10, attempt=attempt)


def use(time, lease="A", action="ack", **fields):
    return LeaseUse("q", time, time + 0.5, lease, action, **fields)


def write(time, number, seq, lease="A", **fields):
    return LogWrite("q", time, time + 0.5, "key", lease, number, seq=seq, **fields)


def loss(time, since, keeps_durable=False):
    return Loss("q", time, time + 0.5, since, keeps_durable)


def started(attempt=1, time=2):
    return time, "started", None, attempt


def line(number, lease="A"):
    return 3, None, lease, number


def own(job, time=5, output=None):
    return time, job, output, None


def read(time, *events, way="glance", seconds=0.5, **fields):
    events = [LogEvent(seq, *event) for seq, event in enumerate(events)]
    fields = {"closed": any(event.job in ENDS for event in events)} | fields
    return LogRead("q", time, time + seconds, "key", way, events, **fields)


def audit(*events):
    return read(50, *events, way="audit")


CLAIM, ACK, DELETE = claim(2), use(5), Upkeep("q", 5, 5.5, "delete", "key")
DONE = started(), own("done", output="A")
RETRIED = CLAIM, use(4, action="retry", result="retrying"), claim(6, "B", 2)
TWO_STARTS = started(), own("retrying"), started(2, time=6)


def test_a_job_that_logs_fails_and_then_succeeds_is_sound():
    work = *RETRIED, write(3, 0, 1), write(7, 0, 4, "B"), use(8, "B")
    log = started(), line(0), own("retrying"), started(2), line(0, "B"), own("done", output="B")
    assert broken_rules(*work, read(3.6, *log[:2]), audit(*log)) == set()


def test_an_attempt_begins_only_when_the_last_has_ended():
    assert broken_rules(*RETRIED, read(7, *TWO_STARTS)) == set()
    assert broken_rules(*RETRIED, read(7, started(), started(2))) == {"log_out_of_order"}


def test_a_log_ends_once_and_nothing_follows():
    assert broken_rules(CLAIM, ACK, DELETE, audit(*DONE, own("deleted"))) == {"event_after_end"}
    assert broken_rules(CLAIM, audit(started())) == {"log_never_ended"}
    assert broken_rules(CLAIM, audit(started()), loss(9, 0)) == {"log_never_ended"}


def test_the_closing_event_closes():
    rule = {"closed_apart_from_end"}
    assert broken_rules(CLAIM, ACK, read(6, *DONE, closed=False)) == rule
    assert broken_rules(CLAIM, ACK, read(6, *DONE, closed=False, way="stream")) == set()
    assert broken_rules(CLAIM, read(6, started(), closed=True, way="stream")) == rule


def test_readers_agree_unless_redis_lost_what_one_saw():
    both = CLAIM, ACK, DELETE, read(6, *DONE), read(9, started(), own("deleted"))
    assert broken_rules(*both) == {"log_changed"}
    assert broken_rules(*both, loss(7, since=4)) == set()


def test_a_reader_reloads_only_at_a_loss():
    told = CLAIM, read(3, started(), way="polls", seconds=5, reason="ahead")
    assert broken_rules(*told) == {"log_reloaded_without_cause"}
    assert broken_rules(*told, loss(7, since=1)) == set()


def test_a_put_makes_the_log_and_a_claim_is_in_it():
    missing = read(4, exists=False)
    assert broken_rules(missing) == {"start_not_logged"}
    assert broken_rules(missing, loss(2, 0)) == set()
    assert broken_rules(missing, loss(2, 0, keeps_durable=True)) == {"start_not_logged"}
    assert broken_rules(CLAIM, read(4)) == {"start_not_logged"}
    assert broken_rules(CLAIM, read(4), loss(3, 0, keeps_durable=True)) == set()


def test_an_answered_end_is_in_the_log_unless_a_failover_took_both():
    for end in (ACK, DELETE, use(5, action="retry", result="dead")):
        assert broken_rules(CLAIM, end, read(5.2, started())) == set()
        assert broken_rules(CLAIM, end, read(8, started())) == {"end_not_logged"}
        assert broken_rules(CLAIM, end, read(8, started()), loss(6, 4, True)) == set()


def test_an_ack_does_not_end_as_a_death():
    assert broken_rules(CLAIM, ACK, audit(started(), own("dead", 13))) == {"end_not_logged"}
    assert broken_rules(CLAIM, ACK, DELETE, audit(started(), own("deleted"))) == set()


def test_a_closing_event_has_a_cause():
    in_doubt = {"outcome": UNKNOWN, "result": None}
    causes = {"done": use(5, **in_doubt), "dead": use(5, action="retry", **in_doubt)}
    for job, cause in (causes | {"deleted": DELETE}).items():
        log = audit(started(), own(job))
        assert broken_rules(CLAIM, cause, log) == set()
        assert broken_rules(CLAIM, cause._replace(outcome=REFUSED), log) == {"end_without_cause"}
    assert broken_rules(CLAIM, audit(started(), own("dead", time=12))) == set()
    assert broken_rules(CLAIM, ACK, audit(started(), own("done", 5, "B"))) == {"end_without_cause"}


def test_a_job_whose_log_has_ended_is_not_delivered():
    again = CLAIM, read(13, started(), own("dead", time=12)), claim(16, "B", 2)
    assert broken_rules(*again) == {"ended_job_delivered"}
    assert broken_rules(*again, loss(14, since=11)) == set()


def test_a_line_stands_within_its_attempt():
    work = *RETRIED, write(3, 0, None, outcome=UNKNOWN)
    for place in range(4):
        log = read(7, *TWO_STARTS[:place], line(0), *TWO_STARTS[place:])
        assert broken_rules(*work, log) == (set() if place == 1 else {"line_outside_its_attempt"})


def test_a_released_lease_adds_nothing_to_the_same_attempt_of_another():
    work = *RETRIED[:2], claim(6, "B"), write(3, 0, None, outcome=UNKNOWN), write(7, 0, 3, "B")
    log = started(), own("retrying"), started(), line(0, "B")
    assert broken_rules(*work, read(8, *log)) == set()
    assert broken_rules(*work, read(8, *log, line(0))) == {"line_outside_its_attempt"}


def test_only_a_live_lease_logs():
    assert broken_rules(CLAIM, write(13, 0, 1)) == {"ended_lease_logged"}
    assert broken_rules(CLAIM, ACK, write(8, 0, 1)) == {"ended_lease_logged"}
    assert broken_rules(CLAIM, ACK, write(8, 0, 1), loss(6, since=4)) == set()
    assert broken_rules(CLAIM, write(3, 0, 1), ACK, write(8, 0, 1)) == set()  # a repeat


def test_a_live_lease_logs_unless_its_key_is_deleted():
    lost = write(6, 0, None, outcome=REFUSED, code="lost")
    assert broken_rules(CLAIM, lost) == {"live_lease_not_logged"}
    for cause in (ACK, DELETE, loss(4, since=0)):
        assert broken_rules(CLAIM, cause, lost) == set()


def test_a_refused_line_is_not_stored():
    refused = write(3, 0, None, outcome=REFUSED)
    assert broken_rules(CLAIM, refused, read(6, started(), line(0))) == {"refused_line_stored"}


def test_lines_are_there_once_and_in_order():
    work = CLAIM, write(3, 0, 1), write(4, 1, 2)
    assert broken_rules(*work, read(6, started(), line(0))) == {"acknowledged_line_missing"}
    twice = read(6, started(), line(0), line(1), line(1))
    assert broken_rules(*work, twice) == {"line_stored_twice"}
    swapped = CLAIM, write(4, 1, 1), read(6, started(), line(1), line(0))
    assert broken_rules(*swapped, write(3, 0, 2)) == {"lines_out_of_order"}
    assert broken_rules(*swapped, write(3, 0, None, outcome=UNKNOWN)) == set()


def test_a_line_outlives_a_failover():
    gone = CLAIM, write(3, 0, 1), read(8, started())
    assert broken_rules(*gone, loss(6, 2.8)) == set()
    assert broken_rules(*gone, loss(6, 2.8, keeps_durable=True)) == {"acknowledged_line_missing"}


def test_a_waiting_reader_learns_of_an_ack_in_time():
    work = CLAIM, ACK, audit(*DONE)
    assert broken_rules(*work, read(3, *DONE, way="polls", seconds=3.9)) == set()
    assert broken_rules(*work, read(3, *DONE, way="polls", seconds=4.1)) == {"end_learnt_late"}
    assert broken_rules(*work, read(20, *DONE, way="polls", seconds=1.9)) == set()


def test_a_waiting_reader_learns_of_an_expiry_in_time_if_all_is_calm():
    work = CLAIM, audit(started(), own("dead", time=40))
    assert broken_rules(*work, read(3, started(), way="stream", seconds=11)) == set()
    late = *work, read(3, started(), way="stream", seconds=12)
    assert broken_rules(*late) == {"end_learnt_late"}
    assert broken_rules(*late, Fault("pause_redis", -20, 2 - AFTERMATH)) == {"end_learnt_late"}
    assert broken_rules(*late, Fault("flush_scripts", 0, 1)) == {"end_learnt_late"}
    for excuse in (Fault("pause_redis", 0, 1), Unrest(13, 14), Failure("x", 13, 14, "no_answer")):
        assert broken_rules(*late, excuse) == set()


def test_the_history_has_one_event_for_each_finished_job():
    def history_of(*events):
        return HistoryRead("q", 60, 61, list(events))

    work, event = (CLAIM, ACK, audit(*DONE)), Finish(0, 5, "key", "done", 1)
    assert broken_rules(*work, history_of(event)) == set()
    wrong = [], [event, event], [event._replace(result="dead")], [event._replace(attempts=2)]
    for events in wrong:
        assert broken_rules(*work, history_of(*events)) == {"history_differs_from_logs"}
    deleted = CLAIM, DELETE, audit(started(), own("deleted"))
    assert broken_rules(*deleted, history_of()) == set()
    assert broken_rules(*deleted, history_of(event)) == {"history_differs_from_logs"}


def test_the_history_may_trim_its_oldest_events():
    other = [each._replace(key="other") for each in (PUT, CLAIM, audit(started(), own("dead", 12)))]
    work = CLAIM, ACK, audit(*DONE), other[0], other[1]._replace(lease="B"), other[2]
    for seq, broken in ((1, set()), (0, {"history_differs_from_logs"})):
        kept = HistoryRead("q", 60, 61, [Finish(seq, 12, "other", "dead", 1)])
        assert broken_rules(*work, kept) == broken


def test_a_saved_history_is_judged_the_same(tmp_path):
    twice = HistoryRead("q", 60, 61, [Finish(0, 5, "key", "done", 1)] * 2)
    records = [PUT, CLAIM, write(3, 0, 1), ACK, audit(*DONE), twice, Unrest(0, 1)]
    history.save(records, tmp_path / "history")
    assert check(history.load(tmp_path / "history")) == check(records) != []
