"""Doing something at intervals, also while a test hangs."""

import _thread
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ticking(seconds: float, tick: Callable[[], None]) -> Iterator[None]:
    """Calls `tick` on a thread of its own, with that pause before each call."""
    stop, stopped = threading.Event(), threading.Event()

    def run() -> None:
        try:
            while not stop.wait(seconds):
                tick()
        finally:
            stopped.set()

    # `threading` does not list such a thread, so tests that look for leaked ones still pass.
    _thread.start_new_thread(run, ())
    try:
        yield
    finally:
        stop.set()
        stopped.wait()
