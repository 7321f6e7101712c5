"""One pass of a marked test through setup, call and teardown."""

import functools
import inspect
import sys
import traceback
import unittest
from collections.abc import Callable
from contextlib import suppress
from random import Random
from typing import Any

import pytest
from numpy.random import Generator, RandomState

from ...engine.body import NEVER_AWAITED, Body, leaves
from ...engine.driver import feed, feed_async
from ...engine.procedure import Ending, Harness, plain_ending
from ...engine.trials import Rules
from ...errors import Problem
from ...settings import Settings
from ..clock import real_seconds
from ..collect.fixtures import FETCHED, seed_globals
from ..collect.marked_test import MarkedTest, streams_of
from ..collect.signature import never_takes
from ..compat.private import argument_names, fixture_value
from ..compat.unittest_cases import absl_case
from ..messages import MESSAGES
from ..output.progress import Progress
from .cache import keep_for_next_run, recalled
from .trial_cap import Allowance
from .trial_inputs import Inputs

_NEVER_CALLED = (
    "the test did not run to its end, yet nothing was raised; "
    "a plugin or decorator skipped it or swallowed its exception"
)
# Fixtures that record or change the whole process, and so would mix trials that overlap.
_SHARED_FIXTURES = (
    *("monkeypatch", "mocker", "recwarn", "caplog"),
    *("capsys", "capsysbinary", "capfd", "capfdbinary", "capteesys"),
)


class Attempt:
    """While it is entered, pytest calls the loop in the place of the test's function."""

    def __init__(self, item: pytest.Function, test: MarkedTest, settings: Settings):
        self.item, self.test, self._settings = item, test, settings
        self._streams = streams_of(item)
        self._harness = _harness(item, test)
        self.procedure = test.start(self._streams, self._harness)
        self._progress = Progress(item, self.procedure.progress)
        self._inputs = Inputs(item, test.signature)
        self._allowance = Allowance(settings.max_trials, item.config.stash[MESSAGES])
        self._rules = Rules(
            self._progress.show,
            settings.retry_seconds,
            settings.max_trials,
            self._allowance.spend,
            real_seconds,
            self._inputs.check,
            uses_anyio="anyio_backend" in item.fixturenames and "anyio" in sys.modules,
            shared_fixtures=" and ".join(n for n in argument_names(item) if n in _SHARED_FIXTURES),
        )
        self._is_async = inspect.iscoroutinefunction(item.obj)
        # What the loop refused, and whether it came to its end.
        self.problem: Problem | None = None
        self._finished = False
        # Until then, a report for the call phase is a subtest's.
        self.call_ended = False
        # The failure that we raised, if it is a verdict.
        self.failure: str | None = None

    def __enter__(self) -> None:
        item = self.item
        self._original = function = item.obj
        case = absl_case(item)
        if case:
            function = case.start_forwarding(function)
        self._absl_case = case
        # pytest leaves an async unittest method for unittest to look up by name.
        by_name = self._is_async and hasattr(item.instance, "_testMethodName")
        self._attributes = vars(item.instance) if by_name else {}
        loop = functools.update_wrapper(self._loop(function), self._original)
        item.obj = self._attributes[item.name] = loop

    def __exit__(self, *error: object) -> None:
        self.item.obj = self._original
        self._attributes.pop(self.item.name, None)
        if self._absl_case:
            self._absl_case.stop_forwarding()
        self._allowance.is_closed = True
        self._progress.erase()

    def _loop(self, function: Callable[..., Any]) -> Callable[..., object]:
        # A Problem is raised once pytest is back with us, so that no framework can swallow it.
        def called(*args: object, **kwargs: object) -> None:
            __tracebackhide__ = True
            try:
                body = self._body(function, args, kwargs)
                feed(self.procedure.steps(), body, self._harness, self._rules)
            except Problem as problem:
                self.problem = problem
            self._finished = True

        async def awaited(*args: object, **kwargs: object) -> None:
            __tracebackhide__ = True
            try:
                body = self._body(function, args, kwargs)
                await feed_async(self.procedure.steps(), body, self._harness, self._rules)
            except Problem as problem:
                self.problem = problem
            self._finished = True

        return awaited if self._is_async else called

    def _body(
        self, function: Callable[..., Any], args: tuple[object, ...], fixtures: dict[str, object]
    ) -> Body:
        __tracebackhide__ = True
        item, signature = self.item, self.test.signature
        for name in signature.named:
            fixtures[name] = item.funcargs[name]
        for name in signature.injected:
            fixtures[name] = fixture_value(item, name)
        if self.test.body_is_trial:
            _make_subtests_plain(item)
            function = self._inputs.noting_rng(function)
        function = functools.partial(function, *args)
        seeding = seed_globals if self._settings.seed_globals else None
        named, size_name = signature.named, signature.size_name
        return Body(function, fixtures, self._streams, named, size_name, seeding)

    def check_finished(self) -> None:
        """Raises Problem unless the loop ran to its end, on the planned size."""
        signature = self.test.signature
        if self.problem:
            raise self.problem
        if not self._finished:
            raise Problem(NEVER_AWAITED if self._is_async else _NEVER_CALLED)
        if signature.size_unconfirmed and signature.size_name not in self.item.stash[FETCHED]:
            raise Problem(never_takes(str(signature.size_name)))


