"""Sequential looks: early ones can only clear a test, and only the last can convict.

A bug is missed if any look misses it, so the looks share beta = 1 - power.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Schedule(NamedTuple):
    """The p above which each early look clears a test, and each look's share of beta."""

    clear_above: tuple[float, ...]
    beta_shares: tuple[float, ...]

    def demands(self, level: float, power: float) -> list[tuple[float, float]]:
        """The level and power that each look is sized for."""
        if not self.clear_above:
            return [(level, power)]
        powers = (1 - share * (1 - power) for share in self.beta_shares)
        return list(zip((*self.clear_above, level), powers, strict=True))


ONE_LOOK = Schedule((), (1.0,))
# Where the level is large, fewer looks cost less, so each test takes its cheapest.
SEQUENTIAL = (
    ONE_LOOK,
    Schedule((0.08,), (0.9, 0.1)),
    Schedule((0.13, 0.045), (0.88, 0.11, 0.01)),
)


def schedule_with(clear_above: tuple[float, ...]) -> Schedule:
    return next(schedule for schedule in SEQUENTIAL if schedule.clear_above == clear_above)


def expected_samples(sizes: Sequence[float], clear_above: Sequence[float]) -> float:
    """The mean cost on healthy code; less if the p-values are conservative."""
    total, reached = 0.0, 1.0
    for n, goes_on in zip(sizes, (*clear_above, 0.0), strict=True):
        total += reached * n
        reached *= goes_on
    return total
