"""Each rule for groups and generated keys, on a history that keeps it and on the nearest one that
breaks it."""

from faults.check import check
from faults.history import OK, REFUSED, UNKNOWN, Claim, Job, LeaseUse, Loss, Put, Setting


def broken_rules(*records):
    return {violation.rule for violation in check(records)}


def loss(time, since):
    return Loss("q", time, time + 0.5, since)


def work(time, key, value, group=None, until=None, attempt=1):
    """A delivery and its ack."""
    lease, until = f"{key} {time}", until or time + 1
    claim = Claim("q", time, time + 0.5, key, value, lease, 10, group, attempt)
    return claim, LeaseUse("q", until, until + 0.5, lease)


def item(key, group, claimed, until=None):
    return Put("q", 0, 0.5, key, 1, group=group), *work(claimed, key, 1, group, until)


def per_group(time, **limits):
    return Setting("q", time, time + 0.5, {"perGroup": limits or None})


def test_a_value_is_delivered_in_the_group_of_its_put():
    put = Put("q", 0, 0.5, "a", 1, group="g")
    assert broken_rules(put, *work(1, "a", 1, "g")) == set()
    assert broken_rules(put, *work(1, "a", 1)) == {"delivered_in_wrong_group"}


def test_the_rate_holds_for_each_group():
    limit = per_group(1, rate={"max": 1, "perMs": 5000})
    for group in "g", None:
        history = limit, *item("a", group, 2)
        assert broken_rules(*history, *item("b", group, 4)) == {"group_rate_exceeded"}
        assert broken_rules(*history, *item("b", "other", 4)) == set()
        assert broken_rules(*history, *item("b", group, 6.6)) == set()
        assert broken_rules(*history, *item("b", group, 4), per_group(3)) == set()


def test_no_group_has_more_leases_than_allowed():
    history = per_group(1, maxLeased=1), *item("a", "g", 2, until=6)
    assert broken_rules(*history, *item("b", "g", 4)) == {"too_many_leases_in_group"}
    assert broken_rules(*history, *item("b", None, 4)) == set()
    assert broken_rules(*history, *item("b", "g", 5.8)) == set()
    assert broken_rules(*history, *item("b", "g", 4), loss(3, since=1.8)) == set()


def job(time, value, key=None, group=None, outcome=OK):
    return Job("q", time, time + 0.5, value, group, outcome, key)


def test_a_job_is_delivered_under_the_key_that_its_put_was_told():
    assert broken_rules(job(1, 1, "A"), *work(2, "A", 1)) == set()
    assert broken_rules(job(1, 1, "A")) == {"last_value_not_delivered"}
    assert broken_rules(job(1, 1, "A"), loss(2, since=0)) == set()
    assert broken_rules(job(1, 1, "A"), *work(2, "B", 1)) == {
        *("last_value_not_delivered", "refused_put_delivered", "job_has_two_keys")
    }


def test_an_unanswered_job_may_be_delivered_under_any_one_key():
    unanswered = job(1, 1, outcome=UNKNOWN)
    assert broken_rules(unanswered) == broken_rules(unanswered, *work(2, "A", 1)) == set()
    assert broken_rules(unanswered, *work(2, "A", 1), *work(4, "B", 1)) == {"job_has_two_keys"}
    assert broken_rules(job(1, 1, outcome=REFUSED), *work(2, "A", 1)) == {"refused_put_delivered"}


def test_a_repeat_gives_the_same_key_unless_redis_has_lost_it():
    first = job(1, 1, "A"), *work(2, "A", 1)
    another = job(5, 1, "B"), *work(6, "B", 1)
    assert broken_rules(*first, job(5, 1, "A")) == set()
    assert broken_rules(*first, loss(4, since=0), *another) == set()
    assert broken_rules(*first, *another) == {"job_has_two_keys"}


def test_no_loss_excuses_one_key_for_two_jobs():
    history = job(1, 1, "A"), loss(2, since=0), job(3, 2, "A"), *work(4, "A", 2)
    assert broken_rules(*history) == {"key_given_twice"}


def one_reply(*keys):
    """A key is its job's group and value."""
    jobs = [job(int(key[1]), int(key[1]), key, key[0]) for key in keys]
    return jobs + [record for key in keys for record in work(20, key, int(key[1]), key[0])]


def test_a_group_keeps_its_own_order():
    assert broken_rules(*one_reply("g2", "h1", "g3")) == set()
    assert broken_rules(*one_reply("g3", "h1", "g2")) == {"group_out_of_order"}


def test_a_job_that_was_delivered_before_or_put_late_has_another_place():
    second, first = job(2, 2, "B"), job(1, 1, "A")
    reply = *work(20, "B", 2), *work(20, "A", 1)
    claim, ack = work(3, "A", 1)
    released = claim, ack._replace(action="retry", result="retrying")
    assert broken_rules(first, second, *reply) == {"group_out_of_order"}
    assert broken_rules(first, second, *released, *reply) == set()
    assert broken_rules(job(1, 1, outcome=UNKNOWN), second, *reply) == set()
    assert broken_rules(first, second, *work(20, "B", 2), *work(20, "A", 1, attempt=2)) == set()


def test_no_group_is_served_twice_while_another_waits():
    assert broken_rules(*one_reply("g1", "h2", "g3", "g4")) == set()
    assert broken_rules(*one_reply("g1", "g3", "h2")) == {"group_missed_its_turn"}
    assert broken_rules(*one_reply("h1", "g2", "g3", "h4")) == {"group_missed_its_turn"}