def ending_of(error: BaseException) -> Ending:
    """Return what an exception of the test's body means to pytest."""
    parts = leaves(error)
    if parts != [error]:
        endings = set(map(ending_of, parts))
        worst_first = Ending.STOP, Ending.ERROR, Ending.FAILED, Ending.XFAILED, Ending.SKIPPED
        return next(ending for ending in worst_first if ending in endings)
    if isinstance(error, pytest.skip.Exception):
        return Ending.SKIPPED
    if isinstance(error, pytest.xfail.Exception):
        return Ending.XFAILED
    if isinstance(error, pytest.exit.Exception):
        return Ending.STOP
    if not isinstance(error, pytest.fail.Exception):
        return plain_ending(error)
    # pytest-timeout raises the same class as `pytest.fail`, so only the error's own traceback tells
    # them apart. The deadline cannot, since the timer does not fire under a debugger.
    frames = traceback.walk_tb(error.__traceback__)
    is_timeout = any(frame.f_globals.get("__name__") == "pytest_timeout" for frame, _ in frames)
    return Ending.STOP if is_timeout else Ending.FAILED


def _harness(item: pytest.Function, test: MarkedTest) -> Harness:
    signature = test.signature

    # Methods of the attempt would make a cycle, which would keep the samples past the test.
    def is_fixed() -> bool:
        return signature.size_name in item.stash.get(FETCHED, ()) or signature.size_unconfirmed

    def draws_afresh() -> bool:
        # A project's own `rng` may be a key or a seed, which gives the same draws at each call.
        own = item.funcargs.get("rng") if "rng" in argument_names(item) else None
        return signature.names_our_streams or isinstance(own, Generator | RandomState | Random)

    return Harness(
        item.funcargs,
        is_fixed,
        draws_afresh,
        ending_of,
        render=functools.partial(_render, item),
        recall=functools.partial(recalled, item),
        remember=functools.partial(keep_for_next_run, item),
        fixture_draws=lambda: bool(item.stash.get(FETCHED, None)),
    )


def _render(item: pytest.Function, error: BaseException) -> str:
    return str(item.repr_failure(pytest.ExceptionInfo.from_exception(error)))


def _make_subtests_plain(item: pytest.Function) -> None:
    """Keep a subtest from swallowing its trial's failure and reporting it as the test's."""
    skips = pytest.skip.Exception, unittest.SkipTest
    for owner, name in ((item.instance, "subTest"), (item.funcargs.get("subtests"), "test")):
        if hasattr(owner, name):
            setattr(owner, name, lambda *args, **kwargs: suppress(*skips))
