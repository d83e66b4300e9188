"""Runs clients against the real stack while things break, and judges what they saw.

history    the records that clients and faults leave
check      the judge, which sees those records and nothing else
effort     the least that a run must have seen to count
clients    writers, readers, producers and consumers
setups     a topology, perhaps with TLS
backends   single Redis, Sentinel and Cluster, each behind a network that can be broken
network    the relays that are that network
patience   how long clients are waited for
catalogue  the faults
rig        one round: start clients, inject faults, let everything settle
campaign   many rounds, on several rigs side by side
safeguards what sabotage breaks
sabotage   broken builds, which the judge or the queue's model test must catch
soak       memory and descriptors over a long load
"""
