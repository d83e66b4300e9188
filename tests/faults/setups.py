"""What a rig is made of. A setup's name is its topology, and perhaps +tls or +upgrade."""

from typing import NamedTuple

from .catalogue import FAULTS, roll_releases


class Setup(NamedTuple):
    """With `upgrade`, one host runs the last release, and the clients use only what that offers."""

    topology: str
    tls: bool = False
    upgrade: bool = False

    @property
    def name(self):
        return self.topology + "+tls" * self.tls + "+upgrade" * self.upgrade

    @property
    def faults(self):
        return (*FAULTS[self.topology], *[roll_releases] * self.upgrade)


SETUPS = {
    setup.name: setup
    for topology in FAULTS
    for setup in (Setup(topology), Setup(topology, tls=True), Setup(topology, upgrade=True))
}
USUAL = ["single+tls", "sentinel", "cluster", "single+upgrade"]
