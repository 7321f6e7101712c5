"""`record`, and the running test that it reports to."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..model.errors import Problem

if TYPE_CHECKING:
    from ..model.ledger import Ledger

# Not a context variable: threads and event loops that the test starts must see it too.
running: Ledger | None = None


def record(p_or_result: object, label: object = None) -> None:
    """Hand in a p-value from anywhere inside a running `familywise` test.

    Takes whatever such a test may return. A failure names the guilty `label`.

        def check_uniform(samples):
            record(scipy.stats.kstest(samples, "uniform"), label="uniform")
    """
    __tracebackhide__ = True
    if running is None:
        raise RuntimeError(
            "record() was called outside a running familywise test, so its p-value would "
            "be lost; mark the test or its class with @pytest.mark.familywise, and "
            "record before fixtures are torn down"
        )
    if running.process != os.getpid():
        raise RuntimeError(
            "record() was called in a child process, so its p-value would be lost; "
            "return the p-value to the test, and record it there"
        )
    try:
        running.record(p_or_result, label)
    except Problem as problem:
        raise ValueError(str(problem)) from None
