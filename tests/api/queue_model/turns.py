"""Whose turn it may be.

A group joins the back when it is served, or when it gets work. The manual leaves two things open:
the order of groups that get work together, and whether a group keeps its place while it is at a
limit. So a group's place is known only to lie between two moments, and several may be next.
"""


class Turns:
    """A line is a priority and a group. Moments count the calls of `note`."""

    def __init__(self):
        self.moment = 0
        self.has_work_since = {}
        self.has_room_since = {}

    def note(self, with_work, with_room):
        """The lines that have a ready item now, and those of them that the limits let through."""
        self.moment += 1
        self.has_work_since = self.carried_on(self.has_work_since, with_work)
        self.has_room_since = self.carried_on(self.has_room_since, with_room)

    def carried_on(self, since, lines):
        return {line: since.get(line, self.moment) for line in lines}

    def send_to_back(self, line):
        self.moment += 1
        self.has_work_since[line] = self.has_room_since[line] = self.moment

    def next_lines(self):
        """Those of the highest priority with room, unless another has surely waited longer."""
        top = max((priority for priority, _ in self.has_room_since), default=None)
        rivals = {line: since for line, since in self.has_room_since.items() if line[0] == top}
        return [line for line in rivals if self.has_work_since[line] <= min(rivals.values())]
