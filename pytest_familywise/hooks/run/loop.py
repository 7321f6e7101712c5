"""The one loop that runs a marked test, for a plain body and for an async one."""

from collections.abc import Iterable

from ...checks.check import Accumulator
from .body import Body


def feed(checks: Iterable[Accumulator], body: Body) -> None:
    __tracebackhide__ = True
    for check in checks:
        while (call := check.next_call()) is not None:
            check.add(body.call(call, body.bind(call)))


async def feed_async(checks: Iterable[Accumulator], body: Body) -> None:
    __tracebackhide__ = True
    for check in checks:
        while (call := check.next_call()) is not None:
            check.add(await body.call_async(call, body.bind(call)))
