"""What the tests' build of Tidings tells a test. The other half of this is in tests/hooks/."""

from .clock import shared_numbers
from .wait import wait_until

ASKED, ANSWERED, WAKINGS = range(3)


class Hooks:
    """The named points are the calls of test_point() in app/."""

    def __init__(self, folder, clock):
        self._points = folder / "points"
        self._points.touch()
        self._activity = shared_numbers(folder / "activity", 3)
        self.env = {"TEST_POINTS": str(self._points), "TEST_ACTIVITY": str(folder / "activity")}
        if clock:
            self.env["TEST_CLOCK"] = str(clock.path)

    def _passed(self):
        *whole_lines, _ = self._points.read_text().split("\n")
        return [line.split(" ", 1) for line in whole_lines]

    def count(self, point):
        """How often the point has been passed."""
        return sum(name == point for name, _ in self._passed())

    def wait_for(self, point, times=1):
        wait_until(lambda: self.count(point) >= times, f"{point} to be passed {times} times")

    def wait_for_more(self, point, times=1):
        self.wait_for(point, self.count(point) + times)

    def wait_until_at(self, point, count):
        """Waits until this is the last point that `count` requests have passed."""

        def requests_there():
            return [*{request: name for name, request in self._passed()}.values()].count(point)

        wait_until(lambda: requests_there() == count, f"{count} requests to be at {point}")

    def wait_until_idle(self):
        """For the one worker on a test's clock. Returns how often its sockets have woken it."""
        self._activity[ASKED] += 1
        wait_until(lambda: self._activity[ANSWERED] == self._activity[ASKED], "an idle worker")
        return self._activity[WAKINGS]
