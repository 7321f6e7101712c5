"""The one thread of ours, which does its jobs also while a test hangs."""

import _thread
import os
import threading
from collections.abc import Callable

_PAUSE, _MOMENT = 0.25, 0.005


class Ticker:
    """Calls its jobs four times a second, from when it is woken until the process forks.

    From Python 3.12, `os.fork()` warns if there is another thread. So this one ends before any
    fork, and stays away until one of our tests needs it.
    """

    def __init__(self) -> None:
        self.jobs: list[Callable[[], None]] = []
        # Called when a fork ends the thread for the rest of a test.
        self.last_jobs: list[Callable[[], None]] = []
        # Whether one of our tests is running. The thread then comes straight back after a fork.
        self.is_needed: Callable[[], bool] = lambda: False
        self._lock = threading.RLock()
        self._stop, self._stopped = threading.Event(), threading.Event()
        self._is_running = False
        self._thread_id = 0
        _open_tickers.add(self)

    def wake(self) -> None:
        if self._is_running:
            return
        with self._lock:
            if self.jobs and self in _open_tickers and not self._is_running:
                self._is_running = True
                self._stop.clear()
                self._stopped.clear()
                # `threading` does not list such a thread, so tests that look for leaks still pass.
                _thread.start_new_thread(self._run, ())

    def close(self) -> None:
        _open_tickers.discard(self)
        self._end_thread()

    def before_fork(self) -> None:
        self._end_thread()
        if not self.is_needed():
            for job in self.last_jobs:
                job()

    def _run(self) -> None:
        self._thread_id = threading.get_native_id()
        try:
            while not self._stop.wait(_PAUSE):
                for job in self.jobs:
                    job()
        finally:
            self._stopped.set()

    def _end_thread(self) -> None:
        with self._lock:
            if not self._is_running:
                return
            self._stop.set()
            self._stopped.wait()
            self._is_running = False
            # Python counts the system's threads, and ours lingers there for a moment.
            while not threading.Event().wait(_MOMENT):
                if not os.path.lexists(f"/proc/self/task/{self._thread_id}"):
                    break


_open_tickers: set[Ticker] = set()


def _before_fork() -> None:
    for ticker in list(_open_tickers):
        ticker.before_fork()


def _after_fork() -> None:
    for ticker in list(_open_tickers):
        if ticker.is_needed():
            ticker.wake()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_open_tickers.clear
    )
