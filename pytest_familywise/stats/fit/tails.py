"""Exact binomial tests of the rare values, which a CDF gap or a pooled cell hardly weighs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ..bisection import Floats, crossing
from .laws import Continuous, Function, Law

# A generator that is built on float32 uniforms cannot get a chance any closer than this.
_UNIFORM_STEP = 2.0**-24
_CHANCE_SLACK = 4 * _UNIFORM_STEP
# Any more of the mass is not rare, and the main test sees it well.
_RARE = 1 / 16
# Enough samples to show ties, if they lie on a coarse grid.
_NEIGHBOURS = 400


class Tail(NamedTuple):
    """The tail that is most clearly too heavy: the samples at `value` or beyond it."""

    pvalue: float
    upper: bool
    value: float
    observed: int
    # At most, since it allows for rounding.
    expected: float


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


def _at_least(count: NDArray[Any], n: int, chance: Floats) -> Floats:
    """P(binomial >= count). A chance of NaN, as some CDFs give far out, is no evidence."""
    tail = special.betainc(np.maximum(count, 1), n - count + 1, np.clip(chance, 0, 1))
    return np.where((count < 1) | np.isnan(tail), 1.0, tail)


def _ranks(n: int) -> NDArray[np.intp]:
    """1, 2, 3, 4, 6, 8, 11 and so on, as far as the samples are rare."""
    steps = np.arange(1 + 2 * math.log2(max(n * _RARE, 1)))
    return np.unique(np.rint(2 ** (steps / 2)).astype(np.intp))


def _last_chance(tail: Function, inside: Floats, outside: Floats) -> Floats:
    """The chance of a tail just before it vanishes, somewhere between two points.

    That is nearly 0 for a sound CDF, but SciPy's `levy_stable` drops to 0 from as much as 1e-3.
    """

    # Floats are in the order of their bits, so this search spans any range in a few steps.
    def place(x: Floats) -> Floats:
        return np.asarray(np.copysign(np.abs(x).view(np.int64), x))

    def tail_at(at: Floats) -> Floats:
        return tail(np.copysign(np.abs(at).astype(np.int64).view(np.float64), at))

    return tail_at(crossing(lambda at: tail_at(at) > 0, place(outside), place(inside), steps=54))


def _grid_step(neighbours: NDArray[Any]) -> float:
    """At least the step of any even grid that these lie on, or inf if it may be uneven.

    Short floats and uniforms of few bits make uneven grids, and they show in ties.
    """
    step = np.abs(np.diff(neighbours.astype(np.float64))).min(initial=np.inf)
    # Samplers underflow to 0 at different points, and the last may be a float32's.
    return max(step, 2.0**-126) if step > 0 and neighbours.size == _NEIGHBOURS else np.inf


def _rounded_chances(
    tail: Function, samples: NDArray[Any], ranks: NDArray[np.intp], counts: NDArray[np.intp]
) -> Floats:
    """The most that `tail` can have been at these ranks, before the samples were rounded.

    The samples run from that tail inward, and `counts` are the ranks where their ties end.
    """
    values, inner = samples[ranks - 1], samples[np.minimum(counts, samples.size - 1)]
    inward = np.inf if samples[0] < samples[-1] else -np.inf
    step = _grid_step(samples[counts[0] : counts[0] + _NEIGHBOURS])
    # On any grid, rounding takes no sample past another value that it gives.
    near = np.abs(inner.astype(np.float64) - values) <= step
    points = np.where(near | np.isinf(values), inner, values + math.copysign(step, inward))
    # One more float allows for the sampler's arithmetic.
    points = np.nextafter(points, inward).astype(np.float64)
    chances = np.where(counts < samples.size, tail(points), 1)
    if (vanished := chances <= 0).any():
        chances[vanished] = _last_chance(tail, samples[-1:].astype(float), points[vanished][-1:])
    return chances


def heaviest_tail(law: Law, samples: NDArray[Any], eps: float) -> Tail:
    """Tests how far out the 1st, 2nd, 3rd, 4th, 6th ... sorted sample from each end lies.

    `eps` is that of the float type that they were drawn in, or 0 for integers.
    """
    n, ranks = samples.size, _ranks(samples.size)
    lows, highs = samples[ranks - 1], samples[n - ranks]
    up_to, from_on = np.searchsorted(samples, lows, "right"), n - np.searchsorted(samples, highs)
    if isinstance(law, Continuous):
        lower = _rounded_chances(law.cdf, samples, ranks, up_to)
        upper = _rounded_chances(lambda x: 1 - law.cdf(x), samples[::-1], ranks, from_on)
    else:
        lower, upper = law.cdf(lows.astype(float)), 1 - law.below(highs.astype(float))
    chances = np.concatenate([lower, upper])
    # PyTorch's uniforms wrap round to 0 when they would round up to 1.
    slack = _CHANCE_SLACK + (eps / 4 if isinstance(law, Continuous) else 0)
    pvalues = _at_least(np.tile(ranks, 2), n, chances + slack)
    worst = int(pvalues.argmin())
    return Tail(
        min(1.0, pvalues.size * float(pvalues[worst])),
        worst >= ranks.size,
        np.concatenate([lows, highs])[worst].item(),
        int(np.concatenate([up_to, from_on])[worst]),
        n * max(float(chances[worst]), 0),
    )


def rare_outcomes(counts: NDArray[Any], masses: Floats, n: int) -> RareOutcomes:
    """Tests the least likely outcomes that hold 1/16, 1/32 ... of the mass, both ways.

    `counts` and `masses` have an entry for each outcome, and may leave outcomes out.
    """
    order = np.argsort(masses, kind="stable")
    chances = np.cumsum(masses[order])
    shares = _RARE / 2.0 ** np.arange(1 + math.log2(_RARE / _CHANCE_SLACK))
    sizes = np.unique(np.searchsorted(chances, shares, side="right"))
    last = sizes[sizes > 0] - 1
    if not last.size:
        return RareOutcomes(1.0, order[:0], 0, 0.0)
    # Summing the masses in float32 rounds each of them to a step.
    slack = _CHANCE_SLACK + np.cumsum(np.minimum(masses[order], _UNIFORM_STEP / 2))[last]
    seen, chances = np.cumsum(counts[order])[last], chances[last]
    too_many = _at_least(seen, n, chances + slack)
    too_few = _at_least(n - seen, n, 1 - chances + slack)
    pvalues = 2 * last.size * np.minimum(too_many, too_few)
    worst = int(pvalues.argmin())
    return RareOutcomes(
        min(1.0, float(pvalues[worst])),
        order[: last[worst] + 1],
        int(seen[worst]),
        n * float(chances[worst]),
    )


def largest_surplus(counts: NDArray[Any], masses: Floats, n: int) -> Surplus:
    """Tests each rare outcome by itself, since one could run wild among the others."""
    pvalues = np.where(masses < _RARE, _at_least(counts, n, masses + _CHANCE_SLACK), 1)
    worst = int(pvalues.argmin())
    pvalue = min(1.0, pvalues.size * float(pvalues[worst]))
    return Surplus(pvalue, worst, int(counts[worst]), n * float(masses[worst]))
