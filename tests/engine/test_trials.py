"""The trial loop, in each of its forms, with no pytest run around it."""

import asyncio
import contextlib
import itertools
import threading
import time
import unittest

import anyio
import pytest
import trio

from pytest_familywise.contract.arguments import Context
from pytest_familywise.engine import trials, workers
from pytest_familywise.engine.body import Body
from pytest_familywise.engine.driver import feed, feed_async
from pytest_familywise.engine.family import FamilyProcedure
from pytest_familywise.engine.procedure import Harness
from pytest_familywise.engine.trials import Rules
from pytest_familywise.errors import Problem
from pytest_familywise.plugin.run.attempt import ending_of
from pytest_familywise.stats.streams import Streams
from tests.simulation import Simulation

RATE = {"test": "rate", "rate": 0.9, "effect": 0.2}
ALWAYS = {"test": "rate", "rate": 1, "n": 20}
LEVEL = 1e-6
ASYNC_FORMS = ["asyncio", "anyio", "trio"]
FORMS = ["threads", *ASYNC_FORMS]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(trials, "_FIRST_PAUSE", 0.001)


async def sleep(seconds):
    """Lets one async body serve every form. In a thread it never suspends."""
    if trio.lowlevel.in_trio_task():
        await trio.sleep(seconds)
    elif asyncio._get_running_loop():
        await asyncio.sleep(seconds)
    else:
        time.sleep(seconds)


def run(marker, trial, form="threads", seed=0, after=lambda: None, **rules):
    """Return the evidence of an async trial. `after` runs before any event loop is closed."""
    simulation = Simulation(marker)
    streams, harness = Streams(seed, ""), Harness(ending=ending_of)
    context = Context(simulation.settings)
    procedure = FamilyProcedure(simulation.planned[0], context, streams, harness)
    rules = Rules(uses_anyio=form == "anyio", **rules)

    def plain(**arguments):
        try:
            trial(**arguments).send(None)
        except StopIteration as end:
            return end.value

    async def main():
        try:
            await feed_async(procedure.steps(), body, harness, rules)
        finally:
            after()

    function = plain if form == "threads" else trial
    body = Body(function, {"rng": streams.generator(0)}, streams, ["rng"])
    if form == "threads":
        feed(procedure.steps(), body, harness, rules)
        after()
    else:
        anyio.run(main, backend="trio" if form == "trio" else "asyncio")
    return procedure.conclude()


class Calls:
    """Counts the calls of a body, and how many are in flight."""

    def __init__(self):
        self.made, self.running, self.peak = [], [], 0

    @contextlib.contextmanager
    def one(self):
        self.made.append(None)
        self.running.append(None)
        self.peak = max(self.peak, len(self.running))
        try:
            yield
        finally:
            self.running.pop()

    def none_left(self):
        assert not self.running
        assert not any(thread.name == "familywise" for thread in threading.enumerate())


@pytest.mark.parametrize("form", FORMS)
def test_k_trials_are_in_flight_and_a_fixed_n_makes_no_more(form):
    calls = Calls()

    async def trial(rng):
        with calls.one():
            while calls.peak < 16:
                await sleep(0.001)

    run({**ALWAYS, "n": 64, "concurrency": 16}, trial, form, after=calls.none_left)
    assert (len(calls.made), calls.peak) == (64, 16)


@pytest.mark.parametrize("form", FORMS)
def test_the_verdict_does_not_depend_on_which_trial_finishes_first(form):
    def evidence(concurrency, pause):
        async def trial(rng, case):
            draw = rng.random()
            await sleep(pause(draw))
            if case == 1:
                pytest.skip()
            assert case and draw < 0.5

        found = run({**RATE, "cases": range(9), "concurrency": concurrency}, trial, form)
        return found.pvalue, found.looks, found.trials["skips"]

    alone = evidence(1, lambda draw: 0)
    assert alone[0] <= LEVEL
    assert evidence(8, lambda draw: draw / 200) == alone
    assert evidence(5, lambda draw: (1 - draw) / 200) == alone


