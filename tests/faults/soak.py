"""A long mixed load on the same workers, whose memory and descriptors must stay flat."""

import time

import psutil

from .campaign import judge
from .catalogue import CLIENT_FAULTS, cut_redis_connections, flush_scripts
from .report import print_totals
from .rig import Rig
from .setups import SETUPS

# Unhappy paths are where leaks hide. These faults leave the workers alive.
FAULTS = (flush_scripts, *CLIENT_FAULTS, cut_redis_connections) * 12
SPARE_KIB = 512  # a worker's growth from the end of the first third to the end
SPARE_DESCRIPTORS = 2  # connections to Redis come and go


def measure(rig, workers):
    """Each worker's own memory in KiB, and its descriptors, without those that nginx keeps."""
    for host in rig.hosts:
        host.web.kill()
    time.sleep(0.5)  # not a wait for the count to fall, which a leak would never end
    memory = [(info.rss - info.shared) // 1024 for info in (w.memory_info() for w in workers)]
    descriptors = [worker.num_fds() for worker in workers]
    for host in rig.hosts:
        host.web.start()
    return memory, descriptors


def is_flat(samples, spare):
    settled = max(max(sample) for sample in samples[: len(samples) // 3 + 1])
    return max(samples[-1]) <= settled + spare


def run(seed, pause_ms, seconds):
    verdicts, samples = [], []
    with Rig(SETUPS["single"], pause_ms / 1000) as rig:
        workers = [psutil.Process(pid) for host in rig.hosts for pid in host.tidings.workers()]
        start = time.monotonic()
        while time.monotonic() < start + seconds or len(samples) < 3:
            verdicts.append(judge(rig, f"soak-{seed}.{len(samples)}", FAULTS))
            samples.append(measure(rig, workers))
            memory, descriptors = samples[-1]
            elapsed = time.monotonic() - start
            print(f"     {elapsed:.0f} s: {memory} KiB, {descriptors} descriptors", flush=True)
            rig.backend.forget_everything()
    print_totals("in all", verdicts)
    memory, descriptors = zip(*samples)
    flat = [is_flat(memory, SPARE_KIB), is_flat(descriptors, SPARE_DESCRIPTORS)]
    print("memory {}, descriptors {}".format(*("flat" if each else "GREW" for each in flat)))
    return [not verdict.violations for verdict in verdicts] + flat
