"""Exact binomial tests of the rare values, which a CDF gap or a pooled cell hardly weighs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..bisection import Floats
from .intervals import RARE, Knots, Ordered, Ranks, tail_ranks
from .laws import MOST_ATOMS, Law, Table

# A generator that is built on float32 uniforms cannot get a chance any closer than this.
_UNIFORM_STEP = 2.0**-24
_CHANCE_SLACK = 4 * _UNIFORM_STEP


class Tail(NamedTuple):
    """The tail that is most clearly too heavy: the samples at `value` or beyond it."""

    pvalue: float
    upper: bool
    value: float
    observed: int
    # At most, since it allows for rounding.
    expected: float


class Outcomes(NamedTuple):
    """The listed outcomes of a law, with the count and the mass of each."""

    values: Floats
    counts: Ranks
    masses: Floats


class RareOutcomes(NamedTuple):
    """The group of least likely outcomes whose total count is most clearly wrong."""

    pvalue: float
    # Indices into the counts, least likely first.
    outcomes: NDArray[np.intp]
    observed: int
    expected: float


class Surplus(NamedTuple):
    """The one rare outcome that is most clearly too common."""

    pvalue: float
    outcome: int
    observed: int
    expected: float


def at_least(count: NDArray[Any], n: int, chance: Floats) -> Floats:
    """Return P(binomial >= count). A chance of NaN, as some CDFs give, is no evidence."""
    tail = special.betainc(np.maximum(count, 1), n - count + 1, np.clip(chance, 0, 1))
    return np.where((count < 1) | np.isnan(tail), 1.0, tail)


def heaviest_tail(knots: Knots) -> Tail:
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
    pvalues = at_least(np.tile(ranks, 2), n, chances + _CHANCE_SLACK)
    worst = int(pvalues.argmin())
    is_upper, knot = worst >= ranks.size, np.append(lower, upper)[worst]
    return Tail(
        min(1.0, pvalues.size * float(pvalues[worst])),
        is_upper,
        float(knots.values[knot]),
        int(n - knots.before[knot] if is_upper else knots.up_to[knot]),
        n * max(float(chances[worst]), 0),
    )


def count_outcomes(law: Law, samples: Ordered) -> Outcomes | None:
    """Return the law's outcomes, unless they are too many, or too close for the samples' floats."""
    if isinstance(law, Table):
        return Outcomes(law.values, np.diff(samples.up_to(law.values), prepend=0), law.masses)
    # The quartiles spare SciPy a slow search for the quantiles of a wide law.
    quartiles = samples.at(np.array([1, 3]) * samples.size // 4)
    atoms = law.atoms if quartiles[1] - quartiles[0] < MOST_ATOMS else None
    if atoms is None or samples.precision.step(atoms).max() > 1:
        return None
    edges = np.append(atoms[0] - 1, atoms) + 0.25
    return Outcomes(atoms, np.diff(samples.up_to(edges)), np.diff(law.cdf(edges)))


def rare_outcomes(counts: NDArray[Any], masses: Floats, n: int) -> RareOutcomes:
    """Test the least likely outcomes that hold 1/16, 1/32 ... of the mass, both ways.

    `counts` and `masses` have an entry for each outcome, and may leave outcomes out.
    """
    order = np.argsort(masses, kind="stable")
    chances = np.cumsum(masses[order])
    shares = RARE / 2.0 ** np.arange(1 + math.log2(RARE / _CHANCE_SLACK))
    sizes = np.unique(np.searchsorted(chances, shares, side="right"))
    last = sizes[sizes > 0] - 1
    if not last.size:
        return RareOutcomes(1.0, order[:0], 0, 0.0)
    # Summing the masses in float32 rounds each of them to a step.
    slack = _CHANCE_SLACK + np.cumsum(np.minimum(masses[order], _UNIFORM_STEP / 2))[last]
    seen, chances = np.cumsum(counts[order])[last], chances[last]
    too_many = at_least(seen, n, chances + slack)
    too_few = at_least(n - seen, n, 1 - chances + slack)
    pvalues = 2 * last.size * np.minimum(too_many, too_few)
    worst = int(pvalues.argmin())
    return RareOutcomes(
        min(1.0, float(pvalues[worst])),
        order[: last[worst] + 1],
        int(seen[worst]),
        n * float(chances[worst]),
    )


def largest_surplus(counts: NDArray[Any], masses: Floats, n: int) -> Surplus:
    """Test each rare outcome by itself, since one could run wild among the others."""
    pvalues = np.where(masses < RARE, at_least(counts, n, masses + _CHANCE_SLACK), 1)
    worst = int(pvalues.argmin())
    pvalue = min(1.0, pvalues.size * float(pvalues[worst]))
    return Surplus(pvalue, worst, int(counts[worst]), n * float(masses[worst]))
