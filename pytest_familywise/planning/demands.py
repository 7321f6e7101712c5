"""The level and power that each test of a family is sized for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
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


@dataclass(frozen=True, eq=False)
class Demand:
    """All that a size depends on, but for the test's own level. Tests of one claim share it."""

    claim: Claim
    kinds: tuple[Kind, ...]
    lone_level: float
    # Whether each test takes the next of Holm's thresholds as its level.
    climbs: bool
    power: float
    schedules: tuple[Schedule, ...]
    # Why the test is denied the early looks of the sequential sizing.
    once: str | None

    def effect(self, kind: Kind) -> float | None:
        return self.claim.effect if kind.own_effect is None else kind.own_effect

    def looks(self, schedule: Schedule, level: float) -> list[tuple[float, float]]:
        """The level of a single check, and the power, at each look."""
        checks = self.claim.spec.checks
        return [(bar / checks, power) for bar, power in schedule.demands(level, self.power)]

    def thresholds(self, clear_above: Sequence[float]) -> list[float]:
        """What a single check of a lone bug must get under at each look."""
        return [level / self.claim.spec.checks for level in (*clear_above, self.lone_level)]


def demands_of(requests: Sequence[Request], settings: Settings) -> Iterator[tuple[Demand, float]]:
    """Each request's demand and level."""
    budget, divisor = settings.budget, len(requests) * settings.copies
    demand_for = cache(partial(_demand, settings, budget / max(divisor, 1)))
    for _, claim, once, sizes_itself in requests:
        demand = demand_for(claim, once, sizes_itself)
        yield demand, budget / divisor if demand.climbs else demand.lone_level
        divisor -= demand.climbs


def _demand(
    settings: Settings, lone_level: float, claim: Claim, once: str | None, sizes_itself: bool
) -> Demand:
    stops_early = claim.kinds[0].stops_early
    # A test that stopped at a laxer level could pass although it had proved a bug.
    asks = (claim.asks_for_size and not stops_early) or sizes_itself
    looks = settings.sizing == "sequential" and not stops_early
    kinds = claim.kinds
    if settings.pinned_cells is not None:
        kinds = tuple(kind for kind in kinds if kind.cells == settings.pinned_cells) or kinds
    return Demand(
        claim,
        kinds,
        lone_level,
        climbs=settings.sizing == "holm" and asks,
        power=claim.spec.power or settings.power,
        schedules=SEQUENTIAL if looks and not once else (ONE_LOOK,),
        once=once if looks else None,
    )
