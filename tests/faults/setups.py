"""What a rig is made of. A setup's name is its topology, and perhaps +tls."""

from typing import NamedTuple

from .catalogue import FAULTS


class Setup(NamedTuple):
    topology: str
    tls: bool = False

    @property
    def name(self):
        return self.topology + "+tls" * self.tls

    @property
    def faults(self):
        return FAULTS[self.topology]


SETUPS = {
    setup.name: setup
    for topology in FAULTS
    for setup in (Setup(topology), Setup(topology, tls=True))
}
USUAL = ["single+tls", "sentinel", "cluster"]