@pytest.mark.parametrize("form", FORMS)
def test_an_error_ends_the_test_and_leaves_nothing_running(form):
    calls = Calls()

    async def trial(rng):
        with calls.one():
            await sleep(rng.random() / 50)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run({**RATE, "concurrency": 8}, trial, form, after=calls.none_left)
    calls.none_left()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("concurrency", [1, 16])
def test_no_answer_is_retried_and_counted_apart(form, concurrency):
    calls = Calls()

    async def trial(rng):
        with calls.one():
            if rng.random() < 0.3:
                raise ConnectionError

    marker = {**ALWAYS, "retry_on": (OSError, KeyError), "concurrency": concurrency}
    counts = run(marker, trial, form).trials
    assert counts["passes"] == 20 and 0 < counts["retries"] == len(calls.made) - 20


@pytest.mark.parametrize("form", FORMS)
def test_a_service_that_stays_down_fails_the_test(form):
    async def trial(rng):
        raise OSError("503")

    with pytest.raises(Problem, match=r"gave no answer in \d+ tries.*0.05 s.*OSError: 503"):
        run({**RATE, "retry_on": OSError, "concurrency": 4}, trial, form, retry_seconds=0.05)


def test_a_service_that_answers_other_trials_is_not_down():
    """The first trial errs five times. After each, one of the others answers, a second later."""
    now, errors, turns, numbers = [0], [], {}, itertools.count()

    async def trial(rng, case):
        if turns.setdefault(case, next(numbers)):
            while len(errors) < turns[case]:
                await sleep(0)
            now[0] += 1
        elif len(errors) < 5:
            errors.append(None)
            raise OSError

    marker = {**ALWAYS, "n": 6, "concurrency": 6, "cases": range(10**9), "retry_on": OSError}
    found = run(marker, trial, "asyncio", retry_seconds=2.5, clock=lambda: now[0])
    assert found.trials["passes"] == 6


def test_a_retry_keeps_its_case_and_waits_longer_each_time(monkeypatch):
    tries, pauses = [], []

    async def trial(rng, case):
        tries.append((case, rng.random()))
        return 1 / (len(tries) > 3)

    def call(trial, stopping, original=workers._call):
        if trial.pause:
            pauses.append(trial.pause / trials._FIRST_PAUSE)
        return original(trial, stopping)

    monkeypatch.setattr(workers, "_call", call)
    marker = {"test": "score", "at_least": 0.5, "effect": 0.4, "cases": range(10**9)}
    run({**marker, "retry_on": Exception}, trial)
    cases, draws = zip(*tries[:4], strict=True)
    assert (len(set(cases)), len(set(draws))) == (1, 4)
    assert [pause / 2**i for i, pause in enumerate(pauses)] == pytest.approx([1.125] * 3, abs=0.126)


async def plain_clean_up():
    raise ConnectionError


async def chained_clean_up():
    raise ConnectionError from KeyError()


async def silent_clean_up():
    raise ConnectionError from None


async def broken_clean_up():
    raise KeyError


async def grouped_clean_up():
    async with anyio.create_task_group() as group:
        group.start_soon(plain_clean_up)


async def in_a_group(work, *others):
    async with anyio.create_task_group() as group:
        for each in (work, *others):
            group.start_soon(each)


async def directly(work):
    await work()


RETRIED = {**ALWAYS, "retry_on": (ConnectionError, asyncio.TimeoutError)}


@pytest.mark.parametrize("call", [directly, in_a_group])
@pytest.mark.parametrize(
    "clean_up",
    [plain_clean_up, chained_clean_up, silent_clean_up, broken_clean_up, grouped_clean_up],
)
def test_an_assertion_under_an_error_of_clean_up_is_a_failed_trial(call, clean_up):
    async def bad_answer():
        try:
            raise AssertionError("wrong")
        finally:
            await clean_up()

    counts = run(RETRIED, lambda rng: call(bad_answer), "asyncio", retry_seconds=0).trials
    assert (counts["count"], counts["passes"], counts["failures"][0][2]) == (20, 0, "wrong")


