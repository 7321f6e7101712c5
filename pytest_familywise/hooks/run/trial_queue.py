"""Trials that overlap, are retried or are capped, whether threads or tasks run them.

Outcomes reach the check in the order of launch. Wrong answers often come back sooner, so the
order of completion would bias an early stop, and no replay could repeat it.
"""

import threading
import time
import unittest
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...checks.check import Call
from ...checks.trials.series import Series
from ...checks.trials.service import Service
from ...errors import Problem, described
from .body import Body
from .trial_cap import Allowance

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 4.0
# How far launching may run ahead of a slow trial, in units of the concurrency.
_AHEAD = 4
_NEVER_RETRIED = (AssertionError, Problem, unittest.SkipTest)


class TrialLimits(NamedTuple):
    """What the run allows its trials."""

    retry_seconds: float
    allowance: Allowance


@dataclass
class Trial:
    """One trial, from its launch until its outcome is given to the check."""

    call: Call
    # The body, ready for the next try.
    bound: Callable[[], Any]
    retries: int = 0
    first_error_at: float | None = None
    returned: Any = None
    error: BaseException | None = None
    finished: bool = False


class TrialQueue:
    """Says which trial to launch or retry, and takes in those that have finished."""

    def __init__(self, series: Series, body: Body, limits: TrialLimits):
        self._series, self.body, self._limits = series, body, limits
        _, self.concurrency, self._retry_on = series.service or Service()
        self._launched: deque[Trial] = deque()
        self.in_flight = 0
        self._launching = True
        # Retries bind the body from other threads.
        self._lock = threading.Lock()

    def launch(self) -> Trial | None:
        """None if no trial may start now."""
        room = self.in_flight < self.concurrency and len(self._launched) < _AHEAD * self.concurrency
        if not (room and self._launching and (call := self._series.next_call())):
            return None
        if not self._limits.allowance.spend():
            self._launching = False
            return None
        with self._lock:
            self._launched.append(trial := Trial(call, self.body.bind(call)))
        self.in_flight += 1
        return trial

    def pause_after(self, trial: Trial, error: BaseException) -> float | None:
        """The seconds to wait before trying again; None if the error ends the trial."""
        trial.error = error
        if not self._means_no_answer(error):
            return None
        now, limit = time.monotonic(), self._limits.retry_seconds
        if trial.first_error_at is None:
            trial.first_error_at = now
        if (left := trial.first_error_at + limit - now) > 0:
            return min(_FIRST_PAUSE * 2.0 ** min(trial.retries, 20), _LONGEST_PAUSE, left)
        trial.error = Problem(
            f"the service gave no answer in {trial.retries + 1:,} tries of one trial, over "
            f"{limit:g} s (familywise_retry_seconds); the last raised {described(error)}"
        )
        return None

    def _means_no_answer(self, error: BaseException) -> bool:
        if isinstance(parts := getattr(error, "exceptions", None), tuple) and parts:
            # A task group wraps what its tasks raised.
            return all(map(self._means_no_answer, parts))
        return isinstance(error, self._retry_on) and not isinstance(error, _NEVER_RETRIED)

    def retry(self, trial: Trial) -> bool:
        """Readies the trial with the same case and fresh draws, unless the cap forbids it."""
        if not self._limits.allowance.spend():
            trial.error = self._undecided()
            return False
        trial.retries, trial.error = trial.retries + 1, None
        call = trial.call._replace(stream=(trial.call.stream, "retry", trial.retries))
        with self._lock:
            trial.bound = self.body.bind(call)
        return True

    def finish(self, trial: Trial) -> None:
        """Raises an earlier trial's error, or this one's, once its turn has come."""
        __tracebackhide__ = True
        trial.finished = True
        self.in_flight -= 1
        if isinstance(trial.error, KeyboardInterrupt):
            raise trial.error
        if trial.error is not None:
            self._launching = False
        while self._launched and self._launched[0].finished and not self._series.stopped:
            trial = self._launched.popleft()
            self._series.retries += trial.retries
            if trial.error is not None:
                raise trial.error
            self._series.add(trial.returned)

    @property
    def is_waiting(self) -> bool:
        """Whether a trial is in flight whose outcome is still needed."""
        return self.in_flight > 0 and not self._series.stopped

    def check_decided(self) -> None:
        if not self._series.is_decided:
            raise self._undecided()

    def _undecided(self) -> Problem:
        cap = self._limits.allowance.cap
        return Problem(
            f"undecided after {self._series.outcomes.count:,} trials: the run has spent its "
            f"--familywise-max-trials={cap}; raise that, or select fewer tests"
        )
