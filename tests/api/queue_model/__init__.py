"""What a queue should do, with no thought for speed. test_queue_model.py compares the two.

The model does what the scripts avoid: it keeps one state a key, and changes it as time passes.

items       a key's value, its lease and its schedule
settings    a queue's settings, and what they allow
turns       whose turn it may be
reports     the logs of jobs, and the history
store       all that a queue holds, and what the routes that look at it answer
putting     what a put does
working     what claims, the ends of leases and the passing of time do
strategies  the requests that conversations are made of
"""

from .putting import Putting, Refused
from .working import Working

__all__ = ["Model", "Refused"]


class Model(Putting, Working):
    """Its methods answer as the routes do."""