@pytest.mark.parametrize("other", [AssertionError, ConnectionError, KeyError, unittest.SkipTest])
def test_an_assertion_beside_other_errors_in_a_task_group(other):
    async def fail():
        raise AssertionError

    async def beside():
        raise other

    counts = run(RETRIED, lambda rng: in_a_group(fail, beside), "asyncio").trials
    assert (counts["count"], counts["passes"], counts["retries"]) == (20, 0, 0)


def test_an_error_raised_from_an_assertion_is_a_failed_trial():
    async def trial(rng):
        raise ConnectionError from AssertionError()

    counts = run(RETRIED, trial).trials
    assert (counts["count"], counts["passes"], counts["retries"]) == (20, 0, 0)


def test_a_skip_keeps_its_meaning_over_an_assertion():
    async def trial(rng):
        try:
            raise AssertionError("not compiled with CUDA")
        except AssertionError:
            raise unittest.SkipTest("no GPU") from None

    with pytest.raises(unittest.SkipTest, match="no GPU"):
        run(ALWAYS, trial)


def test_an_assertion_in_a_trial_of_scores_ends_the_test_and_is_not_retried():
    async def trial(rng):
        try:
            raise AssertionError("no score")
        finally:
            raise OSError from None

    with pytest.raises(AssertionError, match="no score"):
        run({"test": "score", "at_least": 0.5, "n": 200, "retry_on": Exception}, trial)


@pytest.mark.parametrize("skip", [pytest.skip, pytest.xfail, unittest.TestCase().skipTest])
@pytest.mark.parametrize("share", [0.05, 0.9])
def test_trials_that_skip_are_left_out(skip, share):
    calls = Calls()

    async def trial(rng):
        with calls.one():
            if rng.random() < share:
                skip("not this one")

    found = run({**ALWAYS, "n": 200, "retry_on": Exception}, trial)
    skips = len(calls.made) - 200
    assert skips and (found.trials["passes"], found.trials["skips"]) == (200, skips)
    assert found.remark == f"skipped={skips:,}"


@pytest.mark.parametrize("answers", [0, 5])
def test_trials_that_keep_skipping_skip_the_test(answers):
    calls = Calls()

    async def trial(rng):
        with calls.one():
            if len(calls.made) > answers:
                raise unittest.SkipTest("no key")

    with pytest.raises(unittest.SkipTest, match="no key"):
        run(ALWAYS, trial)
    assert len(calls.made) == answers + 100


def is_first(rng):
    """Whether this trial was launched first. Trio starts tasks in any order."""
    return rng.random() == Streams(0, "").generator((0, 1)).random()


async def shielded(work):
    with anyio.CancelScope(shield=True):
        work()
        await anyio.sleep(0.05)
        work()


async def in_anyio_thread(work):
    await anyio.to_thread.run_sync(lambda: (work(), time.sleep(0.05), work()))


@pytest.mark.parametrize(
    ("form", "grace", "finish"),
    [
        *((form, 60, shielded) for form in ASYNC_FORMS),
        ("asyncio", 60, in_anyio_thread),
        # With no time to end by themselves, the trials are cancelled in the midst of it.
        ("anyio", -9, shielded),
        ("anyio", -9, in_anyio_thread),
    ],
)
def test_an_early_stop_lets_clean_up_and_threads_finish(monkeypatch, form, grace, finish):
    monkeypatch.setattr(workers, "_GRACE", grace)
    # Each trial notes the start and the end of its work.
    marks = []

    async def trial(rng):
        if is_first(rng):
            while len(set(marks)) < 3:
                await sleep(0.001)
            raise AssertionError
        await finish(lambda: marks.append(rng))

    def all_finished():
        assert len(marks) == 2 * len(set(marks)) >= 6

    marker = {"test": "rate", "rate": 1, "effect": 0.1, "concurrency": 4}
    assert run(marker, trial, form, after=all_finished).trials["count"] == 1


