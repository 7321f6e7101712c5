"""The one loop that runs a marked test, for a plain body and for an async one."""

from collections.abc import Iterable

from ...checks.check import Accumulator
from ...checks.trials.series import Series
from .body import Body
from .trial_queue import TrialLimits, TrialQueue
from .trial_threads import run_in_threads


def _queue(check: Accumulator, body: Body, limits: TrialLimits | None) -> TrialQueue | None:
    """For trials that overlap, are retried or are capped. Others are spared its cost."""
    if limits and isinstance(check, Series) and (check.service or limits.allowance.cap):
        return TrialQueue(check, body, limits)
    return None


def feed(checks: Iterable[Accumulator], body: Body, limits: TrialLimits | None = None) -> None:
    __tracebackhide__ = True
    for check in checks:
        if queue := _queue(check, body, limits):
            run_in_threads(queue)
        else:
            while (call := check.next_call()) is not None:
                check.add(body.call(call, body.bind(call)))


async def feed_async(checks: Iterable[Accumulator], body: Body, limits: TrialLimits | None) -> None:
    __tracebackhide__ = True
    for check in checks:
        if queue := _queue(check, body, limits):
            # Loads asyncio, which most suites can do without.
            from .trial_tasks import run_in_tasks

            await run_in_tasks(queue)
        else:
            while (call := check.next_call()) is not None:
                check.add(await body.call_async(call, body.bind(call)))
