"""The driver of a procedure's steps, and the one loop that makes every series of trials.

Both are coroutines, so that they serve plain and async tests alike. For a plain test nothing in
them ever suspends, and they run with no event loop.

Outcomes are counted in the order of launch. Wrong answers often come back sooner, so the order of
completion would bias an early stop, and no replay could repeat it.
"""

import random
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import AbstractContextManager, nullcontext
from contextvars import Context
from typing import Any, NamedTuple

from ..contract.look import Call
from ..contract.trials.outcomes import FailedTrial
from ..contract.trials.series import Series
from ..errors import Problem, Unrepeatable, described
from .body import (
    Body,
    errors_of_tasks,
    excused,
    history,
    leaves,
    noting_tasks,
    refuse_awaitable,
    started_tasks,
    whole_histories,
)
from .procedure import Ending, Harness, Steps
from .shared_state import Watch, current_watch, watching
from .workers import Tasks, Threads, run_plainly, running_library

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 4.0
# How far launching may run ahead of a slow trial, in units of the concurrency.
_AHEAD = 4
# While a trial has been retried this often, new ones would only take its turn at a rate limit.
_STRUGGLING = 3
# A test is skipped after so many skips in a row, plus a multiple of its usual run of skips.
_SKIPS_IN_A_ROW, _USUAL_RUNS = 100, 20
# Code raises and handles these in its ordinary course, although they are no Exception.
_ROUTINE = ("CancelledError", "Cancelled", "GeneratorExit", "SystemExit", "Interrupted")


class Rules(NamedTuple):
    """What the run allows the trials of a test. The defaults need no test runner."""

    retry_seconds: float = 30.0
    # The most trials in the run, and a function that grants up to as many as it is asked for.
    cap: int | None = None
    spend: Callable[[int], int] = lambda wanted: wanted
    clock: Callable[[], float] = time.perf_counter
    # Is entered around each series. Raises Problem if its trials share one random input.
    watch_inputs: Callable[[Series], AbstractContextManager[object]] = nullcontext
    # Whether anyio runs the test, so that tasks must be cancelled in its way.
    uses_anyio: bool = False
    # What the test takes that keeps its trials from overlapping, such as "caplog".
    shared_state: str = ""


NO_HARNESS, NO_RULES = Harness(), Rules()


def feed(
    steps: Steps[None], body: Body, harness: Harness = NO_HARNESS, rules: Rules = NO_RULES
) -> None:
    """Take a procedure's steps with a plain body."""
    __tracebackhide__ = True
    try:
        run_plainly(feed_async(steps, body, harness, rules, is_async=False))
        return
    except RuntimeError as error:
        # Python wraps a StopIteration that leaves a coroutine or generator, as ours are.
        stop = error.__cause__
        where = stop.__traceback__ if isinstance(stop, StopIteration) else None
        module = where.tb_frame.f_globals.get("__name__", "") if where else ""
        if stop is None or not module.startswith("pytest_familywise."):
            raise
    raise stop


async def feed_async(
    steps: Steps[None], body: Body, harness: Harness, rules: Rules, is_async: bool = True
) -> None:
    """Take each step, and send the procedure what it returned, or throw it what it raised."""
    __tracebackhide__ = True
    step = next(steps, None)
    while step is not None:
        try:
            if isinstance(step, Call):
                outcome = body.bind(step)()
                outcome = refuse_awaitable(await outcome if is_async else outcome)
            else:
                await _Loop(step, body, harness, rules, is_async).run()
                outcome = step
        except BaseException as error:
            step = _resumed(steps.throw, error)
        else:
            step = _resumed(steps.send, outcome)


def _resumed(resume: Callable[[Any], Call | Series], outcome: object) -> Call | Series | None:
    __tracebackhide__ = True
    try:
        return resume(outcome)
    except StopIteration:
        return None


class _Trial:
    """One call, which is a trial or a batch of them, from its launch until it is counted."""

    returned: Any = None
    error: BaseException | None = None
    skipped = finished = False
    retries = 0
    first_error_at: float | None = None
    # Only for a call that overlaps others.
    watch: Watch | None = None

    def __init__(self, call: Call, bound: Callable[[], Any]):
        self.call, self.bound = call, bound


