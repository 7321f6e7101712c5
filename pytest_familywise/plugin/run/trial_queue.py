"""Trials that overlap, are retried or are capped, whether threads or tasks run them.

Outcomes reach the check in the order of launch. Wrong answers often come back sooner, so the
order of completion would bias an early stop, and no replay could repeat it.
"""

import random
import threading
import unittest
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pytest

from ...errors import Problem, Unrepeatable, described, shown
from ...kinds.look import Call
from ...kinds.trials.series import Series
from ...kinds.trials.service import Service
from ..clock import real_seconds
from .body import Body
from .trial_cap import Allowance

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 4.0
# How far launching may run ahead of a slow trial, in units of the concurrency.
_AHEAD = 4
# While a trial has been retried this often, new ones would only take its turn at a rate limit.
_STRUGGLING = 3
_SKIPS = (pytest.skip.Exception, unittest.SkipTest)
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
        self._struggling = 0
        self._answered_at = 0.0
        self._jitter = random.Random()
        if self.concurrency > 1 and body.is_patched:
            raise Unrepeatable(
                "trials that overlap would undo mock.patch out of order, and leave it in place; "
                "patch in a fixture"
            )

    def launch(self) -> Trial | None:
        """None if no trial may start now."""
        room = self.in_flight < self.concurrency and len(self._launched) < _AHEAD * self.concurrency
        if self._struggling or not (room and self._launching):
            return None
        if not (call := self._series.next_call()):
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
        if failure := self.body.hidden_failure(error):
            trial.returned, trial.error = failure, None if trial.call.is_trial else failure.error
            return None
        now, limit = real_seconds(), self._limits.retry_seconds
        if trial.first_error_at is None:
            trial.first_error_at = now
        # A service that answers other trials is busy, not down.
        if (left := max(trial.first_error_at, self._answered_at) + limit - now) > 0:
            pause = min(_FIRST_PAUSE * 2.0 ** min(trial.retries, 20), _LONGEST_PAUSE)
            return min(pause * self._jitter.uniform(1, 1.25), left)
        trial.error = Unrepeatable(
            f"the service gave no answer in {trial.retries + 1:,} tries of one trial, nor to any "
            f"other for {limit:g} s (familywise_retry_seconds); the last raised {described(error)}"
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
            self._struggling += trial.retries == _STRUGGLING
        return True

    def finish(self, trial: Trial) -> None:
        """Raises an earlier trial's error, or this one's, once its turn has come."""
        __tracebackhide__ = True
        trial.finished = True
        self.in_flight -= 1
        if isinstance(trial.error, KeyboardInterrupt):
            raise trial.error
        with self._lock:
            self._struggling -= trial.retries >= _STRUGGLING
        if trial.error is None:
            self._answered_at = real_seconds()
        else:
            self._launching = False
        while self._launched and self._launched[0].finished and not self._series.stopped:
            self._hand_in(self._launched.popleft())

    def _hand_in(self, trial: Trial) -> None:
        __tracebackhide__ = True
        series = self._series
        series.retries += trial.retries
        if isinstance(trial.error, _SKIPS) and series.cases and series.outcomes.count:
            raise Problem(
                f"the case {shown(series.cases.current)} skipped, which would discard "
                "the trials of all the others; leave it out of cases="
            )
        if trial.error is not None:
            raise trial.error
        series.add(trial.returned)

    @property
    def is_waiting(self) -> bool:
        """Whether a trial is in flight whose outcome is still needed."""
        return self.in_flight > 0 and not self._series.stopped

    def check_decided(self) -> None:
        if not self._series.is_decided:
            raise self._undecided()

    def _undecided(self) -> Problem:
        cap = self._limits.allowance.cap
        return Unrepeatable(
            f"undecided after {self._series.outcomes.count:,} trials: the run has spent its "
            f"--familywise-max-trials={cap}; raise that, or select fewer tests"
        )
