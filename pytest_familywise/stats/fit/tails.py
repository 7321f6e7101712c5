"""Guards on the rare values, which a CDF gap or a pooled cell hardly weighs.

The count of samples in any region that the law alone picks is binomial. So the guards use exact
binomial tails, joined by Bonferroni's rule, or else an inequality. Both hold at any n and level.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..bisection import Floats
from .intervals import RARE, Knots, Ordered, Ranks, tail_ranks
from .laws import MOST_ATOMS, Law

# A generator that is built on float32 uniforms cannot get a chance any closer than this.
_UNIFORM_STEP = 2.0**-24
CHANCE_SLACK = 4 * _UNIFORM_STEP
# The bets on uneven outcomes: by what share each chance is off, among outcomes that expect so few.
_ERRORS, _FEW_EXPECTED = np.array([[0.99], [0.5], [0.25]]), 2.0 ** np.arange(-3, 8)
_STAKES = (0.99, 0.8, 0.4, 0.1)


class HeavyTail(NamedTuple):
    """The tail that is most clearly too heavy: the samples at `value` or beyond it."""

    pvalue: float
    upper: bool
    value: float
    observed: int
    # At most, since it allows for rounding.
    expected: float


class OutcomeCounts(NamedTuple):
    """The listed outcomes of a law, with the count and the mass of each."""

    values: Floats
    counts: Ranks
    masses: Floats


class RareGroup(NamedTuple):
    """The rare outcomes whose counts are most clearly wrong."""

    pvalue: float
    # Indices into the counts.
    outcomes: NDArray[np.intp]


def at_least(count: NDArray[Any], n: int, chance: Floats) -> Floats:
    """Return P(binomial >= count). A chance of NaN, as some CDFs give, is no evidence."""
    tail = special.betainc(np.maximum(count, 1), n - count + 1, np.clip(chance, 0, 1))
    return np.where((count < 1) | np.isnan(tail), 1.0, tail)


def heaviest_tail(knots: Knots) -> HeavyTail:
    """Test how far out the 1st, 2nd, 3rd, 4th, 6th ... sample from each end lies.

    >>> from .intervals import Intervals, Ordered
    >>> from .laws import Continuous
    >>> samples = Ordered(np.append(special.ndtri(np.arange(0.5, 1000) / 1000), [6, 7, 8]))
    >>> tail = heaviest_tail(Intervals(Continuous(special.ndtr), samples).knots)
    >>> tail.upper, tail.value, tail.observed, tail.pvalue < 1e-9
    (True, 6.0, 3, True)
    """
    n = int(knots.up_to[-1])
    ranks = tail_ranks(n)
    lower, upper = np.searchsorted(knots.up_to, ranks), np.searchsorted(knots.up_to, n - ranks + 1)
    chances = np.concatenate([knots.high[lower], 1 - knots.low[upper]])
    pvalues = at_least(np.tile(ranks, 2), n, chances + CHANCE_SLACK)
    worst = int(pvalues.argmin())
    is_upper, knot = worst >= ranks.size, np.append(lower, upper)[worst]
    return HeavyTail(
        min(1.0, pvalues.size * float(pvalues[worst])),
        is_upper,
        float(knots.values[knot]),
        int(n - knots.before[knot] if is_upper else knots.up_to[knot]),
        n * max(float(chances[worst]), 0),
    )


def count_outcomes(law: Law, samples: Ordered, most: int = MOST_ATOMS) -> OutcomeCounts | None:
    """Return the law's outcomes, unless they are too many, or too close for the samples' floats."""
    quartiles = samples.at(np.array([1, 3]) * samples.size // 4)
    # The quartiles spare SciPy a slow search for the quantiles of a wide law.
    if not (law.outcomes or quartiles[1] - quartiles[0] < most):
        return None
    atoms = law.atoms if most == MOST_ATOMS else law.listed(most)
    if atoms is None or not (law.outcomes or samples.precision.step(atoms).max() <= 1):
        return None
    counts = np.subtract(*(samples.up_to(x + law.atom_margin) for x in (atoms, law.before(atoms))))
    edges = np.append(law.before(atoms[:1]), atoms) + law.atom_margin
    return OutcomeCounts(atoms, counts, np.diff(law.cdf(edges)))


def rare_outcomes(
    counts: NDArray[Any], masses: Floats, n: int, rounding: float = 0.0, ranks: Floats | None = None
) -> RareGroup:
    """Test the least likely outcomes that hold 1/16, 1/32 ... of the mass, both ways.

    `counts` and `masses` have an entry for each outcome, and may leave outcomes out. With `ranks`,
    the groups are of the outcomes that are least in that. The masses may be off by a Cohen's w of
    `rounding`, which moves a group of mass m by w sqrt(m) at most.
    """
    order = np.argsort(masses if ranks is None else ranks, kind="stable")
    chances = np.cumsum(masses[order])
    shares = RARE / 2.0 ** np.arange(1 + math.log2(RARE / CHANCE_SLACK))
    sizes = np.unique(np.searchsorted(chances, shares, side="right"))
    last = sizes[sizes > 0] - 1
    if not last.size:
        return RareGroup(1.0, order[:0])
    # Summing the masses in float32 rounds each of them to a step.
    slack = CHANCE_SLACK + np.cumsum(np.minimum(masses[order], _UNIFORM_STEP / 2))[last]
    seen, chances = np.cumsum(counts[order])[last], chances[last]
    slack += rounding * np.sqrt(chances)
    too_many = at_least(seen, n, chances + slack)
    too_few = at_least(n - seen, n, 1 - chances + slack)
    pvalues = 2 * last.size * np.minimum(too_many, too_few)
    worst = int(pvalues.argmin())
    return RareGroup(min(1.0, float(pvalues[worst])), order[: last[worst] + 1])


def uneven_outcomes(counts: NDArray[Any], masses: Floats, n: int) -> RareGroup:
    """Test whether many rare outcomes are off, some up and some down, which pooling hides.

    Were the number of draws Poisson, the counts would be independent, and the product of their
    likelihood ratios would have mean 1. A Poisson number is n with a chance of 1 / (e sqrt(n)).

    >>> uneven_outcomes(np.tile([0, 2], 500), np.full(1000, 0.001), 1000).pvalue < 1e-9
    True
    """
    order = np.argsort(masses, kind="stable")
    expected = n * np.maximum(masses[order], 0)
    sizes = np.unique(expected.searchsorted(_FEW_EXPECTED, "right"))
    seen, expected = counts[order[: sizes[-1]]], expected[: sizes[-1]]
    up, down = (seen * np.log1p(error) - error * expected for error in (_ERRORS, -_ERRORS))
    logs = np.cumsum(np.logaddexp(up, down) - math.log(2), axis=1)
    evidence = np.pad(logs, [(0, 0), (1, 0)])[:, sizes].max(axis=0)
    cost = 1 + math.log(math.sqrt(n) * _ERRORS.size * sizes.size)
    return RareGroup(math.exp(min(0, cost - evidence.max())), order[: sizes[evidence.argmax()]])


def largest_surplus(counts: NDArray[Any], masses: Floats, n: int, rounding: float) -> RareGroup:
    """Test each rare outcome by itself, since one could run wild among the others."""
    most = masses + CHANCE_SLACK + rounding * np.sqrt(np.abs(masses))
    pvalues = np.where(masses < RARE, at_least(counts, n, most), 1)
    worst = int(pvalues.argmin())
    return RareGroup(min(1.0, pvalues.size * float(pvalues[worst])), np.array([worst]))


def too_few_events(events: int, chances: Floats) -> float:
    """Return the p-value of so few events, where each one's chance may depend on the earlier ones.

    A bet of the stake s against an event returns 1 - s if it happens and 1 if not, over its mean of
    1 - s chance. The product of the returns is an e-value, and so is its mean over several stakes.

    >>> too_few_events(0, np.full(3000, 0.01)) < 1e-9, too_few_events(30, np.full(3000, 0.01))
    (True, 1.0)
    """
    logs = [events * math.log1p(-stake) - np.log1p(-stake * chances).sum() for stake in _STAKES]
    return math.exp(min(0, math.log(len(logs)) - special.logsumexp(logs)))


def moved_mass(counts: NDArray[Any], masses: Floats, n: int, tolerance: float) -> float:
    """Return the p-value of the total variation distance from the law being `tolerance` at most.

    That distance is the sum of what the outcomes lack. By chance, one lacks at most its mass, and
    on average at most half its standard error. One sample changes the sum by 1/n at most, so
    McDiarmid's inequality bounds any excess over that mean.
    """
    by_chance = np.minimum(masses, np.sqrt(np.abs(masses) / n) / 2).sum()
    excess = np.maximum(masses - counts / n, 0).sum() - by_chance - tolerance
    return math.exp(-2 * n * max(excess, 0) ** 2)
