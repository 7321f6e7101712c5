"""The one loop that takes a procedure's steps, for a plain body and for an async one."""

from typing import Any

from ...engine.procedure import Steps
from ...kinds.look import Call
from ...kinds.trials.series import Series
from .body import Body
from .trial_queue import TrialLimits, TrialQueue
from .trial_threads import run_in_threads


def _queue(series: Series, body: Body, limits: TrialLimits | None) -> TrialQueue | None:
    """For trials that overlap, are retried or are capped. Others are spared its cost."""
    if limits and (series.service or limits.allowance.cap):
        return TrialQueue(series, body, limits)
    return None


def feed(steps: Steps[None], body: Body, limits: TrialLimits | None = None) -> None:
    __tracebackhide__ = True
    step = next(steps, None)
    while step is not None:
        try:
            outcome = _take(step, body, limits)
        except BaseException as error:
            step = _resumed(steps.throw, error)
        else:
            step = _resumed(steps.send, outcome)


async def feed_async(steps: Steps[None], body: Body, limits: TrialLimits | None) -> None:
    __tracebackhide__ = True
    step = next(steps, None)
    while step is not None:
        try:
            outcome = await _take_async(step, body, limits)
        except BaseException as error:
            step = _resumed(steps.throw, error)
        else:
            step = _resumed(steps.send, outcome)


def _resumed(resume: Any, outcome: object) -> Call | Series | None:
    __tracebackhide__ = True
    try:
        return resume(outcome)  # type: ignore[no-any-return]
    except StopIteration:
        return None


def _take(step: Call | Series, body: Body, limits: TrialLimits | None) -> object:
    __tracebackhide__ = True
    if isinstance(step, Call):
        return body.call(step, body.bind(step))
    if queue := _queue(step, body, limits):
        run_in_threads(queue)
    else:
        while (call := step.next_call()) is not None:
            step.add(body.call(call, body.bind(call)))
    return step


async def _take_async(step: Call | Series, body: Body, limits: TrialLimits | None) -> object:
    __tracebackhide__ = True
    if isinstance(step, Call):
        return await body.call_async(step, body.bind(step))
    if queue := _queue(step, body, limits):
        # Loads asyncio, which most suites can do without.
        from .trial_tasks import run_in_tasks

        await run_in_tasks(queue)
    else:
        while (call := step.next_call()) is not None:
            step.add(await body.call_async(call, body.bind(call)))
    return step
