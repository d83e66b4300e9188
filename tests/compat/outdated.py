"""The tests of each release that this build is right to fail, each with the reason.

A name is the start of a test's id. Only two kinds of reason are good enough: what was refused is
now accepted, or a wrong result has been corrected.
"""

OUTDATED = {"1.0.0": {}}