@pytest.mark.parametrize("form", ASYNC_FORMS)
def test_an_early_stop_cancels_trials_that_hang(monkeypatch, form):
    monkeypatch.setattr(workers, "_GRACE", 0.01)
    calls = Calls()

    async def trial(rng):
        with calls.one():
            await sleep(0 if is_first(rng) else 3600)
        raise AssertionError

    marker = {"test": "rate", "rate": 1, "effect": 0.1, "concurrency": 8}
    assert run(marker, trial, form, after=calls.none_left).pvalue == 0


class Timeout(BaseException):
    pass


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("clean_up_raises", [False, True])
@pytest.mark.parametrize("stop", [Timeout, pytest.exit.Exception])
def test_a_timeout_does_not_wait_for_an_earlier_trial(monkeypatch, form, clean_up_raises, stop):
    monkeypatch.setattr(workers, "_GRACE", 0.01)
    cases, over = [], threading.Event()

    async def trial(rng, case):
        cases.append(case)
        while len(cases) < 3 or case != cases[2]:
            await sleep(0.001)
            if over.is_set():
                return
        try:
            raise stop
        finally:
            if clean_up_raises:
                raise OSError

    marker = {**RATE, "concurrency": 3, "cases": range(10**9), "retry_on": OSError}
    with pytest.raises(stop), contextlib.ExitStack() as at_end:
        at_end.callback(over.set)
        run(marker, trial, form)
    for thread in threading.enumerate():
        if thread.name == "familywise":
            thread.join()


@pytest.mark.parametrize("form", FORMS)
def test_an_exit_keeps_its_meaning_in_a_trial_that_is_not_needed(monkeypatch, form):
    monkeypatch.setattr(workers, "_GRACE", 60)
    calls, decided = Calls(), threading.Event()

    async def trial(rng):
        with calls.one():
            first = is_first(rng)
            while not (calls.peak == 2 if first else decided.is_set()):
                await sleep(0.001)
        assert not first
        pytest.exit("enough")

    marker = {"test": "rate", "rate": 1, "effect": 0.1, "concurrency": 2}
    with pytest.raises(pytest.exit.Exception):
        run(marker, trial, form, between_calls=decided.set)


@pytest.mark.parametrize("form", ["threads", "asyncio"])
def test_an_error_in_a_lazy_batch_is_an_error_of_its_call(form):
    def outcome(luck):
        if luck < 0.1:
            raise OSError if luck < 0.05 else unittest.SkipTest
        return False

    async def trial(rng, n):
        return map(outcome, rng.random(n))

    counts = run({**ALWAYS, "n": 80, "batch": 8, "retry_on": OSError}, trial, form).trials
    assert (counts["count"], counts["passes"]) == (80, 0) and counts["retries"] and counts["skips"]


@pytest.mark.parametrize("form", FORMS)
def test_batches_overlap_and_are_retried_or_skipped_whole(form):
    def evidence(concurrency):
        async def trial(rng, cases):
            await sleep(rng.random() / 500)
            luck = rng.random()
            if luck < 0.3:
                raise OSError if luck < 0.15 else unittest.SkipTest
            return (case > 3 for case in cases)

        marker = {"test": "rate", "rate": 0.9, "n": 203, "cases": range(9), "batch": 8}
        found = run({**marker, "retry_on": OSError, "concurrency": concurrency}, trial, form)
        return found.pvalue, found.trials

    pvalue, counts = evidence(1)
    assert pvalue <= LEVEL and counts["count"] == 203 and counts["retries"] and counts["skips"]
    assert evidence(6) == (pvalue, counts)
