"""Calling a test's body with the values that a Call asks for."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import pytest

from ...engine.procedure import Ending, plain_ending
from ...errors import Problem
from ...kinds.look import Call
from ...kinds.trials.failures import FailedTrial
from ...stats.streams import MAIN_STREAM, Streams
from ..collect.fixtures import seed_globals
from ..collect.signature import Signature

NEVER_AWAITED = (
    "the test's coroutine was never awaited, so it checked nothing; define it with "
    "`async def`, and run it with pytest-asyncio, anyio or IsolatedAsyncioTestCase"
)


class Body:
    """The function that the user wrote, with the fixtures that pytest gave it."""

    def __init__(
        self,
        function: Callable[..., Any],
        fixtures: Mapping[str, object],
        signature: Signature,
        streams: Streams,
        render: Callable[[BaseException], str],
        seeds_globals: bool = False,
    ):
        self._function, self._fixtures = function, fixtures
        self._signature, self._streams = signature, streams
        self._render, self._seeds_globals = render, seeds_globals
        self._takes_seed = "seed" in signature.named and signature.size_name != "seed"
        self._call: Call | None = None
        self._step = 0
        self._main_stream_used = False

    def bind(self, call: Call) -> Callable[[], Any]:
        """The body, ready to call."""
        if call is not self._call:
            self._bound = partial(self._function, **self._arguments(call))
            self._call, self._step = call, 0
        if not self._takes_seed:
            return self._bound
        self._step += 1
        return partial(self._bound, seed=self._streams.seed_for(call.stream, self._step - 1))

    def _arguments(self, call: Call) -> dict[str, object]:
        arguments, signature = {**self._fixtures, **call.arguments}, self._signature
        if signature.size_name in signature.named:
            arguments[signature.size_name] = call.n
        # Fixtures may have drawn from the main stream, so its first call goes on from there.
        if call.stream == MAIN_STREAM and not self._main_stream_used:
            self._main_stream_used = True
        elif "rng" in signature.named:
            arguments["rng"] = self._streams.generator(call.stream)
        if self._seeds_globals:
            seed_globals(self._streams, call.stream)
        return arguments

    def call(self, call: Call, bound: Callable[[], Any]) -> Any:
        """What the body returned, or a FailedTrial."""
        __tracebackhide__ = True
        try:
            returned = bound()
        except BaseException as error:
            if call.is_trial and (assertion := _failed_assertion(error)):
                return FailedTrial(assertion, self._render)
            raise
        return None if returned is None else _refuse_awaitable(returned)

    def hidden_failure(self, error: BaseException) -> FailedTrial | None:
        """The failed assertion that clean-up code raised this error over, if any."""
        while error.__context__ and not error.__suppress_context__:
            error = error.__context__
            if assertion := _failed_assertion(error):
                return FailedTrial(assertion, self._render)
        return None

    @property
    def is_patched(self) -> bool:
        """Whether `mock.patch` decorates it."""
        return hasattr(getattr(self._function, "func", None), "patchings")

    async def call_async(self, call: Call, bound: Callable[[], Any]) -> Any:
        __tracebackhide__ = True
        try:
            return _refuse_awaitable(await bound())
        except BaseException as error:
            if call.is_trial and (assertion := _failed_assertion(error)):
                return FailedTrial(assertion, self._render)
            raise


def _refuse_awaitable(returned: object) -> object:
    if hasattr(returned, "__await__"):
        if inspect.iscoroutine(returned):
            returned.close()
        raise Problem(NEVER_AWAITED)
    return returned


def _failed_assertion(error: BaseException) -> BaseException | None:
    """The error itself or, from a task group in which only assertions failed, the first."""
    if isinstance(parts := getattr(error, "exceptions", None), tuple):
        assertions = list(map(_failed_assertion, parts))
        return assertions[0] if assertions and all(assertions) else None
    if isinstance(error, AssertionError):
        return error
    # `pytest.xfail` and pytest-timeout raise the same class as `pytest.fail`.
    if not isinstance(error, pytest.fail.Exception) or isinstance(error, pytest.xfail.Exception):
        return None
    return None if is_timeout(error) else error


def ending_of(error: BaseException) -> Ending:
    """Return what an exception of the test's body means to pytest."""
    if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
        return Ending.SKIPPED
    if isinstance(error, pytest.exit.Exception) or is_timeout(error):
        return Ending.STOP
    return Ending.FAILED if _failed_assertion(error) else plain_ending(error)


def is_timeout(error: BaseException) -> bool:
    frames = traceback.walk_tb(error.__traceback__)
    return any(frame.f_globals.get("__name__") == "pytest_timeout" for frame, _ in frames)
