"""Calling a test's body with the values that a Call asks for, and reading what it raises."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping
from functools import partial
from typing import Any

from ..contract.look import Call
from ..errors import Problem
from ..stats.streams import MAIN_STREAM, Streams

NEVER_AWAITED = (
    "the test's coroutine was never awaited, so it checked nothing; define it with "
    "`async def`, and run it with pytest-asyncio, anyio or IsolatedAsyncioTestCase"
)


class Body:
    """The function that the user wrote, with the values of its fixtures."""

    def __init__(
        self,
        function: Callable[..., Any],
        fixtures: Mapping[str, object],
        streams: Streams,
        named: Collection[str],
        size_name: str | None = None,
        seed_globals: Callable[[Streams, Hashable], None] | None = None,
    ):
        """`named` has those of `rng`, `seed` and the size's name that we are to pass."""
        self._function, self._fixtures, self._streams = function, fixtures, streams
        self._named, self._size_name, self._seed_globals = named, size_name, seed_globals
        self._takes_seed = "seed" in named and size_name != "seed"
        self._call: Call | None = None
        self._step = 0
        self._main_stream_used = False

    def bind(self, call: Call) -> Callable[[], Any]:
        """Return the body, ready to call. The same Call again continues its stream."""
        if call is not self._call:
            self._bound = partial(self._function, **self._arguments(call))
            self._call, self._step = call, 0
        if not self._takes_seed:
            return self._bound
        self._step += 1
        return partial(self._bound, seed=self._streams.seed_for(call.stream, self._step - 1))

    def _arguments(self, call: Call) -> dict[str, object]:
        arguments = {**self._fixtures, **call.arguments}
        if self._size_name and self._size_name in self._named:
            arguments[self._size_name] = call.n
        # Fixtures may have drawn from the main stream, so its first call goes on from there.
        if call.stream == MAIN_STREAM and not self._main_stream_used:
            self._main_stream_used = True
        elif "rng" in self._named:
            arguments["rng"] = self._streams.generator(call.stream)
        if self._seed_globals:
            self._seed_globals(self._streams, call.stream)
        return arguments


def refuse_awaitable(returned: object) -> object:
    """Return what a body returned. Raises Problem if that is work that has not been done."""
    if hasattr(returned, "__await__"):
        if inspect.iscoroutine(returned):
            returned.close()
        raise Problem(NEVER_AWAITED)
    return returned


def _parts(error: BaseException) -> tuple[BaseException, ...]:
    # ExceptionGroup is new in Python 3.11, and has a backport.
    parts = getattr(error, "exceptions", None)
    is_group = isinstance(parts, tuple) and all(isinstance(part, BaseException) for part in parts)
    return parts if parts and is_group else ()


def leaves(error: BaseException) -> list[BaseException]:
    """Return the error itself or, for the group that a task group raises, the errors in it."""
    return [leaf for part in _parts(error) for leaf in leaves(part)] or [error]


def history(error: BaseException) -> list[BaseException]:
    """Return the error, and all that it was raised over or from. Groups give the errors in them."""
    waiting, seen = [error], {id(error)}
    for each in waiting:
        for earlier in (*_parts(each), each.__context__, each.__cause__):
            if earlier is not None and id(earlier) not in seen:
                seen.add(id(earlier))
                waiting.append(earlier)
    return [each for each in waiting if not _parts(each)]
