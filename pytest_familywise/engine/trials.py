"""Running a series of trials: which call to make next, and what its ending means.

Outcomes are counted in the order of launch. Wrong answers often come back sooner, so the order of
completion would bias an early stop, and no replay could repeat it.
"""

import random
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from ..contract.look import Call
from ..contract.trials.outcomes import FailedTrial
from ..contract.trials.series import Series
from ..errors import Problem, Unrepeatable, described
from .body import Body, history, leaves, refuse_awaitable
from .procedure import Ending, Harness

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 4.0
# How far launching may run ahead of a slow trial, in units of the concurrency.
_AHEAD = 4
# While a trial has been retried this often, new ones would only take its turn at a rate limit.
_STRUGGLING = 3
# A test is skipped after so many skips in a row, plus a multiple of its usual run of skips.
_SKIPS_IN_A_ROW, _USUAL_RUNS = 100, 20
# Code raises and handles these in its ordinary course, although they are no Exception.
_ROUTINE = ("CancelledError", "Cancelled", "GeneratorExit", "SystemExit")


class Rules(NamedTuple):
    """What the run allows the calls of a test. The defaults need no test runner."""

    between_calls: Callable[[], None] = lambda: None
    retry_seconds: float = 30.0
    # The most trials in the run, and a function that grants up to as many as it is asked for.
    cap: int | None = None
    spend: Callable[[int], int] = lambda wanted: wanted
    clock: Callable[[], float] = time.perf_counter
    # Is called before and after a series. Raises Problem if its trials share one random input.
    check_inputs: Callable[[Series], None] = lambda series: None
    # Whether anyio runs the test, so that tasks must be cancelled in its way.
    uses_anyio: bool = False
    # The test's fixtures that keep its trials from overlapping, such as "caplog".
    shared_fixtures: str = ""


class Trial:
    """One call, which is a trial or a batch of them, from its launch until it is counted."""

    # The seconds to wait before the call, and then what it returned or raised.
    pause = 0.0
    returned: Any = None
    error: BaseException | None = None
    skipped = finished = False
    retries = 0
    first_error_at: float | None = None

    def __init__(self, call: Call, bound: Callable[[], Any], batch: int | None):
        self.call, self.bound, self._batch = call, bound, batch

    def keep(self, returned: object) -> None:
        """Keep what the call returned. A lazy batch is read now, so its errors are the call's."""
        __tracebackhide__ = True
        if self._batch and isinstance(returned, Iterator):
            returned = list(islice(returned, self._batch + 1))
        self.returned = returned


