"""The function that pytest calls in the test's place.

It calls the real test as often as the plan says, and returns None. The loop is written
once, as a coroutine; for a plain test nothing in it ever suspends.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NoReturn

import pytest

from ..model.errors import Problem, shown
from .fixtures import generator_for
from .member import Member
from .progress import Progress
from .settings import SETTINGS
from .signature import absl_case
from .trials import FAILED_TRIAL, Tally, ends_the_test, make_subtests_plain

if TYPE_CHECKING:
    from ..model.ledger import Ledger

NEVER_AWAITED = (
    "the test's coroutine was never awaited, so it checked nothing; define it with "
    "`async def`, and run it with pytest-asyncio, anyio or IsolatedAsyncioTestCase"
)


# Kept for the item's next attempt, so that --reruns cannot re-roll an impossible sample.
PROBLEM = pytest.StashKey[Problem]()


def fail(item: pytest.Item, problem: Problem) -> NoReturn:
    item.stash[PROBLEM] = type(problem)(*problem.args)
    # Not pytest.fail: with every frame hidden, pytest appends a remark about that.
    raise pytest.fail.Exception(str(problem), pytrace=False) from None


def _refuse_awaitable(returned: object) -> None:
    if hasattr(returned, "__await__"):
        if inspect.iscoroutine(returned):
            returned.close()
        raise Problem(NEVER_AWAITED)


class StandIn:
    def __init__(
        self, item: pytest.Function, member: Member, ledger: "Ledger | None", progress: Progress
    ):
        self._item, self._member, self._ledger = item, member, ledger
        self._test = item.obj
        self.is_async = inspect.iscoroutinefunction(self._test)
        self._absl = absl_case(item) if member.signature.injected else None
        self._progress = progress
        self.tally: Tally | None = None
        self.finished = False

    @contextmanager
    def installed(self) -> Iterator[None]:
        item, function = self._item, self._function()
        # pytest leaves an async unittest method for unittest to look up by name.
        by_name = self.is_async and hasattr(item.instance, "_testMethodName")
        attributes = vars(item.instance) if by_name else {}
        item.obj = attributes[item.name] = function
        self._progress.start()
        try:
            yield
        finally:
            item.obj = self._test
            attributes.pop(item.name, None)
            self._progress.clear()

    def _function(self) -> Callable[..., object]:
        async def awaited(*args: object, **kwargs: object) -> None:
            __tracebackhide__ = True
            await self._run(args, kwargs)

        def called(*args: object, **kwargs: object) -> None:
            __tracebackhide__ = True
            with suppress(StopIteration):
                self._run(args, kwargs).send(None)

        return functools.wraps(self._test)(awaited if self.is_async else called)

    async def _run(self, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        __tracebackhide__ = True
        for name in self._member.signature.injected:
            kwargs[name] = self._item._request.getfixturevalue(name)
        try:
            if gate := self._member.gate:
                self.tally = await self._trials(self._bound(args, kwargs), gate.times, gate.stop_at)
            elif self._ledger:
                await self._looks(self._ledger, args, kwargs)
        except Problem as problem:
            fail(self._item, problem)
        self.finished = True

    async def _looks(
        self, ledger: "Ledger", args: tuple[object, ...], kwargs: dict[str, object]
    ) -> None:
        __tracebackhide__ = True
        signature = self._member.signature
        runs = self._item.config.stash[SETTINGS].calibrate
        for done, call in enumerate(ledger.calls()):
            if runs:
                self._progress.show(done, runs, "runs")
            fresh = dict(kwargs)
            if signature.size_name in fresh:
                fresh[signature.size_name] = call.n
            if call.stream and signature.offers_rng and "rng" in fresh:
                fresh["rng"] = generator_for(self._item, call.stream)
            test = self._bound(args, fresh)
            if ledger.plan.kind == "rate" and call.n:
                self.tally = await self._trials(test, call.n, quietly=bool(runs))
                ledger.take_passes(self.tally.passes, call.n)
            else:
                returned = await test() if self.is_async else test()
                _refuse_awaitable(returned)
                ledger.take_returned(returned, call.n)

    async def _trials(
        self, test: Callable[[], Any], times: int, stop_at: int | None = None, quietly: bool = False
    ) -> Tally:
        __tracebackhide__ = True
        tally, is_async, live = Tally(), self.is_async, self._progress.live and not quietly
        make_subtests_plain(self._item)
        while tally.trials < times and tally.passes != stop_at:
            if live:
                self._progress.show(tally.trials, times, "trials")
            tally.trials += 1
            try:
                returned = await test() if is_async else test()
            except FAILED_TRIAL as error:
                if ends_the_test(error):
                    raise
                tally.note_failure(error)
                continue
            if returned is not None:
                _refuse_awaitable(returned)
                raise Problem(
                    f"a trial returned {shown(returned)}, which would count as a pass; "
                    "use assert, and return nothing"
                )
            tally.passes += 1
        return tally

    def _bound(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> Callable[[], Any]:
        if self._absl is None:
            return functools.partial(self._test, *args, **kwargs)
        cell = self._absl.method_cell

        @contextmanager
        def supplied() -> Iterator[None]:
            method = cell.cell_contents
            cell.cell_contents = functools.partial(method, **kwargs)
            try:
                yield
            finally:
                cell.cell_contents = method

        async def awaited() -> object:
            __tracebackhide__ = True
            with supplied():
                return await self._test(*args)

        return awaited if self.is_async else supplied()(functools.partial(self._test, *args))
