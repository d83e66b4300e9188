"""A queue's settings, and what they allow."""

from queues import MINUTE, SECOND

PARTS = {"perGroup": ("maxLeased", "rate"), "backoff": ("firstMs", "maxMs")}


def has_room(limits, delivery_times, leases, now, is_take):
    rate, max_leased = limits.get("rate"), limits.get("maxLeased")
    if rate and sum(at > now - rate["perMs"] for at in delivery_times) >= rate["max"]:
        return False
    return is_take or not max_leased or len(leases) < max_leased


class Settings(dict):
    """As the API names them. Only those that are set are there."""

    def __init__(self, default_attempts):
        self.default_attempts = default_attempts
        self.delivery_times = []
        self.group_delivery_times = {}

    @property
    def max_attempts(self):
        return self.get("maxAttempts", self.default_attempts)

    @property
    def history(self):
        return self.get("history", 1000)

    @property
    def per_group(self):
        return self.get("perGroup", {})

    def change(self, **changes):
        for name, value in changes.items():
            if name in PARTS and value is not None:
                value = self.get(name, dict.fromkeys(PARTS[name])) | value
                value = any(value.values()) and value
            if value or name == "history" and value == 0:
                self[name] = value
            else:
                self.pop(name, None)
        if not self.get("rate"):
            self.delivery_times = []
        if not self.per_group.get("rate"):
            self.group_delivery_times = {}

    def backoff(self, attempts):
        """The shortest and the longest wait after so many attempts."""
        given = self.get("backoff", {})
        first = given.get("firstMs") or SECOND
        wait = min(first * 2 ** (attempts - 1), given.get("maxMs") or max(5 * MINUTE, first))
        return wait * 3 // 4, wait

    def count_delivery(self, group, now):
        if self.get("rate"):
            self.delivery_times.append(now)
        if self.per_group.get("rate"):
            self.group_delivery_times.setdefault(group, []).append(now)

    def queue_has_room(self, leases, now, is_take):
        return not self.get("paused") and has_room(self, self.delivery_times, leases, now, is_take)

    def group_has_room(self, group, leases, now, is_take):
        own = [lease for lease in leases if lease.group == group]
        return has_room(self.per_group, self.group_delivery_times.get(group, []), own, now, is_take)
