"""The cheapest way to meet a demand: which kind, which looks, and their sizes."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, starmap
from operator import attrgetter
from typing import NamedTuple

from ..checks.kind import Kind
from ..errors import Problem, check_limit
from ..model.settings import Settings
from ..stats.looks import ONE_LOOK, Schedule, expected_samples
from .demands import Demand
from .formulas import Formula, Question


class Choice(NamedTuple):
    """One way to meet a demand."""

    kind: Kind
    sizes: tuple[float, ...] = ()
    clear_above: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def expected(self) -> float:
        return expected_samples(self.sizes, self.clear_above) if self.sizes else 0.0


class _Way(NamedTuple):
    """One way to size a demand, with the question that gives the n of each look."""

    kind: Kind
    schedule: Schedule
    early_looks: list[Question]
    # The last look's question is the only one that depends on the test's level.
    effect: float | None
    last_power: float


def choose_all(
    asked: Sequence[tuple[Demand, float]], settings: Settings
) -> Iterator[Choice | Problem]:
    """One result for each demand and level, in order."""
    size = Formula(lambda kind: kind.size)
    ways = {demand: list(_ways(demand)) for demand in dict(asked)}
    last_looks = [
        [(w.kind, w.effect, level / demand.claim.spec.checks, w.last_power) for w in ways[demand]]
        for demand, level in asked
    ]
    early_looks = [way.early_looks for way in chain.from_iterable(ways.values())]
    size.prepare(chain(*early_looks, *last_looks))
    # Under `holm` every test has a level of its own, but many end up with the same sizes.
    made: dict[tuple[object, ...], Choice] = {}
    for (demand, _), questions in zip(asked, last_looks, strict=True):
        try:
            if (key := (demand, *starmap(size, questions))) not in made:
                options = _options(demand, ways[demand], questions, size)
                made[key] = _choose(demand, list(options), settings)
            yield made[key]
        except Problem as problem:
            yield problem


def _ways(demand: Demand) -> Iterator[_Way]:
    for kind in demand.kinds if demand.claim.asks_for_size else ():
        effect = demand.effect(kind)
        for schedule in demand.schedules:
            *early, (_, power) = demand.looks(schedule, demand.lone_level)
            yield _Way(kind, schedule, [(kind, effect, *look) for look in early], effect, power)


def _choose(demand: Demand, options: list[Choice], settings: Settings) -> Choice:
    if demand.claim.asks_for_size:
        choice = _cheapest(options, settings.max_n)
    elif n := demand.claim.spec.n:
        choice = Choice(_first_valid(demand, n), (n,))
    else:
        return Choice(demand.kinds[0])
    if pinned := settings.pinned_n:
        # No p is above 1: a replay makes every call and judges the last.
        choice = Choice(choice.kind, pinned, (1.0,) * (len(pinned) - 1))
    if settings.calibrate:
        choice = Choice(choice.kind, choice.sizes[-1:])
    if (most := max(choice.sizes)) > settings.max_n:
        forced = choice.kind.least_n(*demand.thresholds(())) == most
        fix = choice.kind.why_least_n() if forced else "aim at a larger effect"
        check_limit(most, settings.max_n, fix)
    return choice


def _options(
    demand: Demand, ways: list[_Way], last_looks: list[Question], size: Formula
) -> Iterator[Choice]:
    for (kind, schedule, early_looks, *_), last_look in zip(ways, last_looks, strict=True):
        looks, sizes = (*early_looks, last_look), []
        for look, threshold in zip(looks, demand.thresholds(schedule.clear_above), strict=True):
            if math.isnan(n := size(*look)):
                raise Problem(
                    f"SciPy cannot compute the power at level {look[2]:.3g} and effect "
                    f"{look[1]:g}; use a less extreme alpha or effect"
                )
            sizes.append(max(1, kind.least_n(threshold), n))
        if schedule is ONE_LOOK or all(a < b for a, b in pairwise(sizes)):
            yield Choice(kind, tuple(sizes), schedule.clear_above)


def _cheapest(options: list[Choice], limit: float) -> Choice:
    if len(options) == 1:
        return options[0]
    options.sort(key=attrgetter("expected"))
    best = options[0]
    allowed = next((choice for choice in options if choice.sizes[-1] <= limit), None)
    if allowed is None:
        return min(options, key=lambda choice: choice.sizes[-1])
    if allowed is best:
        return best
    note = (
        f"will draw {allowed.expected / best.expected:.2g} times as many samples on healthy "
        f"code, since familywise_max_n rules out a last look of n={best.sizes[-1]:,.0f}"
    )
    return allowed._replace(notes=(note,))


def _first_valid(demand: Demand, n: int) -> Kind:
    (threshold,) = demand.thresholds(())
    for kind in demand.kinds:
        if kind.least_n(threshold) <= n:
            return kind
    needed = min(kind.least_n(threshold) for kind in demand.kinds)
    raise Problem(
        f"n={n:,} is too small for a valid test of this claim at level {threshold:.3g}; "
        f"use n={needed:,.0f} or more, or give effect= in its place"
    )