class _Loop:
    """Makes the calls of one series, and hands in their outcomes."""

    def __init__(self, series: Series, body: Body, harness: Harness, rules: Rules, is_async: bool):
        self._series, self._body, self._harness, self._rules = series, body, harness, rules
        self._is_async, self._concurrency = is_async, series.service.concurrency
        self._workers = Tasks(rules.clock, rules.uses_anyio) if is_async else Threads(rules.clock)
        # An assertion that fails in one of a trial's tasks must not be retried away.
        self._may_lose_errors = is_async and bool(series.service.retry_on)
        self._launched: deque[_Trial] = deque()
        self._in_flight = self._struggling = 0
        self._launching = True
        # Retries bind the body from other threads.
        self._lock = threading.Lock()
        self._answered_at = 0.0
        self._last_skip: BaseException | None = None
        self._skips_in_a_row = 0

    async def run(self) -> None:
        __tracebackhide__ = True
        series = self._series
        with self._rules.watch_inputs(series), whole_histories(), self._noting_tasks():
            if self._concurrency == 1:
                await self._count_trials()
            else:
                series.shared_state = self._rules.shared_state
                with watching():
                    await self._workers.around(self._count_trials, self._is_timeout)
            if not series.is_decided:
                if self._last_skip is not None and not series.outcomes.count:
                    raise self._last_skip
                raise self._capped()

    def _noting_tasks(self) -> AbstractContextManager[None]:
        if self._may_lose_errors and running_library().__name__ == "asyncio":
            return noting_tasks(running_library())
        return nullcontext()

    def _is_timeout(self, error: BaseException) -> bool:
        """Whether the test must end even if calls hang. After Ctrl-C, a second one says so."""
        is_stop = self._harness.ending(error) is Ending.STOP
        return is_stop and not isinstance(error, KeyboardInterrupt | SystemExit)

    async def _count_trials(self) -> None:
        __tracebackhide__ = True
        series, overlaps = self._series, self._concurrency > 1
        while not series.stopped:
            trial = await self._oldest_launched() if overlaps else self._launch()
            if trial is None:
                return
            if not trial.finished:
                await self._attempt(trial)
            series.retries += trial.retries
            if trial.error is None:
                self._skips_in_a_row = 0
                series.add(trial.returned)
            elif not trial.skipped or self._keeps_skipping(trial.error):
                raise trial.error

    def _launch(self) -> _Trial | None:
        size = self._series.next_size()
        if size:
            size = self._rules.spend(size)
        if not size:
            return None
        call = self._series.start(size)
        return _Trial(call, self._body.bind(call))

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
            f"--familywise-max-trials={self._rules.cap}; raise that, or select fewer tests"
        )

    async def _oldest_launched(self) -> _Trial | None:
        """Keep the workers busy until the oldest call has finished, or must be made alone."""
        __tracebackhide__ = True
        launched = self._launched
        while not (launched and launched[0].finished):
            while self._has_room():
                with self._lock:
                    trial = self._launch()
                if trial is None:
                    break
                launched.append(trial)
                self._in_flight += 1
                self._workers.start(self._attempt_beside_others, trial)
            if self._in_flight:
                self._take_back(await self._workers.next_finished())
            elif launched:
                # It was interrupted, and the others are out of its way now.
                trial = launched.popleft()
                trial.finished = not self._bind_again(trial, trial.call.stream)
                return trial
            else:
                return self._launch()
        return launched.popleft()

    def _has_room(self) -> bool:
        if self._struggling or self._series.shared_state or not self._launching:
            return False
        ahead = len(self._launched) / _AHEAD
        return max(self._in_flight, ahead) < self._concurrency

    async def _attempt_beside_others(self, trial: _Trial) -> None:
        __tracebackhide__ = True
        trial.watch = Watch()
        current_watch.set(trial.watch)
        await self._attempt(trial)
        self._workers.outlive(trial.watch.jobs)

    def _take_back(self, trial: _Trial) -> None:
        self._in_flight -= 1
        if trial.retries >= _STRUGGLING:
            with self._lock:
                self._struggling -= 1
        if trial.watch and trial.watch.changes:
            # It stays unfinished, and is made again once it is alone.
            self._series.shared_state, trial.watch = trial.watch.changes, None
            return
        trial.finished = True
        if trial.error is None:
            self._answered_at = self._rules.clock()
        elif not trial.skipped:
            self._launching = False

    async def _attempt(self, trial: _Trial) -> None:
        """Call the body, and again for as long as it gives no answer. The trial keeps any error."""
        __tracebackhide__ = True
        while True:
            if self._may_lose_errors:
                started_tasks.set([])
            try:
                returned = await trial.bound() if self._is_async else trial.bound()
                trial.returned = None if returned is None else refuse_awaitable(returned)
                return
            except BaseException as error:
                trial.error = error
            has_no_answer = self._read_error(trial, trial.error)
            if not has_no_answer or (trial.watch and trial.watch.changes):
                return
            pause = self._pause_before_retry(trial)
            if pause is None or not await self._workers.pause(pause):
                return
            if not self._bind_again(trial, (trial.call.stream, "retry", trial.retries + 1)):
                return
            trial.retries += 1
            if trial.retries == _STRUGGLING:
                with self._lock:
                    self._struggling += 1

    def _read_error(self, trial: _Trial, error: BaseException) -> bool:
        """Note on the trial what an error means, and return whether it means "no answer"."""
        earlier = list(history(error))
        for stop in self._of_ending(Ending.STOP, earlier):
            if type(stop).__name__ not in _ROUTINE:
                # A timeout or Ctrl-C waits for no other trial, whatever was raised over it.
                trial.error = self._workers.emergency = stop
                return False
        raised = leaves(error)
        if any(map(self._ends_test, raised)):
            return False
        failed = self._of_ending(Ending.FAILED, raised)
        skips = self._of_ending(Ending.SKIPPED, raised)
        if skips and not failed:
            trial.error, trial.skipped = skips[0], True
            return False
        # Clean-up may have raised over a failed assertion. Only `raise Busy from assertion` says
        # that the assertion found no answer.
        earlier += errors_of_tasks()
        causes = set(map(id, excused(earlier)))
        failed += [e for e in self._of_ending(Ending.FAILED, earlier) if id(e) not in causes]
        if not failed:
            return True
        trial.returned = FailedTrial(failed[0], self._harness.render)
        trial.error = None if trial.call.is_trial else failed[0]
        return False

    def _of_ending(self, ending: Ending, errors: list[BaseException]) -> list[BaseException]:
        return [error for error in errors if self._harness.ending(error) is ending]

    def _ends_test(self, error: BaseException) -> bool:
        """Whether an error is neither an assertion, nor a skip, nor named by `retry_on=`."""
        ending = self._harness.ending(error)
        if ending is not Ending.ERROR:
            return ending is Ending.STOP
        return isinstance(error, Problem) or not isinstance(error, self._series.service.retry_on)

    def _pause_before_retry(self, trial: _Trial) -> float | None:
        """Return the seconds to wait, or None if the service has been down for too long."""
        now, limit = self._rules.clock(), self._rules.retry_seconds
        if trial.first_error_at is None:
            trial.first_error_at = now
        # A service that answers other trials is busy, not down.
        left = max(trial.first_error_at, self._answered_at) + limit - now
        if left > 0:
            pause = min(_FIRST_PAUSE * 2.0 ** min(trial.retries, 20), _LONGEST_PAUSE)
            return min(pause * random.SystemRandom().uniform(1, 1.25), left)
        assert trial.error is not None
        trial.error = Unrepeatable(
            f"the service gave no answer in {trial.retries + 1:,} tries of one trial, nor to any "
            f"other for {limit:g} s (familywise_retry_seconds); the last raised "
            f"{described(trial.error)}"
        )
        return None

    def _bind_again(self, trial: _Trial, stream: Hashable) -> bool:
        """Ready a call to be made again with the same cases, and return whether the cap allows."""
        size = trial.call.n or 1
        trial.skipped = False
        if self._rules.spend(size) < size:
            trial.error = self._capped()
            return False
        with self._lock:
            # Binding may seed the global generators, which the trial's watch must not see.
            trial.bound = Context().run(self._body.bind, trial.call._replace(stream=stream))
        trial.error = None
        return True
