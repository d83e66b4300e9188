"""The rules for the leases on one key."""


def two_live_leases(facts):
    for index, first in enumerate(facts.leases):
        ends = first.earliest_end()
        for second in facts.leases[index + 1 :]:
            if second.claim.start > ends:
                break
            overlap = second.claim.end < ends and first.claim.end < second.earliest_end()
            forgotten = any(
                facts.losses.may_undo(a.claim.start, a.claim.end, b.last_news)
                for a, b in ((first, second), (second, first))
            )
            if overlap and not forgotten:
                yield first.claim, *first.uses, second.claim, *second.uses


def dead_lease_honoured(facts):
    """No loss of data excuses an expired lease: a restored one still has its old deadline."""
    for lease in facts.leases:
        for use in lease.honoured:
            spent = any(
                earlier.action != "extend"
                and earlier.end < use.start
                and not facts.losses.may_separate(earlier, use)
                for earlier in lease.honoured
            )
            if spent or use.start > lease.latest_expiry(before=use.start):
                yield lease.claim, *lease.uses


def live_lease_lost(facts):
    for lease in facts.leases:
        for use in lease.uses:
            if use.result == "lost" and use.end < lease.earliest_end():
                if not facts.losses.may_undo(lease.claim.start, lease.last_news, use.end):
                    yield lease.claim, *lease.uses


RULES = (two_live_leases, dead_lease_honoured, live_lease_lost)