class Dispatcher:
    """Gives out the calls of one series, and takes them back once they have been made.

    Only the test's own thread or task uses it, so it needs no lock.
    """

    def __init__(self, series: Series, body: Body, harness: Harness, rules: Rules):
        __tracebackhide__ = True
        rules.check_inputs(series)
        self._series, self._body, self._harness, self.rules = series, body, harness, rules
        self.concurrency = series.service.concurrency
        if self.concurrency > 1 and rules.shared_fixtures:
            self.concurrency, series.shared_fixtures = 1, rules.shared_fixtures
        # The calls that are not yet counted, oldest first, and those that are to be made again.
        self._launched: deque[Trial] = deque()
        self._to_retry: deque[Trial] = deque()
        self._in_flight = self._struggling = self._skips_in_a_row = 0
        self._has_error, self._answered_at = False, 0.0
        self._last_skip: BaseException | None = None

    @property
    def is_waiting(self) -> bool:
        """Whether the series wants the outcome of a call that has been given out."""
        return bool(self._launched) and not self._series.stopped

    def next_trial(self) -> Trial | None:
        """Return a call to make now, or None if there is no need or no room for one."""
        if self._series.stopped:
            return None
        if self._to_retry:
            return self._to_retry.popleft()
        if self._has_error or self._struggling:
            return None
        if self._in_flight == self.concurrency or len(self._launched) >= _AHEAD * self.concurrency:
            return None
        wanted = self._series.next_size()
        size = wanted and self.rules.spend(wanted)
        if not size:
            return None
        call = self._series.start(size)
        trial = Trial(call, self._body.bind(call), self._series.service.batch)
        self._launched.append(trial)
        self._in_flight += 1
        return trial

    def take_back(self, trial: Trial) -> None:
        """Read a call's ending, and count all outcomes whose turn has come. Raises what ends it."""
        __tracebackhide__ = True
        if trial.error is not None and self._gave_no_answer(trial, trial.error):
            self._retry(trial, trial.error)
        else:
            self._finish(trial)
        launched, series = self._launched, self._series
        while launched and launched[0].finished and not series.stopped:
            oldest = launched.popleft()
            series.retries += oldest.retries
            if oldest.error is None:
                self._skips_in_a_row = 0
                series.add(oldest.returned)
            elif not oldest.skipped or self._keeps_skipping(oldest.error):
                raise oldest.error
        self.rules.between_calls()

    def drop(self, trial: Trial) -> None:
        """Take back a call that is not needed. A timeout or `pytest.exit` in it still counts."""
        __tracebackhide__ = True
        if stop := self.stop_in(trial.error):
            raise stop

    def close(self) -> Series:
        """Return the series, once no more calls are wanted. Raises unless it has an answer."""
        __tracebackhide__ = True
        series = self._series
        if not series.is_decided:
            raise self._capped() if series.outcomes.count else self._last_skip or self._capped()
        self.rules.check_inputs(series)
        return series

    def stop_in(self, error: BaseException | None) -> BaseException | None:
        """Return the timeout, Ctrl-C or `pytest.exit` that an error is, or was raised over."""
        stops = self._of_ending(Ending.STOP, history(error) if error else [])
        return next((stop for stop in stops if type(stop).__name__ not in _ROUTINE), None)

    def _gave_no_answer(self, trial: Trial, error: BaseException) -> bool:
        """Note on the trial what its error means, and return whether `retry_on=` covers it."""
        __tracebackhide__ = True
        if stop := self.stop_in(error):
            # It waits for no earlier trial, since that may hang.
            raise stop
        raised = leaves(error)
        if self._of_ending(Ending.STOP, raised):
            return False
        skips = [each for each in raised if self._harness.ending(each).is_skip]
        # A skip is raised on purpose. Other errors may come from clean-up after an assertion.
        failed = self._of_ending(Ending.FAILED, raised if skips == raised else history(error))
        if failed:
            trial.returned = FailedTrial(failed[0], self._harness.render)
            trial.error = None if trial.call.is_trial else failed[0]
            return False
        for each in self._of_ending(Ending.ERROR, raised):
            if isinstance(each, Problem) or not isinstance(each, self._series.service.retry_on):
                return False
        if skips:
            trial.error, trial.skipped = skips[0], True
        return not skips

    def _of_ending(self, ending: Ending, errors: list[BaseException]) -> list[BaseException]:
        return [error for error in errors if self._harness.ending(error) is ending]

    def _finish(self, trial: Trial) -> None:
        trial.finished = True
        self._in_flight -= 1
        self._struggling -= trial.retries >= _STRUGGLING
        if trial.error is None:
            trial.returned = refuse_awaitable(trial.returned)
            self._answered_at = self.rules.clock()
        elif not trial.skipped:
            self._has_error = True

    def _retry(self, trial: Trial, error: BaseException) -> None:
        """Give a call out again with the same cases and fresh draws, if time and the cap allow."""
        now, limit, size = self.rules.clock(), self.rules.retry_seconds, trial.call.n or 1
        if trial.first_error_at is None:
            trial.first_error_at = now
        # A service that answers other trials is busy, not down.
        left = max(trial.first_error_at, self._answered_at) + limit - now
        if left <= 0:
            trial.error = Unrepeatable(
                f"the service gave no answer in {trial.retries + 1:,} tries of one trial, nor to "
                f"any other for {limit:g} s (familywise_retry_seconds); the last raised "
                f"{described(error)}"
            )
            self._finish(trial)
        elif self.rules.spend(size) < size:
            trial.error = self._capped()
            self._finish(trial)
        else:
            pause = min(_FIRST_PAUSE * 2.0 ** min(trial.retries, 20), _LONGEST_PAUSE)
            trial.pause = min(pause * random.SystemRandom().uniform(1, 1.25), left)
            trial.error, trial.retries = None, trial.retries + 1
            stream = trial.call.stream, "retry", trial.retries
            trial.bound = self._body.bind(trial.call._replace(stream=stream))
            self._struggling += trial.retries == _STRUGGLING
            self._to_retry.append(trial)

    def _keeps_skipping(self, skip: BaseException) -> bool:
        """Leave a skipped call out, and return whether so many in a row end the test."""
        series = self._series
        earlier_skips = series.skips - self._skips_in_a_row * series.batch
        usual_run = max(earlier_skips, 0) / max(series.outcomes.count, 1)
        series.leave_out()
        self._last_skip = skip
        self._skips_in_a_row += 1
        return self._skips_in_a_row >= _SKIPS_IN_A_ROW + _USUAL_RUNS * usual_run

    def _capped(self) -> Problem:
        return Unrepeatable(
            f"undecided after {self._series.outcomes.count:,} trials: the run has spent its "
            f"--familywise-max-trials={self.rules.cap}; raise that, or select fewer tests"
        )
