"""Requests that reach a worker at the same moment."""

import contextlib
import os
import signal

import psutil

from harness import wait_until


def send_together(stack, path, *requests):
    """Has the worker find each (action, body, params) at once. Also gives its calls to Redis."""
    (worker,) = stack.tidings.workers()
    before = stack.api.metric("tidings_redis_calls_total")
    with contextlib.ExitStack() as opened:
        peers = [opened.enter_context(stack.fastcgi()) for _ in requests]
        for peer in peers:
            peer.request("GET", "/nowhere")  # so that the worker has accepted it
        # epoll keeps the socket that it last reported at the front of its list: make it another.
        opened.enter_context(stack.fastcgi()).request("GET", "/nowhere")
        os.kill(worker, signal.SIGSTOP)
        try:
            wait_until(lambda: psutil.Process(worker).status() == psutil.STATUS_STOPPED, "a stop")
            for peer, (action, body, *params) in zip(peers, requests):
                peer.send("POST", f"{path}/{action}", body, **(params[0] if params else {}))
        finally:
            os.kill(worker, signal.SIGCONT)
        replies = [peer.reply() for peer in peers]
    return replies, stack.api.metric("tidings_redis_calls_total") - before
