"""The rules for revoked tokens.

Their second is no bound on how long an answer takes, so a slow machine does not excuse it: a host
that is not sure must serve nothing.
"""

from ..history import OK, REFUSED, Revocation, TokenUse, of_kind
from .common import grouped, violations_of

GRACE = 1  # seconds for which a host may go by what it last read


class RevocationFacts:
    def __init__(self, records, losses):
        sent = (each for each in of_kind(Revocation, records) if each.outcome != REFUSED)
        self.revocations = grouped(sent, lambda revocation: revocation.sub)
        self.uses = grouped(of_kind(TokenUse, records), lambda use: use.result)
        self.losses = losses

    def too_late(self, result):
        for use in self.uses[result]:
            look = use._replace(start=use.start - GRACE)  # the oldest that its host may go by
            for revocation in self.revocations[use.sub]:
                is_in_force = revocation.outcome == OK and revocation.end < look.start
                if is_in_force and not self.losses.may_hide_durable(revocation, look):
                    yield revocation, use


def revoked_token_served(facts):
    return facts.too_late("served")


def event_given_after_revocation(facts):
    return facts.too_late("event")


def token_refused_without_cause(facts):
    for use in facts.uses["revoked"]:
        if not any(revocation.start < use.end for revocation in facts.revocations[use.sub]):
            yield (use,)


RULES = (revoked_token_served, event_given_after_revocation, token_refused_without_cause)


def check_revocations(records, losses):
    return violations_of(RULES, RevocationFacts(records, losses))
