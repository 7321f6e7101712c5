"""Doing something at intervals, also while a test hangs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def ticking(seconds: float, tick: Callable[[], None]) -> Iterator[None]:
    """Calls `tick` on a thread of its own, with that pause before each call."""
    stop = threading.Event()

    def run() -> None:
        while not stop.wait(seconds):
            tick()

    thread = threading.Thread(target=run, name="familywise", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
