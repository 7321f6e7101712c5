"""The level and power that each test of a family is sized for."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..checks.claim import Claim
from ..checks.kind import Kind
from ..model.settings import Settings
from ..stats.looks import ONE_LOOK, SEQUENTIAL, Schedule


class Request(NamedTuple):
    """One test to plan."""

    nodeid: str
    claim: Claim
    # Why the test cannot be called again with a new n, if it cannot.
    once: str | None = None
    # The 0.1.1 fixtures ask for a size only when the test runs.
    sizes_itself: bool = False


class Demand(NamedTuple):
    """All that a size depends on. Tests that share one are sized once."""

    claim: Claim
    kinds: tuple[Kind, ...]
    level: float
    lone_level: float
    power: float
    schedules: tuple[Schedule, ...]
    # Why the test is denied the early looks of the sequential sizing.
    once: str | None = None

    def effect(self, kind: Kind) -> float | None:
        return self.claim.effect if kind.own_effect is None else kind.own_effect

    def looks(self, schedule: Schedule) -> list[tuple[float, float]]:
        """The level of a single check, and the power, at each look."""
        checks = self.claim.spec.checks
        return [
            (level / checks, power) for level, power in schedule.demands(self.level, self.power)
        ]

    def thresholds(self, clear_above: Sequence[float]) -> list[float]:
        """What a single check of a lone bug must get under at each look."""
        return [level / self.claim.spec.checks for level in (*clear_above, self.lone_level)]


def demands_of(requests: Sequence[Request], settings: Settings) -> Iterator[Demand]:
    family_size = divisor = len(requests) * settings.copies
    for request in requests:
        claim = request.claim
        stops_early = claim.kinds[0].stops_early
        level = lone_level = settings.budget / family_size
        # A test that stopped at a laxer level could pass although it had proved a bug.
        asks = (claim.asks_for_size and not stops_early) or request.sizes_itself
        if settings.sizing == "holm" and asks:
            level, divisor = settings.budget / divisor, divisor - 1
        looks = settings.sizing == "sequential" and not stops_early
        schedules = SEQUENTIAL if looks and not request.once else (ONE_LOOK,)
        kinds = claim.kinds
        if settings.pinned_cells is not None:
            kinds = tuple(kind for kind in kinds if kind.cells == settings.pinned_cells) or kinds
        power = claim.spec.power or settings.power
        once = request.once if looks else None
        yield Demand(claim, kinds, level, lone_level, power, schedules, once)
