"""`record`, and the running test that it reports to."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from ..errors import Problem

if TYPE_CHECKING:
    from .family import FamilyProcedure


class RunningTest(NamedTuple):
    """The family test that is between its setup and the end of its call."""

    procedure: FamilyProcedure
    process: int


# Not a context variable: threads and event loops that the test starts must see it too.
running: RunningTest | None = None


def record(p_or_result: object, label: object = None, **claim: Any) -> None:
    """Hand in a p-value, or samples with a claim, from anywhere inside a `familywise` test.

    Call it as often as you like, from the test, its threads, its fixtures or a shared
    check function. It returns nothing: the plugin judges the test after the run's other
    tests allow it, and a failure names the guilty `label`.

    Samples take the claims of the marker (`dist=`, `cdf=`, `test="same"` and so on), at
    whatever size you drew. With no claim, give a p-value, a result that has `.pvalue`,
    or a list, array or dict of them.

        @pytest.mark.familywise
        def test_samplers(rng):
            record(rng.random(5000), "uniform", dist=scipy.stats.uniform())
            record(scipy.stats.ttest_1samp(rng.normal(size=500), 0), "mean")

    Raises ValueError for an unusable value, and RuntimeError outside a marked test.
    """
    __tracebackhide__ = True
    if (test := running) is None:
        raise RuntimeError(
            "record() was called outside a running familywise test, so its p-value would "
            "be lost; mark the test or its class with @pytest.mark.familywise, and "
            "record before fixtures are torn down"
        )
    if test.process != os.getpid():
        raise RuntimeError(
            "record() was called in a child process, so its p-value would be lost; "
            "return the p-value to the test, and record it there"
        )
    try:
        test.procedure.recorded.add(p_or_result, label, claim)
    except Problem as problem:
        raise ValueError(str(problem)) from None
