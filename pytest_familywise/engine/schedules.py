"""Schedules of looks. A test is called again, with a larger n, only while it looks suspicious.

Say that an early look goes on only if its p-value is at most c, and that the last look taken gives
the test's p-value. Then P(p <= t) <= max(t - c, 0) + min(c, t) = t, however the looks depend on
each other. A bug is missed if any look misses it, so the looks share beta = 1 - power.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Schedule(NamedTuple):
    """The p above which each early look ends the test, and each look's share of beta."""

    clear_above: tuple[float, ...]
    beta_shares: tuple[float, ...]


ONE_LOOK = Schedule((), (1.0,))
# Where the level is large, fewer looks cost less, so each test takes its cheapest.
SEQUENTIAL = (
    ONE_LOOK,
    Schedule((0.08,), (0.9, 0.1)),
    Schedule((0.13, 0.045), (0.88, 0.11, 0.01)),
)
# Under the `holm` sizing, the shares of the first call and of the one that confirms it.
CONFIRMING_SHARES = (0.9, 0.1)


def expected_samples(sizes: Sequence[float], clear_above: Sequence[float]) -> float:
    """Return the mean cost on healthy code. It is less if the p-values are conservative.

    >>> expected_samples([100, 400], [0.05])
    120.0
    """
    total, reached = 0.0, 1.0
    for n, goes_on in zip(sizes, (*clear_above, 0.0), strict=False):
        total += reached * n
        reached *= goes_on
    return total
